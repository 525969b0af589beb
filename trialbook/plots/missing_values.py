"""The columns that have missing values."""

from trialbook.plots.bars import ranking
from trialbook.plots.sheet import Sheet
from trialbook.plots.style import MAIN, SECOND
from trialbook.tables.table import Table


def missing_values(table: Table) -> Sheet | None:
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
