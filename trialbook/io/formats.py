"""Any source → Grid. A file's format is told by its content, never by its extension.

The readers are imported when they are needed, since a served model has none of their libraries.
"""

import csv
import lzma
import os
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from trialbook.errors import InputError, one_line
from trialbook.io import files
from trialbook.io.grid import Expectation, Grid, NoRows
from trialbook.io.options import ReadOptions
from trialbook.io.records import as_frame, from_frame, read_arff, read_json
from trialbook.io.urls import database_name, is_database_url

type Source = str | os.PathLike[str] | pd.DataFrame

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_SQLITE = b"SQLite format 3\0"
# A code fence or a comment before JSON is a fault that the JSON reader can name.
_JSON = re.compile(rb'(?:(?:```|//)[^\n]*\n)?\s*(?:\{\s*["}]|\[\s*[\[{\]])')
_ARFF = re.compile(rb"(?:\s*%[^\n]*\n)*\s*@relation\b", re.IGNORECASE)
_MARKUP = re.compile(rb"\s*<(?:!doctype|html|\?xml|table)", re.IGNORECASE)
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19]")
_DAMAGE = (OSError, NotImplementedError, EOFError, csv.Error, lzma.LZMAError, zlib.error)
_HEAD_BYTES = 2**18  # in which JSON or ARFF must have begun


def read_grid(source: Source, options: ReadOptions, expected: Expectation) -> Grid:
    """Read the source's cells, with at least one row and a name for every column."""
    (grid,) = read_grids(source, options, expected)
    return grid


def read_grids(source: Source, options: ReadOptions, expected: Expectation) -> Iterator[Grid]:
    """Read them as several grids, if the source is large and `expected.in_pieces` allows it."""
    _check_options(options)
    source = as_frame(source)
    remedy = "Give a table with rows below its header."
    grids: Iterable[Grid]
    if isinstance(source, pd.DataFrame):
        name = "The DataFrame"
        _refuse_query(name, options)
        grids = _without_skipped([from_frame(source, name, expected)], name, options)
    elif is_database_url(source):
        from trialbook.io.database import read_database

        name = f"The query in {database_name(str(source))}"
        remedy = "Check --query."
        grids = _without_skipped(read_database(str(source), options.query, expected), name, options)
    elif isinstance(source, str | os.PathLike):
        name = files.absolute(source).name
        grids = _read_file(source, options, expected)
    else:
        raise InputError(
            f"A table is a path, a database's URL or a DataFrame, not {type(source).__name__}."
        )
    flags = {"decimal": options.decimal, "order": options.date_order}
    empty = True
    for grid in grids:
        if grid.cells and len(grid.row_numbers):
            empty = False
            grid.settle_names()
            grid.stated = {key: value for key, value in flags.items() if value}
            yield grid
    if empty:
        raise NoRows(f"{name} has no rows of data. {remedy}")


def is_database(source: object) -> bool:
    """Tell whether a source takes --query: a database's URL, or the path of a SQLite file."""
    if not isinstance(source, str | os.PathLike):
        return False
    path = files.absolute(source)
    return is_database_url(source) or (
        path.is_file() and files.first_bytes(path).startswith(_SQLITE)
    )


def _without_skipped(grids: Iterable[Grid], name: str, options: ReadOptions) -> Iterator[Grid]:
    """Apply --skip-rows to a source that names its own columns."""
    if options.header_row:
        raise InputError(f"{name} names its own columns. Leave out --header-row.")
    for grid in grids:
        grid.keep_rows(~np.isin(grid.row_numbers, options.skip_rows))
        yield grid


def _check_options(options: ReadOptions) -> None:
    if options.decimal not in (None, ".", ","):
        raise InputError(f"--decimal {options.decimal!r} is not a decimal mark. Give '.' or ','.")
    if options.date_order not in (None, "dmy", "mdy"):
        raise InputError(f"--date-order {options.date_order!r} is unknown. Give dmy or mdy.")


def _refuse_query(name: str, options: ReadOptions) -> None:
    if options.query and not options.query_is_shared:
        raise InputError(f"{name} is no database. Leave out --query, or give a database's URL.")


def _read_file(
    source: str | os.PathLike[str], options: ReadOptions, expected: Expectation
) -> Iterator[Grid]:
    from pyarrow import ArrowException

    if re.search(r"://|:.*@", os.fspath(source)) and not os.path.exists(source):
        raise InputError(
            "A table is a local file, not a URL, unless it is a database's such as "
            "postgresql://user@host/name. Download it, and give its path."
        )
    path = files.absolute(source)
    try:
        files.check_path(Path(os.path.expanduser(source)))
        with tempfile.TemporaryDirectory() as scratch:
            plain = files.unpacked(path, Path(scratch))
            yield from _read_plain(plain, path.name, Path(scratch), options, expected)
    except UnicodeError:
        raise InputError(
            f"{path.name} is not {options.encoding or 'UTF-8'} text. Name its encoding with "
            "--encoding (such as cp1252 or utf-16), or save it as UTF-8 CSV, Excel or Parquet."
        ) from None
    except (*_DAMAGE, zipfile.BadZipFile, ArrowException) as error:
        raise InputError(
            f"{path.name} cannot be read: {one_line(error)[:200].rstrip('.')}. Check that it is a "
            "complete table that you may open."
        ) from None


def _read_plain(
    path: Path, name: str, scratch: Path, options: ReadOptions, expected: Expectation
) -> Iterable[Grid]:
    from trialbook.io.binary import read_binary

    start = files.first_bytes(path)
    is_workbook = start.startswith((files.ZIP, _OLD_EXCEL))
    if options.sheet is not None and not (is_workbook or expected.names):
        raise InputError(f"{name} is not a workbook, so it has no sheets. Leave out --sheet.")
    if start.startswith(_SQLITE):
        from trialbook.io.database import read_sqlite

        return _without_skipped(read_sqlite(path, name, options.query, expected), name, options)
    _refuse_query(name, options)
    if is_workbook:
        from trialbook.io.excel import read_excel

        return [read_excel(path, name, options, expected)]
    grids = read_binary(path, name, options, expected)
    if grids is not None:
        return _without_skipped(grids, name, options)
    if options.encoding:
        path = files.recoded(path, options.encoding, scratch)
    return _read_text(path, name, options, expected)


def _read_text(
    path: Path, name: str, options: ReadOptions, expected: Expectation
) -> Iterable[Grid]:
    from trialbook.io.delimited import read_delimited

    _check_is_text(files.first_bytes(path), name)
    start = files.first_bytes(path, _HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")
    if _JSON.match(start):
        return _without_skipped([read_json(path, name, expected)], name, options)
    if _ARFF.match(start):
        return _without_skipped([read_arff(path, name)], name, options)
    if _MARKUP.match(start):
        raise InputError(f"{name} is a web page or XML, not a table. Save the table in it as CSV.")
    return read_delimited(path, name, options, expected)


def _check_is_text(start: bytes, name: str) -> None:
    """Text in UTF-16 has a zero beside each ASCII character. Binary data has them anywhere."""
    has_mark = start.startswith((b"\xff\xfe", b"\xfe\xff"))
    is_wide = has_mark or bool(re.search(rb"\0[\r\n]\0", start))
    if not is_wide and 0 in start and len(_CONTROL.findall(start)) > len(start) / 50:
        raise InputError(
            f"{name} is no text, and no table of a known format. Save it as CSV, Excel or Parquet."
        )
    if start.count(0) > len(start) / 3:
        raise UnicodeError
