"""Named horizontal bars, the form of every ranking."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from trialbook.reporting.plots.lettering import NAME_WIDTH, fitted
from trialbook.reporting.plots.style import INK, MAIN, MUTED, SMALL
from trialbook.reporting.plots.ticks import name_rows, room_beside
from trialbook.reporting.plots.tiles import Panel

MOST_BARS = 20
MOST_CLASSES = 40  # which each get a bar
ROW_HEIGHT = 0.22

_HALF_BAR = 0.35  # of a row
_FIGURE_WIDTH = 1.2


def bars(
    names: Sequence[str],
    values: Sequence[float] | np.ndarray,
    figures: Sequence[str],
    *,
    colours: Any = MAIN,
    spreads: np.ndarray | None = None,
    limits: tuple[float, float] | None = None,
    heading: str = "",
    most: int = MOST_BARS,
    name_width: float = NAME_WIDTH,
) -> Panel:
    """Draw the first `most` values from the top down, each with its figure in place of an axis."""
    labels = fitted(names[:most], name_width)
    written = fitted(figures[:most], _FIGURE_WIDTH)
    lengths = np.asarray(values, float)[:most]
    reach = np.zeros(len(labels)) if spreads is None else spreads[:most]
    ends = (lengths + reach).clip(0)

    def draw(axes: Axes) -> None:
        corners = []
        for place, length in enumerate(lengths):
            top = place - _HALF_BAR
            bottom = place + _HALF_BAR
            corners.append([(0, top), (length, top), (length, bottom), (0, bottom)])
        axes.add_collection(PolyCollection(corners, facecolors=colours, linewidths=0))
        axes.axvline(0, color=MUTED, linewidth=0.8, clip_on=False)
        if spreads is not None:
            axes.hlines(range(len(labels)), lengths - reach, lengths + reach, color=INK, lw=1)
        for place, (end, figure) in enumerate(zip(ends, written, strict=True)):
            axes.text(end, place, f" {figure}", size=SMALL, color=MUTED, va="center")
        axes.set_xlim(limits or (min((lengths - reach).min(), 0), ends.max() or 1))
        axes.set_ylim(len(labels) - 0.5, -0.5)
        name_rows(axes, labels)
        axes.set_axis_off()

    height = len(labels) * ROW_HEIGHT
    return Panel(
        draw, height, heading, left=room_beside(labels), bottom=0, right=room_beside(written)
    )


def only_first(count: int, noun: str, most: int = MOST_BARS) -> str:
    """Give the sentence that ends a caption, if its picture leaves some of `count` out."""
    return f" These are the first {most} of {count:,} {noun}." if count > most else ""
