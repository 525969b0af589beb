"""Each class's precision, recall and F1."""

import pandas as pd

from trialbook.reporting.plots.bars import ROW_HEIGHT, draw_bars
from trialbook.reporting.plots.chart import Chart, fitted, room_beside
from trialbook.reporting.plots.style import FONT_SIZE, MUTED, class_colour

_MOST_CLASSES = 40
_HEADINGS = {"precision": "precision", "recall": "recall", "f1": "F1"}


def class_scores_picture(scores: pd.DataFrame) -> Chart:
    caption = (
        "On the test rows. Precision is the share of a class's predictions that are right, recall "
        "is the share of its rows that are found, and F1 is their harmonic mean."
    )
    if len(scores) > _MOST_CLASSES:
        caption += f" These are the {_MOST_CLASSES} weakest of {len(scores):,} classes."
        scores = scores.nsmallest(_MOST_CLASSES, "f1")
    names = fitted(list(scores["class"]))
    chart = Chart(
        "Scores by class",
        caption,
        (1.4, len(names) * ROW_HEIGHT),
        panels=3,
        columns=3,
        left=room_beside(names),
        bottom=0,
        gap=(0.5, 0),
        right=0.35,
        headed=True,
    )
    for axes, (column, heading) in zip(chart.axes, _HEADINGS.items(), strict=True):
        draw_bars(axes, scores[column].to_numpy(), [class_colour(k) for k in scores.index])
        for place, score in enumerate(scores[column]):
            axes.text(score, place, f" {score:.2f}", size=FONT_SIZE - 1, color=MUTED, va="center")
        axes.set_xlim(0, 1)
        axes.set_axis_off()
        chart.head(axes, heading)
    chart.name_rows(chart.axes[0], names)
    return chart
