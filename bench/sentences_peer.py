"""Searches plaintext with sentence-transformers, for the benchmark.

Takes a model's folder, and a corpus and its queries as BEIR's JSON Lines. After
"encode", the request "best" returns the ids of a query's ten nearest texts.
"""

import json
import sys
from pathlib import Path

import sentence_transformers
import torch
from peer import serve


def main() -> None:
    """Answer requests until standard input ends."""
    model = sentence_transformers.SentenceTransformer(sys.argv[1], device="cpu")
    corpus, queries = (
        [json.loads(line) for line in Path(path).read_bytes().splitlines()]
        for path in sys.argv[2:4]
    )
    vectors: list[torch.Tensor] = []

    def encode(_: int) -> list[int]:
        for rows in corpus, queries:
            texts: list[str] = [row["text"] for row in rows]
            vectors.append(model.encode(texts, convert_to_tensor=True))
        return []

    def best(n: int) -> list[str]:
        order = (vectors[0] @ vectors[1][n]).argsort(descending=True)
        return [corpus[i]["_id"] for i in order[:10]]

    serve(
        f"sentence-transformers {sentence_transformers.__version__}",
        {"encode": encode, "best": best},
    )


if __name__ == "__main__":
    main()
