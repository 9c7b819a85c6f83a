"""The weights of linear and naive Bayes classifiers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ._front import Floats, Front, dense
from ._spelling import ExportError
from ._steps import Feature, Step

LINEAR = {
    "LinearDiscriminantAnalysis",
    "LinearSVC",
    "LogisticRegression",
    "LogisticRegressionCV",
    "NuSVC",
    "Perceptron",
    "RidgeClassifier",
    "RidgeClassifierCV",
    "SGDClassifier",
    "SVC",
}
BAYES = {"BernoulliNB", "CategoricalNB", "GaussianNB", "MultinomialNB"}
LIBSVM = {"NuSVC", "SVC"}


class Rule(NamedTuple):
    """A score is a bias, and a term for each feature."""

    bias: Floats
    # Given rows of the features at some places, returns their terms' sum for each class.
    terms: Callable[[Floats, list[int]], Floats]


def classes_of(step: Step) -> Any:
    """Returns the classes with the winner of a tie first. In libsvm that is the second."""
    return step.fitted.classes_[:: -1 if step.kind in LIBSVM else 1]


def linear_rule(step: Step, projections: list[Step]) -> Rule:
    fitted = step.fitted
    if step.kind in LIBSVM and fitted.kernel != "linear":
        raise step.refusal("its kernel is not linear")
    if step.kind in LIBSVM and len(fitted.classes_) > 2:
        raise step.refusal("it votes one class against one: use LinearSVC")
    weights = np.atleast_2d(dense(fitted.coef_))
    bias = np.zeros(len(weights)) + fitted.intercept_
    for _, pca in reversed(projections):
        if pca.whiten:
            deviations = np.sqrt(pca.explained_variance_)
            weights = weights / np.maximum(deviations, np.finfo(deviations.dtype).eps)
        weights = weights @ pca.components_
        bias = bias - weights @ np.ravel(pca.mean_)
    if len(weights) == 1:
        sign = -1 if step.kind in LIBSVM else 1
        weights = np.vstack([np.zeros_like(weights), sign * weights])
        bias = np.append(0, sign * bias)
    return _plane(bias, weights)


def _plane(bias: Floats, weights: Floats) -> Rule:
    return Rule(bias, lambda values, places: values @ weights[:, places].T)


def bayes_rule(step: Step) -> Rule:
    fitted = step.fitted

    def gaussian(values: Floats, places: list[int]) -> Any:
        means, variances = (
            dense(fitted.theta_[:, places]),
            dense(fitted.var_[:, places]),
        )
        squares = [((row - means) ** 2 / variances).sum(axis=1) for row in values]
        return (np.array(squares) + np.log(2 * np.pi * variances).sum(axis=1)) / -2

    def categorical(values: Floats, places: list[int]) -> Any:
        columns = zip(places, values.T.astype(int))
        return sum(fitted.feature_log_prob_[i][:, codes].T for i, codes in columns)

    def bernoulli(values: Floats, places: list[int]) -> Any:
        present = fitted.feature_log_prob_[:, places].T
        absent = np.log(1 - np.exp(present))
        bits = values if fitted.binarize is None else values > fitted.binarize
        return bits @ (present - absent) + absent.sum(axis=0)

    match step.kind:
        case "GaussianNB":
            if not np.all(fitted.var_ > 0):
                raise step.refusal("it has a variance of 0")
            return Rule(np.log(dense(fitted.class_prior_)), gaussian)
        case "CategoricalNB":
            return Rule(fitted.class_log_prior_, categorical)
        case "BernoulliNB":
            return Rule(fitted.class_log_prior_, bernoulli)
    return _plane(fitted.class_log_prior_, fitted.feature_log_prob_)


def weigh(step: Step, rule: Rule, front: Front) -> dict[str, Any]:
    """Returns the kind and the numbers of a model file."""
    gaussian = step.kind == "GaussianNB"
    bias, rows, numeric = dense(rule.bias), [], []
    for source in front.used:
        places = front.places[source]
        if source.categories:
            terms = rule.terms(front.lookups[source].values, places)
            # In the file, an unseen category adds nothing.
            origin, terms = (0, terms) if source.strict else (terms[-1], terms[:-1])
        else:
            _check_affine([front.features[place] for place in places])
            numeric += places
            origin, *one = rule.terms(np.array([[0.0], [1.0]]), places)
            terms = np.array(one)
            if gaussian:
                origin, terms = 0, np.zeros_like(terms)
        bias += origin
        rows.append(terms - origin)
    kind = "bayes" if gaussian or step.kind in BAYES and not numeric else "linear"
    model = {"kind": kind, "bias": bias.tolist(), "weights": np.vstack(rows).T.tolist()}
    if gaussian and numeric:
        model["means"] = step.fitted.theta_[:, numeric].tolist()
        model["variances"] = step.fitted.var_[:, numeric].tolist()
    return model


def _check_affine(features: list[Feature]) -> None:
    if len(features) > 1:
        name = features[0].source.name
        raise ExportError(f"column {name!r} is used twice, which only trees can carry")
    if clipper := features[0].clipped_by:
        raise clipper.refusal("only trees can carry clip=True")
