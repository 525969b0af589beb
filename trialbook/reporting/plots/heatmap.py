"""A named grid of coloured cells, for what has too many rows and columns for bars."""

from collections.abc import Sequence

import numpy as np

from trialbook.reporting.plots.chart import Chart, fitted, room_below, room_beside
from trialbook.reporting.plots.style import DIVERGING, FONT_SIZE, INK, SEQUENTIAL

MOST_COLUMNS = 30
_MOST_WRITTEN_COLUMNS = 10


def heatmap(
    title: str,
    caption: str,
    values: np.ndarray,
    rows: Sequence[str],
    columns: Sequence[str],
    unit: str,
) -> Chart:
    rows = fitted(rows)
    columns = fitted(columns, 1.5)
    written = len(columns) <= _MOST_WRITTEN_COLUMNS
    panel = (max((0.5 if written else 0.27) * len(columns), 3.6), max(0.24 * len(rows), 1.2))
    bottom = room_below(columns, panel[0])
    left = max(room_beside(rows), bottom - 0.2)
    chart = Chart(title, caption, panel, left=left, bottom=bottom, right=0.95)
    (axes,) = chart.axes
    most = np.abs(values).max() or 1
    signed = values.min() < 0
    colours, least = (DIVERGING, -most) if signed else (SEQUENTIAL, 0)
    decimals = int(np.clip(2 - np.floor(np.log10(most)), 0, 3))
    image = axes.imshow(values, colours, vmin=least, vmax=most, aspect="auto")
    for (row, column), value in np.ndenumerate(values) if written else ():
        ink = INK if np.mean(image.to_rgba(value)[:3]) > 0.5 else "white"
        look = {"size": FONT_SIZE - 1, "color": ink, "ha": "center", "va": "center"}
        axes.text(
            column, row, f"{value:z,.{decimals}f}" if 1e-3 < most < 1e6 else f"{value:.0e}", look
        )
    chart.name_rows(axes, rows)
    chart.name_columns(axes, columns)
    chart.scale(image, unit)
    return chart
