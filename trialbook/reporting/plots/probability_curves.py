"""ROC, precision-recall and reliability curves, on the test rows."""

import numpy as np
from matplotlib.axes import Axes
from sklearn.metrics import precision_recall_curve, roc_curve

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.lettering import class_name
from trialbook.reporting.plots.style import FAINT, MAIN, Look, class_line
from trialbook.reporting.plots.tiles import Legend, Panel
from trialbook.tasks.classification.predictions import ClassPredictions

_MOST_CLASSES = 30
_ROWS_A_BIN = 15  # at least, for reliability
_MOST_BINS = 10


def probability_curves(evaluated: EvaluatedModel) -> Chart | None:
    """Draw the three curves, unless the test rows are all of one class."""
    test = evaluated.test
    table = evaluated.table
    ranked = sorted(test.ranked_classes, key=lambda position: -np.sum(test.labels == position))
    if not ranked:
        return None
    looks = {position: class_line(position) for position in sorted(ranked[:_MOST_CLASSES])}
    subject = class_name(table, ranked[0])
    legend = None
    if len(ranked) > 1:
        subject = (
            "each class" if len(looks) == len(ranked) else f"the {len(looks)} commonest classes"
        )
        legend = Legend({class_name(table, position): look for position, look in looks.items()})
    caption = (
        f"On the test rows, for {subject} against the rest. In the first two panels, a higher "
        "curve is better. In the third, rows are binned by probability; on the diagonal, a stated "
        "80% comes true 80% of the time, and a bar is one standard error."
    )
    panels = [
        _roc(test, looks, evaluated.metrics["test_roc_auc"]),
        _precision_recall(test, looks, evaluated.metrics["test_average_precision"]),
        _reliability(test),
    ]
    return Chart("How good are the probabilities?", caption, panels, legend)


def _roc(test: ClassPredictions, looks: dict[int, Look], area: float) -> Panel:
    def draw(axes: Axes) -> None:
        for position, look in looks.items():
            inside = test.labels == position
            alarms, found, _ = roc_curve(
                inside, test.outputs[:, position], sample_weight=test.weights
            )
            axes.plot(alarms, found, **look, linewidth=1.2)
        _unit_square(axes, diagonal=True)

    return Panel(draw, 2.1, f"ROC AUC {area:.3f}", "share of false alarms", "share found", 0.35)


def _precision_recall(test: ClassPredictions, looks: dict[int, Look], average: float) -> Panel:
    def draw(axes: Axes) -> None:
        for position, look in looks.items():
            precision, recall, _ = precision_recall_curve(
                test.labels == position,
                test.outputs[:, position],
                sample_weight=test.weights,
                drop_intermediate=True,
            )
            axes.step(recall, precision, where="post", **look, linewidth=1.2)
        _unit_square(axes, diagonal=False)

    return Panel(draw, 2.1, f"Average precision {average:.3f}", "recall", "precision", 0.35)


def _reliability(test: ClassPredictions) -> Panel:
    """It is of the positive class, or else of each row's predicted class."""
    classes = test.predicted if test.positive is None else np.full(len(test), test.positive)
    stated = test.outputs[np.arange(len(test)), classes]
    true = test.labels == classes
    count = int(np.clip(len(test) // _ROWS_A_BIN, 2, _MOST_BINS))
    edges = np.quantile(stated, np.linspace(0, 1, count + 1)[1:-1])
    bins = edges.searchsorted(stated)
    totals = np.bincount(bins, test.shares)
    filled = totals > 0
    means = np.bincount(bins, test.shares * stated)[filled] / totals[filled]
    shares = (np.bincount(bins, test.shares * true)[filled] / totals[filled]).clip(0, 1)
    errors = np.sqrt(shares * (1 - shares) / np.bincount(bins)[filled])

    def draw(axes: Axes) -> None:
        axes.vlines(means, shares - errors, shares + errors, color=MAIN, linewidth=1)
        axes.plot(means, shares, color=MAIN, marker="o", markersize=4)
        _unit_square(axes, diagonal=True)

    return Panel(draw, 2.1, "Reliability", "stated probability", "share that came true", 0.35)


def _unit_square(axes: Axes, diagonal: bool) -> None:
    if diagonal:
        axes.plot([0, 1], [0, 1], color=FAINT, linewidth=1, zorder=1)
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
