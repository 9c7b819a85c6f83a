"""Compares an exported model, as the command evaluates it, with its estimator."""

import json
import warnings

import pandas as pd
import sottodb
from environments import run
from processes import SOTTO

PREDICT = SOTTO, "model", "predict", "model.json", "rows.csv", "--json"


def write_rows(rows) -> None:
    if not isinstance(rows, pd.DataFrame):
        rows = pd.DataFrame(rows).add_prefix("x")
    # The index keeps a row of missing values from being an empty line.
    rows.to_csv("rows.csv", index_label="row")


def predictions(rows) -> list[str]:
    write_rows(rows)
    return [json.loads(line)["prediction"] for line in run(*PREDICT).splitlines()]


def assert_agrees(estimator, rows) -> list[str]:
    sottodb.export_model(estimator, "model.json")
    with warnings.catch_warnings(action="ignore"):  # of unseen categories
        theirs = list(map(str, estimator.predict(rows)))
    assert predictions(rows) == theirs
    return theirs
