"""Every picture of a table that is hard to draw: all there, with no text cut off or overlaid."""

from itertools import combinations

import numpy as np
import pytest
from matplotlib.colors import TABLEAU_COLORS, to_rgb

import trialbook
from benchmarks.simulations.churn import houses
from tests.reporting import hard_tables
from tests.reporting.fitting import fitted, made_up_study, report_of
from tests.reporting.reading import read_pictures
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.lettering import fitted as fitted_names
from trialbook.reporting.plots.lettering import width
from trialbook.reporting.plots.style import SMALL, WIDTH, class_colour, class_marker
from trialbook.reporting.plots.tiles import Panel

EVERY_RUN = {
    *("confusion_matrix", "decision_boundary", "class_scores", "probability_curves"),
    *("permutation_importance", "class_balance", "feature_pairs", "loss_curve"),
    "partial_dependence",
}
OWN = {"gd": {"weights"}, "xgboost": {"gain_importance", "first_tree", "shap"}}
QUICK = {"gd": {"epochs": 20, "lr": 1}, "xgboost": {"rounds": 3}}


def readable_pictures(table, family, folder, **more):
    evaluated = fitted(table, family, **QUICK[family])
    drawn, pictures = read_pictures(report_of(evaluated, **more), folder)
    assert drawn.warnings == []
    for name, picture in pictures.items():
        assert picture.cut_off() == [], name
        assert picture.overlapping() == [], name
        assert min(written.points for written in picture.texts) >= SMALL, name
        assert {panel.size[0] for panel in picture.chart.panels} == {WIDTH}, name
    return pictures


@pytest.mark.parametrize(
    ("make", "family"),
    [
        (hard_tables.many_classes, "gd"),
        (hard_tables.wide_with_long_names, "gd"),
        (hard_tables.wide_with_long_names, "xgboost"),
        (hard_tables.only_categories, "xgboost"),
        (hard_tables.one_feature, "gd"),
        (hard_tables.dates_and_gaps, "xgboost"),
    ],
)
def test_a_hard_table_is_readable(make, family, tmp_path):
    assert readable_pictures(make(), family, tmp_path).keys() >= EVERY_RUN | OWN[family]


@pytest.mark.parametrize(
    ("file", "target"),
    [("titanic_train.csv", "Survived"), ("letterdata.csv", "letter"), ("adult.data.gz", None)],
)
def test_a_real_table_is_readable(file, target, tables, tmp_path):
    table = trialbook.load_table(tables / file, target=target)
    assert readable_pictures(table, "xgboost", tmp_path).keys() >= EVERY_RUN | OWN["xgboost"]


def test_the_pictures_of_a_number_and_of_text_are_readable(tmp_path):
    rows = houses(400).rename(columns={"area": hard_tables.LONG, "price": r"$x^$ price"})
    rows.insert(
        0,
        "remark",
        [f"{town} house number {n} for sale" for n, town in enumerate(rows.pop("town"))],
    )
    pictures = readable_pictures(rows, "xgboost", tmp_path)
    assert not pictures.keys() & {"confusion_matrix", "decision_boundary"}
    assert pictures.keys() >= {
        "predicted_vs_true",
        "residuals",
        "prediction_surface",
        "partial_dependence",
    }
    assert "coast" in pictures["top_words"].words


def test_dollars_and_markup_are_drawn_as_they_are_written(tmp_path):
    table = hard_tables.hostile_text()
    pictures = readable_pictures(table, "xgboost", tmp_path)
    for label in table.classes:
        assert label in pictures["decision_boundary"].words
    assert r"$x^$ \bad" in pictures["shap"].words
    assert "\n'=1+1," in (tmp_path / "class_scores.csv").read_text()


@pytest.mark.parametrize(("trials", "metric"), [(1, "log_loss"), (40, "accuracy")])
def test_a_study_is_readable(iris, trials, metric, tmp_path):
    study = made_up_study(trials, metric)
    study.trials[0].fold_scores["accuracy"] = [0.9]
    pictures = readable_pictures(iris, "xgboost", tmp_path, study=study)
    assert {"optimization_history", "parameter_importance", "parameter_scores"} <= pictures.keys()
    assert ("parameter_losses" in pictures) == (metric != "log_loss")


def test_the_check_itself_sees_text_that_is_overlaid_or_cut_off(iris_gd, tmp_path, monkeypatch):
    def draw(axes):
        for x, text in ((0.5, "one"), (0.51, "other"), (1.05, "outside")):
            axes.text(x, 0.5, text)

    plan = [("a.png", lambda: Chart("title", "caption", [Panel(draw)]))]
    monkeypatch.setattr("tests.reporting.fitting.artifact_plan", lambda _: plan)
    picture = read_pictures(report_of(iris_gd), tmp_path)[1]["a"]
    assert picture.overlapping() == [("one", "other")]
    assert picture.cut_off() == ["outside"]


def test_long_names_that_differ_only_in_the_middle_stay_apart():
    names = [f"{hard_tables.LONG} {part} {hard_tables.LONG}" for part in ("north", "south")]
    north, south, short = fitted_names([*names, "age"], 2.0)
    assert ("north" in north, "south" in south, short) == (True, True, "age")
    assert width(north, SMALL) <= 2.0


def test_sixty_classes_each_have_a_look_of_their_own():
    assert len({(class_colour(k), class_marker(k)) for k in range(60)}) == 60


@pytest.mark.parametrize("red_share", [0.11238, 0.29275], ids=["protanopia", "deuteranopia"])
def test_the_first_colours_beat_matplotlibs_for_a_reader_who_confuses_red_and_green(red_share):
    def seen(colour):
        red, green, blue = np.array(to_rgb(colour)) ** 2.2
        both = red_share * red + (1 - red_share) * green
        return np.array([both, both, blue]) ** (1 / 2.2)

    def closest(colours):
        return min(np.linalg.norm(a - b) for a, b in combinations(map(seen, colours), 2))

    assert closest(map(class_colour, range(6))) > 1.5 * closest(list(TABLEAU_COLORS)[:6])
