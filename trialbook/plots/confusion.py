"""The confusion matrix, with counts and rates."""

import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from trialbook.evaluation.outcome import Outcome
from trialbook.plots.sheet import Sheet, fitted, room_below, room_beside, thinned
from trialbook.plots.style import FONT_SIZE, INK, MAIN

_MOST_NAMED = 40
_SHADES = LinearSegmentedColormap.from_list("shares", ["#f5f7f9", "#8fb0c6", MAIN])


def confusion_matrix(outcome: Outcome) -> Sheet:
    counts = outcome.answers.confusion
    rates = counts / counts.sum(axis=1, keepdims=True).clip(1)
    k = len(counts)
    side = float(np.clip(0.36 * k + 1.6, 3.4, 9.5))
    size = FONT_SIZE if k <= 12 else FONT_SIZE - 1
    roomy = k <= _MOST_NAMED
    names = fitted(thinned(outcome.table.classes, _MOST_NAMED), 1.8, size)
    caption = f"{counts.trace():,} of {counts.sum():,} test rows are right. " + (
        "Each cell gives its rows, and their share of the true class."
        if roomy
        else "The shade is a cell's share of the true class. Only some classes are named."
    )
    sheet = Sheet(
        f"Confusion matrix: {outcome.family}",
        caption,
        (side, side),
        left=room_beside(names, size) + 0.25,
        bottom=room_below(names, side, size) + 0.22,
    )
    (axes,) = sheet.axes
    edges = np.arange(k + 1) - 0.5
    axes.pcolormesh(edges, edges, rates, cmap=_SHADES, vmin=0, vmax=1, ec="white", lw=roomy * 1)
    axes.set_ylim(k - 0.5, -0.5)
    written = np.argwhere(roomy & ((counts > 0) | (k <= 6)))
    for true, predicted in written:
        rate = rates[true, predicted]
        share = "<1%" if 0 < rate < 0.005 else ">99%" if 0.995 <= rate < 1 else f"{rate:.0%}"
        axes.text(
            predicted,
            true,
            f"{counts[true, predicted]:,}\n{share}",
            size=min(side / k * 17, 11),
            color="white" if rate > 0.68 else INK,
            ha="center",
            va="center",
        )
    sheet.name_rows(axes, names, size)
    sheet.name_columns(axes, names, size)
    sheet.label(axes, f"predicted {outcome.table.target}", f"true {outcome.table.target}")
    axes.spines[:].set_visible(False)
    return sheet
