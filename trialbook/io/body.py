"""The rows of a delimited file, read by Arrow on every core."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from trialbook.io import limits
from trialbook.io.cells import MISSING, folded
from trialbook.io.grid import Expectation, Grid, positional_names
from trialbook.io.numerals import read_numerals

_NULLS = sorted(MISSING | {f" {marker}" for marker in MISSING})
# Leading zeros and 16 digits make a code, which must stay text.
_PLAIN = re.compile(r"[+-]?(?:(?:0|[1-9]\d{0,14})(?:[.,]\d+)?|[.,]\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_SECOND_TRIES = 3  # then every column is read as text


class Irregular(Exception):
    """The file has rows of several widths, or quotes that need a closer look."""


@dataclass(frozen=True)
class Body:
    """Where the rows of data are, and how they are written."""

    path: Path
    offset: int  # in bytes
    width: int
    separator: str
    decimal: str | None
    has_quotes: bool
    skip_empty_lines: bool
    regular: bool = False  # the quotes and widths have been checked already


def plain_number_columns(
    head: Sequence[Sequence[str]], grid: Grid, stated: str | None, expected: Expectation
) -> tuple[set[int], str | None]:
    """Find the columns whose first rows are numbers beyond doubt, and their decimal mark."""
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
    other_mark = "." if mark == "," else ","
    as_written = {*expected.categories, folded(expected.target)}
    numbers = {
        at
        for at, read in plain.items()
        if not any(other_mark in text for text in values[at])
        and (mark or not read.ambiguous.any() or grid.separator == ",")
        and folded(names[at]) not in as_written
    }
    if not isinstance(expected.target, str) or folded(expected.target) not in map(folded, names):
        numbers.discard(max((at for at, texts in enumerate(values) if texts), default=0))
    return numbers, mark


def read_body(body: Body, numbers: set[int]) -> list[pd.Series]:
    """Read the `numbers` columns as float64, unless a later cell is none, and the rest as str."""
    return _as_cells(body, _read_retrying(body, numbers))


def read_pieces(body: Body) -> Iterator[list[pd.Series]]:
    """Read columns of str, for some of the rows at a time."""
    with pa.OSFile(os.fsencode(body.path)) as file:
        file.seek(body.offset)
        try:
            batches = csv.open_csv(file, *_options(body, set(), _block_bytes(body)))
            for table in in_pieces(batches):
                yield _as_cells(body, table.columns)
        except pa.ArrowInvalid as error:
            if "UTF8" in str(error):
                raise UnicodeError(str(error)) from None
            if body.regular:
                raise
            raise Irregular from None


def in_pieces(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Join batches into pieces. The last piece is no short one, so that it holds any footer."""
    piece: list[pa.RecordBatch] = []
    for batch in batches:
        piece.append(batch)
        if sum(waiting.nbytes for waiting in piece) > limits.PIECE_BYTES and len(piece) > 2:
            yield pa.Table.from_batches(piece[:-2])
            del piece[:-2]
    if piece:
        yield pa.Table.from_batches(piece)


def _as_cells(body: Body, columns: list[pa.ChunkedArray]) -> list[pd.Series]:
    if body.has_quotes and not body.regular and any(map(_has_loose_quotes, columns)):
        raise Irregular

    def take(position: int) -> pd.Series:
        column = columns[position]
        columns[position] = None  # so that it is freed as soon as it is converted
        if column.type == pa.float64():
            return pd.Series(column.to_numpy(), copy=False)
        return pd.Series(pd.array(column, dtype="str"), copy=False)

    with ThreadPoolExecutor(min(pa.cpu_count(), 4)) as pool:
        cells = list(pool.map(take, range(body.width)))
    pa.default_memory_pool().release_unused()
    return cells


def _block_bytes(body: Body) -> int:
    return max(limits.MIB, min(body.width * 4096, limits.MAX_LINE_BYTES))


def _read_retrying(body: Body, numbers: set[int]) -> list[pa.ChunkedArray]:
    block = _block_bytes(body)
    tries = 0
    while True:
        try:
            return _read(body, numbers, block)
        except pa.ArrowInvalid as error:
            reason = str(error)
        failed = re.match(r"In CSV column #(\d+).*? conversion error to (\w+)", reason)
        if failed:
            if failed[2] != "double":
                raise UnicodeError(reason)
            tries += 1
            numbers = numbers - {int(failed[1])} if tries <= _SECOND_TRIES else set()
        elif reason.startswith("Empty CSV"):
            return [pa.chunked_array([], pa.large_string())] * body.width
        elif reason.startswith("straddling") and block < 2 * limits.MAX_LINE_BYTES:
            block = 2 * limits.MAX_LINE_BYTES
        elif body.regular:
            raise pa.ArrowInvalid(reason)
        else:
            raise Irregular


def _read(body: Body, numbers: set[int], block: int) -> list[pa.ChunkedArray]:
    with pa.OSFile(os.fsencode(body.path)) as file:
        file.seek(body.offset)
        return csv.read_csv(file, *_options(body, numbers, block)).columns


def _options(body: Body, numbers: set[int], block: int) -> tuple[Any, Any, Any]:
    types = {
        str(at): pa.float64() if at in numbers else pa.large_string() for at in range(body.width)
    }
    read = csv.ReadOptions(column_names=list(types), block_size=block)
    parse = csv.ParseOptions(
        delimiter=body.separator,
        newlines_in_values=body.has_quotes,
        ignore_empty_lines=body.skip_empty_lines,
    )
    convert = csv.ConvertOptions(
        column_types=types, null_values=_NULLS, decimal_point=body.decimal or "."
    )
    return read, parse, convert


def _has_loose_quotes(column: pa.ChunkedArray) -> bool:
    """A line break in a cell may be a quote left open, and Arrow misses a quote after a space."""
    if column.type == pa.float64():
        return False
    # Looking for one byte is far quicker than a pattern, and rules out most columns.
    data = (bytes(chunk.buffers()[2] or b"") for chunk in column.chunks)
    if not any(b"\n" in block or b"\r" in block or b'"' in block for block in data):
        return False
    return bool(pc.any(pc.match_substring_regex(column, r'[\r\n]|^ +"')).as_py())
