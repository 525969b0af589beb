"""The answers as a file of the kind that was uploaded."""

from copy import copy
from pathlib import Path
from typing import Any

import pandas as pd
from openpyxl import load_workbook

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
    header = _header_of(sheet, grid)
    first = 1 + max(cell.column for row in sheet.rows for cell in row if cell.value is not None)
    for column, (name, values) in enumerate(answers.items(), first):
        for row, value in zip(grid.row_numbers.tolist(), values.tolist(), strict=True):
            _put(sheet, row, column, value)
        if header:
            heading = _put(sheet, header.row, column, name)
            heading.font = copy(header.font)
            heading.fill = copy(header.fill)
            sheet.column_dimensions[heading.column_letter].width = _WIDTH
    book.save(file)


def _header_of(sheet: Any, grid: Grid) -> Any:
    """Give a cell of the row above the table that has most of its columns' names."""
    names = set(grid.names)
    rows = sheet.iter_rows(max_row=int(grid.row_numbers[0]) - 1) if grid.has_header else ()
    named = [[cell for cell in row if as_text(cell.value) in names] for row in rows]
    cells: list[Any] = max(reversed(named), key=len, default=[])
    if not (cells or grid.row_numbers[0] == 1):  # the names are joined from several rows
        return sheet.cell(int(grid.row_numbers[0]) - 1, 1)
    return cells[-1] if cells else None


def _put(sheet: Any, row: int, column: int, value: Any) -> Any:
    """Text stays text, even if it begins as a formula does."""
    safe = sheet_cell(sheet, value)
    cell = sheet.cell(row, column, getattr(safe, "value", safe))
    cell.data_type = getattr(safe, "data_type", cell.data_type)
    return cell
