"""Classifies with scikit-learn on plaintext and with TenSEAL, for the benchmark.

Takes three paths: the rows and the queries as .fvecs, and a label a line. The
request "fit" takes k and reads them anew. The requests "sklearn" and "tenseal"
take a query's number and return its label.
"""

import sys

import numpy as np
import sklearn
import tenseal
from peer import read_fvecs, serve
from sklearn.neighbors import KNeighborsClassifier
from tenseal_knn import Classifier
from threadpoolctl import threadpool_limits


class Models:
    """Both classifiers, fitted to the same rows."""

    encrypted: Classifier

    def fit(self, k: int) -> list[str]:
        """Replace the classifiers and the queries."""
        if hasattr(self, "encrypted"):
            self.encrypted.close()
        rows, self.queries = (read_fvecs(p).astype(np.float64) for p in sys.argv[1:3])
        labels = np.loadtxt(sys.argv[3], dtype=str)
        self.encrypted = Classifier(rows, labels, k)
        self.plain = KNeighborsClassifier(k).fit(rows, labels)
        return []


def main() -> None:
    """Answer requests until standard input ends."""
    # scikit-learn's threads can stall a query of 1 ms for 80 ms.
    threadpool_limits(1)
    models = Models()
    serve(
        f"TenSEAL {tenseal.__version__} and scikit-learn {sklearn.__version__}",
        {
            "fit": models.fit,
            "sklearn": lambda n: models.plain.predict(models.queries[n : n + 1]),
            "tenseal": lambda n: [models.encrypted.predict(models.queries[n])],
        },
    )


if __name__ == "__main__":
    main()
