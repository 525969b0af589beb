"""Writing a run's pictures and tables into a folder, whatever goes wrong with any one of them."""

import logging
import math
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib.style
import pandas as pd
from matplotlib.figure import Figure

from trialbook.data.table import Table
from trialbook.errors import Notice, one_line
from trialbook.io.writing import write_table
from trialbook.reporting.artifact_plan import Item
from trialbook.reporting.page import Drawn
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.fonts import fonts_for, missing_font
from trialbook.reporting.plots.style import RC

_NO_GLYPH = "Glyph "  # how matplotlib's warning of a missing character begins
_LONGEST_REASON = 200


def draw(plan: Iterable[Item], table: Table, folder: Path, deadline: float = math.inf) -> Drawn:
    """Write a plan's files, in fonts that have the table's characters.

    Nothing is begun after `deadline`, on `time.monotonic()`. A failure becomes a warning.
    """
    drawn = Drawn()
    with _surviving("The remaining pictures", drawn.warnings), _styled(table, drawn.warnings):
        folder.mkdir(parents=True, exist_ok=True)
        for name, make in plan:
            if time.monotonic() > deadline:
                drawn.warnings.append(_skipped(name))
                break
            with _surviving(name, drawn.warnings):
                _write(make(), folder / name, drawn)
    return drawn


def figures_of(plan: Iterable[Item], table: Table) -> dict[str, Figure]:
    """Draw a plan's pictures as figures, under their files' names without the ending."""
    figures = {}
    with _styled(table, []):
        for name, make in plan:
            chart = make() if name.endswith(".png") else None
            if isinstance(chart, Chart):
                figures[name.removesuffix(".png")] = chart.figure()
    return figures


def _write(made: Chart | pd.DataFrame | None, path: Path, drawn: Drawn) -> None:
    if isinstance(made, Chart):
        made.save(path)
        drawn.pictures[path.stem] = made.picture(path.stem)
    elif made is not None:
        write_table(made.reset_index(drop=True), path)
        drawn.tables.append(path.name)


def _skipped(name: str) -> Notice:
    message = (
        f"Time ran out before all pictures were drawn: {name} and any after it are missing. The "
        "model and its scores are complete. Raise --seconds to get them all."
    )
    return Notice("pictures_skipped", None, message)


@contextmanager
def _surviving(what: str, notices: list[Notice]) -> Iterator[None]:
    """A finished model is worth more than any picture of it."""
    try:
        yield
    except Exception as error:
        reason = one_line(error)[:_LONGEST_REASON]
        message = (
            f"{what} could not be made ({type(error).__name__}: {reason}). The "
            "model and its scores are not affected; --no-plots skips the pictures."
        )
        notices.append(Notice("picture_failed", None, message))


@contextmanager
def _styled(table: Table, notices: list[Notice]) -> Iterator[None]:
    """Use our style and fonts in place of the user's, and warn once of missing characters."""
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
