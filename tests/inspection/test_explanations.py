"""The tables behind the pictures, against scikit-learn, XGBoost and plain arithmetic."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, precision_recall_fscore_support
from sklearn.preprocessing import StandardScaler

from tests.reporting import hard_tables
from tests.reporting.fitting import fitted
from trialbook.inspection.boosted import Boosted
from trialbook.inspection.mistakes import class_scores, misclassified
from trialbook.inspection.permutation import by_family, permutation_importance
from trialbook.inspection.sub_models import LinearParts
from trialbook.reporting.plots.shap import shap_table
from trialbook.reporting.plots.tree import question
from trialbook.tasks.registry import load_table


def linear(evaluated):
    return LinearParts.of(evaluated, evaluated.model.members[0].predictor)


def boosted(evaluated):
    (member,) = evaluated.model.members
    return Boosted(member, member.predictor)


@pytest.fixture(scope="module")
def mixed():
    """The class follows `size` and `colour`. `noise` says nothing."""
    random = np.random.default_rng(0)
    size, noise = random.normal(size=(2, 500))
    colour = random.choice(["red", "grün", "blue", None], 500)
    label = np.where(size + 3 * (colour == "red") - 3 * (colour == "grün") > 0, "yes", "no")
    size[::9] = np.nan
    return load_table(pd.DataFrame({"colour": colour, "noise": noise, "size": size, "y": label}))


def test_class_scores_are_scikit_learns(iris_gd):
    answers = iris_gd.test
    expected = precision_recall_fscore_support(answers.labels, answers.predicted, average=None)
    np.testing.assert_allclose(class_scores(iris_gd).set_index("class").T, expected)


def test_of_very_many_mistakes_only_the_most_confident_are_listed(iris_gd, monkeypatch):
    every = misclassified(iris_gd)
    monkeypatch.setattr("trialbook.inspection.mistakes._MOST_MISTAKES", 3)
    assert len(every) > 3
    assert misclassified(iris_gd).equals(every.head(3))


def test_mistakes_come_most_confident_first_under_their_lines_in_the_file(iris, tmp_path):
    file = tmp_path / "iris.csv"
    iris.frame.assign(row="mine", species=np.take(iris.classes, iris.labels)).to_csv(
        file, index=False
    )
    mistakes = misclassified(fitted(load_table(file), "gd"))
    assert len(mistakes) == 8
    assert mistakes["probability_of_predicted"].is_monotonic_decreasing
    assert set(mistakes["row (in the table)"]) == {"mine"}
    lines = file.read_text().splitlines()
    for _, mistake in mistakes.iterrows():
        *numbers, _, label = lines[mistake["row"] - 1].split(",")
        assert [float(number) for number in numbers] == list(mistake[iris.frame.columns])
        assert label == mistake["true_class"] != mistake["predicted_class"]


def test_weights_are_the_known_ones_under_the_users_names(iris_gd):
    weights = linear(iris_gd).weights().set_index("feature")
    assert weights.loc["sepal width (cm)", "setosa vs the rest"] == pytest.approx(1.821617)
    assert weights.loc["petal width (cm)", "virginica vs the rest"] == pytest.approx(3.222199)
    assert weights.loc["(intercept)", "versicolor vs the rest"] == pytest.approx(-1.058534)


def test_a_duels_weights_and_errors_are_those_of_a_model_of_its_two_classes(iris):
    evaluated = fitted(iris, "logistic", strategy="ovo")
    train, test = evaluated.split.train, evaluated.split.test
    x, y = StandardScaler().fit(iris.frame.take(train)).transform(iris.frame), iris.labels
    train, test = train[y[train] > 0], test[y[test] > 0]
    duel = LogisticRegression(tol=1e-8).fit(x[train], y[train])
    parts, name = linear(evaluated), "virginica vs versicolor"
    np.testing.assert_allclose(parts.weights()[name][:4], duel.coef_[0], atol=0.01)
    errors = parts.errors(evaluated).set_index("sub_model").loc[name]
    assert errors["test_rows"] == 30
    assert errors["test_errors"] == (duel.predict(x[test]) != y[test]).sum() > 0
    expected = log_loss(y[test], duel.predict_proba(x[test]))
    assert errors["test_log_loss"] == pytest.approx(expected, abs=1e-3)


def test_a_linear_boosters_weights_give_its_probabilities(iris):
    evaluated = fitted(iris, "xgboost", booster="gblinear", rounds=10)
    scores = LinearParts.of(evaluated, boosted(evaluated).predictor.as_linear(4)).scores(iris.frame)
    np.testing.assert_allclose(softmax(scores, 1), evaluated.model.outputs(iris.frame), 1e-4)


@pytest.mark.parametrize("name", ["iris", "mixed"])
def test_shap_contributions_sum_to_the_margins_behind_the_probabilities(name, request):
    table = request.getfixturevalue(name)
    evaluated = fitted(table, "xgboost", rounds=8)
    written = shap_table(boosted(evaluated).contributions(evaluated), table)
    assert set(written.columns) == {"row", "towards_class", "base", *table.frame}
    margins = written.set_index(["row", "towards_class"]).sum(axis=1).unstack()
    margins = margins.loc[table.row_numbers[evaluated.split.test]].to_numpy()
    found = softmax(margins, axis=1) if name == "iris" else expit(np.c_[-margins, margins])
    np.testing.assert_allclose(found, evaluated.test.outputs, atol=1e-5)


def test_shap_and_gain_find_what_the_class_was_made_from(mixed):
    evaluated = fitted(mixed, "xgboost", rounds=8)
    assert boosted(evaluated).contributions(evaluated).extremes("colour", 0) == ("grün", "red")
    gains = boosted(evaluated).gains()
    assert list(gains["feature"]) == ["colour", "size", "noise"]
    assert gains["share_of_gain"].sum() == pytest.approx(1)


@pytest.mark.parametrize("method", ["hist", "exact"])
def test_following_the_drawn_tree_by_hand_reaches_xgboosts_own_leaf(mixed, method):
    evaluated = fitted(mixed, "xgboost", rounds=1, tree_method=method)
    (member,), root = evaluated.model.members, boosted(evaluated).first_tree()

    def leaf(node, row):
        if not node.branches:
            return node.number
        if pd.isna(value := row[node.feature]):
            yes = node.missing_is_yes
        elif node.below is None:
            yes = value in node.among
        else:
            yes = np.float32(value) < np.float32(node.below)
        return leaf(node.branches[not yes], row)

    matrix = member.predictor.matrix(member.preparation.transform(mixed.frame))
    expected = member.predictor.native.predict(matrix, pred_leaf=True).ravel()
    assert len(set(expected)) > 3
    assert [leaf(root, row) for row in mixed.frame.to_dict("records")] == list(expected)


def test_a_split_on_a_date_is_written_as_a_date():
    root = boosted(fitted(hard_tables.dates_and_gaps(), "xgboost", rounds=1)).first_tree()
    assert question(root) == f"when before {np.datetime64(round(root.below), 'D')}?"


def test_permutation_importance_is_by_the_users_columns_for_every_family(mixed):
    rivals = {name: fitted(mixed, name) for name in ("logistic", "svm", "baseline")}
    rises = by_family(rivals, ["size", "noise", "colour"]).set_index("column")
    assert list(rises.index) == ["colour", "size", "noise"]
    assert (rises.loc["size", ["logistic", "svm"]] > 0.1).all()
    assert (rises.loc["noise"].abs() < 0.05).all()
    np.testing.assert_allclose(rises["baseline"], 0, atol=1e-12)


def test_the_rise_is_near_its_mean_over_every_possible_swap(iris_gd):
    frame, labels = iris_gd.table.frame.take(iris_gd.split.test), iris_gd.test.labels
    found = permutation_importance(iris_gd).table.set_index("column")["log_loss_rise"]
    for name in frame:
        swapped = pd.concat([frame.assign(**{name: value}) for value in frame[name]])
        loss = log_loss(np.tile(labels, len(frame)), iris_gd.model.outputs(swapped))
        assert found[name] == pytest.approx(loss - iris_gd.metrics["test_log_loss"], abs=0.06)
