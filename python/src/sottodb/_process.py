"""One run of `sotto gateway`, which lasts no longer than the process that started it."""

import atexit
import functools
import importlib.metadata
import os
import re
import secrets
import select
import subprocess
import sys
import threading
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any, cast

import httpx

ARGUMENTS = "gateway", "--listen=127.0.0.1:0", "--until-stdin-closes"
# A little longer than the gateway gives to calls that are running when it stops.
STOP_SECONDS = 35


class GatewayError(RuntimeError):
    """The gateway did not start, or no longer runs."""


@functools.cache
def command() -> Path:
    """Returns this package's own `sotto`. PATH may lack it, or hold another."""
    name = "sotto.exe" if os.name == "nt" else "sotto"
    places = [Path(__file__).parent.parent / "bin" / name]  # by pip's --target
    for package in importlib.metadata.distributions(name="sottodb"):
        places += [Path(f.locate()) for f in package.files or () if f.name == name]
    for place in places:
        if place.is_file():
            return place.resolve()
    raise GatewayError("the sotto command is missing: install this package with pip")


class Process:
    """A gateway, and the connections to it. It stops when nothing refers to it.

    Only this process holds the gateway's standard input, which the system closes
    however Python ends.
    """

    def __init__(self, flags: Sequence[str], environment: Mapping[str, str]) -> None:
        token = secrets.token_urlsafe(32)
        self.headers = {"X-Chroma-Token": token, "Content-Type": "application/json"}
        self.url = ""
        self._inherited = False
        with _forking:
            self._child = subprocess.Popen(
                [command(), *ARGUMENTS, *flags],
                env={**environment, "SOTTO_GATEWAY_TOKEN": token},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                bufsize=0,  # a buffer has a lock, which a fork could leave held
                # Out of the reach of Ctrl-C, on Unix and on Windows.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
            self._output = cast(IO[bytes], self._child.stdout)
            self._http = _new_http()
            self._relay = threading.Thread(
                target=_relay, args=[self._output], name="sottodb", daemon=True
            )
            self.stop = weakref.finalize(
                self, _stop, self._child, self._http, self._relay
            )
            self.stop.atexit = False  # _stop_all comes later
            _running.add(self)
        try:
            self.url = self._await_url()
            self._relay.start()
        except BaseException:
            self._child.terminate()
            self.stop()
            raise

    def _await_url(self) -> str:
        said = ""
        for line in self._output:
            if url := re.fullmatch(rb"(http://127\.0\.0\.1:\d+)\s*", line):
                print(said, end="", file=sys.stderr, flush=True)
                return url[1].decode()
            said += line.decode(errors="replace")
        status = self._child.wait()
        raise GatewayError(said.strip() or f"the gateway ended with status {status}")

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        # Any program may take the port of a gateway that has ended.
        if self._ended():
            raise GatewayError("the gateway has ended: call sottodb.connect again")
        return self._http.request(
            method, self.url + path, headers=self.headers, **options
        )

    def _ended(self) -> bool:
        if not self._inherited:
            return self._child.poll() is not None
        if self._output.closed:
            return True
        hangup = select.poll()
        hangup.register(self._output, select.POLLHUP)
        return bool(hangup.poll(0))

    def _disown(self) -> None:
        """Lets a forked child use the gateway, but neither end it nor keep it alive."""
        self.stop.detach()
        cast(IO[bytes], self._child.stdin).close()
        self._child.poll()  # so that Popen learns that it has nothing to wait for
        self._inherited = True
        # On shared connections, one process would read the other's answers.
        self._http = _new_http()


def _new_http() -> httpx.Client:
    # The environment could name a proxy. There is no TLS, so no authorities are loaded.
    return httpx.Client(trust_env=False, verify=False, timeout=None)


def _relay(output: IO[bytes]) -> None:
    """Writes to sys.stderr since, unlike the descriptor, it shows in a notebook."""
    for line in output:
        print(line.decode(errors="replace"), end="", file=sys.stderr, flush=True)


def _stop(
    child: subprocess.Popen[bytes], http: httpx.Client, relay: threading.Thread
) -> None:
    cast(IO[bytes], child.stdin).close()
    try:
        child.wait(STOP_SECONDS)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()
    http.close()
    # The garbage collector may call this on any thread, and with any lock held.
    if relay is not threading.current_thread():
        if relay.is_alive():
            relay.join(1)
        if not relay.is_alive():
            cast(IO[bytes], child.stdout).close()


_running: weakref.WeakSet[Process] = weakref.WeakSet()
# Keeps a fork from copying a pipe that is not yet in _running.
_forking = threading.RLock()


# Registered on import, so that the program's own exit handlers still have a gateway.
@atexit.register
def _stop_all() -> None:
    with _forking:
        processes = list(_running)
    for process in processes:
        process.stop()


def _disown_all() -> None:
    global _forking
    _forking = threading.RLock()
    for process in _running:
        process._disown()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lambda: _forking.acquire(),
        after_in_parent=lambda: _forking.release(),
        after_in_child=_disown_all,
    )
