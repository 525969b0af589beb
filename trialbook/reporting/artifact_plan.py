"""Which pictures and tables a run gets. Each problem lists its own."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from trialbook.inspection.column_tally import ColumnMove
from trialbook.reporting.run_report import RunReport

if TYPE_CHECKING:
    from trialbook.reporting.plots.chart import Chart

# A file's name, and the work that makes it, which gives None if there is nothing to show.
Item = tuple[str, Callable[[], "Chart | pd.DataFrame | None"]]


def artifact_plan(report: RunReport) -> Iterator[Item]:
    """A family's run within a comparison is seldom opened, so it gets only the tables."""
    for name, make in report.pages.pictures(report):
        if not (report.within_comparison and name.endswith(".png")):
            yield name, make


def shifts_plan(moves: Sequence[ColumnMove]) -> Iterator[Item]:
    """List the one picture that later rows have with labels or without."""
    from trialbook.reporting.plots.shifts import column_shifts

    yield "column_shifts.png", lambda: column_shifts(moves)
