"""What goes wrong with a picture is said once, and costs nothing else."""

import os
import time
from itertools import islice

import matplotlib
import pytest

from tests.reporting import hard_tables
from tests.reporting.fitting import drawn_into, fitted, report_of
from tests.reporting.reading import read_pictures
from tests.support.fitting import trained
from trialbook.problems.table.pages import TablePages
from trialbook.problems.table.pictures import pictures_of
from trialbook.reporting.artifact_plan import artifact_plan
from trialbook.reporting.artifacts import figures_of
from trialbook.reporting.plots import fonts


@pytest.fixture(autouse=True)
def only_two_pictures(monkeypatch):
    def first_two(pages, report):
        return islice(pictures_of(report), 2)

    monkeypatch.setattr(TablePages, "pictures", first_two)


@pytest.fixture
def chinese():
    fonts._cover.cache_clear()
    yield report_of(fitted(hard_tables.chinese(), "logistic"))
    fonts._cover.cache_clear()


def test_chinese_labels_are_drawn_in_an_installed_font(chinese, tmp_path):
    if fonts.fonts_for(chinese.evaluated.table)[1] and not os.environ.get("CI"):
        pytest.skip("no font with Chinese characters is installed")
    drawn, pictures = read_pictures(chinese, tmp_path)
    assert drawn.warnings == []
    assert "维吉尼亚鸢尾" in pictures["confusion_matrix"].words


def test_without_such_a_font_one_warning_says_how_to_get_it(chinese, tmp_path, monkeypatch):
    monkeypatch.setattr(fonts, "_installed", list)
    (notice,) = drawn_into(tmp_path, chinese).warnings
    assert notice.code == "missing_font"
    assert "fonts-noto-cjk" in notice.message
    assert len(list(tmp_path.glob("*.png"))) == 2


def test_one_failed_picture_leaves_the_others(iris_gd, tmp_path, monkeypatch):
    monkeypatch.setattr("trialbook.problems.table.pictures.confusion_matrix", lambda _: 1 / 0)
    (notice,) = drawn_into(tmp_path, report_of(iris_gd)).warnings
    assert notice.code == "picture_failed"
    assert "confusion_matrix.png could not be made (ZeroDivisionError" in notice.message
    assert (tmp_path / "decision_boundary.png").exists()


def test_nothing_is_begun_after_the_deadline(iris_gd, tmp_path):
    (notice,) = drawn_into(tmp_path, report_of(iris_gd), deadline=time.monotonic() - 1).warnings
    assert notice.code == "pictures_skipped"
    assert list(tmp_path.iterdir()) == []


def test_a_users_matplotlib_settings_are_neither_used_nor_changed(iris_gd, tmp_path):
    drawn_into(tmp_path / "plain", report_of(iris_gd))
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "black"}):
        drawn_into(tmp_path / "styled", report_of(iris_gd))
        assert matplotlib.rcParams["text.usetex"]
    plain = (tmp_path / "plain" / "confusion_matrix.png").read_bytes()
    assert (tmp_path / "styled" / "confusion_matrix.png").read_bytes() == plain


def test_the_figures_say_their_counts_and_take_the_features_asked_for(iris):
    sepals = ["sepal width (cm)", "sepal length (cm)"]
    report = report_of(trained(iris, "gd", plot_features=sepals))
    figures = figures_of(artifact_plan(report), report.evaluated.table)
    cells = [text.get_text() for text in figures["confusion_matrix"].axes[0].texts]
    assert cells[3:6] == ["0\n0%", "10\n67%", "5\n33%"]
    texts = figures["decision_boundary"].texts
    turns = {text.get_text(): text.get_rotation() for text in texts}
    assert [turns[name] for name in sepals] == [0, 90]
    assert "The other features take typical values" in " ".join(turns)
