"""What goes wrong with a picture is said once, and costs nothing else."""

import os
import time

import matplotlib
import pytest

from tests.reporting import hard_tables
from tests.reporting.fitting import fitted, report_of
from tests.reporting.reading import read_pictures
from tests.support.fitting import trained
from trialbook.reporting.artifacts import draw
from trialbook.reporting.plots import fonts


def two_pictures(evaluated):
    return report_of(evaluated, within_comparison=True)


@pytest.fixture
def chinese():
    fonts._cover.cache_clear()
    yield two_pictures(fitted(hard_tables.chinese(), "logistic"))
    fonts._cover.cache_clear()


def test_chinese_labels_are_drawn_in_an_installed_font(chinese, tmp_path):
    if fonts.fonts_for(chinese.evaluated.table)[1] and not os.environ.get("CI"):
        pytest.skip("no font with Chinese characters is installed")
    notices, pictures = read_pictures(chinese, tmp_path)
    assert notices == []
    assert "维吉尼亚鸢尾" in pictures["confusion_matrix"].words


def test_without_such_a_font_one_warning_says_how_to_get_it(chinese, tmp_path, monkeypatch):
    monkeypatch.setattr(fonts, "_installed", list)
    (notice,) = draw(chinese, tmp_path)
    assert notice.code == "missing_font"
    assert "fonts-noto-cjk" in notice.message
    assert len(list(tmp_path.glob("*.png"))) == 2


def test_one_failed_picture_leaves_the_others(iris_gd, tmp_path, monkeypatch):
    monkeypatch.setattr("trialbook.reporting.artifact_plan.confusion_matrix", lambda _: 1 / 0)
    (notice,) = draw(two_pictures(iris_gd), tmp_path)
    assert notice.code == "picture_failed"
    assert "confusion_matrix.png could not be made (ZeroDivisionError" in notice.message
    assert (tmp_path / "decision_boundary.png").exists()


def test_nothing_is_begun_after_the_deadline(iris_gd, tmp_path):
    (notice,) = draw(report_of(iris_gd), tmp_path, deadline=time.monotonic() - 1)
    assert notice.code == "pictures_skipped"
    assert list(tmp_path.iterdir()) == []


def test_a_users_matplotlib_settings_are_neither_used_nor_changed(iris_gd, tmp_path):
    draw(two_pictures(iris_gd), tmp_path / "plain")
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "black"}):
        draw(two_pictures(iris_gd), tmp_path / "styled")
        assert matplotlib.rcParams["text.usetex"]
    plain, styled = (tmp_path / name / "confusion_matrix.png" for name in ("plain", "styled"))
    assert plain.read_bytes() == styled.read_bytes()


def test_the_pictures_say_their_figures_and_take_the_features_asked_for(iris, tmp_path):
    sepals = ("sepal width (cm)", "sepal length (cm)")
    _, pictures = read_pictures(two_pictures(trained(iris, "gd", plot_features=sepals)), tmp_path)
    cells = [text for text, *_ in pictures["confusion_matrix"].texts if "\n" in text]
    assert cells[3:6] == ["0\n0%", "10\n67%", "5\n33%"]
    boundary = pictures["decision_boundary"]
    assert (boundary.chart.axes[0].get_xlabel(), boundary.chart.axes[0].get_ylabel()) == sepals
    assert "The other features take the values that are typical at each point" in boundary.words
