import contextlib
import json
import sqlite3
import tempfile

import chromadb
import numpy as np
import pytest
import sottodb
from chromadb.utils.embedding_functions import known_embedding_functions
from sottodb import _migrate, _source


@pytest.fixture
def source(home):
    with chromadb.PersistentClient(home / "chroma") as source:
        yield source


def fill(client, name, count=3, **settings):
    collection = client.create_collection(name, **settings)
    rng = np.random.default_rng(1)
    fields = [
        None,
        {"n": 1, "x": 1.0, "b": True},
        {"tags": ["é", "\0"], "big": 2**62 + 1},
    ]
    collection.add(
        ids=[f"id {n}" for n in rng.permutation(count)],
        embeddings=rng.normal(size=(count, 5))
        * 10.0 ** rng.integers(-3, 4, (count, 1)),
        metadatas=[fields[n % 3] for n in range(count)],
        documents=[[None, "", "naïve\n"][n // 2 % 3] for n in range(count)],
        uris=[[None, f"file:{n}"][n % 2] for n in range(count)],
    )
    return collection


def contents(client, name):
    """Everything about a collection, as text in which 1 is not 1.0."""
    collection = client.get_collection(name)
    got = collection.get(include=["embeddings", "metadatas", "documents", "uris"])
    got["metadatas"] = [fields or None for fields in got["metadatas"]]
    got["embeddings"] = np.asarray(got["embeddings"], np.float32).tobytes().hex()
    configuration = collection.configuration_json
    settings = [
        collection.metadata,
        configuration["hnsw"]["space"],
        configuration["embedding_function"],
    ]
    return json.dumps([settings, got], sort_keys=True, indent=0).splitlines()


def test_everything_is_kept(source, client):
    fill(source, "plain", 2500, embedding_function=None)
    fill(source, "cosine", 30, metadata={"hnsw:space": "cosine", "x": 2.0})
    fill(source, "dot", 30, configuration={"hnsw": {"space": "ip"}})
    # The metric is then only in the configuration.
    fill(source, "changed", metadata={"hnsw:space": "cosine"}).modify(metadata={"a": 1})
    source.create_collection("empty")
    counts = {"plain": 2500, "cosine": 30, "dot": 30, "changed": 3, "empty": 0}
    for _ in range(2):
        assert sottodb.migrate(source, client) == counts
    for name in counts:
        assert contents(client, name) == contents(source, name)
    for name in "cosine", "dot", "changed":
        want, got = (
            c.get_collection(name).query([[1, 2, 3, 4, 5]], n_results=3)
            for c in (source, client)
        )
        assert got["ids"] == want["ids"]
        assert got["distances"][0] == pytest.approx(
            want["distances"][0], rel=1e-2, abs=1e-3
        )


@pytest.mark.parametrize("space", ["cosine", "ip", "l2"])
def test_the_metric_of_a_collection_from_before_chroma_1(home, client, space):
    with chromadb.PersistentClient(home / "chroma") as source:
        fill(source, "kept", 30, metadata={"hnsw:space": space})
        fill(source, "replaced", 30, metadata={"hnsw:space": space}).modify(
            metadata={"a": 1}
        )
        source.create_collection("empty", metadata={"hnsw:space": space})
    # Old versions kept the metric with the segment, and had no schemas.
    with contextlib.closing(sqlite3.connect("chroma/chroma.sqlite3")) as db, db:
        db.execute("update collections set config_json_str = '{}', schema_str = null")
        db.execute(
            "insert or replace into segment_metadata (segment_id, key, str_value)"
            " select id, 'hnsw:space', ? from segments where scope = 'VECTOR'",
            [space],
        )
    for _ in range(2):
        assert sottodb.migrate("chroma", client) == {
            "kept": 30,
            "replaced": 30,
            "empty": 0,
        }
    spaces = [c.configuration_json["hnsw"]["space"] for c in client.list_collections()]
    assert spaces == [space] * 3


class Unloadable(chromadb.EmbeddingFunction):
    loads = 0

    def __init__(self):
        pass

    def __call__(self, input):
        raise AssertionError("nothing is to be embedded")

    @staticmethod
    def name():
        return "unloadable"

    def get_config(self):
        return {"model": "large", "size": 5}

    @staticmethod
    def build_from_config(config):
        Unloadable.loads += 1
        return Unloadable()


@pytest.mark.parametrize("known", [True, False])
def test_an_embedding_function_is_kept_and_not_loaded(source, client, known):
    fill(source, "notes", embedding_function=Unloadable())
    if not known:
        del known_embedding_functions["unloadable"]
    Unloadable.loads = 0
    for _ in range(2):
        assert sottodb.migrate(source, client) == {"notes": 3}
    assert Unloadable.loads == 0
    kept = client.get_collection("notes").configuration_json["embedding_function"]
    assert kept == {
        "type": "known",
        "name": "unloadable",
        "config": {"model": "large", "size": 5},
    }


def test_a_folder_open_or_not(home, client, monkeypatch):
    (home / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(home / "temporary"))
    with chromadb.PersistentClient(
        "chroma", chromadb.Settings(allow_reset=True)
    ) as source:
        for name in "one", "two", "three":
            fill(source, name, 200, metadata={"hnsw:space": "cosine"})
        assert sottodb.migrate(home / "chroma", client, collections="one") == {
            "one": 200
        }
        assert source.count_collections() == 3
    assert sottodb.migrate("chroma", client, collections=["one", "two"]) == {
        "one": 200,
        "two": 200,
    }
    assert [collection.name for collection in client.list_collections()] == [
        "one",
        "two",
    ]
    assert not list(home.glob("temporary/*"))


def test_a_wrong_folder_is_left_alone(home, client):
    (home / "empty").mkdir()
    for folder in "missing", "empty":
        with pytest.raises(
            FileNotFoundError, match=f"{folder} is not a Chroma database"
        ):
            sottodb.migrate(folder, client)
    assert not (home / "missing").exists() and not list(home.glob("empty/*"))


def test_the_target_cannot_be_chroma(source, client):
    with pytest.raises(TypeError, match="sottodb.connect"):
        sottodb.migrate(client, source)


def test_every_obstacle_is_named_before_any_write(source, client):
    fill(source, "fine")
    fill(source, "n" * 101)
    source.create_collection("wide").add(ids="a", embeddings=np.ones(8193))
    late = {"embeddings": np.ones(5), "ids": "late"}
    fill(source, "document", 1100).add(**late, documents="é" * (128 << 10) + ".")
    fill(source, "metadata").add(**late, metadatas={"text": "x" * (64 << 10)})
    fill(source, "long-id").add(**late | {"ids": "i" * 4097})
    names = [collection.name for collection in source.list_collections()]
    with pytest.raises(sottodb.MigrationError) as refusal:
        sottodb.migrate(source, client, collections=[*names, "absent"])
    reasons = [
        "'absent': the source has no such collection",
        "'document': record 'late': the document has 262145 bytes",
        f"'long-id': record '{'i' * 80}': the id has 4097 bytes",
        "'metadata': record 'late': the metadata has",
        f"'{'n' * 101}': invalid collection name",
        "'wide': record 'a': the vector has 8193 dimensions",
    ]
    for line, reason in zip(str(refusal.value).splitlines()[1:], reasons, strict=True):
        assert line.strip().startswith(reason)
    assert client.count_collections() == 0


def test_another_collection_of_the_same_name_is_left_alone(source, client):
    changes = {
        "vector": {"embeddings": np.ones(5)},
        "document": {"documents": "new", "embeddings": None},
        "metadata": {"metadatas": {"n": 1.0}},
    }
    settings = {
        "metric": {"configuration": {"hnsw": {"space": "ip"}}},
        "notes": {"metadata": {"a": 1}},
        "function": {"embedding_function": None},
    }
    for name in *changes, *settings, "extra":
        fill(source, name).add(ids="more", embeddings=np.ones(5))
        copy = fill(client, name, **settings.get(name, {}))
        second = copy.get(offset=1, limit=1, include=["embeddings"])
        change = changes.get(name, {}) | (
            {"embeddings": second["embeddings"]} if name != "vector" else {}
        )
        copy.update(ids=second["ids"], **change)
    copy.add(ids="theirs", embeddings=np.ones(5))
    before = {c.name: contents(client, c.name) for c in client.list_collections()}

    with pytest.raises(sottodb.MigrationError) as refusal:
        sottodb.migrate(source, client)
    for name, was in before.items():
        assert f"'{name}': the target has another collection" in str(refusal.value)
        assert contents(client, name) == was


def test_a_name_under_another_key_is_an_obstacle(home, source, client):
    fill(source, "aaa")
    fill(source, "theirs")
    with pytest.MonkeyPatch.context() as other:
        other.setenv("XDG_CONFIG_HOME", str(home / "other"))
        with sottodb.connect() as stranger:
            stranger.create_collection("theirs")
    with pytest.raises(sottodb.MigrationError, match="'theirs': .*key"):
        sottodb.migrate(source, client)
    assert client.count_collections() == 0


def after_each_write(monkeypatch, client, react):
    monkeypatch.setattr(_migrate, "BATCH_BYTES", 500)
    add = client._server._add

    def watched(ids, *rest):
        add(ids, *rest)
        react(ids)

    monkeypatch.setattr(client._server, "_add", watched)


def test_an_interrupted_run_goes_on_where_it_stopped(source, client, monkeypatch):
    monkeypatch.setattr(_source, "PAGE", 7)
    monkeypatch.setattr(_migrate, "PAGE", 7)
    for name in "one", "two":
        fill(source, name, 40)
    written = []

    def interrupt(ids):
        written.extend(ids)
        raise KeyboardInterrupt

    after_each_write(monkeypatch, client, interrupt)
    for runs in range(40):
        try:
            assert sottodb.migrate(source, client) == {"one": 40, "two": 40}
            break
        except KeyboardInterrupt:
            pass
    assert 4 < runs < 39 and len(written) == 80
    for name in "one", "two":
        assert contents(client, name) == contents(source, name)


def test_the_counts_are_checked(source, client, monkeypatch):
    notes = fill(source, "notes")
    after_each_write(
        monkeypatch, client, lambda _: notes.add(ids="new", embeddings=np.ones(5))
    )
    with pytest.raises(
        sottodb.MigrationError, match="'notes' has 4 records, and its copy 3"
    ):
        sottodb.migrate(source, client)
