"""Reads a Chroma database, without loading the embedding functions that it names."""

import contextlib
import itertools
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from chromadb.api import ClientAPI
from chromadb.api.client import Client
from chromadb.api.models.Collection import Collection

from ._client import StrPath, chroma_settings

# Records to a read of the source.
PAGE = 1000


class Record(NamedTuple):
    id: str
    metadata: Any
    document: str | None
    uri: str | None
    vector: Any


@dataclass
class Original:
    """A collection of the source, with what has been learned about it."""

    collection: Collection
    ids: list[str]
    space: str

    @classmethod
    def of(cls, collection: Collection) -> Self:
        ids = collection.get(include=[])["ids"]
        return cls(collection, ids, true_space(collection, ids))


@contextlib.contextmanager
def opened(source: ClientAPI | StrPath) -> Iterator[ClientAPI]:
    if isinstance(source, ClientAPI):
        yield source
        return
    folder = Path(source).expanduser().resolve()
    if not (folder / "chroma.sqlite3").is_file():  # Chroma would make one
        raise FileNotFoundError(
            f"{folder} is not a Chroma database: it has no chroma.sqlite3"
        )
    settings = chroma_settings(is_persistent=True, persist_directory=os.fspath(folder))
    # Chroma cannot have a folder open twice, or under two sets of settings.
    for system in list(Client._identifier_to_system.values()):
        theirs = system.settings
        if theirs.is_persistent and Path(theirs.persist_directory).resolve() == folder:
            settings = theirs
    with Client(settings=settings) as client:
        yield client


def collections_of(client: ClientAPI) -> dict[str, Collection]:
    found: dict[str, Collection] = {}
    offset = 0
    while page := client.list_collections(limit=100, offset=offset):
        found.update((collection.name, collection) for collection in page)
        offset += len(page)
    return found


def get(collection: Collection, *, vectors: bool = True, **which: Any) -> list[Record]:
    parts: list[Any] = ["metadatas", "documents", "uris"] + ["embeddings"] * vectors
    got: Any = collection.get(include=parts, **which)
    got["metadatas"] = [metadata or None for metadata in got["metadatas"]]
    columns = [got[part] for part in ["ids", *parts]]
    if not vectors:
        columns.append(itertools.repeat(None))
    return [Record(*row) for row in zip(*columns)]


def records(
    collection: Collection, ids: Sequence[str], *, vectors: bool = True
) -> Iterator[Record]:
    """Reads by id, since Chroma steps over every record before an offset."""
    for start in range(0, len(ids), PAGE):
        yield from get(collection, vectors=vectors, ids=ids[start : start + PAGE])


def stated_space(collection: Collection) -> str:
    configuration = collection.configuration_json
    index = configuration.get("hnsw") or configuration.get("spann") or {}
    return index.get("space") or "l2"


def true_space(collection: Collection, ids: list[str]) -> str:
    """Returns the metric that gives the collection's distances.

    Whatever it is, Chroma states l2 for a collection from before version 1.
    """
    stated = stated_space(collection)
    if stated != "l2":
        return stated
    likely = str((collection.metadata or {}).get("hnsw:space", stated))
    if not ids:
        return likely
    # The metadata may have been replaced since, so only a query can tell.
    [first] = get(collection, ids=ids[:1])
    probe = np.random.default_rng(0).normal(0, 3, len(first.vector))
    found: Any = collection.query(probe.tolist(), include=["embeddings", "distances"])
    hits = np.reshape(found["embeddings"][0], (-1, len(probe)))
    norms = np.linalg.norm(hits, axis=1) * np.linalg.norm(probe)
    distances = {
        "l2": np.square(hits - probe).sum(axis=1),
        "cosine": 1 - hits @ probe / np.maximum(norms, 1e-30),
        "ip": 1 - hits @ probe,
    }
    for space in sorted(distances, key=lambda space: space != likely):
        if np.allclose(distances[space], found["distances"][0], rtol=1e-3, atol=1e-4):
            return space
    return likely


def as_json(value: object) -> str:
    """Returns text that, unlike ==, tells 1 from 1.0 and from True."""
    return json.dumps(
        value, sort_keys=True, ensure_ascii=False, separators=(",", ":"), default=repr
    )


def sizes(record: Record) -> tuple[int, int, int]:
    """Returns the bytes of a record's id, document, and metadata with the uri."""
    texts = record.id, record.document or "", as_json([record.metadata, record.uri])
    id, document, metadata = (len(text.encode()) for text in texts)
    return id, document, metadata


def hardest(records: Iterable[Record]) -> list[str]:
    """Returns the ids of the largest records, and of one with each kind of field."""
    largest = [(0, "")] * 3
    kinds: dict[tuple[str, type], str] = {}
    for record in records:
        largest = [
            max(old, (size, record.id)) for old, size in zip(largest, sizes(record))
        ]
        for name, value in (record.metadata or {}).items():
            # The first character may reserve a name.
            mark = "" if name[:1].isalnum() else name[:1]
            kinds.setdefault((mark, type(value)), record.id)
    return sorted({id for _, id in largest if id} | set(kinds.values()))
