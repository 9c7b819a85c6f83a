"""Chroma's client, on a private gateway."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import chromadb.api.client
from chromadb.api.base_http_client import BaseHTTPClient
from chromadb.api.fastapi import FastAPI
from chromadb.config import Settings, System
from overrides import override

from ._encoder import clients
from ._gateway import Gateway
from ._process import GatewayError, Process

StrPath = str | os.PathLike[str]


def chroma_settings(**values: Any) -> Settings:
    """Unlike Settings(), this reads neither the environment nor a .env file."""
    return Settings.model_construct(anonymized_telemetry=False, **values)


class API(FastAPI):
    """Chroma's HTTP calls. Collections hold this, and so keep the gateway running."""

    def __init__(self, flags: Sequence[str], environment: Mapping[str, str]) -> None:
        # FastAPI's own constructor sets up telemetry, and a session that obeys proxies.
        settings = chroma_settings(chroma_api_impl="chromadb.api.fastapi.FastAPI")
        BaseHTTPClient.__init__(self, System(settings))
        self._api_url = "/api/v2"
        self._gateway: Gateway | None = Gateway.join(self, flags, environment)
        clients.add(self)

    @property
    def _session(self) -> Process:  # type: ignore[override]
        if (gateway := self._gateway) is None:
            raise GatewayError("the client is closed")
        return gateway.process

    @override
    def get_api_url(self) -> str:
        return self._session.url + self._api_url

    def close(self) -> None:
        gateway, self._gateway = self._gateway, None
        if gateway is not None:
            gateway.leave(self)


class Client(chromadb.api.client.Client):
    """A Chroma client with a gateway of its own. `connect` makes one."""

    _server: API

    def __init__(self, api: API) -> None:
        # Chroma's constructor would make its own API, and keep it in a global table.
        self._server = self._admin_client = api

    @property
    def _system(self) -> System:
        return self._server._system

    def close(self) -> None:
        """Ends the gateway, unless another open client has the same settings."""
        self._server.close()

    def __enter__(self) -> Self:
        return self


def connect(
    store: StrPath | None = None,
    key: StrPath | None = None,
    *,
    token: str | None = None,
    passphrase: str | None = None,
    owners: str | Iterable[str] | None = None,
    ca: StrPath | None = None,
    allow_plain_http: bool = False,
    reveal_reads: bool = False,
) -> Client:
    """Starts a private gateway on loopback, and returns a Chroma client of it.

    What is left out comes from the variable named below, or else has the
    command's default. The gateway ends with this process, or earlier once its
    clients are closed or dropped. Its messages go to `sys.stderr`.

    Args:
        store: A folder, or a server's URL (SOTTO_STORE).
        key: The file with your private key (SOTTO_KEY). Only the default key
            is made if it is missing.
        token: The server's access token (SOTTO_TOKEN).
        passphrase: That of the key file, if it has one (SOTTO_PASSPHRASE).
        owners: Fingerprints of those whose shared collections you trust (SOTTO_OWNER).
        ca: A PEM file with the only TLS authorities to trust (SOTTO_CA).
        allow_plain_http: Allow HTTP beyond loopback, which shows the token to the network.
        reveal_reads: Read faster, and show the server which sealed records were read.

    Raises:
        GatewayError: The gateway did not start. The text is its own message.
    """
    paths = {"store": store, "key": key, "ca": ca}
    flags = [
        f"--{name}={os.path.expanduser(path)}"
        for name, path in paths.items()
        if path is not None
    ]
    switches = {"--allow-plain-http": allow_plain_http, "--reveal-reads": reveal_reads}
    flags += [flag for flag, on in switches.items() if on]

    # Other users can see a process's arguments, but not its environment.
    environment = dict(os.environ)
    if token is not None:
        environment["SOTTO_TOKEN"] = token
    if passphrase is not None:
        environment["SOTTO_PASSPHRASE"] = passphrase
    if owners is not None:
        environment["SOTTO_OWNER"] = (
            owners if isinstance(owners, str) else ",".join(owners)
        )
    return Client(API(flags, environment))
