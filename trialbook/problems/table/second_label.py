"""What the problems share whose label has a second column, such as an event or a treatment."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from trialbook.data.conform import locate
from trialbook.data.table import LeftOut, Table
from trialbook.data.unlabelled import unlabelled
from trialbook.errors import InputError, Notice
from trialbook.io.cells import MISSING, as_text, distinct, listed
from trialbook.io.grid import Grid


def texts_of(cells: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Give each row's position among the column's texts, and those texts. A gap is empty."""
    codes, values = distinct(cells)
    texts = ["" if as_text(value) in MISSING else as_text(value) for value in values]
    if (codes < 0).any():
        codes = np.where(codes < 0, len(texts), codes)
        texts.append("")
    return codes, texts


def cells_named(grid: Grid, name: str, source: str, purpose: str) -> pd.Series:
    """Find a label's second column among later rows."""
    place = locate(grid.names, [name]).get(name)
    if place is None:
        raise InputError(f"{source} lacks {name!r}, which says {purpose}. Add it.")
    return grid.cells[place]


def without_unlabelled(table: Table, name: str, known: np.ndarray) -> Table:
    """Keep the rows whose second label is known. Its spellings have been read as one."""
    outdated = ("similar_values", name)
    warnings = tuple(
        notice for notice in table.warnings if (notice.code, notice.column) != outdated
    )
    if known.all():
        return replace(table, warnings=warnings)
    warnings += (unlabelled(table.row_numbers, name, known, set()),)
    return replace(table.with_rows(known), warnings=warnings)


def is_unusual(cells: pd.Series) -> np.ndarray:
    """Mark the rows that lack the column's commonest value, which may be a gap."""
    codes = pd.factorize(cells, use_na_sentinel=False)[0]
    return codes != np.bincount(codes).argmax()


def without_hindsight(table: Table, findings: Mapping[str, str]) -> tuple[Table, list[Notice]]:
    """Leave out columns that new rows cannot have yet, but for those that --features names."""
    left_out = {name: why for name, why in findings.items() if name not in table.requested}
    if len(left_out) == len(table.features):
        raise InputError(
            f"No column is left to learn from: {listed(left_out)} cannot be known in advance "
            f"({next(iter(left_out.values()))}). Add columns that are known at the start."
        )
    warnings = []
    for name, why in findings.items():
        message = f"{name!r} is left out: {why}. If it is known in advance, name it in --features."
        if name not in left_out:
            message = (
                f"{name!r} may not be known in advance: {why}. Then take it out of --features."
            )
        warnings.append(Notice("target_leak", name, message))
    return table.without_columns(left_out, LeftOut.DROPPED), warnings


def left_out_for_hindsight(table: Table, warnings: Sequence[Notice]) -> list[str]:
    named = {notice.column for notice in warnings if notice.code == "target_leak"}
    return [column.name for column in table.columns if column.name in named and not column.used]
