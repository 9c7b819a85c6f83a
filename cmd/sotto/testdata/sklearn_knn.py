"""Splits a CSV file, and predicts its test rows with scikit-learn.

Arguments: the file, a folder for train.csv and test.csv, the scale, the weights,
and "classify" or "regress". Prints the predictions and scores as JSON. For each
row, "acceptable" lists what a choice among neighbours that are too close for fixed
point to order can give, or is null if that is not worked out.
"""

import json
import sys
from collections import Counter
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

path, folder, scale, weights, task = sys.argv[1:]
header, *lines = Path(path).read_text().splitlines(keepends=True)
Path(folder, "test.csv").write_text(header + "".join(lines[::5]))
Path(folder, "train.csv").write_text(
    header + "".join(line for i, line in enumerate(lines) if i % 5)
)

x = pd.read_csv(path, na_values=["?"], keep_default_na=False)
label = x.columns[-1]
y = x.pop(label).astype(float if task == "regress" else str).to_numpy()
test = np.arange(len(x)) % 5 == 0
numeric = list(x.select_dtypes("number").columns)
words = [name for name in x.columns if name not in numeric]
x[words] = x[words].fillna("").astype(object)
encoder = make_column_transformer(
    (
        make_pipeline(SimpleImputer(), StandardScaler(with_std=scale == "standard")),
        numeric,
    ),
    (OneHotEncoder(handle_unknown="ignore", sparse_output=False), words),
)
train_x, test_x = encoder.fit_transform(x[~test]), encoder.transform(x[test])

kind = KNeighborsRegressor if task == "regress" else KNeighborsClassifier
model = kind(5, weights=weights).fit(train_x, y[~test])
predictions = model.predict(test_x)

distances, _ = model.kneighbors(test_x, 6)
lengths = np.linalg.norm(test_x - np.median(train_x, axis=0), axis=1)
error = 2e-4 * (lengths + distances[:, 5])


def acceptable(prediction, row, fifth, error):
    """Return the predictions that some choice among tied neighbours gives."""
    sure, tied = y[~test][row < fifth - error], y[~test][abs(row - fifth) <= error]
    if len(sure) + len(tied) == 5:
        return [prediction]
    if task == "regress" or weights == "distance":
        return None
    winners = set()
    for chosen in combinations_with_replacement(set(tied), 5 - len(sure)):
        if Counter(chosen) <= Counter(tied):
            votes = Counter([*sure, *chosen])
            winners.add(max(sorted(votes), key=votes.get))
    return sorted(winners)


pairs = metrics.pairwise_distances(test_x, train_x)
allowed = list(map(acceptable, predictions.tolist(), pairs, distances[:, 4], error))

if task == "regress":
    scores = {
        "rmse": metrics.root_mean_squared_error(y[test], predictions),
        "r2": metrics.r2_score(y[test], predictions),
    }
else:
    rates = metrics.precision_recall_fscore_support(
        y[test], predictions, average="macro", zero_division=0
    )
    scores = dict(zip(("precision", "recall", "f1"), rates, strict=False))
json.dump(
    {
        "label": label,
        "predictions": predictions.tolist(),
        "acceptable": allowed,
        "scores": scores,
    },
    sys.stdout,
)
