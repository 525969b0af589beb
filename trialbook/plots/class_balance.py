"""How many rows each class has."""

import numpy as np

from trialbook.plots.bars import ranking
from trialbook.plots.sheet import Sheet
from trialbook.plots.style import class_colour
from trialbook.tables.split import Split
from trialbook.tables.table import Table

_MOST_CLASSES = 40


def class_balance(table: Table, split: Split) -> Sheet:
    counts = np.bincount(table.labels, minlength=len(table.classes))
    tested = np.bincount(table.labels[split.test], minlength=len(counts))
    order = np.argsort(-counts, kind="stable")
    return ranking(
        f"Rows in each class of {table.target}",
        f"{split.description}.",
        [table.classes[k] for k in order],
        counts[order],
        [f"{counts[k]:,} ({counts[k] / len(table):.1%}), {tested[k]:,} in the test" for k in order],
        colours=[class_colour(k) for k in order],
        most=_MOST_CLASSES,
    )
