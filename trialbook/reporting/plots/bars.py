"""Named horizontal bars, the form of every ranking."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from trialbook.reporting.plots.chart import Chart, fitted, room_beside
from trialbook.reporting.plots.style import FONT_SIZE, INK, MAIN, MUTED

MOST_BARS = 20
ROW_HEIGHT = 0.24


def ranking(
    title: str,
    caption: str,
    names: Sequence[str],
    values: Sequence[float] | np.ndarray,
    figures: Sequence[str],
    *,
    colours: Any = MAIN,
    spreads: np.ndarray | None = None,
    most: int = MOST_BARS,
) -> Chart:
    """The first `most` values from the top down, each with its figure in place of an axis."""
    if len(names) > most:
        caption += f" These are the first {most} of {len(names):,}."
    names = fitted(names[:most])
    lengths = np.asarray(values, float)[:most]
    reach = np.zeros(len(names)) if spreads is None else spreads[:most]
    panel = (3.8, max(len(names) * ROW_HEIGHT, 0.4))
    right = room_beside(figures[:most])
    chart = Chart(title, caption, panel, left=room_beside(names), bottom=0, right=right)
    (axes,) = chart.axes
    draw_bars(axes, lengths, colours)
    if spreads is not None:
        axes.hlines(range(len(names)), lengths - reach, lengths + reach, color=INK, linewidth=1)
    ends = (lengths + reach).clip(0)
    axes.set_xlim(min((lengths - reach).min(), 0), ends.max() or 1)
    for place, (end, figure) in enumerate(zip(ends, figures, strict=False)):
        axes.text(end, place, f"  {figure}", size=FONT_SIZE - 1, color=MUTED, va="center")
    chart.name_rows(axes, names)
    axes.set_axis_off()
    return chart


def draw_bars(axes: Axes, lengths: np.ndarray, colours: Any) -> None:
    """One artist for all the bars, and a line at zero."""
    corners = [
        [(0, y - 0.35), (length, y - 0.35), (length, y + 0.35), (0, y + 0.35)]
        for y, length in enumerate(lengths)
    ]
    axes.add_collection(PolyCollection(corners, facecolors=colours, linewidths=0))
    axes.axvline(0, color=MUTED, linewidth=0.8, clip_on=False)
    axes.set_ylim(len(lengths) - 0.5, -0.5)
    axes.spines["left"].set_visible(False)
