"""Both are saved as arrays and predict with code of our own, which must agree with scikit-learn."""

import numpy as np
import pytest
from sklearn.datasets import make_circles
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.svm import SVC

from tests.support.fitting import complete, context_of, mixed_table, numeric_table, refit
from trialbook.families import svm
from trialbook.families.registry import get_family
from trialbook.families.resources import Resources
from trialbook.families.trees import ForestPredictor
from trialbook.features.encoder import Encoding


def prepared(context, kind):
    return context.prepare((context.split.train, context.split.test), Encoding(kind))


@pytest.mark.parametrize(
    ("kind", "theirs"),
    [("extra_trees", ExtraTreesClassifier), ("random_forest", RandomForestClassifier)],
)
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"min_samples_leaf": 3, "max_features": 0.8, "class_weight": "balanced"},
        {"max_depth": 3, "max_features": "log2", "criterion": "entropy"},
    ],
)
def test_a_saved_forest_predicts_as_scikit_learns(kind, theirs, params):
    context = context_of(mixed_table(1200), cores=2)
    data = prepared(context, "native")
    assert np.isnan(data.held_x).any()
    fitted = refit(context, "forest", kind=kind, n_estimators=30, **params)
    expected = theirs(30, random_state=42, **params).fit(data.x, data.y)
    saved = ForestPredictor(**fitted.fit.predictor.state())
    np.testing.assert_allclose(saved.outputs(data.held_x), expected.predict_proba(data.held_x))


@pytest.mark.parametrize("levels", [4, 90], ids=["dense", "sparse"])
@pytest.mark.parametrize("classes", [2, 4])
def test_an_svm_has_scikit_learns_margins(classes, levels):
    context = context_of(mixed_table(600, classes, levels))
    data = prepared(context, "scaled")
    scores = refit(context, "svm", C=3).fit.predictor.scores(data.held_x)
    theirs = SVC(C=3, decision_function_shape="ovo").fit(data.x, data.y)
    margins = theirs.decision_function(data.held_x)
    # The first class meets each other one in the first columns, and scores its worst margin.
    expected = -margins if classes == 2 else margins[:, : classes - 1].min(axis=1)
    np.testing.assert_allclose(scores[:, 0], expected, atol=1e-8)


def test_the_approximation_on_many_rows_is_as_accurate_as_the_exact_machine():
    x, labels = make_circles(2 * svm.EXACT_ROWS, noise=0.2, factor=0.4, random_state=0)
    table = mixed_table(len(x))[["label"]].assign(a=x[:, 0], b=x[:, 1], label=labels)
    context = context_of(table, target="label")
    data, fitted = prepared(context, "scaled"), refit(context, "svm")
    assert len(fitted.fit.predictor.centres) < len(data.y) / 10
    accuracy = (fitted.test_outputs.argmax(axis=1) == data.held_y).mean()
    assert accuracy == pytest.approx(
        SVC().fit(data.x, data.y).score(data.held_x, data.held_y), 0.01
    )


def test_an_svm_is_of_one_kind_on_the_folds_and_on_all_rows(monkeypatch):
    context = context_of(mixed_table())
    monkeypatch.setattr(svm, "EXACT_ROWS", context.shape.rows - 1)
    family, params = get_family("svm"), complete("svm", {})
    on_a_fold = family.fit(
        context.fold(0, family.encoding(params), None), params, Resources(), False
    )
    assert not on_a_fold.predictor.pairwise
    assert not refit(context, "svm").fit.predictor.pairwise


def test_the_laplace_machine_neither_takes_nor_shows_an_epsilon():
    assert "epsilon" not in complete("svm", {"kernel": "laplace"}, "regression")
    context = context_of(numeric_table())
    family = get_family("svm", "regression")
    assert "epsilon" not in family.space(context.shape, {"kernel": "laplace"})
    with pytest.raises(ValueError, match="no parameter 'epsilon' with kernel=laplace"):
        context.check(family, family.complete({"kernel": "laplace", "epsilon": 0.2}))
