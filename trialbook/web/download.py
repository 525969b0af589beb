"""The answers as a file of the kind that was uploaded."""

from copy import copy
from pathlib import Path
from typing import Any

import pandas as pd
from openpyxl import load_workbook
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.worksheet.table import TableColumn

from trialbook.data.loading import read_new_rows
from trialbook.io.cells import as_text
from trialbook.io.grid import Grid
from trialbook.io.options import ReadOptions
from trialbook.io.writing import sheet_cell, write_as_read, write_table
from trialbook.models.model import Model

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_WRITTEN_AS = dict.fromkeys(_WORKBOOKS, ".xlsx") | {".parquet": ".parquet"}
_TEXTS = (".csv", ".tsv", ".txt", ".tab", ".dat")
_LARGEST_COPIED = 2_000_000  # bytes of a workbook, which takes a hundred times that in memory
_WIDTH = 22  # of an added column, in characters


def download_of(
    table: pd.DataFrame, upload: Path, model: Model, reading: ReadOptions, keeps_rows: bool
) -> tuple[Path, list[str]]:
    """Write it beside the upload, and say what it lacks of that. With `keeps_rows`, the table has
    the upload's own rows, in their order."""
    ending = upload.suffix.lower()
    file = upload.parent.with_name("answers").with_suffix(ending)
    if ending in _TEXTS:
        write_as_read(table, file)
    elif ending == ".xlsx" and keeps_rows and upload.stat().st_size <= _LARGEST_COPIED:
        (grid,) = read_new_rows(upload, reading, model.header, model.target)
        if grid.sheet is not None:
            _add_to_workbook(table.iloc[:, len(grid.names) :], upload, grid, file)
            return file, ["Its formulas are saved as their values."] if grid.has_formulas else []
        write_table(table, file)
    else:
        file = file.with_suffix(_WRITTEN_AS.get(ending, ".csv"))
        write_table(table, file)
    return file, []


def _add_to_workbook(answers: pd.DataFrame, upload: Path, grid: Grid, file: Path) -> None:
    """The other sheets, the title and the look of the cells all stay."""
    book = load_workbook(upload, data_only=True)  # a formula would lose its stored result
    sheet = book[grid.sheet]
    used = {cell.column for row in sheet.rows for cell in row if cell.value is not None}
    first = 1 + max(used | {merged.max_col for merged in sheet.merged_cells.ranges})
    headers = _headers_of(sheet, grid)
    for column, (name, values) in enumerate(answers.items(), first):
        for row, value in zip(grid.row_numbers.tolist(), values.tolist(), strict=True):
            _put(sheet, row, column, value)
        for header in headers:
            heading = _put(sheet, header.row, column, name)
            heading.font = copy(header.font)
            heading.fill = copy(header.fill)
        sheet.column_dimensions[get_column_letter(column)].width = _WIDTH
    if headers:
        _widen_filters(sheet, headers[0].row, first, list(answers))
    book.save(file)


def _headers_of(sheet: Any, grid: Grid) -> list[Any]:
    """Give a cell of the header, and of each repeat of it further down."""
    if not grid.has_header:
        return []
    names = set(grid.names)
    of_data = set(grid.row_numbers.tolist())
    others = [row for row in sheet.rows if row[0].row not in of_data]
    named = [[cell for cell in row if as_text(cell.value) in names] for row in others]
    most = max(map(len, named))
    if not most:  # the names are joined from several rows
        return [sheet.cell(min(of_data) - 1, 1)]
    return [cells[-1] for cells in named if len(cells) == most]


def _widen_filters(sheet: Any, header: int, first: int, names: list[str]) -> None:
    """Otherwise a filter's arrows would sort the rows and leave their answers behind."""

    def widened(reference: str | None) -> str | None:
        cells = CellRange(reference) if reference else None
        if not cells or (cells.min_row, cells.max_col) != (header, first - 1):
            return reference
        cells.expand(right=len(names))
        return cells.coord

    sheet.auto_filter.ref = widened(sheet.auto_filter.ref)
    for table in sheet.tables.values():
        if widened(table.ref) == table.ref:
            continue
        table.ref = widened(table.ref)
        if table.autoFilter:
            table.autoFilter.ref = widened(table.autoFilter.ref)
        last = max(column.id for column in table.tableColumns)
        for number, name in enumerate(names, last + 1):
            table.tableColumns.append(TableColumn(id=number, name=name))


def _put(sheet: Any, row: int, column: int, value: Any) -> Any:
    """Text stays text, even if it begins as a formula does."""
    safe = sheet_cell(sheet, value)
    cell = sheet.cell(row, column, getattr(safe, "value", safe))
    cell.data_type = getattr(safe, "data_type", cell.data_type)
    return cell
