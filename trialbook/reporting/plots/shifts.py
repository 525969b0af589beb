"""The columns that have moved since training, before and after."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from trialbook.inspection.column_tally import ColumnMove
from trialbook.reporting.plots.bars import only_first
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.lettering import fitted
from trialbook.reporting.plots.style import MAIN, SECOND, dots
from trialbook.reporting.plots.ticks import name_rows, percentage, room_beside
from trialbook.reporting.plots.tiles import Legend, Panel

_MOST_PANELS = 12
_ROW_HEIGHT = 0.24
_BAR = 0.38  # of a row


def column_shifts(moves: Sequence[ColumnMove]) -> Chart | None:
    """Draw a panel for each column that has moved, if any has."""
    panels = [_panel(move) for move in moves[:_MOST_PANELS] if move.labels]
    if not panels:
        return None
    caption = "The share of rows with each value." + only_first(len(moves), "columns", _MOST_PANELS)
    legend = Legend({"when it learned": dots(SECOND, "s", 8), "now": dots(MAIN, "s", 8)})
    return Chart("Before and after", caption, panels, legend)


def _panel(move: ColumnMove) -> Panel:
    names = fitted(move.labels)
    places = np.arange(len(names))

    def draw(axes: Axes) -> None:
        axes.barh(places - _BAR / 2, move.then_shares, _BAR, color=SECOND)
        axes.barh(places + _BAR / 2, move.now_shares, _BAR, color=MAIN)
        axes.set_ylim(len(names) - 0.5, -0.5)
        axes.xaxis.set_major_formatter(percentage)
        name_rows(axes, names)

    return Panel(draw, len(names) * _ROW_HEIGHT, move.column, left=room_beside(names))
