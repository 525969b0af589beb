"""The rows of a delimited file, read by Arrow a block at a time."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from trialbook.tables import limits
from trialbook.tables.cells import MISSING, folded
from trialbook.tables.grid import Grid, Purpose, positional_names
from trialbook.tables.numerals import read_numerals

_TEXT = pa.dictionary(pa.int32(), pa.string())
_NULLS = sorted(MISSING | {f" {marker}" for marker in MISSING})
# Leading zeros and 16 digits make a code, which must stay text.
_PLAIN = re.compile(r"[+-]?(?:(?:0|[1-9]\d{0,14})(?:[.,]\d+)?|[.,]\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_SECOND_TRIES = 3


class Irregular(Exception):
    """The file has rows of several widths, or quotes that need a closer look."""


def plain_number_columns(
    head: Sequence[Sequence[str]], grid: Grid, stated: str | None, purpose: Purpose
) -> tuple[set[int], str | None]:
    """The columns whose first rows are numbers beyond doubt, and the decimal mark that they use."""
    names = grid.names if grid.has_header else positional_names(len(grid.names))
    rows = [row for row in head if len(row) >= len(names)]
    values = [list({row[at] for row in rows} - MISSING) for at in range(len(names))]
    plain = {
        at: read_numerals(texts)
        for at, texts in enumerate(values)
        if texts and all(map(_PLAIN.fullmatch, texts))
    }
    marks = {stated} if stated else {mark for read in plain.values() for mark in read.marks}
    mark = max(marks, default=None)  # the point, if both are in use
    if purpose.target is None:
        labels = {at for at, texts in enumerate(values) if texts and not any(values[at + 1 :])}
    else:
        labels = {at for at, name in enumerate(names) if folded(name) == folded(purpose.target)}
    numbers = {
        at
        for at, read in plain.items()
        if not any(("," if mark != "," else ".") in text for text in values[at])
        and (mark or not read.ambiguous.any() or grid.separator == ",")
        and folded(names[at]) not in purpose.categories
    }
    return numbers - labels, mark


def read_body(
    path: Path,
    skip: int,
    grid: Grid,
    separator: str,
    numbers: set[int],
    purpose: Purpose,
    *,
    checked: bool,
) -> list[pd.Series]:
    """Columns of float64 for `numbers`, unless a later cell is none, and of text for the rest."""
    width = len(grid.names)
    numbers = set(numbers)
    tries = 0
    block = max(limits.MIB, min(width * 4096, limits.MAX_LINE_BYTES))
    while True:
        types = {str(at): pa.float64() if at in numbers else _TEXT for at in range(width)}
        try:
            columns = _read(path, skip, types, separator, grid.decimal, block, purpose.verbatim)
            break
        except pa.ArrowInvalid as error:
            if "invalid UTF8" in str(error):
                raise UnicodeError from error
            if failed := re.match(r"In CSV column #(\d+)", str(error)):
                tries += 1
                numbers = numbers - {int(failed[1])} if tries <= _SECOND_TRIES else set()
            elif "Empty CSV" in str(error) or "Could not skip" in str(error):
                return [pd.Series([], dtype="category") for _ in range(width)]
            elif "straddl" in str(error) and block < 2 * limits.MAX_LINE_BYTES:
                block = 2 * limits.MAX_LINE_BYTES
            elif checked:
                raise
            else:
                raise Irregular from error
    cells = []
    while columns:  # each column's blocks are freed as soon as they are joined
        joined = columns.pop(0).combine_chunks()
        if joined.type == _TEXT and not checked and _has_loose_quotes(joined.dictionary):
            raise Irregular
        cells.append(joined.to_pandas())
    pa.default_memory_pool().release_unused()
    return cells


def _read(
    path: Path,
    skip: int,
    types: dict[str, pa.DataType],
    separator: str,
    decimal: str | None,
    block: int,
    skip_empty_lines: bool,
) -> list[pa.ChunkedArray]:
    read = csv.ReadOptions(skip_rows=skip, column_names=list(types), block_size=block)
    parse = csv.ParseOptions(
        delimiter=separator, newlines_in_values=True, ignore_empty_lines=skip_empty_lines
    )
    convert = csv.ConvertOptions(
        column_types=types, null_values=_NULLS, decimal_point=decimal or "."
    )
    with pa.OSFile(os.fsencode(path)) as file, csv.open_csv(file, read, parse, convert) as reader:
        return reader.read_all().columns


def _has_loose_quotes(texts: pa.Array) -> bool:
    """A line break in a cell may be a quote left open, and Arrow misses a quote after a space."""
    return bool(pc.any(pc.match_substring_regex(texts, r'[\r\n]|^ +"')).as_py())
