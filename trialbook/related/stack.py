"""Reading a table part by part: the files that it goes on over, and a workbook's sheets."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from trialbook.data.conform import locate
from trialbook.errors import InputError
from trialbook.io.cells import listed
from trialbook.io.formats import is_database, read_grids
from trialbook.io.grid import Expectation, Grid, NoRows
from trialbook.related.parts import have_one_header
from trialbook.related.sources import NamedSource, tables_of
from trialbook.related.table_names import name_of_whole


class _Part(NamedTuple):
    name: str
    pieces: Iterable[Grid]


class Stack:
    """A table's parts, one after the other, with the columns of the first."""

    def __init__(self, source: NamedSource, expected: Expectation) -> None:
        files = source.parts or [source]
        self.parts = [part for file in files for part in _parts_in(file, expected)]
        self.sizes: list[int] = []  # of the parts that have been read

    def grids(self) -> Iterator[Grid]:
        header: list[str] = []
        for part in self.parts:
            self.sizes.append(0)
            for grid in part.pieces:
                header = header or grid.names
                if len(self.parts) > 1:
                    grid.part = part.name
                    _keep_columns(grid, header, self.parts[0].name)
                self.sizes[-1] += len(grid.row_numbers)
                yield grid


def _parts_in(source: NamedSource, expected: Expectation) -> list[_Part]:
    """Give a file whole, or the sheet that would be read with those that go on from it."""
    pieces = read_grids(source.source, source.options, expected)
    titles = [] if source.options.sheet or is_database(source.source) else tables_of(source.source)
    if len(titles) < 2:
        return [_Part(source.shown, pieces)]

    chosen = next(pieces)
    whole = name_of_whole(str(chosen.sheet))
    others = [title for title in titles if title != chosen.sheet and name_of_whole(title) == whole]
    sheets = [chosen]
    left_out = []
    for title in others:
        with suppress(NoRows):
            sheet = next(read_grids(source.source, replace(source.options, sheet=title), expected))
            if have_one_header(title, chosen.names, sheet.names):
                sheets.append(sheet)
            else:
                left_out.append(title)
    if len(sheets) > 1:
        chosen.warnings = [notice for notice in chosen.warnings if notice.code != "several_sheets"]
        if left_out:
            message = f"Left out {listed(left_out)}, for want of the same columns."
            chosen.warn("several_sheets", None, message)
    sheets.sort(key=lambda sheet: len(sheet.names))
    return [_Part(str(sheet.sheet), [sheet]) for sheet in sheets]


def _keep_columns(grid: Grid, header: Sequence[str], first: str) -> None:
    places = locate(grid.names, header)
    absent = [column for column in header if column not in places]
    if absent:
        raise InputError(
            f"{grid.part!r} goes on from {first!r}, but lacks its {listed(absent)}. Give them the "
            "same columns, or other names if they are two tables."
        )
    further = [column for at, column in enumerate(grid.names) if at not in places.values()]
    if further:
        grid.warn("read_as_one", None, f"Left out {listed(further)}, which {first!r} lacks.")
    grid.keep_columns([places[column] for column in header])
