"""Trees, with their tests moved from the features back to the table's cells."""

import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ._front import Floats, Front
from ._steps import Source, Step
from ._weights import Rule

TREES = {"DecisionTreeClassifier", "ExtraTreeClassifier"}
FORESTS = {"ExtraTreesClassifier", "RandomForestClassifier"}
# Far beyond float32, yet no scaler overflows on it.
REACH = 1e150


class Test(NamedTuple):
    place: int  # of a feature, which goes left if it is at most the threshold
    threshold: float
    nan_goes_left: bool


class Fork(NamedTuple):
    test: Test
    left: int
    right: int


Tree = list[Fork | list[float]]


def read(step: Step) -> list[Tree]:
    if step.kind in FORESTS:
        trees = (member.tree_ for member in step.fitted.estimators_)
        return [list(_nodes(tree, tree.value[:, 0])) for tree in trees]
    # With only the winner's vote in a leaf, rounding cannot make a tie of a near one.
    tree = step.fitted.tree_
    votes = np.eye(step.fitted.n_classes_)[tree.value[:, 0].argmax(axis=1)]
    return [list(_nodes(tree, votes))]


def _nodes(tree: Any, scores: Floats) -> Iterator[Fork | list[float]]:
    nans = tree.missing_go_to_left.astype(bool)
    tests = map(Test, tree.feature.tolist(), tree.threshold.tolist(), nans.tolist())
    sides = tree.children_left.tolist(), tree.children_right.tolist()
    for fork, leaf in zip(map(Fork, tests, *sides), scores.tolist()):
        yield leaf if fork.left < 0 else fork


def stumps(rule: Rule, threshold: float, features: int) -> list[Tree]:
    """Returns a rule over features that are cut at a threshold, which weights cannot do."""
    sides = np.array([[-np.inf], [np.inf]])
    trees: list[Tree] = [[rule.bias.tolist()]]
    for place in range(features):
        fork = Fork(Test(place, threshold, False), 1, 2)
        trees.append([fork, *rule.terms(sides, [place]).tolist()])
    return trees


def translate(trees: list[Tree], front: Front, precision: Any) -> list[list[Any]]:
    """Returns a file's trees. The classifier rounds features to the given type."""
    numeric: dict[Source, list[Test]] = {}
    for test in {n.test for tree in trees for n in tree if isinstance(n, Fork)}:
        if not (source := front.features[test.place].source).categories:
            numeric.setdefault(source, []).append(test)
    raw = _raw_tests(numeric, front, precision) if numeric else {}
    columns = {source: i for i, source in enumerate(front.used)}

    def node(fork: Fork) -> dict[str, Any]:
        test, yes, no = fork
        source = front.features[test.place].source
        if not source.categories:
            return {"column": columns[source], **raw[test], "yes": yes, "no": no}
        _, places, values = front.lookups[source]
        feature = values[:, places.index(test.place)]
        passes = _go_left(feature, test.threshold, test.nan_goes_left, precision)
        if not source.strict and passes[-1]:  # in the file, an unseen category fails
            passes, yes, no = ~passes, no, yes
        passing = np.flatnonzero(passes).tolist()
        return {"column": columns[source], "categories": passing, "yes": yes, "no": no}

    return [
        [node(n) if isinstance(n, Fork) else {"scores": n} for n in tree]
        for tree in trees
    ]


def _go_left(values: Floats, thresholds: Any, nans: Any, precision: Any) -> Any:
    with np.errstate(over="ignore"):
        rounded = values.astype(precision).astype(float)
    return np.where(np.isnan(values), nans, rounded <= thresholds)


def _raw_tests(
    tests: dict[Source, list[Test]], front: Front, precision: Any
) -> dict[Test, dict[str, Any]]:
    """Finds the largest cell that goes left at each test, and where a gap goes.

    There is such a cell, since each step keeps the order of numbers.
    """
    flat = [test for some in tests.values() for test in some]
    places, thresholds, nans = (np.array(part)[:, None] for part in zip(*flat))
    sizes = [len(some) for some in tests.values()]
    turns = np.concatenate([np.arange(size) for size in sizes])[:, None]

    def go_left(cells: Floats) -> Any:
        """Tries a row of cells on each test. The columns share the trial rows."""
        columns = map(np.ravel, np.split(cells, np.cumsum(sizes)))
        features = front.transform(dict(zip(tests, columns)))
        tries = cells.shape[1]
        where = np.broadcast_arrays(turns * tries + np.arange(tries), places)
        values = np.asarray(features[tuple(map(np.ravel, where))], dtype=float)
        return _go_left(values.reshape(cells.shape), thresholds, nans, precision)

    # On few rows, a call of the steps costs about the same whatever their number.
    largest = _largest_float(go_left, len(flat), bits=4 if max(sizes) < 200 else 1)
    lenient = np.repeat([not source.strict for source in tests], sizes)
    missing = go_left(np.where(lenient, np.nan, 0)[:, None])[:, 0] & lenient
    return {
        test: {"threshold": threshold, "missing": passes}
        for test, threshold, passes in zip(flat, largest.tolist(), missing.tolist())
    }


def _largest_float(holds: Callable[[Floats], Any], count: int, bits: int) -> Any:
    """Bisects float64 for several conditions at once, some bits in each round."""
    found = np.zeros((count, 1), np.uint64)
    digits = np.arange(1, 1 << bits, dtype=np.uint64)
    for shift in np.arange(0, 64, bits, dtype=np.uint64)[::-1]:
        held = holds(_nth_float(found + (digits << shift)))
        found += held.sum(axis=1, keepdims=True, dtype=np.uint64) << shift
    largest = _nth_float(found[:, 0])
    endless = np.copysign(sys.float_info.max, largest)
    return np.where(np.abs(largest) == REACH, endless, largest)


def _nth_float(n: Any) -> Any:
    """Counts the numbers of float64 from the lowest, and holds them within REACH."""
    sign = np.uint64(1 << 63)
    positive = n >= sign
    size = np.minimum(
        np.where(positive, n - sign, sign - n), np.array(REACH).view("u8")
    )
    return np.where(positive, size.view(np.float64), -size.view(np.float64))
