"""How a text file writes its table, so that its answers can be written in the same way."""

from collections import Counter
from typing import NamedTuple

from trialbook.io.grid import Grid
from trialbook.io.numerals import read_numerals
from trialbook.io.separators import ALIGNED

DIALECT = "dialect"  # the key under which a frame of answers has it, in its `attrs`

_VOTING_CELLS = 200  # of each of as many columns


class Dialect(NamedTuple):
    separator: str = ","
    decimal: str = "."
    has_mark: bool = False  # of byte order, without which Excel misreads UTF-8

    @classmethod
    def of(cls, grid: Grid) -> Dialect:
        if grid.separator is None:
            return cls()
        separator = "," if grid.separator in ALIGNED else grid.separator
        decimal = grid.stated.get("decimal") or grid.decimal or _decimal_mark(grid)
        return cls(separator, decimal, grid.has_mark)


def _decimal_mark(grid: Grid) -> str:
    """Each column votes. Semicolons are what a spreadsheet writes beside decimal commas."""
    votes: Counter[str] = Counter()
    for cells in grid.cells[:_VOTING_CELLS]:
        votes.update(read_numerals(cells[:_VOTING_CELLS].dropna().tolist()).marks)
    usual_first = ",." if grid.separator == ";" else ".,"
    return max(usual_first, key=votes.__getitem__)
