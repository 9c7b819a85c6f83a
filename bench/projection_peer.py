"""Projects with NumPy, and predicts with scikit-learn and NumPy, on Sotto's models.

Takes a folder of .fvecs files: vectors, keys1, keys8, joined, support, and
weights, whose last row is the bias. A request takes the number of rows to use.
"""

import sys

import numpy as np
import sklearn
from numpy.typing import NDArray
from peer import read_fvecs, serve
from sklearn.svm import SVR

Floats = NDArray[np.float32]


def read(name: str) -> Floats:
    """Return one of the folder's matrices."""
    return read_fvecs(f"{sys.argv[1]}/{name}.fvecs")


class Projector:
    """The fastest ways that we found, all into memory that is already there."""

    def __init__(self) -> None:
        self.vectors, self.key, self.keys = map(read, ("vectors", "keys1", "keys8"))
        self.rows = list(self.vectors)
        self.out = np.zeros((len(self.vectors), self.key.shape[1]), np.float32)
        self.random = np.random.default_rng()

    def singly(self, count: int) -> list[float]:
        """Project a vector at a time."""
        key, out = self.key, self.out[0]
        for row in self.rows[:count]:
            row.dot(key, out)
        return [float(out[-1])]

    def batch(self, count: int) -> list[float]:
        """Project all the vectors with one key."""
        np.matmul(self.vectors[:count], self.key, out=self.out[:count])
        return [float(self.out[count - 1, -1])]

    def drawn(self, count: int) -> list[float]:
        """Put each vector at its key's place, for one product with all the keys."""
        places = np.zeros((count, 8, self.vectors.shape[1]), np.float32)
        keys = self.random.integers(8, size=count)
        places[np.arange(count), keys] = self.vectors[:count]
        np.matmul(places.reshape(count, -1), self.keys, out=self.out[:count])
        return []


def adopt(support: Floats, weights: Floats, bias: float) -> SVR:
    """Return an SVR with the given terms in place of those that it was fitted to."""
    model = SVR(kernel="poly", degree=2, gamma=1, coef0=0).fit(support[:2], [0, 1])
    model.support_ = np.arange(len(support), dtype=np.int32)
    model.support_vectors_ = support.astype(np.float64)
    model._n_support = np.array([len(support)] * 2, np.int32)
    model._dual_coef_ = weights.astype(np.float64).reshape(1, -1)
    model._intercept_ = np.array([bias])
    return model


def main() -> None:
    """Answer requests until standard input ends."""
    projector, joined, support = Projector(), read("joined"), read("support")
    terms = read("weights").ravel()
    weights, bias, doubles = terms[:-1], float(terms[-1]), joined.astype(np.float64)
    model = adopt(support, weights, bias)
    serve(
        f"NumPy {np.__version__} and scikit-learn {sklearn.__version__}",
        {
            "singly": projector.singly,
            "batch": projector.batch,
            "drawn": projector.drawn,
            "sklearn": lambda n: model.predict(doubles[:n])[-1:],
            "numpy": lambda n: (np.square(joined[:n] @ support.T) @ weights + bias)[
                -1:
            ],
        },
    )


if __name__ == "__main__":
    main()
