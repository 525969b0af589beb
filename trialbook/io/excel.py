"""A workbook's sheet → Grid, through calamine: .xlsx, .xlsm, .xlsb, .xls and .ods."""

import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from trialbook.errors import InputError, choices_for, one_line
from trialbook.io import limits
from trialbook.io.cells import as_text, folded, listed
from trialbook.io.grid import Expectation, Grid
from trialbook.io.layout import HEAD_ROWS, find_layout
from trialbook.io.margins import trim
from trialbook.io.options import ReadOptions

# A cell that holds something. One that only has a style closes at once, with "/>".
_CELL = re.compile(rb"""<(?:\w+:)?c [^>]*?\br=["']([A-Z]+)(\d+)["'][^>/]*>""")


def read_excel(path: Path, name: str, options: ReadOptions, expected: Expectation) -> Grid:
    if zipfile.is_zipfile(path):
        _check_size(path, name)
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            title, rivals = _choose_sheet(book, name, options.sheet, expected)
            sheet = book.get_sheet_by_name(title)
            limits.check_shape(name, sheet.height, sheet.width, limits.MAX_PARSED_CELLS)
            rows, above = _rows(sheet), (sheet.start or (0, 0))[0]
    except CalamineError as error:
        raise InputError(
            f"{name} cannot be read as a workbook: {one_line(error)}. Save it again with no "
            "password, as .xlsx or CSV."
        ) from None
    head = [[as_text(cell) for cell in row] for row in rows[:HEAD_ROWS]]
    if not any(map(any, head)):
        raise InputError(f"Sheet {title!r} of {name} is empty. Choose another with --sheet.")
    layout = find_layout([[]] * above + head, options.header, expected)
    start = max(layout.start - above, 0)
    body = rows[start:]
    grid = Grid(
        layout.names or [""] * len(rows[0]),
        [_column(cells) for cells in zip(*body, strict=True)],
        np.arange(len(body)) + above + start + 1,
        layout.names is not None,
        typed=True,
        notes=[f"Read sheet {title!r} of the workbook.", *layout.notes],
        warnings=layout.warnings,
    )
    if rivals:
        message = f"Read sheet {title!r}, not {listed(rivals)}. Pass --sheet to choose another."
        grid.warn("several_sheets", None, message)
    if body:
        trim(grid, expected)
        grid.cells = [_narrowed(cells) for cells in grid.cells]
    return grid


def _rows(sheet: CalamineSheet) -> list[list[Any]]:
    """The sheet's used range. A cell that is merged downwards has its value in each of its rows."""
    rows = sheet.to_python()
    top, left = sheet.start or (0, 0)
    for (first, column), (last, last_column) in sheet.merged_cell_ranges or ():
        if column == last_column and 0 <= column - left < sheet.width and first >= top:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return rows


def _column(cells: tuple[Any, ...]) -> pd.Series:
    return pd.Series([None if cell == "" else cell for cell in cells], dtype=object)


def _narrowed(cells: pd.Series) -> pd.Series:
    """A column of one type, in that type. Excel stores whole numbers as floats."""
    cells = cells.infer_objects()
    if cells.dtype.kind == "f" and ((cells % 1 == 0) & (cells.abs() < 2**53)).all():
        return cells.astype(np.int64)
    return cells


def _choose_sheet(
    book: CalamineWorkbook, name: str, wanted: str | None, expected: Expectation
) -> tuple[str, list[str]]:
    """The sheet to read, and the others that could have been meant."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    titles = [sheet.name for sheet in sheets]
    if wanted is not None:
        wanted = str(wanted)
        if matches := [t for t in titles if t == wanted] or [
            t for t in titles if folded(t) == folded(wanted)
        ]:
            return matches[0], []
        if wanted.isdecimal() and 1 <= int(wanted) <= len(titles):
            return titles[int(wanted) - 1], []
        raise InputError(f"{name} has no sheet {wanted!r}. {choices_for(wanted, titles)}")
    titles = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or titles
    if not titles:
        raise InputError(f"{name} has no sheet with cells. Give a workbook with a table in it.")
    if len(titles) == 1:
        return titles[0], []
    sizes, named = {}, []
    for title in titles:
        sheet = book.get_sheet_by_name(title)
        sizes[title] = sheet.height * sheet.width if sheet.width > 1 else min(sheet.height, 1)
        top_rows = (set(map(folded, row)) for row in sheet.to_python(nrows=10))
        looked_for = set(map(folded, expected.names or [expected.target or ""])) - {""}
        if any(len(looked_for & row) > len(looked_for) / 2 and len(row) > 2 for row in top_rows):
            named.append(title)
    # Notes and legends are far smaller than the data that they describe.
    tables = [title for title in titles if sizes[title] >= max(sizes.values()) / 5]
    chosen = next((title for title in tables if title in named), (named or tables)[0])
    return chosen, [title for title in titles if title != chosen and title in tables + named]


def _check_size(path: Path, name: str) -> None:
    """calamine lays a sheet out in full, so one far-off cell could take all the memory there is."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check_bytes(name, size, limits.MAX_PARSED_BYTES)
        limits.check_expansion(name, path.stat().st_size, size)
        for member in archive.infolist():
            if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", member.filename):
                continue
            columns: set[bytes] = set()
            last_row, tail = 0, b""
            with archive.open(member) as stream:
                while block := stream.read(limits.MIB):
                    if cells := _CELL.findall(tail + block):
                        letters, rows = zip(*cells, strict=True)
                        columns.update(letters)
                        last_row = max(last_row, *map(int, set(rows)))
                    tail = block[-200:]
            width = max(map(_column_number, columns), default=0)
            if last_row * width > limits.MAX_PARSED_CELLS:
                raise InputError(
                    f"A sheet of {name} spans {last_row:,} rows by {width:,} columns; the limit "
                    f"is {limits.MAX_PARSED_CELLS:,} cells. Delete stray cells far from the table, "
                    "or save it as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
