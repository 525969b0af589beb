"""ROC, precision-recall and reliability curves, on the test rows."""

import numpy as np
from matplotlib.axes import Axes
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve, roc_curve

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.lettering import class_name
from trialbook.reporting.plots.style import FAINT, MAIN, class_colour, class_line, key
from trialbook.tasks.classification.predictions import ClassPredictions

_MOST_CLASSES = 30


def probability_curves(evaluated: EvaluatedModel) -> Chart | None:
    """None where the test rows are all of one class."""
    answers = evaluated.test
    metrics = evaluated.metrics
    ranked = sorted(answers.ranked_classes, key=lambda k: -np.sum(answers.labels == k))
    if not ranked:
        return None
    drawn = sorted(ranked[:_MOST_CLASSES])
    looks = {k: class_line(k) for k in drawn}
    subject = "each class" if len(drawn) == len(ranked) else f"the {len(drawn)} commonest classes"
    if len(ranked) == 1:
        subject = class_name(evaluated.table, ranked[0])
    chart = Chart(
        "How good are the probabilities?",
        f"On the test rows, for {subject} against the rest. Reliability sorts the rows into bins "
        "of equal size by probability; on the diagonal, a stated 80% comes true 80% of the time, "
        "and the bars are one standard error.",
        (2.3, 2.3),
        panels=3,
        columns=3,
        left=0.55,
        gap=(0.75, 0),
        headed=True,
        keys=[key(class_name(evaluated.table, k), **looks[k]) for k in drawn if len(drawn) > 1],
    )
    roc, precision_recall, reliability = chart.axes
    thickness = 1.6 if len(drawn) < 10 else 0.9
    for k in drawn:
        inside = answers.labels == k
        scores = answers.outputs[:, k]
        roc.plot(*roc_curve(inside, scores)[:2], **looks[k], linewidth=thickness)
        precision, recall, _ = precision_recall_curve(inside, scores, drop_intermediate=True)
        precision_recall.step(recall, precision, where="post", **looks[k], linewidth=thickness)
    for axes in (roc, reliability):
        axes.plot([0, 1], [0, 1], color=FAINT, linewidth=1, zorder=1)
    for axes in chart.axes:
        axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    chart.head(roc, f"ROC: area {metrics['test_roc_auc']:.3f}")
    chart.label(roc, "false positive rate", "true positive rate")
    chart.head(precision_recall, f"Average precision {metrics['test_average_precision']:.3f}")
    chart.label(precision_recall, "recall", "precision")
    chart.head(reliability, "Reliability")
    chart.label(reliability, *_draw_reliability(reliability, answers))
    return chart


def _draw_reliability(axes: Axes, answers: ClassPredictions) -> tuple[str, str]:
    """Of the class that matters, or else of each row's predicted class. Gives the axes' names."""
    if answers.positive is None:
        stated = answers.outputs[np.arange(len(answers.labels)), answers.predicted]
        true = answers.predicted == answers.labels
        colour = MAIN
        names = ("probability of the predicted class", "share that are right")
    else:
        stated = answers.outputs[:, answers.positive]
        true = answers.labels == answers.positive
        colour = class_colour(answers.positive)
        names = ("stated probability", "share that are of the class")
    bins = int(np.clip(len(true) // 15, 2, 10))
    shares, means = calibration_curve(true, stated.clip(0, 1), n_bins=bins, strategy="quantile")
    errors = np.sqrt(shares * (1 - shares) * len(shares) / len(true))
    axes.vlines(means, shares - errors, shares + errors, color=colour, linewidth=1)
    axes.plot(means, shares, color=colour, marker="o", markersize=4)
    return names
