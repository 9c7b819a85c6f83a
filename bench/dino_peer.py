"""Encodes pictures with DINOv2 in PyTorch, for the benchmark.

Takes a model's folder, and a JSON list of lists of paths. Each request but
"first" encodes one of those lists, in its own way.
"""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
import transformers
from peer import serve
from PIL import Image

CORES = len(os.sched_getaffinity(0))


def main() -> None:
    """Answer requests until standard input ends."""
    parts: list[list[str]] = json.loads(Path(sys.argv[2]).read_bytes())
    processor = transformers.BitImageProcessor.from_pretrained(sys.argv[1])
    model = transformers.AutoModel.from_pretrained(sys.argv[1])
    pool = ThreadPoolExecutor(CORES)

    def encode(paths: list[str], threads: int) -> torch.Tensor:
        torch.set_num_threads(threads)
        with torch.inference_mode():
            pictures: list[Image.Image] = [Image.open(p) for p in paths]
            pixels = processor(pictures, return_tensors="pt")
            return torch.nn.functional.normalize(model(**pixels).pooler_output)

    def batches(n: int) -> list[int]:
        starts = range(0, len(parts[n]), 8)
        return [sum(len(encode(parts[n][i : i + 8], CORES)) for i in starts)]

    serve(
        f"PyTorch {torch.__version__}",
        {
            "first": lambda n: encode(parts[n][:1], CORES)[0].tolist(),
            "batches": batches,
            "workers": lambda n: [
                sum(pool.map(lambda path: len(encode([path], 1)), parts[n]))
            ],
        },
    )


if __name__ == "__main__":
    main()
