"""Traces each feature that a classifier gets back to the column that it comes from."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ._spelling import ExportError, is_nan

SEARCHES = {
    "GridSearchCV",
    "HalvingGridSearchCV",
    "HalvingRandomSearchCV",
    "RandomizedSearchCV",
}
SCALERS = {"MaxAbsScaler", "MinMaxScaler", "RobustScaler", "StandardScaler"}
SELECTORS = {
    "GenericUnivariateSelect",
    "RFE",
    "RFECV",
    "SelectFdr",
    "SelectFpr",
    "SelectFromModel",
    "SelectFwe",
    "SelectKBest",
    "SelectPercentile",
    "SequentialFeatureSelector",
    "VarianceThreshold",
}


class Step(NamedTuple):
    path: str  # as in the names of a Pipeline's parameters
    fitted: Any

    @property
    def kind(self) -> str:
        """The name of scikit-learn's own class. A subclass may compute anything."""
        cls = type(self.fitted)
        return cls.__name__ if cls.__module__.startswith("sklearn.") else ""

    @property
    def allows_nan(self) -> bool:
        return bool(self.fitted.__sklearn_tags__().input_tags.allow_nan)

    def inner(self, name: str, fitted: Any) -> Step:
        return Step(f"{self.path}__{name}" if self.path else name, fitted)

    def refusal(self, why: str) -> ExportError:
        name = type(self.fitted).__name__
        what = f"step {self.path!r} ({name})" if self.path else name
        return ExportError(f"cannot export {what}: {why}")

    def unknown(self) -> ExportError:
        if self.kind:
            return self.refusal("a model file has nothing like it")
        return self.refusal(
            "it is not scikit-learn's own class, so its rule is unknown"
        )


def flatten(step: Step) -> Iterator[Step]:
    """Yields the steps that act, from within Pipelines and searches."""
    if step.kind == "Pipeline":
        for name, fitted in step.fitted.steps:
            yield from flatten(step.inner(name, fitted))
    elif step.kind in SEARCHES:
        if not hasattr(step.fitted, "best_estimator_"):
            raise step.refusal("it has no best estimator: fit it, with refit")
        yield from flatten(Step(step.path, step.fitted.best_estimator_))
    elif step.fitted not in (None, "passthrough"):
        yield step


@dataclass(eq=False)
class Source:
    """A column of the table. It is numeric unless an encoder gives it categories."""

    name: str
    categories: list[Any] = field(default_factory=list)
    strict: bool = False  # a missing number or an unseen category is an error


@dataclass(frozen=True)
class Feature:
    source: Source
    encoded: bool = False
    # Unless it is encoded or clipped, it is (cell - centre) / unit.
    centre: float = 0.0
    unit: float = 1.0
    clipped_by: Step | None = None
    # What an imputer takes for missing, and the cell that it stands in for it.
    imputer: Step | None = None
    fill: Any = None

    def scaled(self, centre: float, unit: float) -> Self:
        centre = self.centre + float(centre) * self.unit
        return replace(self, centre=centre, unit=self.unit * float(unit))

    @property
    def is_raw(self) -> bool:
        changed = self.encoded or self.clipped_by
        return not changed and (self.centre, self.unit) == (0, 1)


def trace(step: Step, features: list[Feature]) -> list[Feature]:
    """Returns the features that a step makes of those that it is given."""
    match step.kind:
        case "ColumnTransformer":
            return _branch(step, features)
        case "FunctionTransformer" if not (step.fitted.func or step.fitted.validate):
            return features  # "passthrough", once it is fitted
        case "SimpleImputer":
            return _impute(step, features)
        case "OneHotEncoder" | "OrdinalEncoder":
            return _encode(step, features)
        case kind if kind in SCALERS:
            return _scale(step, features)
        case kind if kind in SELECTORS:
            if not step.allows_nan:
                forbid_missing(features)
            return [features[i] for i in step.fitted.get_support(indices=True)]
        case "PCA":
            raise step.refusal("it must come just before a linear classifier")
    raise step.unknown()


def forbid_missing(features: list[Feature]) -> None:
    for feature in features:
        if not feature.encoded and not feature.imputer:
            feature.source.strict = True


def categorise(step: Step, feature: Feature, categories: Any, strict: bool) -> Feature:
    if not feature.is_raw:
        raise step.refusal(f"column {feature.source.name!r} is scaled or encoded first")
    feature.source.categories.extend(categories)
    if feature.imputer and (not strict or feature.fill in list(categories)):
        feature.source.categories.append(feature.imputer.fitted.missing_values)
    feature.source.strict |= strict
    return replace(feature, encoded=True)


def _branch(step: Step, features: list[Feature]) -> list[Feature]:
    if step.fitted.transformer_weights:
        raise step.refusal("it has transformer_weights")
    made: list[Feature] = []
    for name, fitted, _ in step.fitted.transformers_:
        part = [features[i] for i in step.fitted._transformer_to_input_indices[name]]
        if part and fitted != "drop":
            for inner in flatten(step.inner(name, fitted)):
                part = trace(inner, part)
            made += part
    return made


def _impute(step: Step, features: list[Feature]) -> list[Feature]:
    imputer = step.fitted
    if imputer.add_indicator and len(imputer.indicator_.features_):
        raise step.refusal("add_indicator makes features that no column has")
    made = []
    for feature, fill in zip(features, imputer.statistics_):
        if is_nan(fill) and not imputer.keep_empty_features:
            continue  # it had no values, and is dropped
        if feature.imputer or feature.encoded:
            if not feature.encoded and not is_nan(imputer.missing_values):
                raise step.refusal(
                    "only a column's first imputer may have missing_values"
                )
            made.append(feature)
        else:
            cell = fill if feature.is_raw else feature.centre + fill * feature.unit
            made.append(replace(feature, imputer=step, fill=cell))
    return made


def _encode(step: Step, features: list[Feature]) -> list[Feature]:
    encoder = step.fitted
    one_hot = step.kind == "OneHotEncoder"
    widths = encoder._n_features_outs if one_hot else [1] * len(features)
    strict = encoder.handle_unknown == "error"
    made = []
    for feature, categories, width in zip(features, encoder.categories_, widths):
        made += [categorise(step, feature, categories, strict)] * width
    return made


def _scale(step: Step, features: list[Feature]) -> list[Feature]:
    scaler = step.fitted
    centres: Any = np.zeros(len(features))
    units = np.ones(len(features)) if scaler.scale_ is None else scaler.scale_
    if step.kind == "StandardScaler" and scaler.with_mean:
        centres = scaler.mean_
    elif step.kind == "RobustScaler" and scaler.with_centering:
        centres = scaler.center_
    elif step.kind == "MinMaxScaler":
        units = 1 / scaler.scale_.astype(float)
        centres = scaler.data_min_ - scaler.feature_range[0] * units
    if getattr(scaler, "clip", False):
        features = [replace(feature, clipped_by=step) for feature in features]
    return [f.scaled(centre, unit) for f, centre, unit in zip(features, centres, units)]
