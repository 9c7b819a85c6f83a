"""Calls a gateway with Chroma's client, for the benchmark.

Takes "load" or "query", the gateway's URL and token, and a .fvecs file.

With "load" and a folder for Chroma's own server, the requests "gateway" and
"chroma" add the file's rows to that side, and return how many it then has.
With "query", the request "query" takes a row's number and returns the ten best ids.
"""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from urllib.parse import urlsplit

import chromadb
import numpy as np
from chromadb.api import ClientAPI
from chromadb.config import Settings
from numpy.typing import NDArray
from peer import read_fvecs, serve

NAME = f"chromadb {chromadb.__version__}"


def connect(port: int, token: str) -> ClientAPI:
    """Return a client of a server on loopback."""
    return chromadb.HttpClient(
        "127.0.0.1",
        port,
        headers={"X-Chroma-Token": token},
        settings=Settings(anonymized_telemetry=False),
    )


@contextlib.contextmanager
def chroma_server(parent: str) -> Iterator[int]:
    """Run Chroma's own server on a new folder, and give its port."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        process = subprocess.Popen(
            [sys.executable, "-c", "from chromadb.cli.cli import app; app()", "run"]
            + ["--path", folder, "--host", "127.0.0.1", "--port", str(port)],
            stdout=subprocess.DEVNULL,
            env={**os.environ, "ANONYMIZED_TELEMETRY": "False"},
        )
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield port
        finally:
            process.kill()
            process.wait()


def load(client: ClientAPI, rows: NDArray[np.float32]) -> list[int]:
    """Add the rows to a new collection with the default settings, and count it."""
    collection = client.create_collection("loaded", embedding_function=None)
    size = client.get_max_batch_size()
    for first in range(0, len(rows), size):
        batch = rows[first : first + size]
        ids = [str(first + n) for n in range(len(batch))]
        collection.add(ids=ids, embeddings=batch)
    return [collection.count()]


def main() -> None:
    """Answer requests until standard input ends."""
    mode, url, token, path, *folder = sys.argv[1:]
    ours, rows = connect(urlsplit(url).port or 80, token), read_fvecs(path)
    if mode == "query":
        collection = ours.get_collection("queried")
        serve(NAME, {"query": lambda n: collection.query(rows[n : n + 1])["ids"][0]})
        return
    with chroma_server(*folder) as port:
        theirs = connect(port, token)
        serve(
            NAME,
            {
                "gateway": lambda _: load(ours, rows),
                "chroma": lambda _: load(theirs, rows),
            },
        )


if __name__ == "__main__":
    main()
