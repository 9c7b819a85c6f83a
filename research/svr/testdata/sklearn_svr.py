"""Fits scikit-learn's SVR to each case on standard input, and prints what it found."""

import json
import sys

import numpy as np
from sklearn.svm import SVR


def main() -> None:
    """Read a JSON list of cases, and write a list of fits."""
    fits = []
    for case in json.load(sys.stdin):
        options, dimension = case["Options"], case["Dimension"]
        model = SVR(
            kernel="poly",
            degree=2,
            gamma=1,
            coef0=options["Offset"],
            C=options["C"],
            epsilon=options["Epsilon"],
            tol=options["Tolerance"],
        ).fit(np.reshape(case["Vectors"], (-1, dimension)), case["Targets"])
        weights = np.zeros(len(case["Targets"]))
        weights[model.support_] = model.dual_coef_[0]
        predictions = model.predict(np.reshape(case["Probes"], (-1, dimension)))
        fits.append({"Weights": weights.tolist(), "Predictions": predictions.tolist()})
    json.dump(fits, sys.stdout)


if __name__ == "__main__":
    main()
