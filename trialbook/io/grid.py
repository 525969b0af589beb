"""A source's cells under their column names, before any column has been given a kind."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from trialbook.errors import InputError, Notice
from trialbook.io.cells import as_text, listed


class NoRows(InputError):
    """A sheet is empty, or a source has only a header."""


@dataclass(frozen=True)
class Expectation:
    """What the caller knows of a file before it is read."""

    target: str | None = None  # its cells must stay as written; None is the last column
    names: Sequence[str] = ()  # a training table's header, when more of its rows are expected
    categories: Collection[str] = ()  # folded names of the columns that it knows as categories
    verbatim: bool = False  # every row and cell must stay as written, for output
    in_pieces: bool = False  # a large file may come as several grids
    of_any_size: bool = False  # Parquet and databases come so, and may be larger than memory


@dataclass
class Grid:
    """What every format's reader returns. The steps that tidy it change it in place."""

    names: list[str]  # "" where a column has none
    cells: list[pd.Series]
    row_numbers: np.ndarray
    has_header: bool = True
    typed: bool = False  # whether a cell that is text was meant as text, even if it reads "1"
    separator: str | None = None  # of a text file
    has_mark: bool = False  # of byte order; a text file in another encoding counts as having one
    sheet: str | None = None  # of a workbook
    part: str | None = None  # the file or sheet, where a table goes on over several
    decimal: str | None = None  # the mark by which the reader has already converted some columns
    stated: dict[str, str] = field(default_factory=dict)  # "decimal" and "order", from flags
    categories: set[str] = field(default_factory=set)  # columns that the source declares so
    has_formulas: bool = False
    skipped_rows: bool = False  # above the header, or by --skip-rows
    notes: list[str] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)

    @property
    def spelling(self) -> dict[str, str]:
        """What is known of how the cells are written, without looking at them."""
        return self.stated | ({"separator": self.separator} if self.separator else {})

    def warn(self, code: str, column: str | None, message: str) -> None:
        self.warnings.append(Notice(code, column, message))

    def keep_rows(self, kept: np.ndarray) -> None:
        """Keep the rows that a mask marks, a column at a time so that memory does not double."""
        if kept.all():
            return
        count = int(kept.sum())
        rows = slice(count) if kept[:count].all() else np.flatnonzero(kept)
        for position, cells in enumerate(self.cells):
            self.cells[position] = cells.iloc[rows].reset_index(drop=True)
        self.row_numbers = self.row_numbers[rows]

    def keep_columns(self, positions: Sequence[int]) -> None:
        self.names = [self.names[position] for position in positions]
        self.cells = [self.cells[position] for position in positions]

    def row(self, position: int) -> list[str]:
        return [as_text(cells.iat[position]) for cells in self.cells]

    def settle_names(self) -> None:
        """Give every column a name of its own. Blanks and repeats are named as pandas does it."""
        if not self.has_header:
            self.names = positional_names(len(self.names))
            return
        given = [name or f"Unnamed: {position}" for position, name in enumerate(self.names)]
        taken = set(given)
        repeats: dict[str, int] = {}
        renamed = []
        self.names = []
        for name in given:
            unique = name
            while name in repeats and unique in taken:
                repeats[name] += 1
                unique = f"{name}.{repeats[name]}"
            repeats.setdefault(name, 0)
            taken.add(unique)
            self.names.append(unique)
            if unique != name:
                renamed.append(unique)
        if renamed:
            self.warn(
                "duplicate_column_names",
                renamed[0],
                f"Some columns share a name, so the later ones are called {listed(renamed)}. "
                "Rename them in the table to tell them apart.",
            )


def positional_names(count: int) -> list[str]:
    return [f"column_{position + 1}" for position in range(count)]
