"""How many rows each class has."""

import numpy as np

from trialbook.data.split import Split
from trialbook.data.table import Table
from trialbook.reporting.plots.bars import ranking
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.style import class_colour

_MOST_CLASSES = 40


def class_balance(table: Table, split: Split) -> Chart:
    counts = np.bincount(table.labels, minlength=len(table.classes))
    tested = np.bincount(table.labels[split.test], minlength=len(counts))
    order = np.argsort(-counts, kind="stable")
    return ranking(
        f"Rows in each class of {table.target}",
        f"{split.description}.",
        [table.classes[k] for k in order],
        counts[order],
        [
            f"{counts[k]:,} ({counts[k] / len(table):.1%})"
            + f", {tested[k]:,} in the test" * (split.test is not split.train)
            for k in order
        ],
        colours=[class_colour(k) for k in order],
        most=_MOST_CLASSES,
    )
