"""Pictures of the table itself: its classes, its target's values and its gaps."""

import numpy as np

from trialbook.data.table import Table
from trialbook.reporting.plots.bars import MOST_CLASSES, bars, only_first
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.regression import histogram
from trialbook.reporting.plots.style import MAIN, SECOND, class_colour
from trialbook.reporting.wording.phrases import counted, percent
from trialbook.rounding import shown


def class_balance(table: Table) -> Chart:
    counts = np.bincount(table.labels, minlength=len(table.classes))
    order = np.argsort(-counts, kind="stable")
    panel = bars(
        [table.classes[position] for position in order],
        counts[order],
        [f"{count:,} ({percent(count / len(table))})" for count in counts[order]],
        colours=[class_colour(position) for position in order],
        most=MOST_CLASSES,
    )
    caption = f"Of all {counted(len(table), 'row')} that have a label."
    caption += only_first(len(counts), "classes", MOST_CLASSES)
    return Chart(f"Rows in each class of {table.target}", caption, [panel])


def target_distribution(table: Table) -> Chart:
    median = shown(float(np.median(table.labels)), 3)
    caption = f"Of all {counted(len(table), 'row')} that have a label. The median is {median}."
    return Chart(f"The values of {table.target}", caption, [histogram(table.labels, table.target)])


def missing_values(table: Table) -> Chart | None:
    """Draw the columns that have gaps, if any do."""
    gaps = table.frame.isna()
    counts = gaps.sum()
    counts = counts[counts > 0].sort_values(ascending=False, kind="stable")
    if counts.empty:
        return None
    used = {column.name for column in table.features}
    caption = (
        f"There are gaps in {len(counts):,} of {counted(len(table.columns), 'column')}, and in "
        f"{gaps.any(axis=1).sum():,} of {counted(len(table), 'row')}."
    )
    if not used.issuperset(counts.index):
        caption += " The model does not use a column whose bar is pale."
    panel = bars(
        list(counts.index),
        counts.to_numpy(),
        [f"{count:,} ({percent(count / len(table))})" for count in counts],
        colours=[MAIN if name in used else SECOND for name in counts.index],
    )
    return Chart("Missing values", caption + only_first(len(counts), "columns"), [panel])
