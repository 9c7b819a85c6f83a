"""Predicts with Concrete ML's decision tree under TFHE, for the benchmark.

Takes a table of numbers with the label last, and a depth. Every fifth row is a test
row. "predict" encrypts one, evaluates and decrypts, with keys that are already made.
"""

import sys
from importlib.metadata import version

import numpy as np
from concrete.ml.sklearn import DecisionTreeClassifier
from peer import serve


def main() -> None:
    """Train and compile, with the library's own quantisation."""
    cells = np.loadtxt(sys.argv[1], dtype=str, delimiter=",", skiprows=1)
    rows = cells[:, :-1].astype(float)
    labels = np.unique(cells[:, -1], return_inverse=True)[1]
    test = np.arange(len(rows)) % 5 == 0
    tree = DecisionTreeClassifier(max_depth=int(sys.argv[2]), random_state=0)
    tree.fit(rows[~test], labels[~test])
    tree.compile(rows[~test]).keygen()

    def predict(n: int) -> list[int]:
        return list(tree.predict(rows[test][n : n + 1], fhe="execute"))

    splits, bits = tree.sklearn_model.get_n_leaves() - 1, tree.n_bits["op_inputs"]
    serve(
        f"Concrete ML {version('concrete-ml')}, {splits} splits on {bits} bits",
        {"predict": predict},
    )


if __name__ == "__main__":
    main()
