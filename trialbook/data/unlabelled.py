"""The warning for rows that have no label."""

import numpy as np

from trialbook.errors import Notice
from trialbook.io.cells import listed, rows_named
from trialbook.io.grid import Grid


def report_unlabelled(grid: Grid, target: str, known: np.ndarray, markers: set[str]) -> None:
    if not known.all():
        grid.warnings.append(unlabelled(grid.row_numbers, target, known, markers))


def unlabelled(numbers: np.ndarray, target: str, known: np.ndarray, markers: set[str]) -> Notice:
    rows = numbers[~known]
    written = f" (blank or {listed(sorted(markers - {''}))})" if markers - {""} else ""
    message = (
        f"{len(rows):,} of {len(known):,} rows have no label in {target!r}{written} and are "
        f"left out: {rows_named(rows)}. Fill in their labels to use them."
    )
    return Notice("unlabelled_rows", target, message)
