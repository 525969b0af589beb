"""Single cells: their text, and whether they stand for a missing value.

A column is parsed through its distinct values, so the cost in Python is per value, not per row.
"""

import datetime
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

SHEET_ERRORS = frozenset(
    ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
) | {"#ERROR!", "#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#N/D", "#¡DIV/0!", "#¡VALOR!"}
# Missing in a column of any kind. Letter case counts: "Na" is sodium and "Nan" is a name.
MISSING = SHEET_ERRORS | {
    *("", "?", "NA", "N/A", "n/a", "N/a", "N.A.", "n.a.", "#NA", "<NA>", "NaN", "nan", "NAN"),
    *("NaT", "NULL", "null", "(null)", "\\N"),
}
# Missing among numbers or dates, in any letter case; among categories these are ordinary values.
GAPS = frozenset(marker.casefold() for marker in MISSING) | {
    *("none", "nil", "missing", "-nan", "-", "--", "---", "–", "—", ".", "..", "...", "??", "*")
}

_PADDING = " \t\r\n\v\f\0\x1a\xa0\u2002\u2003\u2007\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"


def clean(text: str) -> str:
    """The text without the padding around it, and with its accents in one Unicode form."""
    text = text.strip(_PADDING)
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def as_text(value: Any) -> str:
    """A cell of any type as a person would write it: 7.0 is "7", and a missing cell is ""."""
    if isinstance(value, str):
        return clean(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            return ""
        return str(int(value)) if float(value).is_integer() and abs(value) < 1e21 else str(value)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        return clean(value.decode(errors="backslashreplace"))
    return str(value)


def is_gap(value: Any) -> bool:
    return isinstance(value, str) and value.casefold() in GAPS


def distinct(cells: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Each row's position among the column's distinct values (-1 for null), and those values."""
    try:
        codes, values = pd.factorize(cells)
    except (TypeError, NotImplementedError):  # lists or objects in the cells
        codes, values = pd.factorize(cells.astype(object).map(as_text))
    return codes, [clean(value) if isinstance(value, str) else value for value in values.tolist()]


def spread(per_value: np.ndarray, codes: np.ndarray, null: Any) -> np.ndarray:
    """One result per distinct value, laid out again as one per row."""
    return np.append(per_value, np.array([null], dtype=per_value.dtype))[codes]


def as_categories(codes: np.ndarray, values: Sequence[Any]) -> pd.Categorical:
    """The column as sorted categories of str."""
    texts = [value if isinstance(value, str) else as_text(value) for value in values]
    known = pd.array([None if text in MISSING else text for text in texts], dtype="str")
    positions, levels = pd.factorize(known, sort=True)
    return pd.Categorical.from_codes(spread(positions, codes, -1), pd.Index(levels), validate=False)


def folded(name: object) -> str:
    """A column's name without the differences that a user may overlook."""
    return " ".join(as_text(name).casefold().split())


def listed(values: Iterable[object], most: int = 3) -> str:
    """A few values for a message, each cut short and on one line."""
    shown = [f"{v[:40]}…" if isinstance(v, str) and len(v) > 40 else v for v in values]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(map(repr, shown[:most])) + more


def rows_named(numbers: Iterable[int]) -> str:
    """Row numbers for a message: "row 4", or "rows 4, 9, 12 and 3 more"."""
    rows = [int(number) for number in numbers]
    return f"row{'s' * (len(rows) > 1)} {listed(rows)}"
