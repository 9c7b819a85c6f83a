"""Chroma's JavaScript client, on the installed `sotto gateway`."""

import shutil
from pathlib import Path

import pytest
import sottodb
from environments import ROOT, run
from processes import serving


@pytest.fixture
def node(home, monkeypatch):
    # An import, unlike a require, does not look on NODE_PATH.
    module = Path(
        run("node", "-p", "require.resolve('chromadb')", cwd=ROOT / "python").strip()
    )
    package = next(folder for folder in module.parents if folder.name == "chromadb")
    (home / "node_modules").symlink_to(package.parent)
    monkeypatch.setenv("SOTTO_GATEWAY_TOKEN", "a-token-for-javascript")
    with serving("gateway") as url:
        yield lambda file: run("node", shutil.copy(file, home), url.rpartition(":")[2])


def test_the_example(node):
    output = node(ROOT / "examples/with_javascript.mjs")
    assert output == '[["Reports muscle pain","Sprained an ankle"]]\n'


def test_every_call(node):
    assert node(Path(__file__).with_name("calls.mjs")) == "done\n"
    with sottodb.connect() as client:
        assert client.get_collection("calls").get()["documents"] == ["red plum"]
