"""The warning for rows that have no label."""

import numpy as np

from trialbook.io.cells import listed, rows_named
from trialbook.io.grid import Grid


def report_unlabelled(grid: Grid, target: str, known: np.ndarray, markers: set[str]) -> None:
    rows = grid.row_numbers[~known]
    if len(rows):
        written = f" (blank or {listed(sorted(markers - {''}))})" if markers - {""} else ""
        grid.warn(
            "unlabelled_rows",
            target,
            f"{len(rows):,} of {len(known):,} rows have no label in {target!r}{written} and are "
            f"left out: {rows_named(rows)}. Fill in their labels to use them.",
        )
