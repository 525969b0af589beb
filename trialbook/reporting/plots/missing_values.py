"""The columns that have missing values."""

from trialbook.data.table import Table
from trialbook.reporting.plots.bars import ranking
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.style import MAIN, SECOND


def missing_values(table: Table) -> Chart | None:
    """None for a table that has none."""
    counts = table.frame.isna().sum()
    counts = counts[counts > 0].sort_values(ascending=False, kind="stable")
    if counts.empty:
        return None
    used = {column.name for column in table.features}
    return ranking(
        "Missing values",
        f"{len(counts):,} of {len(table.columns):,} columns have gaps, in {len(table):,} rows.",
        list(counts.index),
        counts.to_numpy(),
        [
            f"{count:,} ({count / len(table):.1%}){'' if name in used else ', not a feature'}"
            for name, count in counts.items()
        ],
        colours=[MAIN if name in used else SECOND for name in counts.index],
    )
