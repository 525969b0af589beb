"""A table that goes on over several files or sheets, such as orders_2024 and orders_2025."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from trialbook.data.conform import locate
from trialbook.data.evidence.names import words_in
from trialbook.errors import InputError
from trialbook.io.cells import folded, listed
from trialbook.io.formats import is_database, read_grids
from trialbook.io.grid import Expectation, Grid
from trialbook.io.named_months import names_a_month
from trialbook.related.sources import NamedSource, file_stem, header_of, tables_of, unused_name


class _Part(NamedTuple):
    name: str
    pieces: Iterable[Grid]


def with_parts_joined(sources: Sequence[NamedSource]) -> list[NamedSource]:
    """Make one source of those that are parts of one table. It takes the place of the first."""
    groups: list[list[NamedSource]] = []
    for source in sources:
        group = next((group for group in groups if _goes_on(group[0], source)), None)
        if group:
            group.append(source)
        else:
            groups.append([source])

    tables = [group[0] for group in groups]
    for at, group in enumerate(groups):
        if len(group) > 1:
            wanted = without_numbers(group[0].name) or file_stem(group[0].source)
            name = unused_name(wanted, [*tables[:at], *tables[at + 1 :]])
            parts = sorted(group, key=lambda part: len(header_of(part)))
            tables[at] = group[0]._replace(name=name, parts=tuple(parts))
    return tables


def grids_of(source: NamedSource, expected: Expectation) -> Iterator[Grid]:
    """Read a table in pieces."""
    parts = [part for one in source.parts or [source] for part in _parts_in(one, expected)]
    return _stacked(parts) if len(parts) > 1 else iter(parts[0].pieces)


def _goes_on(first: NamedSource, second: NamedSource) -> bool:
    if first.is_frame or second.is_frame:  # whose names may be mere numbers in a list
        return False
    is_named_alike = without_numbers(first.name) == without_numbers(second.name)
    return is_named_alike and _share_a_header(second.name, header_of(first), header_of(second))


def without_numbers(name: str) -> str:
    return "_".join(word for word in words_in(name) if not names_a_month(word))


def _share_a_header(name: str, header: Sequence[str], other: Sequence[str]) -> bool:
    """A year or a month may gain or lose a few columns. Sheet1 and Sheet2 are then two tables."""
    fewer, more = sorted([set(map(folded, header)), set(map(folded, other))], key=len)
    is_period = re.search(r"\d{4}", name) or any(map(names_a_month, words_in(name)))
    is_most = fewer <= more and 2 * len(fewer) > len(more)
    return is_most if is_period else fewer == more


def _parts_in(source: NamedSource, expected: Expectation) -> list[_Part]:
    """Give a file whole, or the sheet that would be read with those that go on from it."""
    pieces = read_grids(source.source, source.options, expected)
    titles = [] if source.options.sheet or is_database(source.source) else tables_of(source.source)
    if len(titles) < 2:
        return [_Part(source.shown, pieces)]

    chosen = next(pieces)
    stem = without_numbers(str(chosen.sheet))
    others = [t for t in titles if t != chosen.sheet and without_numbers(t) == stem]
    sheets = [chosen]
    left_out = []
    for title in others:
        with suppress(InputError):  # an empty one
            sheet = next(read_grids(source.source, replace(source.options, sheet=title), expected))
            if _share_a_header(title, chosen.names, sheet.names):
                sheets.append(sheet)
                continue
        left_out.append(title)
    if len(sheets) > 1:
        chosen.warnings = [notice for notice in chosen.warnings if notice.code != "several_sheets"]
        if left_out:
            message = f"Left out {listed(left_out)}, for want of the same header and rows below it."
            chosen.warn("several_sheets", None, message)
    sheets.sort(key=lambda sheet: len(sheet.names))
    return [_Part(str(sheet.sheet), [sheet]) for sheet in sheets]


def _stacked(parts: Sequence[_Part]) -> Iterator[Grid]:
    """Give the first part's columns of each. Where two overlap, the rows they share count once."""
    header: list[str] = []
    earlier = np.zeros(0, np.uint64)
    for part in parts:
        own = []
        for grid in part.pieces:
            if not header:
                header = grid.names
                names = listed([one.name for one in parts], 12)
                message = f"Read {names} as one table. If they are not, give them other names."
                grid.warn("read_as_one", None, message)
            _keep_columns(grid, header, part.name, parts[0].name)
            cells = pd.concat(grid.cells, axis=1, ignore_index=True).astype(str)
            own.append(pd.util.hash_pandas_object(cells, index=False))
            grid.keep_rows(~own[-1].isin(earlier).to_numpy())
            if len(grid.row_numbers):
                yield grid
        earlier = np.concatenate([earlier, *own])


def _keep_columns(grid: Grid, header: Sequence[str], name: str, first: str) -> None:
    places = locate(grid.names, header)
    absent = [column for column in header if column not in places]
    if absent:
        raise InputError(
            f"{name!r} goes on from {first!r}, but lacks its {listed(absent)}. Give them the same "
            "columns, or if they are two tables, names that differ in more than a number or month."
        )
    further = [column for at, column in enumerate(grid.names) if at not in places.values()]
    if further:
        grid.warn("read_as_one", None, f"Left out {listed(further)}, which {first!r} lacks.")
    grid.keep_columns([places[column] for column in header])
