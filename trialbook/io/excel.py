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
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from trialbook.errors import InputError, choices_for, one_line
from trialbook.io import limits
from trialbook.io.cells import as_text, folded, listed
from trialbook.io.grid import Expectation, Grid, NoRows
from trialbook.io.layout import HEAD_ROWS, find_layout, skips_rows
from trialbook.io.margins import drop_blank_columns, trim_rows
from trialbook.io.options import ReadOptions

# A cell that holds something. One that only has a style closes at once, with "/>".
_CELL = re.compile(rb"""<(?:\w+:)?c [^>]*?\br=["']([A-Z]+)(\d+)["'][^>/]*>""")

_LONGEST_CELL_TAG = 200  # bytes, which are read again with the next block

# A formula that was saved without its result, as libraries that write workbooks leave it.
_NO_RESULT = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')

type _Range = tuple[tuple[int, int], tuple[int, int]]  # the first and last cell's row and column


def read_excel(path: Path, name: str, options: ReadOptions, expected: Expectation) -> Grid:
    has_formulas, lacks_results = _scan(path, name) if zipfile.is_zipfile(path) else (False, False)
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            title, rivals = _choose_sheet(book, name, options.sheet, expected)
            sheet, merged = _with_merged_cells(book, title)
            limits.check_shape(name, sheet.height, sheet.width, limits.MAX_PARSED_CELLS)
            rows = _rows(sheet, merged)
            above = (sheet.start or (0, 0))[0]
    except CalamineError as error:
        raise InputError(
            f"{name} cannot be read as a workbook: {one_line(error)}. Save it again with no "
            "password, as .xlsx or CSV."
        ) from None
    except (OverflowError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"{name} has a date or a duration that is too large to read ({one_line(error)}). "
            "Give that cell a plain number format, or save the sheet as CSV."
        ) from None
    for number in options.skip_rows:
        if 0 < number - above <= len(rows):
            rows[number - above - 1] = [""] * len(rows[0])
    first = rows[: HEAD_ROWS + (options.header_row or 0)]
    head = [[as_text(cell) for cell in row] for row in first]
    if not any(map(any, head)):
        raise NoRows(f"Sheet {title!r} of {name} is empty. Choose another with --sheet.")
    layout = find_layout([[]] * above + head, options, expected)
    start = max(layout.start - above, 0)
    body = rows[start:]
    grid = Grid(
        layout.names or [""] * len(rows[0]),
        [_column(cells) for cells in zip(*body, strict=True)],
        np.arange(len(body)) + above + start + 1,
        layout.names is not None,
        typed=True,
        sheet=title,
        skipped_rows=skips_rows([[]] * above + head, layout, options),
        has_formulas=has_formulas,
        notes=[f"Read sheet {title!r} of the workbook.", *layout.notes],
        warnings=layout.warnings,
    )
    if rivals:
        message = f"Read sheet {title!r}, not {listed(rivals)}. Pass --sheet to choose another."
        grid.warn("several_sheets", None, message)
    cells = _formulas_without_results(path, title) if lacks_results else []
    if cells:
        grid.warn(
            "formulas_without_results",
            None,
            f"The formulas in {listed(cells)} were saved without their results, so those cells "
            "are missing. Open the workbook in a spreadsheet and save it again.",
        )
    if body:
        trim_rows(grid, options, expected)
        drop_blank_columns(grid, expected)
        grid.cells = [_narrowed(cells) for cells in grid.cells]
    return grid


def _with_merged_cells(book: CalamineWorkbook, title: str) -> tuple[CalamineSheet, list[_Range]]:
    try:
        sheet = book.get_sheet_by_name(title, load_merged_cells=True)
    except MergedCellsNotSupported:  # in .ods
        return book.get_sheet_by_name(title, load_merged_cells=False), []
    return sheet, sheet.merged_cell_ranges


def _rows(sheet: CalamineSheet, merged: list[_Range]) -> list[list[Any]]:
    """Give the sheet's used range. A cell that is merged downwards fills each of its rows."""
    rows = sheet.to_python()
    top, left = sheet.start or (0, 0)
    for (first, column), (last, last_column) in merged:
        if column == last_column and 0 <= column - left < sheet.width and first >= top:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return rows


def _column(cells: tuple[Any, ...]) -> pd.Series:
    return pd.Series([None if cell == "" else cell for cell in cells], dtype=object)


def _narrowed(cells: pd.Series) -> pd.Series:
    """Give a column of one type in that type. Excel stores whole numbers as floats."""
    cells = cells.infer_objects()
    if cells.dtype.kind == "f" and ((cells % 1 == 0) & (cells.abs() < 2**53)).all():
        return cells.astype(np.int64)
    return cells


def _choose_sheet(
    book: CalamineWorkbook, name: str, wanted: str | None, expected: Expectation
) -> tuple[str, list[str]]:
    """Give the sheet to read, and the others that could have been meant."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    titles = [sheet.name for sheet in sheets]
    if wanted is not None:
        return _named_sheet(str(wanted), titles, name), []
    titles = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or titles
    if not titles:
        raise InputError(f"{name} has no sheet with cells. Give a workbook with a table in it.")
    if len(titles) == 1:
        return titles[0], []
    sizes = {}
    first_rows = {}
    named = []
    for title in titles:
        sheet = book.get_sheet_by_name(title, load_merged_cells=False)
        sizes[title] = sheet.height * sheet.width if sheet.width > 1 else min(sheet.height, 1)
        top_rows = [set(map(folded, row)) for row in sheet.to_python(nrows=10)]
        first_rows[title] = top_rows[:1]
        looked_for = set(map(folded, expected.names or [expected.target or ""])) - {""}
        if any(len(looked_for & row) > len(looked_for) / 2 and len(row) > 2 for row in top_rows):
            named.append(title)
    # Notes and legends are far smaller than the data that they describe.
    tables = [title for title in titles if sizes[title] >= max(sizes.values()) / 5]
    chosen = next((title for title in tables if title in named), (named or tables)[0])
    alike = [title for title in titles if first_rows[title] == first_rows[chosen]]
    rivals = [title for title in titles if title != chosen and title in tables + named + alike]
    return chosen, rivals


def _named_sheet(wanted: str, titles: list[str], name: str) -> str:
    if wanted in titles:
        return wanted
    for title in titles:
        if folded(title) == folded(wanted):
            return title
    if wanted.isdecimal() and 1 <= int(wanted) <= len(titles):
        return titles[int(wanted) - 1]
    raise InputError(f"{name} has no sheet {wanted!r}. {choices_for(wanted, titles)}")


def sheet_names(path: Path) -> list[str]:
    try:
        with CalamineWorkbook.from_path(str(path)) as book:
            return book.sheet_names
    except CalamineError:
        return []


def _formulas_without_results(path: Path, title: str) -> list[str]:
    from openpyxl import load_workbook

    with path.open("rb") as first, path.open("rb") as second:
        written = load_workbook(first, read_only=True)[title].iter_rows()
        results = load_workbook(second, read_only=True, data_only=True)[title].iter_rows()
        return [
            cell.coordinate
            for row, values in zip(written, results, strict=True)
            for cell, value in zip(row, values, strict=True)
            if cell.data_type == "f" and value.value is None and value.data_type == "n"
        ]


def _scan(path: Path, name: str) -> tuple[bool, bool]:
    """Tell whether there are formulas, and whether any lacks its result.

    A sheet that is too large is refused here: calamine lays one out in full, so one far-off cell
    could take all the memory.
    """
    has_formulas = lacks_results = False
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check_bytes(name, size, limits.MAX_PARSED_BYTES)
        limits.check_expansion(name, path.stat().st_size, size)
        for member in archive.infolist():
            if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", member.filename):
                continue
            columns: set[bytes] = set()
            last_row = 0
            tail = b""
            with archive.open(member) as stream:
                while block := stream.read(limits.MIB):
                    cells = _CELL.findall(tail + block)
                    if cells:
                        letters, rows = zip(*cells, strict=True)
                        columns.update(letters)
                        last_row = max(last_row, *map(int, set(rows)))
                    if b"</f>" in tail + block:
                        has_formulas = True
                        lacks_results = lacks_results or bool(_NO_RESULT.search(tail + block))
                    tail = block[-_LONGEST_CELL_TAG:]
            width = max(map(_column_number, columns), default=0)
            if last_row * width > limits.MAX_PARSED_CELLS:
                raise InputError(
                    f"A sheet of {name} spans {last_row:,} rows by {width:,} columns; the limit "
                    f"is {limits.MAX_PARSED_CELLS:,} cells. Delete stray cells far from the table, "
                    "or save it as CSV."
                )
    return has_formulas, lacks_results


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
