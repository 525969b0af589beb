"""A regressor's test rows: predicted against true, the errors, and the target itself."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from trialbook.data.split import Split
from trialbook.data.table import Table
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.sampling import sample
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.lettering import counted
from trialbook.reporting.plots.style import MAIN, SECOND, dots
from trialbook.rounding import shown

_POINTS = 2000


def predicted_vs_true(evaluated: EvaluatedModel) -> Chart:
    test = evaluated.test.take(sample(np.arange(len(evaluated.test)), _POINTS))
    target = evaluated.table.target
    caption = (
        f"Each point is one of {counted(len(test), 'test row')}. On the line the prediction is "
        "exact; above it, too high."
    )
    chart = Chart(f"Predicted against true: {evaluated.title}", caption, (3.7, 3.7), left=0.8)
    (axes,) = chart.axes
    ends = [
        min(test.labels.min(), test.predicted.min()),
        max(test.labels.max(), test.predicted.max()),
    ]
    axes.plot(ends, ends, color=SECOND, linewidth=1)
    _scatter(axes, test.labels, test.predicted)
    in_units(axes, "xy")
    chart.label(axes, f"true {target}", f"predicted {target}")
    return chart


def residuals(evaluated: EvaluatedModel) -> Chart:
    errors = evaluated.test.predicted - evaluated.test.labels
    target = evaluated.table.target
    drawn = sample(np.arange(len(errors)), _POINTS)
    caption = (
        "An error is the prediction less the truth, on the test rows. A band of even width around "
        "0 is good; a funnel means that large values are predicted less precisely."
    )
    chart = Chart(
        f"Errors: {evaluated.title}",
        caption,
        (2.8, 2.5),
        panels=2,
        columns=2,
        left=0.8,
        gap=(1.0, 0),
    )
    against, histogram = chart.axes
    against.axhline(0, color=SECOND, linewidth=1)
    _scatter(against, evaluated.test.predicted[drawn], errors[drawn])
    histogram.stairs(*_histogram(errors), fill=True, color=MAIN)
    in_units(against, "xy")
    in_units(histogram, "x")
    chart.label(against, f"predicted {target}", "error")
    chart.label(histogram, "error", "test rows")
    return chart


def target_distribution(table: Table, split: Split) -> Chart:
    caption = f"{split.description}. The median is {shown(float(np.median(table.labels)), 3)}."
    chart = Chart(f"The values of {table.target}", caption, (4.4, 2.2))
    (axes,) = chart.axes
    axes.stairs(*_histogram(table.labels), fill=True, color=MAIN)
    in_units(axes, "x")
    chart.label(axes, table.target, "rows")
    return chart


def in_units(axes: Axes, sides: str) -> None:
    """Ticks as 250,000, where matplotlib would write 2.5 and a power of ten."""
    for side in sides:
        (axes.xaxis if side == "x" else axes.yaxis).set_major_formatter(AMOUNTS)


AMOUNTS = FuncFormatter(
    lambda value, _: f"{value:,.0f}" if 1e4 <= abs(value) < 1e7 else f"{value:.4g}"
)


def _scatter(axes: Axes, x: np.ndarray, y: np.ndarray) -> None:
    axes.plot(
        x, y, **dots(MAIN, size=4.5 if len(x) < 300 else 3), alpha=0.8 if len(x) < 300 else 0.35
    )


def _histogram(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A few distinct values each get a bar of their own."""
    distinct = np.unique(values)
    if 1 < len(distinct) <= 40 and np.ptp(distinct) <= 60 * (step := np.diff(distinct).min()):
        return np.histogram(values, np.arange(distinct[0] - step / 2, distinct[-1] + step, step))
    return np.histogram(values, int(np.clip(math.sqrt(len(values)), 5, 40)))
