import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_info, threadpool_limits

from tests.support.fitting import numeric_table, trained
from trialbook import GradientDescentClassifier
from trialbook.errors import InputError
from trialbook.families import gd
from trialbook.families.logistic import penalty
from trialbook.families.losses import make_loss
from trialbook.families.registry import get_family
from trialbook.families.resources import Resources

STRATEGIES = ("ovr", "ovo", "softmax")
RAW, LABELS = load_iris(return_X_y=True)
X = scale(RAW)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("weight", ["none", "balanced", np.array([1.0, 5, 2, 3])])
@pytest.mark.parametrize(("rows", "classes"), [(37, 2), (64, 4)])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_gradients_match_finite_differences(strategy, rows, classes, weight, form, monkeypatch):
    monkeypatch.setattr("trialbook.families.losses._DENSE_CELLS", 0)
    rng = np.random.default_rng(0)
    x, labels = rng.normal(size=(rows, 3)), rng.integers(0, classes, rows)
    loss = make_loss(strategy, form(x), labels, classes, weight)
    weights = rng.normal(size=loss.shape)
    steps = 1e-6 * np.eye(weights.size).reshape(-1, *loss.shape)
    slopes = [(loss(weights + step)[0] - loss(weights - step)[0]).sum() / 2e-6 for step in steps]
    np.testing.assert_allclose(loss(weights)[1].ravel(), slopes, atol=1e-7)


@pytest.mark.parametrize("strategy", ["ovr", "softmax"])
def test_threads_that_share_the_rows_take_the_steps_of_one_block(strategy, monkeypatch):
    x, labels = np.tile(X, (10, 1)), np.tile(LABELS, 10)
    estimator = GradientDescentClassifier(strategy=strategy, epochs=30, class_weight="balanced")
    params = get_family("gd").parse(estimator.get_params())
    whole = gd.descend(x, labels, 3, params, Resources()).predictor.weights
    monkeypatch.setattr("trialbook.families.losses._BLOCK_CELLS", 1)
    one, two, three = (
        gd.descend(x, labels, 3, params, Resources(threads=n)).predictor.weights for n in (1, 2, 3)
    )
    np.testing.assert_allclose(one, whole, atol=1e-12)
    np.testing.assert_array_equal(two, one)
    np.testing.assert_array_equal(three, one)


@pytest.mark.filterwarnings("error")
def test_an_overflow_in_a_thread_is_one_message_and_blas_gets_its_threads_back(monkeypatch):
    monkeypatch.setattr("trialbook.families.losses._BLOCK_CELLS", 1)
    with threadpool_limits(2):
        before = threadpool_info()
        with pytest.raises(InputError, match="diverged"):
            GradientDescentClassifier(lr=1e3, l2=1.0, epochs=200).fit(X, LABELS)
        assert threadpool_info() == before


def test_the_loss_over_several_blocks_of_rows_is_the_cross_entropy():
    rng = np.random.default_rng(0)
    x, labels = rng.normal(size=(5003, 3)), rng.integers(0, 20, 5003)
    weights = rng.normal(size=(20, 4))
    scores = x @ weights[:, :-1].T + weights[:, -1]
    each = [log_loss(labels == k, expit(scores[:, k])) for k in range(20)]
    np.testing.assert_allclose(make_loss("ovr", x, labels, 20, "none")(weights)[0], each)
    together = log_loss(labels, np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True))
    np.testing.assert_allclose(make_loss("softmax", x, labels, 20, "none")(weights)[0], together)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("strategy", ["ovr", "softmax"])
def test_converged_descent_reaches_scikit_learns_optimum(strategy, class_weight):
    x, labels, l2 = X[20:130], LABELS[20:130], 0.05
    ours = GradientDescentClassifier(strategy, 0.5, 4000, l2, class_weight).fit(x, labels)
    model = LogisticRegression(**penalty(1 / (l2 * len(x))), class_weight=class_weight, tol=1e-10)
    if strategy == "ovr":
        theirs = OneVsRestClassifier(model).fit(x, labels)
        weights = np.vstack([each.coef_ for each in theirs.estimators_])
    else:
        theirs = model.fit(x, labels)
        weights = theirs.coef_
    np.testing.assert_allclose(ours.coef_, weights, atol=1e-5)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)
    assert ours.diagnosis_ is None


def test_converged_one_vs_one_votes_as_scikit_learn_does():
    ours = GradientDescentClassifier("ovo", 0.5, 4000, 0.05).fit(X, LABELS)
    duel = LogisticRegression(**penalty(1 / (0.05 * 100)), tol=1e-10)
    theirs = OneVsOneClassifier(duel).fit(X, LABELS)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-5)


@given(st.sampled_from(STRATEGIES), st.floats(0, 12), st.integers(0, 1000))
def test_probabilities_sum_to_one_and_agree_with_the_label_at_any_score(strategy, power, seed):
    model = GradientDescentClassifier(strategy, epochs=20).fit(X, LABELS)
    rows = np.random.default_rng(seed).normal(size=(20, 4)) * 10**power
    probabilities = model.predict_proba(rows)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    of_label = probabilities[np.arange(20), model.predict(rows)]
    np.testing.assert_allclose(of_label, probabilities.max(axis=1))


def test_raw_one_vs_rest_scores_stay_available():
    model = GradientDescentClassifier().fit(X, LABELS)
    raw = expit(model.decision_function(X))
    assert np.abs(raw.sum(axis=1) - 1).max() > 0.3
    np.testing.assert_allclose(model.predict_proba(X), raw / raw.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_unscaled_features_give_a_finite_loss_and_a_diagnosis(strategy):
    with pytest.warns(ConvergenceWarning, match="scaling, lower the rate.*add epochs"):
        model = GradientDescentClassifier(strategy, epochs=50).fit(RAW * 1e4, LABELS)
    assert np.isfinite(model.loss_history_).all()
    assert model.loss_history_.shape == (50,)


def test_a_loss_that_is_still_falling_is_diagnosed():
    assert "still falling" in GradientDescentClassifier(lr=0.001).fit(X, LABELS).diagnosis_


def test_weights_that_overflow_are_an_error():
    with pytest.raises(ValueError, match="diverged"):
        GradientDescentClassifier(lr=10, l2=10).fit(X, LABELS)


def test_polynomial_features_separate_a_ring():
    x = np.random.default_rng(0).normal(size=(300, 2))
    inside = np.where(np.hypot(*x.T) < 1.2, "in", "out")
    assert GradientDescentClassifier().fit(x, inside).score(x, inside) < 0.7
    assert GradientDescentClassifier(degree=2).fit(x, inside).score(x, inside) > 0.95


@pytest.mark.parametrize(("transform", "has_objective"), [("none", False), ("log", True)])
def test_a_numbers_curves_are_rmse_unless_its_logarithm_is_fitted(transform, has_objective):
    evaluated = trained(numeric_table(), "gd", {"target_transform": transform})
    curve = evaluated.curves["eval_loss"]
    assert curve[max(curve)] == pytest.approx(evaluated.metrics["test_rmse"], rel=1e-3)
    assert ("train_objective" in evaluated.curves) == has_objective
    assert ("eval_objective" in evaluated.curves) == has_objective
