"""Collections that the command made with one of its encoders."""

import json
import sys

import pytest
import sottodb
from environments import run
from processes import SOTTO

NOTES = {"drug": "statins lower cholesterol", "lease": "the lease ends in march"}


@pytest.fixture
def notes(home):
    lines = [json.dumps({"_id": id, "text": text}) for id, text in NOTES.items()]
    (home / "notes.jsonl").write_text("\n".join(lines))
    run(SOTTO, "add", "notes", "notes.jsonl", "--encoder", "lsi")


def test_texts_go_through_the_sealed_encoder(notes, client):
    with sottodb.connect(store="another"):
        collection = client.get_or_create_collection("notes")
        collection.add(ids=["new"], documents=["march lease"])
        found = collection.query(query_texts=["cholesterol"], n_results=1)
    assert found["ids"] == [["drug"]]
    hits = json.loads(run(SOTTO, "search", "notes", "march lease", "--json"))["hits"]
    assert {hit["id"] for hit in hits if hit["score"] > 0.99} == {"lease", "new"}


def test_a_plain_client_refuses_to_encode(notes, client):
    process = client._server._session
    program = f"""
import chromadb
client = chromadb.HttpClient({process.url!r}, headers={process.headers!r})
notes = client.get_collection("notes")
assert notes.query([notes.get("drug", include=["embeddings"])["embeddings"][0]])
try:
    notes.query(query_texts=["cholesterol"])
except ValueError as error:
    print(error)
"""
    assert "Embedding function sotto not found" in run(sys.executable, "-c", program)
