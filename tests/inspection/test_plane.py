import numpy as np
import pandas as pd
import pytest

from tests.reporting import hard_tables
from tests.reporting.fitting import fitted
from tests.support.fitting import trained
from trialbook.data.split import split_table
from trialbook.inspection.feature_ranking import rank_features
from trialbook.inspection.plane import Plane, plane_for, surface
from trialbook.reporting.plots.boundary import boundaries
from trialbook.reporting.plots.style import class_colour
from trialbook.tasks.registry import load_table

PETALS = ("petal length (cm)", "petal width (cm)")


def telling(columns):
    table = load_table(pd.DataFrame(columns))
    return rank_features(table, split_table(table, 0.3, 42))


@pytest.mark.parametrize("seed", [42, 1, 2])
def test_the_petals_are_the_plane_of_iris(iris, seed):
    assert Plane.of(iris, split_table(iris, 0.3, seed)).features == PETALS


def test_two_features_that_tell_only_together_are_the_best_pair():
    columns = dict(zip("abcde", np.random.default_rng(0).normal(size=(5, 900)), strict=True))
    found = telling(columns | {"label": (columns["b"] > 0) ^ (columns["d"] > 0)})
    assert set(found.pairs[0]) == {"b", "d"}


def test_the_test_rows_have_no_say_in_the_choice_of_features():
    labels, random = np.arange(400) % 2, np.random.default_rng(0)
    columns = {"weak": labels + random.normal(0, 1.5, 400), "other": random.normal(size=400)}
    test = split_table(load_table(pd.DataFrame(columns | {"label": labels})), 0.3, 42).test
    columns["other"][test] += 100 * (labels[test] - 0.5)
    assert telling(columns | {"label": labels}).features == ["weak", "other"]


def agreement(evaluated):
    """The share of the test rows whose prediction is that of the region under them."""
    plane, test = plane_for(evaluated), evaluated.split.test
    regions, placed = surface(evaluated, plane).argmax(axis=2), plane.placed(test)
    down, across = (
        np.abs(axis.steps(count) - axis.places[test[placed], None]).argmin(axis=1)
        for axis, count in zip((plane.y, plane.x), regions.shape, strict=True)
    )
    assert set(regions.ravel()) == set(evaluated.test.predicted)
    return (regions[down, across] == evaluated.test.predicted[placed]).mean()


@pytest.mark.parametrize("family", ["logistic", "xgboost"])
@pytest.mark.parametrize(
    ("file", "target"), [("penguins.csv", "species"), ("titanic_train.csv", "Survived")]
)
def test_the_regions_agree_with_most_predictions(file, target, family, tables):
    assert agreement(trained(tables / file, family, target=target)) > 0.75


def test_a_linear_model_cuts_each_row_of_the_plane_once(tables):
    options = {"target": "Survived", "cost": "fn=5,fp=1", "plot_features": ["Sex", "Fare"]}
    evaluated = trained(tables / "titanic_train.csv", "logistic", **options)
    outputs = surface(evaluated, plane_for(evaluated))
    for along_fare in outputs.swapaxes(0, 1):
        assert np.count_nonzero(np.diff(evaluated.model.decision.labels(along_fare))) <= 1


def test_a_table_of_categories_gets_axes_that_show_a_boundary():
    assert agreement(fitted(hard_tables.only_categories(), "logistic")) > 0.9


def test_the_boundary_draws_each_class_in_its_colour_and_rings_the_mistakes(iris_gd):
    table, test, answers = iris_gd.table, iris_gd.split.test, iris_gd.test
    (axes,) = boundaries("", [iris_gd], Plane.of(table, iris_gd.split)).figure().axes
    places = table.frame[list(PETALS)].to_numpy()[test]
    *points, rings = (line for line in axes.lines if line.get_linestyle() == "None")
    by_colour = {line.get_color(): line.get_xydata() for line in points}
    for k in range(3):
        np.testing.assert_allclose(by_colour[class_colour(k)], places[answers.labels == k])
    assert len(rings.get_xydata()) == 8
    np.testing.assert_allclose(rings.get_xydata(), places[answers.predicted != answers.labels])


def test_an_outlier_does_not_squash_the_other_rows():
    x = np.r_[np.random.default_rng(0).normal(size=299), 1e9]
    table = load_table(pd.DataFrame({"x": x, "label": x > 0}))
    assert Plane.of(table, split_table(table, 0.3, 42)).x.high < 10


def test_with_sixty_features_every_class_still_has_a_region():
    evaluated = fitted(hard_tables.wide_with_long_names(), "logistic")
    regions = surface(evaluated, Plane.of(evaluated.table, evaluated.split)).argmax(axis=2)
    assert set(regions.ravel()) == {0, 1, 2}
