"""Prints scikit-learn's scores for the rows that it is trained on.

Standard input is a JSON list of cases: the kind, the labels, the numeric features,
and the places of the categories.
"""

import json
import sys

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier


def scores(case):
    labels, options = case["Labels"], case["Options"]
    numbers = np.array(case["Numbers"], dtype=float)
    places = np.array(case["Places"], dtype=int)
    if options["Kind"] == "tree":
        tree = DecisionTreeClassifier(max_depth=options["MaxDepth"], random_state=0)
        return tree.fit(numbers, labels).predict_proba(numbers)
    if options["Kind"] == "bayes":
        normal = GaussianNB().fit(numbers, labels)
        counted = CategoricalNB().fit(places, labels)
        joint = normal.predict_joint_log_proba(numbers)
        return (
            joint + counted.predict_joint_log_proba(places) - counted.class_log_prior_
        )
    features = np.hstack([numbers, OneHotEncoder().fit_transform(places).toarray()])
    linear = LogisticRegression(
        C=1 / options["Regularisation"], solver="newton-cholesky", tol=1e-10
    )
    found = linear.fit(features, labels).decision_function(features)
    return found if found.ndim == 2 else np.column_stack([0 * found, found])


json.dump([scores(case).tolist() for case in json.load(sys.stdin)], sys.stdout)
