"""Writes vectors as NumPy and pyarrow do by default, for the benchmark.

Takes a path without a suffix, and a dimension. The requests ".npy" and ".parquet"
take a number of rows, and write that many to the path with that suffix.
"""

import os
import sys
from collections.abc import Callable
from functools import partial
from typing import BinaryIO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from peer import serve
from pyarrow import parquet

Vectors = NDArray[np.float32]


def save_parquet(file: BinaryIO, vectors: Vectors) -> None:
    """Write the vectors as one column of lists."""
    offsets = np.arange(len(vectors) + 1, dtype=np.int32) * vectors.shape[1]
    column = pa.ListArray.from_arrays(offsets, vectors.ravel())
    parquet.write_table(pa.table({"vector": column}), file)


def write(
    save: Callable[[BinaryIO, Vectors], None], suffix: str, rows: int
) -> list[str]:
    """Write random vectors, and leave no dirty pages to slow what is timed next."""
    shape = (rows, int(sys.argv[2]))
    with open(sys.argv[1] + suffix, "wb") as file:
        save(file, np.random.default_rng(0).standard_normal(shape, dtype=np.float32))
        file.flush()
        os.fsync(file)
    return []


if __name__ == "__main__":
    serve(
        f"NumPy {np.__version__} and pyarrow {pa.__version__}",
        {
            ".npy": partial(write, np.save, ".npy"),
            ".parquet": partial(write, save_parquet, ".parquet"),
        },
    )
