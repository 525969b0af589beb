"""A frame → a CSV, Excel or Parquet file that is either complete or not there."""

import contextlib
import os
import re
import secrets
import shutil
import sys
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa

from trialbook.errors import InputError, one_line
from trialbook.io.cells import as_text
from trialbook.io.numerals import is_number

_EXTENSIONS = (".csv", ".tsv", ".xlsx", ".parquet")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CHARACTERS = 1_048_576, 16_384, 32_767


def check_destination(path: Path | None) -> None:
    """Refuse, before any work is done, a place where `write_table` would fail."""
    if path is None:
        return
    path = Path(path)
    if path.suffix.lower() not in _EXTENSIONS:
        raise InputError(f"{path} has no known extension. End it in {', '.join(_EXTENSIONS)}.")
    if os.path.isdir(path):
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    folder = Path(os.path.realpath(path)).parent
    if not os.path.isdir(folder):
        raise InputError(f"There is no folder {path.parent}. Create it, or write somewhere else.")
    if not os.access(folder, os.W_OK) or (os.path.exists(path) and not os.access(path, os.W_OK)):
        raise InputError(f"You may not write {path}. Write somewhere else.")


def write_table(frame: pd.DataFrame, path: Path | None) -> None:
    """Write by the path's extension; with no path, CSV to standard output."""
    if path is None:
        _write_text(frame, sys.stdout, ",")
        return
    check_destination(path)
    extension = Path(path).suffix.lower()
    final = Path(os.path.realpath(path))
    draft = final.with_name(f".trialbook-{secrets.token_hex(6)}{extension}")
    try:
        if extension == ".xlsx":
            _write_excel(frame, draft)
        elif extension == ".parquet":
            _write_parquet(frame, draft)
        else:
            with draft.open("x", encoding="utf-8", newline="") as file:
                _write_text(frame, file, "\t" if extension == ".tsv" else ",")
        if final.exists():
            shutil.copymode(final, draft)
        draft.replace(final)
    except OSError as error:
        reason = error.strerror or one_line(error)
        raise InputError(f"{path} cannot be written: {reason}. Write somewhere else.") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _inert(cell: Any) -> Any:
    """The cell, behind an apostrophe if a spreadsheet would run it. A lone sign is harmless."""
    if not isinstance(cell, str) or not _FORMULA.match(cell):
        return cell
    text = cell.strip()
    return cell if not text.strip("+-") or is_number(text) else f"'{cell}"


def _write_text(frame: pd.DataFrame, file: TextIO, separator: str) -> None:
    safe = frame.copy(deep=False)
    safe.attrs = {}
    has_return = any("\r" in str(name) for name in frame.columns)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufmM":
            cells = safe.iloc[:, position].astype("str")
            risky = cells.str.match(_FORMULA.pattern, na=False).to_numpy()
            changed = {text: _inert(text) for text in cells[risky].unique()}
            if any(text != inert for text, inert in changed.items()):
                safe.isetitem(position, cells.mask(risky, cells.map(changed)))
            has_return = has_return or cells.str.contains("\r", regex=False, na=False).any()
    names = [_inert(str(name)) for name in frame.columns]
    # The csv module quotes a carriage return only if lines end in one; bare, it would start a row.
    ending = "\r\n" if has_return else "\n"
    safe.to_csv(file, sep=separator, index=False, header=names, lineterminator=ending)


def _write_parquet(frame: pd.DataFrame, path: Path) -> None:
    from pyarrow import parquet

    arrays = []
    for _, cells in frame.items():
        try:
            arrays.append(pa.array(cells, from_pandas=True))
        except (pa.ArrowException, OverflowError):  # numbers beside words, as a sheet may have
            arrays.append(pa.array([as_text(cell) or None for cell in cells], pa.string()))
    with path.open("xb") as file:
        parquet.write_table(pa.table(arrays, names=list(map(str, frame.columns))), file)


def _write_excel(frame: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, KNOWN_TYPES, WriteOnlyCell

    if len(frame) >= _SHEET_ROWS or frame.shape[1] > _SHEET_COLUMNS:
        raise InputError(
            f"{len(frame):,} rows by {frame.shape[1]:,} columns do not fit in a sheet. "
            "Write .csv or .parquet."
        )
    for name, cells in frame.items():
        if cells.dtype.kind == "O" and cells.astype("str").str.len().max() > _SHEET_CHARACTERS:
            raise InputError(f"{name!r} has text too long for a sheet. Write .csv or .parquet.")

    def cell_of(value: Any) -> Any:
        value = value.item() if isinstance(value, np.number | np.bool_) else value
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return None
        too_long = isinstance(value, int) and abs(value) >= 10**15
        plain = isinstance(value, KNOWN_TYPES) and not isinstance(value, str | bytes | float)
        if plain and not (too_long or getattr(value, "tzinfo", None)):
            return value
        # Left to itself, openpyxl takes "=…" for a formula and rounds a float to 16 digits.
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", str(value)))
        cell.data_type = "n" if isinstance(value, float) and np.isfinite(value) else "s"
        return cell

    with path.open("xb") as file:
        book = Workbook(write_only=True)
        sheet = book.create_sheet()
        sheet.append([cell_of(str(name)) for name in frame.columns])
        for row in frame.itertuples(index=False, name=None):
            sheet.append([cell_of(value) for value in row])
        book.save(file)
