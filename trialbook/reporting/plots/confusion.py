"""The confusion matrix, with counts and rates."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from trialbook.data.table import Table
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.lettering import fitted, thinned, width
from trialbook.reporting.plots.style import INK, MAIN, SMALL, WIDTH
from trialbook.reporting.plots.ticks import name_columns, name_rows, room_below, room_beside
from trialbook.reporting.plots.tiles import Panel

_SHADES = LinearSegmentedColormap.from_list("shares", ["#f5f7f9", "#8fb0c6", MAIN])
_DARK = 0.68  # the share from which a cell's text is white
_ROOMY_CELL = 0.42  # inches, which hold a count above a share
_TALLEST_CELL = 0.8
_MOST_WRITTEN = 40  # classes, for which the file has every figure
_NAME_WIDTH = 0.85
_MARGINS = 0.3  # the label on the left, and the edge on the right


def confusion_matrix(evaluated: EvaluatedModel) -> Chart:
    table = evaluated.table
    counts = evaluated.test.counts
    caption = (
        f"{counts.trace():,} of {counts.sum():,} test rows are right. A cell's shade is its share "
        "of the true class."
    )
    roomy = len(counts) * _ROOMY_CELL + room_beside(fitted(table.classes, _NAME_WIDTH)) + _MARGINS
    large = None
    if roomy > WIDTH and len(counts) <= _MOST_WRITTEN:
        large = _panel(counts, table, roomy + 0.01)
    title = f"Confusion matrix: {evaluated.title}"
    return Chart(title, caption, [_panel(counts, table, WIDTH)], large=large)


def _share(rate: float) -> str:
    if 0 < rate < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= rate < 1 else f"{rate:.0%}"


def _panel(counts: np.ndarray, table: Table, inches: float) -> Panel:
    rates = counts / counts.sum(axis=1, keepdims=True).clip(1)
    left = room_beside(fitted(table.classes, _NAME_WIDTH))
    across = inches - left - _MARGINS
    cell = across / len(counts)
    names = fitted(thinned(table.classes, across), _NAME_WIDTH)
    roomy = cell >= _ROOMY_CELL
    written = width(f"{counts.max():,} ", SMALL) <= cell

    def draw(axes: Axes) -> None:
        edges = np.arange(len(counts) + 1) - 0.5
        axes.pcolormesh(
            edges, edges, rates, cmap=_SHADES, vmin=0, vmax=1, ec="white", lw=int(roomy)
        )
        axes.set_ylim(len(counts) - 0.5, -0.5)
        for (true, said), count in np.ndenumerate(counts):
            if written and (count or inches == WIDTH):
                rate = rates[true, said]
                text = f"{count:,}\n{_share(rate)}" if roomy else f"{count:,}"
                colour = "white" if rate > _DARK else INK
                axes.text(said, true, text, size=SMALL, color=colour, ha="center", va="center")
        name_rows(axes, names)
        name_columns(axes, names, across)
        axes.set_axis_off()

    return Panel(
        draw,
        min(cell, _TALLEST_CELL) * len(counts),
        x_label=f"predicted {table.target}",
        y_label=f"true {table.target}",
        left=left,
        bottom=room_below(names, across),
        right=0.12,
        width=inches,
    )
