import re
import runpy

import chromadb
import pytest
from environments import ROOT

OUTPUTS = {
    "quickstart.py": "[['Reports muscle pain', 'Sprained an ankle']]\n",
    "from_chroma.py": "{'notes': 2}\n",
    "with_langchain.py": "Statins can cause muscle pain.\n",
    "with_llamaindex.py": "The rent is due on the first of each month.\n",
}


@pytest.mark.parametrize("name", OUTPUTS)
def test_an_example_can_be_run_twice(home, capsys, name):
    with chromadb.PersistentClient(home / "chroma") as old:
        old.create_collection("notes").add(ids=["a", "b"], embeddings=[[1], [2]])
    for _ in range(2):
        runpy.run_path(str(ROOT / "examples" / name))
        assert capsys.readouterr().out == OUTPUTS[name]


def test_the_page_shows_each_example_as_it_is():
    page = (ROOT / "docs/python.md").read_text()
    blocks = re.findall(
        r"^```(?:python|js)\n(.*?)^```$", page, re.MULTILINE | re.DOTALL
    )
    examples = [*ROOT.glob("examples/*.py"), *ROOT.glob("examples/*.mjs")]
    assert sorted(blocks) == sorted(file.read_text() for file in examples)
    assert {file.name for file in examples} == {*OUTPUTS, "with_javascript.mjs"}
