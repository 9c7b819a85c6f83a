"""Copies a Chroma database into Sotto."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from uuid import UUID

import numpy as np
from chromadb.api import ClientAPI
from chromadb.api.models.Collection import Collection
from chromadb.errors import ChromaError, NotFoundError

from ._client import API, Client, StrPath
from ._process import command
from ._source import (
    PAGE,
    Original,
    Record,
    as_json,
    collections_of,
    get,
    hardest,
    opened,
    records,
    sizes,
    stated_space,
)

# About the bytes of one write. Escaped as JSON, they stay under the gateway's limit.
BATCH_BYTES = 32 << 20
# Sotto hides a large read by downloading every vector, so a check makes few of them.
MOST_READS = 16


class MigrationError(RuntimeError):
    """Some collections cannot be copied, or a copy is not whole."""


@dataclass
class Plan:
    source: Original
    missing: list[str]
    # The target's collection, if an earlier run made it.
    begun: UUID | None


def migrate(
    source: ClientAPI | StrPath,
    target: Client,
    *,
    collections: str | Iterable[str] | None = None,
) -> dict[str, int]:
    """Copies Chroma's collections, and returns the number of records in each copy.

    It never changes a record. A collection that the target already has is
    completed if it is the source's, in part or whole, so an interrupted run can
    be repeated. Neither side should be written to meanwhile.

    Args:
        source: A Chroma client, or the folder of a persistent one.
        target: A client from `connect`.
        collections: The names to copy. The default is all.

    Raises:
        MigrationError: Before any write, with each collection that cannot be
            copied and why; or later, if a copy's count is not its source's.
        FileNotFoundError: The folder holds no Chroma database.
    """
    if not isinstance(target, Client):
        raise TypeError("the target must be a client from sottodb.connect")
    with opened(source) as client:
        found = collections_of(client)
        if isinstance(collections, str):
            collections = [collections]
        plans, problems = [], []
        with scratch_store() as scratch:
            for name in sorted(found if collections is None else set(collections)):
                try:
                    if name not in found:
                        raise MigrationError("the source has no such collection")
                    original = Original.of(found[name])
                    rehearse(original, scratch)
                    plans.append(plan(original, target))
                except (MigrationError, ChromaError) as error:
                    problems.append(f"\n  {name!r}: {error}")
        if problems:
            raise MigrationError(
                "nothing was copied, because of these collections:" + "".join(problems)
            )
        return {p.source.collection.name: carry_out(p, target) for p in plans}


@contextlib.contextmanager
def scratch_store() -> Iterator[Client]:
    """Yields a store that leaves nothing behind, under a key of its own."""
    with tempfile.TemporaryDirectory() as folder:
        environment = {
            k: v for k, v in os.environ.items() if not k.startswith("SOTTO_")
        }
        for kind in "CONFIG", "DATA", "STATE", "CACHE":
            environment[f"XDG_{kind}_HOME"] = os.path.join(folder, kind)
        subprocess.run(
            [command(), "keygen"], env=environment, capture_output=True, check=True
        )
        with Client(API([], environment)) as client:
            yield client


def rehearse(source: Original, scratch: Client) -> None:
    """Learns what Sotto would refuse by asking it, so that its rules stand in one place."""
    copy = create(source, scratch)
    trials = hardest(records(source.collection, source.ids, vectors=False))
    for record in records(source.collection, trials):
        try:
            add([record], copy, scratch)
        except ChromaError as error:
            reason = str(error).removeprefix("record 0: ")
            raise MigrationError(f"record {record.id[:80]!r}: {reason}") from None


def plan(source: Original, target: Client) -> Plan:
    try:
        copy = target.get_collection(source.collection.name)
    except NotFoundError:
        return Plan(source, source.ids, None)
    copied = set(copy.get(include=[])["ids"])
    if reason := difference(source, copy, copied):
        raise MigrationError(
            f"the target has another collection of this name: {reason}"
        )
    return Plan(source, [id for id in source.ids if id not in copied], copy.id)


def difference(source: Original, copy: Collection, copied: set[str]) -> str | None:
    """Says why a collection is not a partial or whole copy of the source, if it is not."""
    ours = settings(source.collection, source.space)
    for name, value in settings(copy, stated_space(copy)).items():
        if value != ours[name]:
            return f"its {name} differs"
    if extra := copied.difference(source.ids):
        return f"the source has no record {min(extra)[:80]!r}"
    step = max(PAGE, -(-len(copied) // MOST_READS))
    for offset in range(0, len(copied), step):
        copies = {record.id: record for record in get(copy, offset=offset, limit=step)}
        for record in records(source.collection, list(copies)):
            if not same(record, copies[record.id]):
                return f"its record {record.id[:80]!r} differs"
    return None


def settings(collection: Collection, space: str) -> dict[str, str]:
    function = collection.configuration_json.get("embedding_function")
    return {
        "metric": space,
        "metadata": as_json(collection.metadata or None),
        "embedding function": as_json(function),
    }


def same(a: Record, b: Record) -> bool:
    # Under cosine, Chroma's own answers differ in their last bits once it has been reopened.
    return (
        as_json(a._replace(vector=None)) == as_json(b._replace(vector=None))
        and len(a.vector) == len(b.vector)
        and bool((np.abs(a.vector - b.vector) <= 1e-6 * np.abs(a.vector)).all())
    )


def carry_out(plan: Plan, target: Client) -> int:
    source = plan.source.collection
    copy = plan.begun or create(plan.source, target)
    for batch in batches(records(source, plan.missing), target.get_max_batch_size()):
        add(batch, copy, target)
    want, got = source.count(), target.get_collection(source.name).count()
    if got != want:
        raise MigrationError(
            f"{source.name!r} has {want} records, and its copy {got}: was one written to meanwhile?"
        )
    return got


def batches(records: Iterable[Record], most: int) -> Iterator[list[Record]]:
    batch: list[Record] = []
    size = 0
    for record in records:
        batch.append(record)
        size += sum(sizes(record)) + 4 * len(record.vector)
        if len(batch) == most or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


# Chroma's public calls for these two would load the stored embedding function.


def create(original: Original, target: Client) -> UUID:
    source = original.collection
    configuration = source.configuration_json
    schema = source.get_model().serialized_schema
    if original.space != stated_space(source):
        # Such a collection is older than schemas: Chroma made its one up, wrongly.
        configuration = configuration | {"hnsw": {"space": original.space}}
        schema = None
    request = {
        "name": source.name,
        "metadata": source.metadata or None,
        "configuration": configuration,
        "schema": schema,
    }
    path = f"/tenants/{target.tenant}/databases/{target.database}/collections"
    return UUID(target._server._make_request("post", path, json=request)["id"])


def add(batch: list[Record], collection: UUID, target: Client) -> None:
    ids, metadatas, documents, uris, vectors = map(list, zip(*batch))
    target._server._add(ids, collection, vectors, metadatas, documents, uris)
