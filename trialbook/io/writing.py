"""A frame → a CSV, Excel or Parquet file that is either complete or not there."""

import datetime
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from trialbook.errors import InputError, one_line
from trialbook.io.cells import FORMULA_START, as_text, listed
from trialbook.io.dialect import DIALECT, Dialect
from trialbook.io.files import absolute
from trialbook.io.grid import Grid
from trialbook.io.numerals import is_number
from trialbook.runtime.whole_file import replacing

_EXTENSIONS = (".csv", ".tsv", ".xlsx", ".parquet")
_FORMULA = re.compile(rf"{FORMULA_START}|[\t\r]")
_PLAIN_NUMBER = r"-[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?"  # too common to judge one at a time
_SHEET_ROWS = 1_048_576
_SHEET_COLUMNS = 16_384
_SHEET_CHARACTERS = 32_767
_SHEET_DIGITS = 15
_FIRST_SHEET_MONTH = (1900, 3)  # Excel has no earlier year, and takes 1900 for a leap year
_LOOKS_ESCAPED = re.compile(r"(?<=_)(?=x[0-9A-Fa-f]{4}_)")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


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

    if path.suffix.lower() == ".xlsx" and path.is_file():
        from trialbook.io.excel import sheet_names

        sheets = sheet_names(path)
        if len(sheets) > 1:
            raise InputError(
                f"{path} has the sheets {listed(sheets)}, which writing it would destroy. "
                "Write to a new file."
            )


def check_in_place(source: Any, path: Path | None, grid: Grid, drops_rows: bool) -> None:
    """A table may be written over itself only if the output carries all that it had."""
    if not (path and path.exists() and isinstance(source, str | os.PathLike)):
        return
    if not (absolute(source).exists() and path.samefile(absolute(source))):
        return
    warned = any(warning.code == "skipped_rows" for warning in grid.warnings)
    losses = {
        "the rows that --top leaves out": drops_rows,
        "its formulas": grid.has_formulas,
        "the rows around its table": grid.skipped_rows or warned,
    }
    for what, is_lost in losses.items():
        if is_lost:
            raise InputError(f"Writing over {path} would lose {what}. Write to a new file.")


def write_table(frame: pd.DataFrame, path: Path | None) -> None:
    """Write by the path's extension; with no path, CSV to standard output."""
    write_pieces([frame], path)


def write_pieces(pieces: Iterable[pd.DataFrame], path: Path | None) -> None:
    """Write a table that comes some rows at a time. If that fails, nothing is written.

    Text is written in the first piece's dialect, if that has one.
    """
    if path is None:
        with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as file:
            _write_texts(pieces, file, None)
            file.seek(0)
            shutil.copyfileobj(file, sys.stdout)
        return
    check_destination(path)
    extension = Path(path).suffix.lower()
    with writing(path) as draft:
        if extension == ".xlsx":
            _write_excel(pd.concat(pieces), draft)
        elif extension == ".parquet":
            _write_parquet(pieces, draft)
        else:
            with draft.open("x", encoding="utf-8", newline="") as file:
                _write_texts(pieces, file, extension)


def write_as_read(frame: pd.DataFrame, path: Path) -> None:
    """Write text in the frame's own dialect, whatever the path's extension."""
    with path.open("x", encoding="utf-8", newline="") as file:
        _write_texts([frame], file, "")


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Give a draft of a file that the user named. A failure to write it is bad input."""
    try:
        with replacing(path) as draft:
            yield draft
    except OSError as error:
        reason = error.strerror or one_line(error)
        raise InputError(f"{path} cannot be written: {reason}. Write somewhere else.") from None


def _inert(cell: Any) -> Any:
    """Put the cell behind an apostrophe if a spreadsheet would run it. A lone sign is harmless."""
    if not isinstance(cell, str) or not _FORMULA.match(cell):
        return cell
    text = cell.strip()
    return cell if not text.strip("+-") or is_number(text) else f"'{cell}"


def _write_texts(pieces: Iterable[pd.DataFrame], file: IO[str], extension: str | None) -> None:
    for number, frame in enumerate(pieces):
        if not number:
            dialect = _for_extension(frame.attrs.get(DIALECT, Dialect()), extension)
            file.write("\ufeff" if dialect.has_mark and extension is not None else "")
        _write_text(frame, file, dialect, with_header=not number)


def _for_extension(dialect: Dialect, extension: str | None) -> Dialect:
    """A .tsv file has tabs, and a .csv file has none."""
    if extension == ".tsv":
        return dialect._replace(separator="\t")
    if extension == ".csv" and dialect.separator == "\t":
        return dialect._replace(separator=";" if dialect.decimal == "," else ",")
    return dialect


def _write_text(frame: pd.DataFrame, file: IO[str], dialect: Dialect, with_header: bool) -> None:
    safe = frame.copy(deep=False)
    safe.attrs = {}
    has_return = any("\r" in str(name) for name in frame.columns)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufmM":
            cells = safe.iloc[:, position].astype("str")
            risky = cells.str.match(_FORMULA.pattern, na=False).to_numpy()
            risky = risky & ~cells.str.fullmatch(_PLAIN_NUMBER, na=False).to_numpy()
            changed = {text: _inert(text) for text in cells[risky].unique()}
            if any(text != inert for text, inert in changed.items()):
                safe.isetitem(position, cells.mask(risky, cells.map(changed)))
            has_return = has_return or cells.str.contains("\r", regex=False, na=False).any()
    names = [_inert(str(name)) for name in frame.columns]
    # The csv module quotes a carriage return only if lines end in one; bare, it would start a row.
    ending = "\r\n" if has_return else "\n"
    safe.to_csv(
        file,
        sep=dialect.separator,
        decimal=dialect.decimal,
        index=False,
        header=with_header and names,
        lineterminator=ending,
    )


def _write_parquet(pieces: Iterable[pd.DataFrame], path: Path) -> None:
    """A column's type is known only after the last piece, so the pieces wait in files."""
    import pyarrow as pa
    from pyarrow import feather, parquet

    with tempfile.TemporaryDirectory() as scratch:
        schemas = []
        for number, table in enumerate(map(_as_arrow, pieces)):
            schemas.append(table.schema)
            feather.write_feather(table, f"{scratch}/{number}")
        schema = schemas[0]
        if len(schemas) > 1:
            schema = pa.schema(map(_common_field, zip(*schemas, strict=True)))
        with path.open("xb") as file, parquet.ParquetWriter(file, schema) as writer:
            for number in range(len(schemas)):
                writer.write_table(feather.read_table(f"{scratch}/{number}").cast(schema))


def _common_field(fields: tuple[Any, ...]) -> Any:
    """Give a type that holds a column's every piece: text, if its ids outgrow 64 bits in some."""
    import pyarrow as pa

    schemas = [pa.schema([field]) for field in fields]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").field(0)
    except pa.ArrowException:
        return fields[0].with_type(pa.string())


def _as_arrow(frame: pd.DataFrame) -> Any:
    import pyarrow as pa

    arrays = []
    for _, cells in frame.items():
        try:
            arrays.append(pa.array(cells, from_pandas=True))
        except pa.ArrowException, OverflowError:  # numbers beside words, as a sheet may have
            arrays.append(pa.array([as_text(cell) or None for cell in cells], pa.string()))
    return pa.table(arrays, names=list(map(str, frame.columns)))


def _write_excel(frame: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook

    if len(frame) >= _SHEET_ROWS or frame.shape[1] > _SHEET_COLUMNS:
        raise InputError(
            f"{len(frame):,} rows by {frame.shape[1]:,} columns do not fit in a sheet. "
            "Write .csv or .parquet."
        )
    for name, cells in frame.items():
        if cells.dtype.kind == "O" and cells.astype("str").str.len().max() > _SHEET_CHARACTERS:
            raise InputError(f"{name!r} has text too long for a sheet. Write .csv or .parquet.")
    with path.open("xb") as file:
        book = Workbook(write_only=True)
        sheet = book.create_sheet()
        sheet.append([sheet_cell(sheet, str(name)) for name in frame.columns])
        for row in frame.itertuples(index=False, name=None):
            sheet.append([sheet_cell(sheet, value) for value in row])
        book.save(file)


def sheet_cell(sheet: Any, value: Any) -> Any:
    """Give the value as a sheet holds it unchanged: in its own type, or else as text."""
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    if _fits_a_sheet(value):
        return value
    from openpyxl.cell.cell import WriteOnlyCell

    # Left to itself, openpyxl takes "=…" for a formula and rounds a float to 16 digits.
    if isinstance(value, float) and np.isfinite(value):
        cell = WriteOnlyCell(sheet, str(value))
        cell.data_type = "n"
        return cell
    cell = WriteOnlyCell(sheet, _sheet_text(value))
    cell.data_type = "s"
    return cell


def _fits_a_sheet(value: Any) -> bool:
    if getattr(value, "tzinfo", None):
        return False
    if isinstance(value, int):
        return abs(value) < 10**_SHEET_DIGITS
    if isinstance(value, Decimal):
        digits = "".join(map(str, value.as_tuple().digits)).rstrip("0")
        return value.is_finite() and len(digits) <= _SHEET_DIGITS and abs(value) < 10**_SHEET_DIGITS
    if isinstance(value, datetime.date):
        return (value.year, value.month) >= _FIRST_SHEET_MONTH
    return isinstance(value, datetime.time | datetime.timedelta)


def _sheet_text(value: Any) -> Any:
    """Escape what XML cannot hold as Excel does, and keep text from being taken for an escape."""
    from openpyxl.cell.rich_text import CellRichText

    text = as_text(value) if isinstance(value, datetime.date) else str(value)
    # Readers undo escapes within one run of text, so a look-alike is parted over two runs.
    runs = _LOOKS_ESCAPED.split(text)
    runs = [_NOT_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", run) for run in runs]
    return runs[0] if len(runs) == 1 else CellRichText(runs)
