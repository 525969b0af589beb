"""Which columns are features. Only the rows given are looked at, so test rows sway nothing."""

import re
from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType

import numpy as np
import pandas as pd

from trialbook.data.table import Column, Kind, Table
from trialbook.errors import InputError, Notice
from trialbook.io import limits

DROPPED = "named in --drop"
NOT_REQUESTED = "not named in --features"
_CODE = "column_left_out"
_ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uid|uuid|guid|key|idx|index|no|nr|number|serial)\W*$|^id[\W_]"
    r"|^(?:unnamed: \d+|row ?(?:names?|num)?|#|№)$|(?:customer|user|row|patient|sample)id$)"
    r"|[a-z](?:Id|ID|No|Number|Key)$"
)
_PROBE = 1000  # rows that settle most columns before all are looked at


def choose_features(
    table: Table, rows: np.ndarray, reserved: Mapping[str, str] = MappingProxyType({})
) -> Table:
    """The table with each column's `left_out` decided afresh from these row positions."""
    rows = np.sort(rows, kind="stable")
    columns, warnings = [], []
    for column in table.columns:
        if column.name in reserved or column.left_out in (DROPPED, NOT_REQUESTED):
            columns.append(replace(column, left_out=reserved.get(column.name, column.left_out)))
            continue
        kind, reason, optional = _judge(table, column, rows)
        if optional and column.name in table.requested:
            kind, reason = "category" if kind == "text" else kind, None
        columns.append(replace(column, kind=kind, left_out=reason))
        if reason:
            remedy = " To use it anyway, name it in --features." if optional else ""
            message = f"{column.name!r} is left out ({reason}).{remedy}"
            warnings.append(Notice(_CODE, column.name, message))
    if not any(column.used for column in columns):
        reasons = "; ".join(f"{column.name!r}: {column.left_out}" for column in columns[:5])
        raise InputError(
            f"No column of {table.name} is left to learn from ({reasons}). Add columns that "
            "describe the rows, or name some with --features."
        )
    kept = [warning for warning in table.warnings if warning.code != _CODE]
    return replace(table, columns=tuple(columns), warnings=(*kept, *warnings))


def is_identifier(table: Table, column: Column, rows: np.ndarray) -> bool:
    """Whether a column was left out as an identifier, or would be but for --features."""
    requested = column.used and column.name in table.requested
    reason = _judge(table, column, np.sort(rows))[1] if requested else column.left_out
    return (reason or "").startswith("identifier")


def _judge(table: Table, column: Column, rows: np.ndarray) -> tuple[Kind, str | None, bool]:
    """The column's kind, why it is no feature, and whether --features may overrule that."""
    cells = table.frame[column.name]
    if column.kind in ("category", "text"):
        return _judge_text(cells.array, column.name, rows, column.name in table.requested)
    values = cells.to_numpy()
    for looked_at in (rows[:_PROBE], rows):
        present = values[looked_at]
        present = present[~np.isnan(present)]
        if len(present) and present.min() < present.max():
            break
    else:
        return column.kind, "constant" if len(present) else "empty", False
    if column.kind == "number" and _nearly_distinct_integers(present):
        return "number", _numbering(values[rows], table.row_numbers[rows], column.name), True
    return column.kind, None, False


def _nearly_distinct_integers(values: np.ndarray) -> bool:
    return bool((values == np.floor(values)).all()) and len(pd.unique(values)) >= 0.9 * len(values)


def _numbering(values: np.ndarray, row_numbers: np.ndarray, name: str) -> str | None:
    """Distinct whole numbers are a measurement unless their name or their density says not."""
    if len(values) >= 10 and np.ptp(values - row_numbers) == 0:
        return "identifier: it numbers the rows"
    values = values[~np.isnan(values)]
    if _ID_NAME.search(name) and len(values) >= 4:
        distinct = _nearly_distinct_integers(values)
        return "identifier: a different number in nearly every row" if distinct else None
    dense = len(values) >= 30 and np.ptp(values) < 2 * len(values)
    if dense and _nearly_distinct_integers(values) and len(pd.unique(values)) == len(values):
        return "identifier: it numbers the rows"
    return None


def _judge_text(
    cells: pd.Categorical, name: str, rows: np.ndarray, requested: bool
) -> tuple[Kind, str | None, bool]:
    if len(cells.categories) < 10 and not _ID_NAME.search(name):
        probe = cells.codes[rows[:_PROBE]]
        if len(np.unique(probe[probe >= 0])) > 1:
            return "category", None, False
    counts = np.bincount(cells.codes.take(rows).astype(np.intp) + 1)[1:]
    filled, levels = int(counts.sum()), np.flatnonzero(counts)
    count = len(levels)
    if count < 2:
        # A tick-box column, "x" or blank, has two states.
        if min(filled, len(rows) - filled) >= max(2, len(rows) / 20):
            return "category", None, False
        return "category", "constant" if count else "empty", False
    if count > limits.MAX_CATEGORIES and requested:
        raise InputError(
            f"{name!r} has {count:,} different values; the limit for a category is "
            f"{limits.MAX_CATEGORIES:,}. Merge the rare ones, or take it out of --features."
        )
    sample = cells.categories[levels[:: count // 100 + 1]].tolist()
    words = np.mean([len(text.split()) for text in sample])
    named = bool(_ID_NAME.search(name))
    if filled >= (4 if named else 10) and count >= 0.9 * filled and (named or words < 1.5):
        return "text", "identifier: a different value in nearly every row", True
    scattered = count > 20 and count > filled / 2
    if scattered or (count == filled >= 10) or (count > 100 and words > 8):
        return "text", f"free text: {count:,} different values in {filled:,} rows", True
    if count > limits.MAX_CATEGORIES:
        return "text", f"more than {limits.MAX_CATEGORIES:,} categories", False
    return "category", None, False
