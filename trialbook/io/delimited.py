"""Delimited text → Grid. Python's csv module reads the first rows, and Arrow reads the body."""

import codecs
import re
import tempfile
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from trialbook.errors import InputError
from trialbook.io import limits
from trialbook.io.body import Body, Irregular, plain_number_columns, read_body, read_pieces
from trialbook.io.cells import clean, rows_named
from trialbook.io.files import first_bytes, open_text
from trialbook.io.grid import Expectation, Grid
from trialbook.io.layout import HEAD_ROWS, find_layout, skips_rows
from trialbook.io.margins import drop_blank_columns, trim_rows
from trialbook.io.options import ReadOptions
from trialbook.io.ragged import Repairs, make_regular
from trialbook.io.separators import (
    ALIGNED,
    NAMES,
    SPACES,
    find_separator,
    named_separator,
    split,
)

LARGE_BYTES = 2 * limits.MIB  # from here on, plain numbers are converted as they are read
_MANY_COLUMNS = 200  # and so they are from here on
_HEAD_CHARACTERS = limits.MIB
_TOO_WIDE_TO_SPLIT = 40  # times the limit on columns, which quoted commas will not explain


def read_delimited(
    path: Path, name: str, options: ReadOptions, expected: Expectation
) -> Iterator[Grid]:
    lines = _head(path, name, HEAD_ROWS + (options.header_row or 0))
    separator, rows, line_ends = _first_rows(lines, name, options, expected)
    layout = find_layout(rows, options, expected)
    sample = [row for row in rows[layout.start :] if any(row)]
    has_mark = first_bytes(path).startswith(codecs.BOM_UTF8)
    grid = Grid(
        _names(layout.names, sample, separator, name),
        [],
        np.empty(0),
        layout.names is not None,
        separator=separator,
        has_mark=has_mark or bool(options.encoding),
        skipped_rows=skips_rows(rows, layout, options),
        notes=[f"Read as text with {NAMES.get(separator, separator)} separators.", *layout.notes],
        warnings=layout.warnings,
    )
    width = len(grid.names)
    skipped = line_ends[layout.start]
    offset = len("".join(lines[:skipped]).encode())
    if has_mark:
        offset += len(codecs.BOM_UTF8)
    line_count, has_quotes, has_escapes = _scan(path, offset, name)
    limits.check_shape(name, line_count, width)
    numbers: set[int] = set()
    if (path.stat().st_size > LARGE_BYTES or width > _MANY_COLUMNS) and not expected.verbatim:
        numbers, grid.decimal = plain_number_columns(sample, grid, options.decimal, expected)

    body = Body(path, offset, width, separator, grid.decimal, has_quotes, expected.verbatim)
    in_pieces = expected.in_pieces and path.stat().st_size > limits.PIECE_BYTES
    unwanted = {row - layout.start - 1 for row in options.skip_rows if row > layout.start}

    def read(body: Body) -> Iterator[list[pd.Series]]:
        if not in_pieces:
            return iter([read_body(body, numbers)])
        if not body.regular:  # any irregularity must show before the first piece is handed on
            deque(read_pieces(body), maxlen=0)
        return read_pieces(body)

    with tempfile.TemporaryDirectory() as folder:
        try:
            if separator in ALIGNED or has_escapes or unwanted:
                raise Irregular
            pieces = read(body)
            repairs = Repairs()
        except Irregular:
            named = max((at + 1 for at, column in enumerate(grid.names) if column), default=width)
            copy = Path(folder, "regular")
            body, repairs = make_regular(body, copy, name, skipped + 1, named, unwanted)
            pieces = read(body)
        done = layout.start
        for cells, following in pairwise(chain(pieces, [None])):
            assert cells is not None
            numbered = np.arange(len(cells[0])) + done + 1
            done += len(numbered)
            piece = replace(grid, cells=cells, row_numbers=numbered, warnings=list(grid.warnings))
            trim_rows(piece, options, expected, has_end=following is None)
            if not (in_pieces and grid.has_header):  # a later piece may fill a blank column
                drop_blank_columns(piece, expected)
            if following is None:
                _warn_of_repairs(piece, repairs)
            yield piece


def _first_rows(
    lines: list[str], name: str, options: ReadOptions, expected: Expectation
) -> tuple[str, list[list[str]], list[int]]:
    """Give the separator, the rows in these lines, and how many lines come before each row."""
    declared = re.fullmatch(r'"?sep=(.)"?[,;\t]*\s*', lines[0], re.IGNORECASE)
    if declared:
        lines = ["\n", *lines[1:]]
    above = (options.header_row or 1) - 1
    given = options.separator or (declared and declared[1])
    if given:
        separator = named_separator(given)
    else:
        separator = find_separator(lines[above:] or lines, expected.names)
    reader = split(lines, separator)
    rows: list[list[str]] = []
    line_ends = [0]
    for row in reader:
        limits.check_shape(name, 1, len(row))
        rows.append([] if len(rows) + 1 in options.skip_rows else [clean(cell) for cell in row])
        line_ends.append(reader.line_num)  # type: ignore[attr-defined]
    if not any(map(any, rows)):
        raise InputError(f"{name} is empty, or starts with only blank lines. Give a table.")
    return separator, rows, line_ends


def _head(path: Path, name: str, most: int) -> list[str]:
    lines: list[str] = []
    size = 0
    with open_text(path) as file:
        while len(lines) < most and (size < _HEAD_CHARACTERS or len(lines) < 5):
            line = file.readline(limits.MAX_LINE_BYTES)
            if not line:
                break
            if len(line) == limits.MAX_LINE_BYTES:
                raise _long_line(name)
            separators = max(map(line.count, ",;\t|"))
            if separators > _TOO_WIDE_TO_SPLIT * limits.MAX_COLUMNS:
                limits.check_shape(name, 1, separators + 1)
            lines.append(line)
            size += len(line)
    return lines or [""]


def _long_line(name: str) -> InputError:
    return InputError(
        f"{name} has a line longer than {limits.MAX_LINE_BYTES // limits.MIB} MiB, which is the "
        "limit. Give a table with one row on each line."
    )


def _scan(path: Path, offset: int, name: str) -> tuple[int, bool, bool]:
    """Count the body's lines, and tell whether it has a quote, and one after a backslash."""
    count = unbroken = 0
    has_quotes = has_escapes = False
    with path.open("rb") as file:
        file.seek(offset)
        while block := file.read(limits.MIB // 4):
            ends = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            ends = ends or block.count(b"\r")
            count += ends
            has_quotes = has_quotes or b'"' in block
            has_escapes = has_escapes or (has_quotes and b"\\" in block and b'\\"' in block)
            unbroken = 0 if ends else unbroken + len(block)
            if unbroken >= limits.MAX_LINE_BYTES:
                raise _long_line(name)
    return count, has_quotes, has_escapes


def _names(header: list[str] | None, body: list[list[str]], separator: str, name: str) -> list[str]:
    """Give one name for each column of the body, blank where the header has none."""
    width = Counter(map(len, body)).most_common(1)[0][0] if body else 1
    if header is None:
        return [""] * width
    if separator == SPACES and header[0] == "#" and len(header) > width:
        return header[1:]
    if separator in ALIGNED and body and len(header) > max(map(len, body)):
        raise InputError(
            f"The header of {name} has {len(header)} words above {width} columns. Put quotes "
            "around names that hold a space, or save the table with commas."
        )
    full = [row for row in body if len(row) == width]
    if len(header) == width - 1 and any(row[-1] for row in full):
        row_names = [row[0] for row in full]
        if len(set(row_names)) == len(row_names):  # R gives its row names no heading
            return ["", *header]
    return header


def _warn_of_repairs(grid: Grid, repairs: Repairs) -> None:
    """Short lines that turned out to be notes below the table need no warning."""
    if repairs.stray_quotes:
        grid.warn(
            "stray_quote",
            None,
            f'A quote (") in {rows_named(repairs.stray_quotes)} would join several rows into one '
            "cell, so it is read as part of the text. Remove it, or double it within quotes.",
        )
    last = grid.row_numbers[-1] if len(grid.row_numbers) else 0
    short = [number for number in repairs.short if number <= last]
    if short:
        grid.warn(
            "short_rows",
            None,
            f"Fewer cells than columns in {rows_named(short)}; the last cells are read as "
            "missing. If a cell is absent from the middle, add its separator.",
        )
