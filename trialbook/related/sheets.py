"""A table that goes on over a workbook's numbered sheets, such as 2024 and 2025."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from trialbook.errors import InputError
from trialbook.io.cells import folded, listed
from trialbook.io.formats import is_database, read_grids
from trialbook.io.grid import Expectation, Grid
from trialbook.related.sources import NamedSource, parts_of


def grids_of(source: NamedSource, expected: Expectation) -> Iterator[Grid]:
    """Read a table in pieces. Rows that an earlier sheet has too, where two overlap, count once."""
    sheets = _numbered_sheets(source, expected)
    if not sheets:
        yield from read_grids(source.source, source.options, expected)
    earlier: set[int] = set()
    for grid in sheets:
        cells = pd.concat(grid.cells, axis=1, ignore_index=True).astype(str)
        rows = pd.util.hash_pandas_object(cells, index=False)
        grid.keep_rows(~rows.isin(earlier).to_numpy())
        earlier.update(rows)
        if len(grid.row_numbers):
            yield grid


def _numbered_sheets(source: NamedSource, expected: Expectation) -> list[Grid]:
    """Give the sheet that would be read, with those that have its header and, but for digits, its
    name. If there are no such others, give none."""
    if source.options.sheet or is_database(source.source):
        return []
    titles = parts_of(source.source)
    stems = {title: re.sub(r"\d+", "0", title) for title in titles}
    if len(set(stems.values())) == len(titles):
        return []
    chosen = next(read_grids(source.source, source.options, expected))
    alike = [title for title in titles if stems[title] == stems[str(chosen.sheet)]]
    grids: list[Grid] = []
    for title in alike:
        with suppress(InputError):  # an empty one
            grids += read_grids(source.source, replace(source.options, sheet=title), expected)
    header = list(map(folded, chosen.names))
    grids = [grid for grid in grids if list(map(folded, grid.names)) == header]
    if len(grids) < 2:
        return []
    read = [grid.sheet for grid in grids]
    unread = [title for title in alike if title not in read]
    message = f"Read sheets {listed(read)} as one."
    if unread:
        message += f" Left out {listed(unread)}, for want of the same header and rows below it."
    grids[0].warn("several_sheets", None, f"{message} --sheet reads one alone.")
    return grids
