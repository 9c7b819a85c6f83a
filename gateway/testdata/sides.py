"""The two sides of the differential test, and how their answers are compared."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from urllib.parse import urlsplit

import chromadb
import httpx
import numpy as np
from chromadb.config import Settings


@contextlib.contextmanager
def chroma_server():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    start = "from chromadb.cli.cli import app; app()"
    with tempfile.TemporaryDirectory() as folder:
        process = subprocess.Popen(
            [sys.executable, "-c", start, "run", "--path", folder]
            + ["--host", "127.0.0.1", "--port", str(port)],
            stdout=subprocess.DEVNULL,
            env={**os.environ, "ANONYMIZED_TELEMETRY": "False"},
        )
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()
            process.wait()


class Side:
    """One server, through Chroma's client and through bare HTTP."""

    def __init__(self, url, token):
        headers = {"X-Chroma-Token": token}
        self.client = chromadb.HttpClient(
            "127.0.0.1",
            urlsplit(url).port,
            headers=dict(headers),
            settings=Settings(anonymized_telemetry=False),
        )
        base = "/api/v2/tenants/default_tenant/databases/default_database/collections"
        self.http = httpx.Client(base_url=url + base, headers=headers, trust_env=False)
        self.collection = None

    def post(self, call, body):
        """Send what the client would have refused, and return the status and kind."""
        response = self.http.post(f"/{self.collection.id}/{call}", json=body)
        return response.status_code, response.json().get("error")


def typed(value):
    """Tell 1 from 1.0 and True."""
    return json.dumps(value, sort_keys=True)


def described(collection):
    settings = collection.configuration_json
    return typed(
        [
            collection.name,
            collection.metadata,
            settings["embedding_function"],
            [
                settings["hnsw"][name]
                for name in ("space", "ef_search", "max_neighbors")
            ],
        ]
    )


def same(theirs, ours):
    assert theirs == ours, f"Chroma gave\n{theirs}\nand the gateway\n{ours}"


def same_records(theirs, ours):
    # For a record without metadata, Chroma gives either None or {}.
    theirs["metadatas"] = theirs["metadatas"] and [
        m or None for m in theirs["metadatas"]
    ]
    for name in ("ids", "documents", "metadatas", "uris"):
        same(typed(theirs[name]), typed(ours[name]))
    same(theirs["embeddings"] is None, ours["embeddings"] is None)
    if theirs["embeddings"] is not None:
        # Under cosine, Chroma stores a unit vector and scales it back.
        np.testing.assert_allclose(ours["embeddings"], theirs["embeddings"], atol=1e-5)


def hits(result, n):
    """Return the n-th query's hits by id, each as a result of one record."""
    names = ("ids", "documents", "metadatas", "uris", "embeddings", "distances")
    return {
        key: {name: result[name] and result[name][n][rank : rank + 1] for name in names}
        for rank, key in enumerate(result["ids"][n])
    }


def distances(space, records, vector):
    """Return each record's distance by id, as Chroma defines it."""
    rows, query = np.reshape(records["embeddings"], (-1, len(vector))), np.array(vector)
    values = {
        "l2": ((rows - query) ** 2).sum(axis=1),
        "ip": 1 - rows @ query,
        "cosine": 1
        - rows @ query / np.linalg.norm(rows, axis=1) / np.linalg.norm(query),
    }
    return dict(zip(records["ids"], values[space], strict=True))
