"""Writing a run's pictures and tables into a folder, whatever goes wrong with any one of them."""

import logging
import math
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib.style
from matplotlib.figure import Figure

from trialbook.data.table import Table
from trialbook.errors import Notice, one_line
from trialbook.io.writing import write_table
from trialbook.reporting.artifact_plan import Item, artifact_plan
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.fonts import fonts_for, missing_font
from trialbook.reporting.plots.style import RC
from trialbook.reporting.run_report import RunReport

_NO_GLYPH = "Glyph "


def draw(
    report: RunReport,
    folder: Path,
    deadline: float = math.inf,
) -> list[Notice]:
    """Nothing is begun after `deadline`, on time.monotonic(). Failures come back as notices."""
    notices: list[Notice] = []
    skipped = []
    with _surviving("The remaining pictures", notices), _styled(report.evaluated.table, notices):
        folder.mkdir(parents=True, exist_ok=True)
        for item in artifact_plan(report):
            if time.monotonic() > deadline:
                skipped.append(item[0])
                continue
            with _surviving(item[0], notices):
                _write(item, folder)
    if skipped:
        message = (
            f"Time ran out before all pictures were drawn: {skipped[0]} and any after it are "
            "missing. The model and its scores are complete. Raise --seconds to get them all."
        )
        notices.append(Notice("pictures_skipped", None, message))
    return notices


def figures_of(report: RunReport) -> dict[str, Figure]:
    """The run's pictures, under their files' names without the ending."""
    figures = {}
    with _styled(report.evaluated.table, []):
        for name, make in artifact_plan(report):
            if name.endswith(".png") and isinstance(chart := make(), Chart):
                chart.figure.draw_without_rendering()  # ticks take their style when first drawn
                figures[name.removesuffix(".png")] = chart.figure
    return figures


def _write(item: Item, folder: Path) -> None:
    name, make = item
    made = make()
    if isinstance(made, Chart):
        made.save(folder / name)
    elif made is not None:
        write_table(made, folder / name)


@contextmanager
def _surviving(what: str, notices: list[Notice]) -> Iterator[None]:
    """A finished model is worth more than any picture of it."""
    try:
        yield
    except Exception as error:
        message = (
            f"{what} could not be made ({type(error).__name__}: {one_line(error)[:200]}). The "
            "model and its scores are not affected; --no-plots skips the pictures."
        )
        notices.append(Notice("picture_failed", None, message))


@contextmanager
def _styled(table: Table, notices: list[Notice]) -> Iterator[None]:
    """Our style and fonts in place of the user's, and one notice for all missing characters."""
    families, lacking = fonts_for(table)
    font_log = logging.getLogger("matplotlib.font_manager")  # it remarks on each font's weight
    level = font_log.level
    font_log.setLevel(logging.ERROR)
    try:
        with (
            matplotlib.style.context(["default", RC | {"font.family": families}]),
            warnings.catch_warnings(record=True) as caught,
        ):
            warnings.filterwarnings("always", _NO_GLYPH)
            yield
    finally:
        font_log.setLevel(level)
    if any(str(warning.message).startswith(_NO_GLYPH) for warning in caught):
        notices.append(missing_font(lacking))
