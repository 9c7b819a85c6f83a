"""Compares a model file with its estimator, in case scikit-learn has changed."""

import collections
from typing import Any

import numpy as np

from ._front import Floats, Front, attempt, unseen
from ._steps import Step

ROWS = 100
# Between scores this close, relative to their size, rounding decides.
TOLERANCE = 1e-6


def compare(model: dict[str, Any], whole: Step, classes: Any, front: Front) -> None:
    rows = _draw(model, front)
    cells: dict[Any, Any] = dict(zip(front.used, rows.T))
    for source, lookup in front.lookups.items():
        choices = [*lookup.cells.values(), unseen(source)]
        cells[source] = [choices[int(place)] for place in cells[source]]
    predictions = attempt(whole, "predict", front.table(cells))
    if np.ndim(predictions) > 1:
        raise whole.refusal("it predicts several labels for a row")
    if "trees" in model:
        scores = np.array([_sum_leaves(model["trees"], row) for row in rows.tolist()])
    else:
        scores = _sum_weights(model, rows)
    for row, prediction in zip(scores, predictions):
        theirs = row[list(classes).index(prediction)]
        if row.max() - theirs > TOLERANCE * (1 + abs(theirs)):
            raise whole.refusal("the file would disagree with its predict method")


def _draw(model: dict[str, Any], front: Front) -> Floats:
    """Returns rows of numbers and categories' places, where -1 is an unseen one."""
    random = np.random.default_rng(0)
    edges: dict[int, list[float]] = collections.defaultdict(list)
    for tree in model.get("trees", []):
        for node in tree:
            if abs(edge := node.get("threshold", np.inf)) < 1e30:
                edges[node["column"]] += [edge, np.nextafter(edge, np.inf)]
    columns = []
    for i, (source, column) in enumerate(zip(front.used, model["schema"]["columns"])):
        if numeric := column.get("numeric"):
            cells = random.normal(numeric["centre"], numeric["unit"], ROWS)
            cells = random.choice(edges[i] or cells, ROWS)
        else:
            cells = random.integers(len(column["categories"]), size=ROWS).astype(float)
        if not source.strict:
            cells[random.random(ROWS) < 0.1] = np.nan if numeric else -1
        columns.append(cells)
    return np.array(columns).T


def _sum_leaves(trees: list[list[Any]], row: list[float]) -> Any:
    leaves = []
    for tree in trees:
        node = tree[0]
        while "scores" not in node:
            cell = row[node["column"]]
            if "categories" in node:
                passes = cell in node["categories"]
            else:
                passes = (
                    node["missing"] if np.isnan(cell) else cell <= node["threshold"]
                )
            node = tree[node["yes" if passes else "no"]]
        leaves.append(node["scores"])
    return np.sum(leaves, axis=0)


def _sum_weights(model: dict[str, Any], rows: Floats) -> Any:
    features, numbers = [], []
    for column, cells in zip(model["schema"]["columns"], rows.T):
        if numeric := column.get("numeric"):
            filled = np.nan_to_num(cells, nan=numeric["mean"])
            numbers.append((filled - numeric["centre"]) / numeric["unit"])
            features.append(numbers[-1])
        else:
            features += [cells == place for place in range(len(column["categories"]))]
    scores = np.transpose(features) @ np.transpose(model["weights"]) + model["bias"]
    for i, means in enumerate(model.get("means", [])):
        variances = np.array(model["variances"][i])
        squares = (np.transpose(numbers) - means) ** 2 / variances
        scores[:, i] -= (squares + np.log(2 * np.pi * variances)).sum(axis=1) / 2
    return scores
