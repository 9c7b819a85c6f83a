"""Learns what the steps before a classifier do, by running them on made-up rows.

Their own arithmetic then decides every number, down to its last bit.
"""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _spelling
from ._spelling import ExportError, is_nan
from ._steps import Feature, Source, Step

Floats = NDArray[np.float64]
Cells = Mapping[Source, Sequence[Any] | Floats]


class Lookup(NamedTuple):
    """What becomes of a categorical column."""

    cells: dict[str, Any]  # by their spelling, sorted
    places: list[int]  # of its features
    values: Floats  # of those, for each cell and then, unless strict, an unseen one


class Front:
    def __init__(
        self, steps: list[Step], sources: list[Source], features: list[Feature]
    ) -> None:
        """The last of the steps is the one that takes the features."""
        self.features = features
        self._steps = steps[:-1]
        self._named = hasattr(steps[0].fitted, "feature_names_in_")
        self._sources = sources
        self.places: dict[Source, list[int]] = {}
        for place, feature in enumerate(features):
            self.places.setdefault(feature.source, []).append(place)
            _check(feature)
        # The columns of the schema.
        self.used = [source for source in sources if source in self.places]
        self.lookups: dict[Source, Lookup] = {}

    def table(self, cells: Cells) -> Any:
        """Returns rows that start with the given cells, and are otherwise harmless."""
        height = max(map(len, cells.values()), default=1)
        columns = [_column(s, cells.get(s, []), height) for s in self._sources]
        if not self._named:
            return np.column_stack(columns)
        import pandas

        series = (pandas.Series(column, dtype=column.dtype) for column in columns)
        return pandas.DataFrame({s.name: c for s, c in zip(self._sources, series)})

    def transform(self, cells: Cells) -> Any:
        """Returns the features of table(cells), in a sparse matrix or else an array."""
        rows = self.table(cells)
        for step in self._steps:
            rows = attempt(step, "transform", rows)
        return rows.tocsr() if is_sparse(rows) else np.asarray(rows, dtype=float)

    def tabulate(self, accepts: Callable[[Floats, list[int]], Any]) -> None:
        """Fills lookups, given which values of some features the classifier takes."""
        cells = {
            source: source.categories + ([] if source.strict else [unseen(source)])
            for source in self.used
            if source.categories
        }
        rows = self.transform(cells)
        for source, tried in cells.items():
            places = self.places[source]
            values = dense(rows[: len(tried), places])
            taken = accepts(values, places).all(axis=1)
            source.strict |= not taken[-1]
            if not source.strict and not taken.all():
                raise ExportError(
                    f"column {source.name!r} has a category that the classifier "
                    "refuses, though it takes unseen ones"
                )
            known = np.flatnonzero(taken[: len(source.categories)])
            self.lookups[source] = _lookup(source, known, places, values)


def _column(source: Source, cells: Sequence[Any] | Floats, height: int) -> Any:
    if not source.categories:
        return np.append(cells, np.zeros(height - len(cells)))
    plain = all(
        isinstance(c, float | np.number) for c in [*cells, source.categories[0]]
    )
    padded = [*cells] + source.categories[:1] * (height - len(cells))
    return np.array(padded, dtype=None if plain else object)


def _check(feature: Feature) -> None:
    name, imputer = feature.source.name, feature.imputer
    if feature.encoded:
        return
    if feature.source.categories:
        raise ExportError(f"column {name!r} is used as numbers and as categories")
    if imputer and not is_nan(imputer.fitted.missing_values):
        raise imputer.refusal(f"missing_values must be NaN for the numbers of {name!r}")


def _lookup(source: Source, known: Any, places: list[int], values: Floats) -> Lookup:
    first: dict[str, int] = {}
    for i in known:
        cell = source.categories[i]
        twin = first.setdefault(_spelling.category(cell), i)
        if not np.array_equal(values[i], values[twin], equal_nan=True):
            raise ExportError(
                f"column {source.name!r} has the categories "
                f"'{source.categories[twin]}' and '{cell}', which are the same in a table"
            )
    first = dict(sorted(first.items()))
    order = [*first.values()] + ([] if source.strict else [-1])
    cells = {text: source.categories[i] for text, i in first.items()}
    return Lookup(cells, places, values[order])


def unseen(source: Source) -> Any:
    """Returns a value of the categories' own sort that is none of them."""
    if words := [cell for cell in source.categories if isinstance(cell, str)]:
        return max(words) + "+"
    known = [float(c) for c in source.categories if c is not None and not is_nan(c)]
    return 2 * max(map(abs, known), default=0.0) + 1


def attempt(step: Step, method: str, rows: Any) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of unseen categories, which are meant
        try:
            return getattr(step.fitted, method)(rows)
        except (TypeError, ValueError) as error:
            raise step.refusal(f"it fails on a trial row: {error}") from error


def is_sparse(matrix: Any) -> bool:
    return hasattr(type(matrix), "tocsr")


def dense(matrix: Any) -> Floats:
    return np.array(matrix.toarray() if is_sparse(matrix) else matrix, dtype=float)
