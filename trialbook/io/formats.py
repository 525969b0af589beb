"""Any source → Grid. A file's format is told by its content, never by its extension."""

import csv
import lzma
import os
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from trialbook.errors import InputError, one_line
from trialbook.io import files
from trialbook.io.delimited import read_delimited
from trialbook.io.grid import Expectation, Grid
from trialbook.io.options import ReadOptions
from trialbook.io.records import as_frame, from_frame, read_arff, read_json, read_parquet

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
# A code fence or a comment before JSON is a fault that the JSON reader can name.
_JSON = re.compile(rb'(?:(?:```|//)[^\n]*\n)?\s*(?:\{\s*["}]|\[\s*[\[{\]])')
_ARFF = re.compile(rb"(?:\s*%[^\n]*\n)*\s*@relation\b", re.IGNORECASE)
_MARKUP = re.compile(rb"\s*<(?:!doctype|html|\?xml|table)", re.IGNORECASE)
_DAMAGE = (EOFError, csv.Error, lzma.LZMAError, zipfile.BadZipFile, zlib.error, pa.ArrowException)


def read_grid(source: Source, options: ReadOptions, expected: Expectation) -> Grid:
    """The source's cells, with at least one row and a name for every column."""
    (grid,) = read_grids(source, options, expected)
    return grid


def read_grids(source: Source, options: ReadOptions, expected: Expectation) -> Iterator[Grid]:
    """The same, as several grids if the file is large and `expected.in_pieces` allows it."""
    _check_options(options)
    source = as_frame(source)
    grids: Iterable[Grid]
    if isinstance(source, pd.DataFrame):
        name = "The DataFrame"
        grids = _without_skipped([from_frame(source, name)], name, options)
    elif isinstance(source, str | os.PathLike):
        name = files.absolute(source).name
        grids = _read_file(source, options, expected)
    else:
        raise InputError(f"A table is a path or a DataFrame, not {type(source).__name__}.")
    empty = True
    for grid in grids:
        if grid.cells and len(grid.row_numbers):
            empty = False
            grid.settle_names()
            yield grid
    if empty:
        raise InputError(f"{name} has no rows of data. Give a table with rows below its header.")


def _without_skipped(grids: Iterable[Grid], name: str, options: ReadOptions) -> Iterator[Grid]:
    """For the sources that name their own columns."""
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


def _read_file(
    source: str | os.PathLike[str], options: ReadOptions, expected: Expectation
) -> Iterator[Grid]:
    if "://" in os.fspath(source) and not os.path.exists(source):
        raise InputError("A table is a local file, not a URL. Download it, and give its path.")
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
    except (OSError, NotImplementedError, *_DAMAGE) as error:
        raise InputError(
            f"{path.name} cannot be read: {one_line(error)[:200].rstrip('.')}. Check that it is a "
            "complete table that you may open."
        ) from None


def _read_plain(
    path: Path, name: str, scratch: Path, options: ReadOptions, expected: Expectation
) -> Iterable[Grid]:
    start = files.first_bytes(path, 8)
    if start.startswith((files.ZIP, _OLD_EXCEL)):
        from trialbook.io.excel import read_excel

        return [read_excel(path, name, options, expected)]
    if options.sheet is not None and not expected.names:
        raise InputError(f"{name} is not a workbook, so it has no sheets. Leave out --sheet.")
    if start.startswith(b"PAR1\x15"):
        return _without_skipped(read_parquet(path, name, expected), name, options)
    if options.encoding:
        path = files.recoded(path, options.encoding, scratch)
    start = files.first_bytes(path, 2**18).removeprefix(b"\xef\xbb\xbf")
    if start[:4096].count(0) > min(len(start), 4096) / 3:  # UTF-16 with no BOM, or not text at all
        raise UnicodeError
    if _JSON.match(start):
        return _without_skipped([read_json(path, name)], name, options)
    if _ARFF.match(start):
        return _without_skipped([read_arff(path, name)], name, options)
    if _MARKUP.match(start):
        raise InputError(f"{name} is a web page or XML, not a table. Save the table in it as CSV.")
    return read_delimited(path, name, options, expected)
