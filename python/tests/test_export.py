"""Exported models predict as scikit-learn does, or are refused."""

import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sottodb
from environments import run
from exported import PREDICT, assert_agrees, predictions, write_rows
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.feature_selection import RFE, SelectKBest, VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.linear_model import (
    LogisticRegression,
    LogisticRegressionCV,
    Perceptron,
    RidgeClassifier,
    SGDClassifier,
)
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    RobustScaler,
    StandardScaler,
)
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")

NUMBERS, WORDS = ["age", "dose"], ["colour", "ward", "smokes"]
TREE = DecisionTreeClassifier(random_state=0)


def patients(seed, classes=3):
    """Returns a mixed table with gaps, and labels that depend on every column."""
    random, n = np.random.default_rng(seed), 300
    colours = ["red", "blue", "cafe\u0301", "rare", "rarer"]
    rows = pd.DataFrame(
        {
            "age": random.normal(50, 10, n),
            "colour": random.choice(colours, n, p=[0.4, 0.3, 0.24, 0.03, 0.03]),
            "dose": random.exponential(0.3, n),
            "ward": random.integers(1, 4, n).astype(float),
            "smokes": random.random(n) < 0.4,
            "note": "unused",
        }
    )
    risk = rows.age / 10 + 3 * rows.dose + rows.ward % 2 + rows.smokes
    risk += rows.colour.str.len() / 2 + random.normal(0, 0.5, n)
    for column in "age", "colour", "ward":
        rows.loc[random.random(n) < 0.1, column] = np.nan
    return rows, pd.qcut(risk, classes, labels=False)


def later_patients():
    rows, _ = patients(1)
    rows.loc[::7, "colour"] = "teal"
    rows.loc[::5, "ward"] = 9
    rows.loc[::11, "dose"] = np.nan
    return rows


def mixed(classifier, numbers=None, words=None):
    numbers = numbers or [SimpleImputer(), StandardScaler()]
    words = words or [OneHotEncoder(handle_unknown="ignore")]
    columns = make_column_transformer(
        (make_pipeline(*words), WORDS), (make_pipeline(*numbers), NUMBERS)
    )
    return clone(make_pipeline(columns, classifier))


def codes(unknown=-1, **options):
    return OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=unknown, **options
    )


def kind_of(value):
    return type(value).__name__


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "classifier",
    [
        LogisticRegression(),
        LogisticRegressionCV(Cs=2, cv=2),
        LinearSVC(fit_intercept=False),
        SGDClassifier(random_state=0),
        Perceptron(),
        RidgeClassifier(),
        LinearDiscriminantAnalysis(),
        GaussianNB(),
        BernoulliNB(binarize=0.3),
        TREE,
        RandomForestClassifier(6, random_state=0),
        ExtraTreesClassifier(6, max_depth=5, random_state=0),
        GridSearchCV(LogisticRegression(), {"C": [0.01, 1]}, cv=2),
    ],
    ids=kind_of,
)
def test_classifiers(classifier, classes):
    fitted = mixed(classifier).fit(*patients(0, classes))
    assert len(set(assert_agrees(fitted, later_patients()))) == classes


FREQUENT = SimpleImputer(strategy="most_frequent")
GROUPED = OneHotEncoder(min_frequency=20, handle_unknown="infrequent_if_exist")
DROPPED = OneHotEncoder(drop="first", handle_unknown="ignore")
PIPELINES = {
    "impute last": mixed(LinearSVC(), [RobustScaler(), MaxAbsScaler(), FREQUENT]),
    "range": mixed(LinearSVC(), [SimpleImputer(), MinMaxScaler((-2, 3))]),
    "infrequent": mixed(LinearSVC(), words=[GROUPED]),
    "infrequent tree": mixed(TREE, words=[GROUPED]),
    "drop": mixed(LinearSVC(), words=[FREQUENT, DROPPED]),
    "scaled codes": mixed(GaussianNB(), words=[codes(), FREQUENT, StandardScaler()]),
    "routed gaps": mixed(TREE, ["passthrough"], [codes(np.nan)]),
    "routed in a forest": mixed(
        ExtraTreesClassifier(5, random_state=0), [MinMaxScaler(clip=True)], [codes()]
    ),
    "counts": mixed(MultinomialNB(), [SimpleImputer(), MaxAbsScaler()]),
    "selected": mixed(make_pipeline(VarianceThreshold(0.05), SelectKBest(k=6), TREE)),
    "eliminated": mixed(make_pipeline(RFE(LinearSVC()), "passthrough", GaussianNB())),
    "projected": mixed(make_pipeline(PCA(8), PCA(5, whiten=True), LinearSVC())),
    "bits": make_pipeline(OneHotEncoder(handle_unknown="ignore"), BernoulliNB()),
    "remainder": make_pipeline(
        make_column_transformer(
            (codes(), WORDS),
            ("drop", ["note"]),
            ("passthrough", []),
            remainder=FREQUENT,
        ).set_output(transform="pandas"),
        make_column_transformer((MaxAbsScaler(), [3]), remainder="passthrough"),
        TREE,
    ),
}


@pytest.mark.parametrize("name", PIPELINES)
def test_steps(name):
    (rows, labels), later = patients(0), later_patients()
    if name == "bits":
        rows, later = rows[WORDS], later[WORDS]
    assert_agrees(clone(PIPELINES[name]).fit(rows, labels), later)


@pytest.mark.parametrize(
    "scaler",
    ["passthrough", StandardScaler(), MinMaxScaler(), RobustScaler()],
    ids=kind_of,
)
@pytest.mark.parametrize("sparse", [False, True])
def test_cells_at_and_beside_thresholds(scaler, sparse):
    cells = np.sort(np.random.default_rng(0).normal(3, 70, 60))
    rows = pd.DataFrame({"x": cells, "same": "a"})
    columns = make_column_transformer(
        (scaler, ["x"]), (OneHotEncoder(), ["same"]), sparse_threshold=sparse
    )
    rows.loc[0, "same"] = "b"
    # On a sparse matrix, this multiplies where it would divide.
    pipeline = clone(make_pipeline(columns, StandardScaler(with_mean=False), TREE))
    pipeline.fit(rows, np.arange(60) % 2)
    assert pipeline[0].sparse_output_ == sparse
    sottodb.export_model(pipeline, "model.json")
    with open("model.json") as file:
        [nodes] = json.load(file)["trees"]
    edges = np.array([node["threshold"] for node in nodes if "threshold" in node])
    near = [edges, np.nextafter(edges, np.inf), (cells[1:] + cells[:-1]) / 2]
    got = assert_agrees(pipeline, pd.DataFrame({"x": np.hstack(near), "same": "a"}))
    changes = np.array(got[: len(edges)]) != got[len(edges) : 2 * len(edges)]
    assert changes.sum() >= 58


def test_many_thresholds_on_one_column():
    cells = np.random.default_rng(0).normal(size=(1000, 1))
    tree = clone(TREE).fit(cells, np.arange(1000) % 3)
    edges = tree.tree_.threshold[tree.tree_.feature == 0].astype(np.float32)
    # Halfway between two numbers of float32, the cast goes to the even one.
    beside = np.nextafter(edges, np.float32([[-np.inf], [np.inf]]))
    halves = (beside.astype(float) + edges).ravel() / 2
    near = np.nextafter(halves, [[-np.inf], [np.inf]])
    assert len(edges) > 500
    assert_agrees(tree, np.append(halves, near)[:, None])


def test_a_split_of_numbers_from_gaps():
    fitted = clone(TREE).fit([[1], [2], [np.nan]], ["number", "number", "gap"])
    got = assert_agrees(fitted, [[-3e38], [3e38], [np.nan]])
    assert got == ["number", "number", "gap"]


@pytest.mark.parametrize(
    "classifier, winner",
    [
        (LogisticRegression(fit_intercept=False), "a"),
        (SVC(kernel="linear"), "b"),
        (GaussianNB(), "a"),
    ],
    ids=kind_of,
)
def test_a_tie_on_the_boundary(classifier, winner):
    pipeline = make_pipeline(StandardScaler(), classifier)
    pipeline.fit([[4], [4], [10], [10]], list("aabb"))
    assert assert_agrees(pipeline, [[6.999], [7], [7.001]]) == ["a", winner, "b"]


@pytest.mark.parametrize(
    "classifier",
    [TREE, ExtraTreesClassifier(4), CategoricalNB(), BernoulliNB(), MultinomialNB()],
    ids=kind_of,
)
def test_a_tie_goes_to_the_first_class_in_scikit_learns_order(classifier):
    fitted = clone(classifier).fit([[0], [0], [1], [1]], [10, 9, 10, 9])
    assert assert_agrees(fitted, [[0], [1]]) == ["9", "9"]


@pytest.mark.parametrize(
    "pipeline, column, cell",
    [
        (mixed(LinearSVC(), [StandardScaler()]), "age", np.nan),
        (mixed(TREE, [SelectKBest(k=2)]), "age", np.nan),
        (
            mixed(TREE, [MaxAbsScaler()]).set_params(
                columntransformer__sparse_threshold=1
            ),
            "age",
            np.nan,
        ),
        (mixed(TREE, words=[OneHotEncoder()]), "colour", "teal"),
        (mixed(TREE, words=[OrdinalEncoder()]), "colour", np.nan),
        (mixed(LinearSVC(), words=[codes(np.nan)]), "ward", 9),
        (
            make_pipeline(make_column_transformer((codes(), WORDS)), CategoricalNB()),
            "colour",
            "teal",
        ),
    ],
)
def test_what_scikit_learn_refuses_is_an_error(pipeline, column, cell):
    rows, labels = patients(0)
    rows = rows.dropna()
    assert_agrees(pipeline.fit(rows, labels[rows.index]), rows)
    rows.loc[rows.index[3], column] = cell
    with pytest.raises(ValueError):
        pipeline.predict(rows)
    write_rows(rows)
    done = subprocess.run(PREDICT, capture_output=True, text=True, check=False)
    assert done.returncode != 0 and column in done.stderr


def test_spellings():
    cells = ["3.0", " padded ", "e\u0301", "?", "1,000.0", "v1.0", True, 2.5]
    labels = ["1.0", "None", "e\u0301", " b", "c", "d", "e", "f"]
    rows = np.array([[str(cell)] for cell in cells], dtype=object)
    pipeline = make_pipeline(OneHotEncoder(), clone(TREE)).fit(rows, labels)
    sottodb.export_model(pipeline, "model.json", columns=["Word"], label="kind")
    cells = ["3", "padded", "é", "NA", "1,000.0", "v1.0", "true", "2.5"]
    got = predictions(pd.DataFrame({"word": cells}))
    assert got == ["1", "None", "é", "b", "c", "d", "e", "f"]


class Tuned(LogisticRegression):
    pass


X = np.array([[0.0, 1], [1, 3], [2, 2], [3, 0], [4, 5], [5, 4]])
GAPS = np.where(X == 3, np.nan, X)
Y = [0, 0, 1, 1, 2, 2]
NESTED = ColumnTransformer([("n", Pipeline([("p", PolynomialFeatures())]), [0])])
TWICE = make_column_transformer(("passthrough", [0]), (StandardScaler(), [0]))
BOTH = make_column_transformer(("passthrough", [0]), (OneHotEncoder(), [0]))
WEIGHTED = ColumnTransformer([("a", "passthrough", [0])], transformer_weights={"a": 2})


def refusal(message, *steps, rows=X, labels=Y):
    return pytest.param(make_pipeline(*steps), rows, labels, message, id=message)


@pytest.mark.parametrize(
    "pipeline, rows, labels, message",
    [
        refusal("KNeighborsClassifier", KNeighborsClassifier()),
        refusal("Tuned.*own class", Tuned()),
        refusal("'columntransformer__n__p' .PolynomialFeatures", NESTED, TREE),
        refusal("FunctionTransformer", FunctionTransformer(np.sqrt), TREE),
        refusal("kernel", SVC()),
        refusal("one class against one", SVC(kernel="linear")),
        refusal("PCA.*linear classifier", PCA(), TREE),
        refusal("MinMaxScaler.*clip", MinMaxScaler(clip=True), LinearSVC()),
        refusal("add_indicator", SimpleImputer(add_indicator=True), TREE, rows=GAPS),
        refusal("missing_values", SimpleImputer(missing_values=0), TREE),
        refusal("transformer_weights", WEIGHTED, TREE),
        refusal("'x0' is used twice", TWICE, LinearSVC()),
        refusal("as numbers and as categories", BOTH, TREE),
        refusal("scaled or encoded first", MaxAbsScaler(), OneHotEncoder(), TREE),
        refusal("probability of 0", GaussianNB(priors=[0, 0.5, 0.5])),
        refusal("variance of 0", GaussianNB(), rows=0 * X),
        refusal("one class", TREE, labels=[0] * 6),
        refusal("several labels", TREE, labels=X > 2),
        refusal("predicts several", RidgeClassifier(), labels=X > 2),
        refusal("class 'NA' is a missing", TREE, labels=["NA", "EU"] * 3),
        refusal("classes '1' and '1.0'", TREE, labels=["1", "1.0"] * 3),
        refusal("categories '.' and 'NA'", codes(), TREE, rows=[["?"], ["NA"]] * 3),
        refusal("columns 'a' and 'A'", TREE, rows=pd.DataFrame(X, columns=["a", "A"])),
        refusal("'Label'", TREE, rows=pd.DataFrame(X, columns=["a", "Label"])),
        refusal("levels", TREE, rows=np.arange(300)[:, None], labels=[0, 1] * 150),
    ],
)
def test_refusals(pipeline, rows, labels, message):
    fitted = clone(pipeline).fit(rows, labels)
    with pytest.raises(sottodb.ExportError, match=message):
        sottodb.export_model(fitted, "model.json")
    assert not os.listdir()


def test_misuse():
    for estimator in LinearSVC(), GridSearchCV(TREE, {}):
        with pytest.raises(sottodb.ExportError, match="not fitted|fit it"):
            sottodb.export_model(estimator, "model.json")
    with pytest.raises(sottodb.ExportError, match="2 names"):
        sottodb.export_model(LinearSVC().fit(X, Y), "model.json", columns=["a"])


def test_another_rule_under_a_known_name_is_caught():
    fitted = LinearSVC().fit(X, Y)
    fitted.predict = lambda rows: fitted.decision_function(rows).argmin(axis=1)
    with pytest.raises(sottodb.ExportError, match="disagree"):
        sottodb.export_model(fitted, "model.json")


def test_the_file_is_private_and_whole(home):
    fitted, path = LinearSVC().fit(X, Y), home / "model.json"
    path.write_text("old")
    path.chmod(0o644)
    with path.open() as reader:
        sottodb.export_model(fitted, path)
        assert reader.read() == "old"
    assert path.stat().st_mode & 0o777 == 0o600
    (home / "folder").mkdir()
    with pytest.raises(IsADirectoryError):
        sottodb.export_model(fitted, "folder")
    assert sorted(os.listdir()) == ["folder", "model.json"]


def test_scikit_learn_is_not_imported():
    program = "import sys, sottodb; print({'sklearn', 'pandas'} & set(sys.modules))"
    assert run(sys.executable, "-c", program) == "set()\n"
