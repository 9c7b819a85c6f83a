"""Writes a scikit-learn classifier as the JSON of internal/model."""

import json
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import _spelling, _steps, _trees, _trial, _weights
from ._client import StrPath
from ._front import Floats, Front, is_sparse
from ._spelling import ExportError
from ._steps import Feature, Source, Step

# Those of internal/model and internal/table.
LIMITS = {
    "bytes": 256 << 20,
    "classes": 1000,
    "features": 8192,
    "levels in a tree": 127,
    "splits": 1 << 20,
    "trees": 4096,
    "weights": 1 << 20,
}
WITH_TREES = _trees.TREES | _trees.FORESTS


def export_model(
    estimator: Any,
    path: StrPath,
    *,
    columns: Sequence[str] | None = None,
    label: str = "label",
) -> None:
    """Writes a fitted classifier, Pipeline or search as a file for `sotto model`.

    `columns` names the columns of an estimator that was fitted without names, which
    are otherwise x0, x1 and so on. `label` names the column of the classes. If the
    file could not predict as the estimator does, an ExportError names the cause.
    """
    whole = Step("", estimator)
    steps = list(_steps.flatten(whole))
    classifier = _classifier(steps)
    classes = _weights.classes_of(classifier)
    _check_limit("classes", len(classes))
    # Steps from this one on are linear together, and make one set of weights.
    last = len(steps) - 1
    while last and steps[last - 1].kind == "PCA" and classifier.kind in _weights.LINEAR:
        last -= 1
    front = _front(steps[: last + 1], classifier, columns)
    model = {
        "format": "sotto-model",
        "version": 1,
        "classes": _spelling.classes(classes),
        "schema": _schema(front, label),
        "strict": [source.name for source in front.used if source.strict],
    }
    with np.errstate(all="ignore"):  # an infinity is refused below
        model |= _parameters(classifier, steps[last:-1], front)
    try:
        data = (
            json.dumps(model, allow_nan=False, separators=(",", ":")).encode() + b"\n"
        )
    except ValueError:
        raise classifier.refusal("it has a probability of 0, or an infinity") from None
    _check_limit("bytes", len(data))
    _trial.compare(model, whole, classes, front)
    _replace(Path(path).expanduser(), data)


def _check_limit(what: str, count: int) -> None:
    if count > LIMITS[what]:
        raise ExportError(f"the model has {count} {what}; the limit is {LIMITS[what]}")


def _classifier(steps: list[Step]) -> Step:
    if not steps:
        raise ExportError("there is no classifier to export")
    step = steps[-1]
    if step.kind not in _weights.LINEAR | _weights.BAYES | WITH_TREES:
        raise step.unknown()
    if not hasattr(step.fitted, "classes_"):
        raise step.refusal("it is not fitted")
    if getattr(step.fitted, "n_outputs_", 1) > 1:
        raise step.refusal("it predicts several labels for a row")
    if len(step.fitted.classes_) < 2:
        raise step.refusal("it knows only one class")
    return step


def _sources(first: Step, columns: Sequence[str] | None) -> list[Source]:
    if not hasattr(first.fitted, "n_features_in_"):
        raise first.refusal("it is not fitted on a table")
    count = first.fitted.n_features_in_
    names = getattr(first.fitted, "feature_names_in_", columns)
    if names is None:
        names = [f"x{i}" for i in range(count)]
    if isinstance(names, str) or len(names) != count:
        raise ExportError(f"columns must be a list of {count} names")
    return [Source(str(name)) for name in names]


def _front(steps: list[Step], classifier: Step, columns: Sequence[str] | None) -> Front:
    sources = _sources(steps[0], columns)
    features = [Feature(source) for source in sources]
    for step in steps[:-1]:
        features = _steps.trace(step, features)
    counts = None
    if classifier.kind == "CategoricalNB":
        counts = classifier.fitted.n_categories_
        features = [
            f if f.encoded else _steps.categorise(classifier, f, np.arange(n), True)
            for f, n in zip(features, counts)
        ]
    # Before any trial rows, whose size is the square of this.
    used = {feature.source for feature in features}
    _check_limit("features", sum(len(set(s.categories)) or 1 for s in used))
    front = Front(steps, sources, features)
    routes_nan = (
        classifier.kind in WITH_TREES
        and classifier.allows_nan
        and not is_sparse(front.transform({}))
    )
    if not routes_nan:
        _steps.forbid_missing(features)

    def accepts(values: Floats, places: list[int]) -> Any:
        if counts is not None:
            return (values > -1) & (values < counts[places])
        return ~np.isnan(values) | routes_nan

    front.tabulate(accepts)
    return front


def _schema(front: Front, label: str) -> dict[str, Any]:
    _spelling.check_names([source.name for source in front.used], label)
    columns: list[dict[str, Any]] = []
    scale = "none"
    for source in front.used:
        if source.categories:
            categories = list(front.lookups[source].cells)
            columns.append({"name": source.name, "categories": categories})
            continue
        feature = front.features[front.places[source][0]]
        mean = float(feature.fill) if feature.imputer else feature.centre
        numeric = {"mean": mean, "centre": feature.centre, "unit": feature.unit}
        columns.append({"name": source.name, "numeric": numeric})
        scale = scale if feature.is_raw else "standard"
    return {"version": 1, "label": label, "scale": scale, "columns": columns}


def _parameters(step: Step, projections: list[Step], front: Front) -> dict[str, Any]:
    if step.kind in WITH_TREES:
        members = getattr(step.fitted, "estimators_", [step.fitted])
        _check_limit("levels in a tree", max(tree.get_depth() for tree in members))
        return _with_trees(_trees.read(step), front, np.float32)
    if step.kind in _weights.LINEAR:
        rule = _weights.linear_rule(step, projections)
    else:
        rule = _weights.bayes_rule(step)
    cut = getattr(step.fitted, "binarize", None)
    if cut is not None and not all(feature.encoded for feature in front.features):
        return _with_trees(_trees.stumps(rule, cut, len(front.features)), front, float)
    parameters = _weights.weigh(step, rule, front)
    _check_limit("weights", sum(map(len, parameters["weights"])))
    return parameters


def _with_trees(
    trees: list[_trees.Tree], front: Front, precision: Any
) -> dict[str, Any]:
    _check_limit("trees", len(trees))
    _check_limit("splits", sum(len(tree) // 2 for tree in trees))
    kind = "tree" if len(trees) == 1 else "forest"
    return {"kind": kind, "trees": _trees.translate(trees, front, precision)}


def _replace(path: Path, data: bytes) -> None:
    """Leaves the old file or the whole new one, which only its owner can read."""
    descriptor, temporary = tempfile.mkstemp(prefix=".sotto-", dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        os.replace(temporary, path)
    except BaseException:
        os.unlink(temporary)
        raise
