"""Single cells: their text, and whether they stand for a missing value.

A column is parsed through its distinct values, so the cost in Python is per value, not per row.
"""

import datetime
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from trialbook.io.arrow import has_arrow
from trialbook.lists import joined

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


_MOST_SORTED = 200_000  # more categories than this stay in order of appearance
_EXACT_DIGITS = 15  # that a float gives back as they were written
_SHOWN_CHARACTERS = 40  # of a value in a message


FORMULA_START = r"\s*[=+\-@＝＋－＠]"
# What our own CSV output puts before text that a spreadsheet would run.
_GUARD = re.compile(rf"^'(?={FORMULA_START})")


@dataclass(frozen=True)
class Labelled:
    """A code of Stata or SPSS with its label. As a number it is the code, and as text the label."""

    code: float
    label: str
    is_gap: bool = False  # it stands for no answer, so among numbers it is missing

    def __float__(self) -> float:
        return np.nan if self.is_gap else float(self.code)

    def __str__(self) -> str:
        return self.label


def clean(text: str) -> str:
    """Give the text without the padding around it, and with its accents in one Unicode form."""
    text = text.strip(_PADDING)
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def as_text(value: Any) -> str:
    """Give a cell of any type as a person would write it: 7.0 is "7", and a missing cell is ""."""
    if isinstance(value, str):
        return clean(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            return ""
        whole = float(value).is_integer() and abs(float(value)) < 1e21
        return str(int(value)) if whole else str(value)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        return clean(value.decode(errors="backslashreplace"))
    return str(value)


def is_nested(value: Any) -> bool:
    return isinstance(value, dict | list | tuple | np.ndarray)


def is_gap(value: Any) -> bool:
    if isinstance(value, str):
        return value.casefold() in GAPS
    return isinstance(value, Labelled) and value.is_gap


def distinct(cells: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Give each row's position among the distinct values (-1 for null), and those values."""
    try:
        codes, values = pd.factorize(cells)
    except TypeError, NotImplementedError:  # lists or objects in the cells
        codes, values = pd.factorize(cells.astype(object).map(as_text))
    return codes, [clean(value) if isinstance(value, str) else value for value in values.tolist()]


def spread(per_value: np.ndarray, codes: np.ndarray, null: Any) -> np.ndarray:
    """Lay out one result for each distinct value as one for each row."""
    return np.append(per_value, np.array([null], dtype=per_value.dtype)).take(codes)


def as_categories(cells: pd.Series) -> tuple[pd.Categorical, set[str]]:
    """Give the column as categories of str, and the markers in it that were read as missing."""
    if not has_arrow():
        codes, values = distinct(cells)
        texts = [as_text(value) for value in values]
        levels = pd.Index(sorted(set(texts) - MISSING), dtype="str")
        codes = spread(levels.get_indexer(texts), codes, -1)
        return pd.Categorical.from_codes(codes, levels), set(texts) & MISSING
    return _categories_by_arrow(cells)


def _categories_by_arrow(cells: pd.Series) -> tuple[pd.Categorical, set[str]]:
    """An identifier has as many values as rows, so this stays in Arrow as far as it can."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if isinstance(cells.dtype, pd.StringDtype):
        codes, texts = _encoded(pa.array(cells))
        cleaned = pc.utf8_trim(texts, _PADDING)
        if not pc.all(pc.string_is_ascii(cleaned), min_count=0).as_py():
            cleaned = pa.array(map(clean, cleaned.to_pylist()), texts.type)
    else:
        codes, values = distinct(cells)
        texts = None
        cleaned = pa.array(map(as_text, values), pa.large_string())
    is_marker = pc.is_in(cleaned, pa.array(MISSING, cleaned.type))
    markers = set(cleaned.filter(is_marker).to_pylist())
    positions = np.arange(len(cleaned))
    levels = cleaned
    if markers or texts is None or not cleaned.equals(texts):
        positions, levels = _encoded(pc.if_else(is_marker, None, cleaned))
    if len(levels) <= _MOST_SORTED:
        order = pc.sort_indices(levels).to_numpy()
        positions = spread(np.argsort(order), positions, -1)
        levels = levels.take(order)
    codes = spread(positions.astype(np.min_scalar_type(-len(levels) - 2)), codes, -1)
    dtype = pd.CategoricalDtype(pd.Index(pd.array(levels, dtype="str")))
    return pd.Categorical.from_codes(codes, dtype=dtype, validate=False), markers


def _encoded(texts: Any) -> tuple[np.ndarray, Any]:
    """Give an Arrow array's codes, with -1 for null, and its distinct values."""
    import pyarrow as pa
    import pyarrow.compute as pc

    encoded = pc.dictionary_encode(texts)
    if isinstance(encoded, pa.ChunkedArray):  # its chunks share one dictionary
        if not encoded.num_chunks:
            return np.empty(0, np.int32), pa.array([], texts.type)
        indices = pa.concat_arrays([chunk.indices for chunk in encoded.chunks])
        return indices.fill_null(-1).to_numpy(), encoded.chunks[-1].dictionary
    return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary


def folded(name: object) -> str:
    """Give a column's name without the differences that a user may overlook."""
    return " ".join(_GUARD.sub("", as_text(name)).casefold().split())


def loosely(value: str) -> str:
    """Give what is left of a label after a person, JSON or a spreadsheet has retyped it.

    Letter case, spaces and width do not count; 007 is 7, and TRUE is 1.
    """
    text = "".join(unicodedata.normalize("NFKC", _GUARD.sub("", value)).casefold().split())
    text = {"true": "1", "false": "0"}.get(text, text)
    if text.startswith("["):  # a list from JSON has commas, and the same from Parquet has none
        return text.replace(",", "")
    if len(text) > _EXACT_DIGITS or "_" in text:
        return text
    try:
        return repr(float(text))
    except ValueError:
        return text


def match_loosely(values: Iterable[str], known: Sequence[str]) -> dict[str, int]:
    """Give the position in `known` of each value that is loosely equal to exactly one of them."""
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(known):
        positions.setdefault(loosely(name), []).append(position)
    found = {value: positions.get(loosely(value), []) for value in values}
    return {value: matches[0] for value, matches in found.items() if len(matches) == 1}


def listed(values: Iterable[object], most: int = 3) -> str:
    """List a few values for a message, each cut short and on one line."""
    shown = [
        cut_short(value, _SHOWN_CHARACTERS) if isinstance(value, str) else value for value in values
    ]
    return joined(list(map(repr, shown)), None, most)


def cut_short(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}…"


def rows_named(numbers: Iterable[int]) -> str:
    """Name row numbers for a message: "row 4", or "rows 4, 9, 12 and 3 more"."""
    rows = [int(number) for number in numbers]
    noun = "rows" if len(rows) > 1 else "row"
    return f"{noun} {listed(rows)}"


def counted(count: int, noun: str) -> str:
    """Give "1 blank row", or "1,200 blank rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
