"""A regressor's test rows: predicted against true, and the errors."""

import math

import numpy as np
from matplotlib.axes import Axes

from trialbook.data.split import subsample
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.style import MAIN, SECOND, dots
from trialbook.reporting.plots.tiles import Panel
from trialbook.reporting.wording.phrases import counted

_POINTS = 2000
_CROWD = 300  # from so many points on, they are small and faint
_MOST_BARS = 40


def predicted_vs_true(evaluated: EvaluatedModel) -> Chart:
    test = evaluated.test.take(subsample(np.arange(len(evaluated.test)), _POINTS))
    target = evaluated.table.target
    caption = (
        f"Each point is one of {counted(len(test), 'test row')}. On the line the prediction is "
        "exact; above it, too high."
    )

    def draw(axes: Axes) -> None:
        both = np.concatenate([test.labels, test.predicted])
        ends = [both.min(), both.max()]
        axes.plot(ends, ends, color=SECOND, linewidth=1)
        _scatter(axes, test.labels, test.predicted)

    panel = Panel(draw, 2.5, x_label=f"true {target}", y_label=f"predicted {target}")
    return Chart(f"Predicted against true: {evaluated.title}", caption, [panel])


def residuals(evaluated: EvaluatedModel) -> Chart:
    test = evaluated.test
    errors = test.predicted - test.labels
    drawn = subsample(np.arange(len(errors)), _POINTS)
    caption = (
        "An error is the prediction less the truth, on the test rows. A band of even width around "
        "0 is good; a funnel means that large values are predicted less precisely."
    )

    def draw(axes: Axes) -> None:
        axes.axhline(0, color=SECOND, linewidth=1)
        _scatter(axes, test.predicted[drawn], errors[drawn])

    against = Panel(draw, x_label=f"predicted {evaluated.table.target}", y_label="error")
    return Chart("The errors", caption, [against, histogram(errors, "error")])


def histogram(values: np.ndarray, label: str) -> Panel:
    """Count rows by value. A few evenly spaced values each get a bar of their own."""
    edges = np.histogram_bin_edges(values, int(np.clip(math.sqrt(len(values)), 5, _MOST_BARS)))
    distinct = np.unique(values)
    if len(distinct) > 1:
        step = np.diff(distinct).min()
        if np.ptp(distinct) <= _MOST_BARS * step:
            edges = np.arange(distinct[0] - step / 2, distinct[-1] + step, step)

    def draw(axes: Axes) -> None:
        axes.stairs(*np.histogram(values, edges), fill=True, color=MAIN)

    return Panel(draw, x_label=label, y_label="rows")


def _scatter(axes: Axes, x: np.ndarray, y: np.ndarray) -> None:
    if len(x) < _CROWD:
        axes.plot(x, y, **dots(MAIN, size=4), alpha=0.8)
    else:
        axes.plot(x, y, **dots(MAIN, size=3), alpha=0.35)
