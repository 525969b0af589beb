"""Figures on Iris that were computed with NumPy, scikit-learn and XGBoost alone."""

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

from tests.support.fitting import context_of, refit

FOUR_WRONG = [[15, 0, 0], [0, 14, 1], [0, 3, 12]]


@pytest.fixture(scope="module")
def iris():
    return context_of()


def matrices(context, fitted):
    labels = context.table.labels
    train = fitted.members[0].outputs(context.table.frame.take(context.split.train)).argmax(axis=1)
    return (
        confusion_matrix(labels[context.split.train], train),
        confusion_matrix(labels[context.split.test], fitted.test_outputs.argmax(axis=1)),
    )


@pytest.mark.parametrize(
    ("family", "params", "train_right", "test_right", "matrix"),
    [
        ("gd", {}, 100, 37, [[15, 0, 0], [0, 10, 5], [0, 3, 12]]),
        ("gd", {"lr": 0.01}, 92, 34, None),
        ("gd", {"lr": 0.5}, 103, 39, None),
        ("gd", {"lr": 1}, 103, 41, None),
        ("gd", {"strategy": "softmax"}, 102, 41, FOUR_WRONG),
        ("logistic", {"strategy": "ovr"}, 100, 38, [[15, 0, 0], [0, 11, 4], [0, 3, 12]]),
        ("logistic", {"strategy": "ovo"}, 103, 41, FOUR_WRONG),
        ("logistic", {}, 103, 41, FOUR_WRONG),
        ("logistic", {"C": 0.01, "strategy": "ovr"}, 92, 35, None),
        ("logistic", {"C": 0.01, "strategy": "ovo"}, 91, 37, None),
        ("logistic", {"C": 0.01}, 95, 37, None),
        ("logistic", {"C": 1000, "strategy": "ovr"}, 104, 42, None),
        ("logistic", {"C": 1000, "strategy": "ovo"}, 105, 41, None),
        ("logistic", {"C": 1000}, 105, 41, None),
    ],
)
def test_logistic_regression(iris, family, params, train_right, test_right, matrix):
    train, test = matrices(iris, refit(iris, family, **params))
    assert (train.sum(), test.sum()) == (105, 45)
    assert (train.trace(), test.trace()) == (train_right, test_right)
    assert matrix is None or test.tolist() == matrix


def test_weights_of_one_vs_rest_descent(iris):
    predictor = refit(iris, "gd").fit.predictor
    expected = [
        [-1.145773, 1.821617, -2.039817, -1.868250, -2.030856],
        [0.272401, -1.702579, 0.771671, -1.106525, -1.058534],
        [0.166601, 0.122555, 1.923647, 3.222199, -2.990077],
    ]
    found = np.column_stack([predictor.weights, predictor.intercepts])
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("lr", "falls"), [(0.1, True), (1, True), (5, True), (10, False), (30, False)]
)
def test_the_loss_falls_at_every_epoch_up_to_a_rate_of_five(iris, lr, falls):
    fit = refit(iris, "gd", lr=lr).fit
    assert (np.diff(list(fit.curves["train_objective"].values())) < 0).all() == falls
    assert ("loss_unstable" not in [warning.code for warning in fit.warnings]) == falls


@pytest.mark.parametrize(
    ("method", "matrix"),
    [
        ({}, [[13, 0, 0], [1, 14, 1], [0, 0, 9]]),
        ({"tree_method": "exact"}, [[13, 0, 0], [0, 15, 1], [0, 0, 9]]),
    ],
)
def test_four_rounds_of_boosting(method, matrix):
    context = context_of(test_size=0.25, seed=1, stratify=False)
    _, test = matrices(context, refit(context, "xgboost", eta=1, max_depth=3, rounds=4, **method))
    assert test.tolist() == matrix


def test_a_leaf_weighs_minus_g_over_h_plus_lambda():
    context = context_of(test_size=0.25, seed=1, stratify=False)
    fitted = refit(context, "xgboost", eta=1, max_depth=3, rounds=1, base_score=0.5)
    predictor, rows = fitted.fit.predictor, context.split.train
    x = predictor.matrix(fitted.members[0].preparation.transform(context.table.frame.take(rows)))
    leaves = predictor.native.predict(x, pred_leaf=True).reshape(len(rows), 3)
    weights = predictor.native.predict(x, output_margin=True) - 0.5
    # Every class starts at a probability of 1/3. For h, XGBoost 3.2 doubles softmax's second
    # derivative, and 3.5 takes |g|.
    g = 1 / 3 - np.eye(3)[context.table.labels[rows]]
    errors = [
        max(
            abs(weights[inside, k] + g[inside, k].sum() / (h[inside, k].sum() + 1)).max()
            for k in range(3)
            for inside in leaves[:, k] == np.unique(leaves[:, k])[:, None]
        )
        for h in (np.full_like(g, 2 * (1 / 3) * (2 / 3)), abs(g))
    ]
    assert min(errors) < 1e-5
