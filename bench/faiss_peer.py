"""Searches with FAISS's flat index on plaintext, for the benchmark.

Takes two .fvecs files: the vectors and the queries. For each line of standard
input, "flat" or "sharded" and a query's number, prints the seconds that the
search took and the ten best rows. The sharded index has a part for each core.
"""

import sys
import time

import faiss
import numpy as np
from numpy.typing import NDArray


def read_fvecs(path: str) -> NDArray[np.float32]:
    """Return the rows of a file, without the dimension before each."""
    words = np.memmap(path, dtype=np.float32, mode="r")
    dimension = int(words[:1].view(np.int32)[0])
    return np.ascontiguousarray(words.reshape(-1, 1 + dimension)[:, 1:])


def main() -> None:
    """Answer requests until standard input ends."""
    queries = read_fvecs(sys.argv[2])
    vectors = read_fvecs(sys.argv[1])
    flat = faiss.IndexFlatIP(queries.shape[1])
    flat.add(vectors)
    parts = [faiss.IndexFlatIP(flat.d) for _ in range(faiss.omp_get_max_threads())]
    sharded = faiss.IndexShards(flat.d, True, True)
    for part in parts:
        sharded.add_shard(part)
    sharded.add(vectors)
    del vectors
    print(f"FAISS {faiss.__version__}, {len(parts)} threads", flush=True)
    for line in sys.stdin:
        kind, number = line.split()
        index = {"flat": flat, "sharded": sharded}[kind]
        query = queries[int(number)][np.newaxis]
        start = time.perf_counter()
        _, rows = index.search(query, 10)
        print(time.perf_counter() - start, *rows[0], flush=True)


if __name__ == "__main__":
    main()
