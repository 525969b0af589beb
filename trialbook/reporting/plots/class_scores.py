"""Each class's precision, recall and F1."""

import pandas as pd

from trialbook.reporting.plots.bars import MOST_CLASSES, bars
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.style import class_colour

_HEADINGS = {"precision": "Precision", "recall": "Recall", "f1": "F1"}


def class_scores_picture(scores: pd.DataFrame) -> Chart:
    caption = "Each is measured on the test rows, and 1 is perfect."
    if len(scores) > MOST_CLASSES:
        caption += f" These are the {MOST_CLASSES} weakest of {len(scores):,} classes."
        scores = scores.nsmallest(MOST_CLASSES, "f1")
    panels = [
        bars(
            list(scores["class"]),
            scores[column].to_numpy(),
            [f"{score:.2f}" for score in scores[column]],
            colours=[class_colour(position) for position in scores.index],
            limits=(0, 1),
            heading=heading,
            most=MOST_CLASSES,
        )
        for column, heading in _HEADINGS.items()
    ]
    return Chart("Precision, recall and F1 by class", caption, panels)
