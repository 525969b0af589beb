"""The confusion matrix, with counts and rates."""

import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.reporting.plots.chart import Chart, fitted, room_below, room_beside, thinned
from trialbook.reporting.plots.style import FONT_SIZE, INK, MAIN

_MOST_NAMED = 40
_SHADES = LinearSegmentedColormap.from_list("shares", ["#f5f7f9", "#8fb0c6", MAIN])


def confusion_matrix(evaluated: EvaluatedModel) -> Chart:
    counts = evaluated.test.counts
    rates = counts / counts.sum(axis=1, keepdims=True).clip(1)
    k = len(counts)
    side = float(np.clip(0.36 * k + 1.6, 3.4, 9.5))
    size = FONT_SIZE if k <= 12 else FONT_SIZE - 1
    roomy = k <= _MOST_NAMED
    names = fitted(thinned(evaluated.table.classes, _MOST_NAMED), 1.8, size)
    caption = f"{counts.trace():,} of {counts.sum():,} test rows are right. " + (
        "Each cell gives its rows, and their share of the true class."
        if roomy
        else "The shade is a cell's share of the true class. Only some classes are named."
    )
    chart = Chart(
        f"Confusion matrix: {evaluated.title}",
        caption,
        (side, side),
        left=room_beside(names, size) + 0.25,
        bottom=room_below(names, side, size) + 0.22,
    )
    (axes,) = chart.axes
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
    chart.name_rows(axes, names, size)
    chart.name_columns(axes, names, size)
    chart.label(axes, f"predicted {evaluated.table.target}", f"true {evaluated.table.target}")
    axes.spines[:].set_visible(False)
    return chart
