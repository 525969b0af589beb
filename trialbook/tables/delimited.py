"""Delimited text → Grid. Python's csv module reads the first rows, and Arrow reads the body."""

import csv
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from trialbook.problems import InputError
from trialbook.tables import limits
from trialbook.tables.body import Irregular, plain_number_columns, read_body
from trialbook.tables.cells import clean, listed, rows_named
from trialbook.tables.files import open_text
from trialbook.tables.grid import Grid, Purpose
from trialbook.tables.layout import HEAD_ROWS, find_layout
from trialbook.tables.margins import trim
from trialbook.tables.options import ReadOptions
from trialbook.tables.separators import NAMES, SPACES, find_separator, named_separator, split

LARGE_BYTES = 2 * limits.MIB  # from here on, plain numbers are converted as they are read
_HEAD_CHARACTERS = limits.MIB


def read_delimited(path: Path, name: str, options: ReadOptions, purpose: Purpose) -> Grid:
    lines = _head(path, name)
    if declared := re.fullmatch(r'"?sep=(.)"?[,;\t]*\s*', lines[0], re.IGNORECASE):
        lines[0] = "\n"
    if given := options.separator or (declared and declared[1]):
        separator = named_separator(given)
    else:
        separator = find_separator(lines, purpose.names)
    reader = split(lines, separator)
    rows, line_ends = [], [0]
    for row in reader:
        limits.check_shape(name, 1, len(row))
        rows.append([clean(cell) for cell in row])
        line_ends.append(reader.line_num)  # type: ignore[attr-defined]
    if not any(map(any, rows)):
        raise InputError(f"{name} is empty. Give a file with a table in it.")

    layout = find_layout(rows, options.header, purpose.names)
    body = [row for row in rows[layout.start :] if any(row)]
    names = _names(layout.names, body, separator)
    grid = Grid(names, [], np.empty(0), layout.names is not None, separator=separator)
    grid.notes += [f"Read as text with {NAMES.get(separator, repr(separator))} separators."]
    grid.notes += layout.notes
    grid.warnings += layout.warnings
    numbers: set[int] = set()
    if path.stat().st_size > LARGE_BYTES:
        limits.check_shape(name, _count_lines(path, name) - layout.start, len(names))
        if not purpose.verbatim:
            numbers, grid.decimal = plain_number_columns(body, grid, options.decimal, purpose)

    skip = line_ends[layout.start]
    short: list[int] = []
    try:
        if separator == SPACES:
            raise Irregular
        grid.cells = read_body(path, skip, grid, separator, numbers, purpose, checked=False)
    except Irregular:
        with tempfile.TemporaryDirectory() as folder:
            regular = Path(folder, "regular.csv")
            short = _make_regular(path, regular, name, skip, grid)
            mark = "\t" if separator == SPACES else separator
            grid.cells = read_body(regular, 0, grid, mark, numbers, purpose, checked=True)
    grid.row_numbers = np.arange(len(grid.cells[0])) + layout.start + 1
    trim(grid, purpose)
    _warn_of_short_rows(grid, short)
    return grid


def _head(path: Path, name: str) -> list[str]:
    lines: list[str] = []
    size = 0
    with open_text(path) as file:
        while len(lines) < HEAD_ROWS and (size < _HEAD_CHARACTERS or len(lines) < 5):
            if not (line := file.readline(limits.MAX_LINE_BYTES)):
                break
            if len(line) == limits.MAX_LINE_BYTES:
                raise _long_line(name)
            lines.append(line)
            size += len(line)
    return lines or [""]


def _long_line(name: str) -> InputError:
    return InputError(
        f"{name} has a line longer than {limits.MAX_LINE_BYTES // limits.MIB} MiB, which is the "
        "limit. Give a table with one row on each line."
    )


def _count_lines(path: Path, name: str) -> int:
    count = unbroken = 0
    with path.open("rb") as file:
        while block := file.read(limits.MIB):
            ends = int(np.count_nonzero(np.frombuffer(block, np.uint8) == 10)) or block.count(b"\r")
            count += ends
            unbroken = 0 if ends else unbroken + len(block)
            if unbroken >= limits.MAX_LINE_BYTES:
                raise _long_line(name)
    return count


def _names(header: list[str] | None, body: list[list[str]], separator: str) -> list[str]:
    """One name for each column of the body, blank where the header has none."""
    width = Counter(map(len, body)).most_common(1)[0][0] if body else 1
    if header is None:
        return [""] * width
    if separator == SPACES and header[0] == "#" and len(header) > width:
        return header[1:]
    full = [row for row in body if len(row) == width]
    if len(header) == width - 1 and any(row[-1] for row in full):
        row_names = [row[0] for row in full]
        if len(set(row_names)) == len(row_names):  # R gives its row names no heading
            return ["", *header]
    return header


def _make_regular(path: Path, regular: Path, name: str, skip: int, grid: Grid) -> list[int]:
    """Copy the body with every row at the table's width. Returns the lines that were short."""
    short = []
    width, separator = len(grid.names), grid.separator or ","
    with open_text(path) as file, regular.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out, delimiter="\t" if separator == SPACES else separator)
        lines = enumerate(islice(file, skip, None), skip + 1)
        for number, line in lines:
            if not clean(line):
                out.write("\r\n")
            elif separator != SPACES and '"' not in line and line.count(separator) == width - 1:
                out.write(line.rstrip("\r\n") + "\r\n")
            else:
                row = _record(line, lines, separator, f"{name}, line {number}")
                if any(map(clean, row[width:])):
                    raise InputError(
                        f"{name}, line {number} has {len(row)} cells ({listed(row, 4)}) where the "
                        f"table has {width} columns. Put quotes around cells that hold the "
                        "separator, or pass --separator if it was misjudged."
                    )
                if len(row) < width and any(row):
                    short.append(number)
                writer.writerow(row[:width] + [""] * (width - len(row)))
    return short


def _record(line: str, more: Iterator[tuple[int, str]], separator: str, where: str) -> list[str]:
    """The row that starts on this line. One that runs on must be quoted by the book."""
    row = next(split([line], separator))
    if not row[-1].endswith(("\n", "\r")):
        return row
    try:
        return next(split(chain([line], (text for _, text in more)), separator, strict=True))
    except csv.Error:
        raise InputError(
            f'{where} opens a quote (") that is not closed at the end of a cell. '
            "Close it or remove it."
        ) from None


def _warn_of_short_rows(grid: Grid, lines: list[int]) -> None:
    """Warn of short lines, but for those that turned out to be notes below the table."""
    last = grid.row_numbers[-1] if len(grid.row_numbers) else 0
    if short := [number for number in lines if number <= last]:
        grid.warn(
            "short_rows",
            None,
            f"Fewer cells than columns in {rows_named(short)}; the last cells are read as "
            "missing. If a cell is absent from the middle, add its separator.",
        )
