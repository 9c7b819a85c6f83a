"""Searches with FAISS's flat index on plaintext, for the benchmark.

Takes two .fvecs files: the vectors and the queries. The requests "flat" and
"sharded" take a query's number and return the ten best rows. The sharded index
has a part for each core.
"""

import sys

import faiss
from peer import read_fvecs, serve


def main() -> None:
    """Answer requests until standard input ends."""
    queries = read_fvecs(sys.argv[2])
    vectors = read_fvecs(sys.argv[1])
    flat = faiss.IndexFlatIP(queries.shape[1])
    flat.add(vectors)
    parts = [faiss.IndexFlatIP(flat.d) for _ in range(faiss.omp_get_max_threads())]
    sharded = faiss.IndexShards(flat.d, True)
    for part in parts:
        sharded.add_shard(part)
    sharded.add(vectors)
    del vectors
    serve(
        f"FAISS {faiss.__version__}, {len(parts)} threads",
        {
            "flat": lambda n: flat.search(queries[n : n + 1], 10)[1][0],
            "sharded": lambda n: sharded.search(queries[n : n + 1], 10)[1][0],
        },
    )


if __name__ == "__main__":
    main()
