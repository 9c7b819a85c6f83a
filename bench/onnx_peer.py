"""Encodes texts with ONNX Runtime in float32, for the benchmark.

Takes a model's folder, its ONNX file, and a JSON list of lists of texts. Each
request but "first" encodes one of those lists, in its own way.
"""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from peer import serve
from tokenizers import Tokenizer

CORES = len(os.sched_getaffinity(0))


class Encoder:
    """A session with a number of threads."""

    def __init__(self, threads: int) -> None:
        """Load the model."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.session = onnxruntime.InferenceSession(sys.argv[2], options)
        self.tokenizer = Tokenizer.from_file(f"{sys.argv[1]}/tokenizer.json")
        self.tokenizer.enable_truncation(256)
        self.tokenizer.enable_padding()

    def encode(self, texts: list[str]) -> NDArray[np.float32]:
        """Return the unit vectors of one batch."""
        tokens = self.tokenizer.encode_batch(texts)
        ids = np.array([t.ids for t in tokens])
        mask = np.array([t.attention_mask for t in tokens])
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        weights = mask[:, None, :].astype(np.float32)
        sums = (weights @ self.session.run(None, feed)[0])[:, 0]
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))


def main() -> None:
    """Answer requests until standard input ends."""
    parts: list[list[str]] = json.loads(Path(sys.argv[3]).read_bytes())
    wide, narrow, pool = Encoder(CORES), Encoder(1), ThreadPoolExecutor(CORES)

    def batches(n: int, size: int) -> list[int]:
        texts = sorted(parts[n], key=len)
        starts = range(0, len(texts), size)
        return [sum(len(wide.encode(texts[i : i + size])) for i in starts)]

    serve(
        f"ONNX Runtime {onnxruntime.__version__}",
        {
            "first": lambda n: wide.encode(parts[n][:1])[0],
            "batches": lambda n: batches(n, 16),
            "threads": lambda n: batches(n, 1),
            "workers": lambda n: [
                sum(pool.map(lambda text: len(narrow.encode([text])), parts[n]))
            ],
        },
    )


if __name__ == "__main__":
    main()
