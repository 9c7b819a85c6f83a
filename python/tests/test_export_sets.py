"""Exported models of every kind, on the five sets of Bost et al."""

import pandas as pd
import pytest
from environments import ROOT
from exported import assert_agrees
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

SETS = [
    "audiology",
    "breast-cancer-diagnostic",
    "breast-cancer-original",
    "credit-approval",
    "nursery",
]
KINDS = {
    "bayes": GaussianNB(),
    "linear": LogisticRegression(max_iter=1000),
    "tree": DecisionTreeClassifier(random_state=0),
    "forest": RandomForestClassifier(10, random_state=0),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", SETS)
def test_every_row_agrees(name, kind):
    rows = pd.read_csv(ROOT.parent / f"shared/data/{name}/{name}.csv", na_values="?")
    labels = rows.pop("class")
    numeric = make_column_selector(dtype_include="number")
    if kind == "bayes" and not numeric(rows):
        categories = [pd.unique(rows[column].fillna("")) for column in rows]
        pipeline = make_pipeline(
            SimpleImputer(strategy="constant", fill_value=""),
            OrdinalEncoder(categories=categories),
            CategoricalNB(min_categories=list(map(len, categories))),
        )
    else:
        columns = make_column_transformer(
            (make_pipeline(SimpleImputer(), StandardScaler()), numeric),
            remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
        )
        pipeline = make_pipeline(columns, KINDS[kind])
    training = rows.index % 5 != 0
    assert_agrees(pipeline.fit(rows[training], labels[training]), rows)
