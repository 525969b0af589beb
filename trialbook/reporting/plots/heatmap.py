"""A named grid of coloured cells, for what has too many rows and columns for bars."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from trialbook.reporting.plots.bars import ROW_HEIGHT
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.lettering import fitted
from trialbook.reporting.plots.style import DIVERGING, SEQUENTIAL, WIDTH
from trialbook.reporting.plots.ticks import name_columns, name_rows, room_below, room_beside
from trialbook.reporting.plots.tiles import ColourScale, Panel

MOST_COLUMNS = 30
_COLUMNS_A_PANEL = 12
_RIGHT = 0.1


def heatmap(
    title: str,
    caption: str,
    values: np.ndarray,
    rows: Sequence[str],
    columns: Sequence[str],
    unit: str,
) -> Chart:
    """Draw (rows, columns) values. Many columns are shared among panels, each with its names."""
    most = np.abs(values).max() or 1
    colours = ScalarMappable(Normalize(0, most), SEQUENTIAL)
    if values.min() < 0:
        colours = ScalarMappable(Normalize(-most, most), DIVERGING)
    names = fitted(columns, 1.1)
    parts = np.array_split(np.arange(len(names)), math.ceil(len(names) / _COLUMNS_A_PANEL))
    panels = [
        _panel(colours.to_rgba(values[:, part]), fitted(rows), [names[at] for at in part])
        for part in parts
    ]
    return Chart(title, caption, panels, ColourScale(colours, unit))


def _panel(pixels: np.ndarray, rows: Sequence[str], columns: Sequence[str]) -> Panel:
    left = room_beside(rows)
    across = WIDTH - left - _RIGHT

    def draw(axes: Axes) -> None:
        axes.imshow(pixels, aspect="auto", interpolation="nearest")
        name_rows(axes, rows)
        name_columns(axes, columns, across)
        axes.set_axis_off()

    bottom = room_below(columns, across)
    return Panel(draw, len(rows) * ROW_HEIGHT, left=left, bottom=bottom, right=_RIGHT)
