import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from trialbook import GradientDescentClassifier, OneVsOne, OneVsRest

IRIS = load_iris()
X, NAMES = IRIS.data, IRIS.target_names[IRIS.target]


def expected_failures(estimator):
    if estimator.get_params().get("strategy") != "ovo":
        return {}
    why = "a pair's loss is divided by its number of rows, not by their weight"
    return {f"check_sample_weight_equivalence_on_{kind}_data": why for kind in ("dense", "sparse")}


# Several checks fit on unscaled features, which descent rightly warns of.
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [
        *(GradientDescentClassifier(each, epochs=300) for each in ("ovr", "ovo", "softmax")),
        OneVsRest(LogisticRegression()),
        OneVsOne(LogisticRegression()),
        OneVsRest(GaussianNB()),
        OneVsOne(SVC()),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("binary", [SVC(), GaussianNB()], ids=["no probabilities", "no margin"])
@pytest.mark.parametrize(
    ("ours", "theirs"), [(OneVsRest, OneVsRestClassifier), (OneVsOne, OneVsOneClassifier)]
)
def test_wrappers_predict_as_scikit_learns_do(ours, theirs, binary):
    model = ours(binary).fit(X, NAMES)
    assert model.predict(X).tolist() == theirs(binary).fit(X, NAMES).predict(X).tolist()
    probabilities = model.predict_proba(X)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert model.classes_[probabilities.argmax(axis=1)].tolist() == model.predict(X).tolist()


def test_each_one_vs_rest_sub_model_knows_one_class():
    model = OneVsRest(SVC(C=100)).fit(X, NAMES)
    for name, sub_model in zip(model.classes_, model.estimators_, strict=True):
        assert sub_model.score(X, name == NAMES) > 0.95


def test_each_one_vs_one_sub_model_knows_one_pair():
    model = OneVsOne(GaussianNB()).fit(X, NAMES)
    assert len(model.pairs_) == 3
    for pair, sub_model in zip(model.pairs_, model.estimators_, strict=True):
        rows = np.isin(NAMES, pair)
        assert sub_model.class_count_.tolist() == [50, 50]
        assert sub_model.score(X[rows], NAMES[rows] == pair[1]) > 0.9
