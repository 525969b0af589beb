"""A command's table and its --related ones, each under the name that --join and features use."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from trialbook.data.loading import identify
from trialbook.errors import InputError, choices_for
from trialbook.io.cells import folded
from trialbook.io.files import absolute
from trialbook.io.formats import is_database, read_grids
from trialbook.io.grid import Expectation
from trialbook.io.options import ReadOptions
from trialbook.io.urls import is_database_url
from trialbook.related.table_names import name_of_whole

_QUERIED_TABLE = re.compile(r'(?i)\bfrom\s+(?:\w+\.)?["`]?(\w+)')


class NamedSource(NamedTuple):
    name: str
    source: Any
    options: ReadOptions
    parts: tuple[NamedSource, ...] = ()  # if there are several; that of fewest columns is first

    @property
    def is_frame(self) -> bool:
        return not _is_path(self.source)

    @property
    def shown(self) -> str:
        """What a message calls it."""
        is_file = not (self.options.sheet or self.options.query or self.is_frame or self.parts)
        return identify(self.source)[0] if is_file else self.name


def named_sources(main: Any, related: Any, reading: ReadOptions, noun: str) -> list[NamedSource]:
    """The main table comes first. If it is a DataFrame, it goes by the `noun`."""
    sources = [NamedSource(_main_name(main, reading) or noun, main, reading)]
    given = related.items() if isinstance(related, Mapping) else ((None, t) for t in related or ())
    for name, table in given:
        for source in _tables_in(table, main, reading):
            if not any(_is_same(source, other) for other in sources):  # as with --related *.csv
                wanted = str(name or source.name or f"table_{len(sources)}")
                sources.append(source._replace(name=unused_name(wanted, sources)))
    return sources


def tables_of(source: Any) -> list[str]:
    """List the tables of a database, or the sheets of a workbook."""
    if is_database(source):
        from trialbook.io.database import table_names

        return table_names(source)
    if not _is_path(source) or not absolute(source).is_file():
        return []
    from trialbook.io.excel import sheet_names

    return sheet_names(absolute(source))


def header_of(source: NamedSource) -> list[str]:
    if isinstance(source.source, pd.DataFrame):
        return [str(name) for name in source.source.columns]
    expected = Expectation(verbatim=True, in_pieces=True, of_any_size=True)
    return next(read_grids(source.source, source.options, expected)).names


def _tables_in(table: Any, main: Any, reading: ReadOptions) -> Iterator[NamedSource]:
    options = replace(reading.for_other_file(), sheet=None, query=None, separator=None, header=None)
    if not _is_path(table):
        yield NamedSource("", table, options)
    elif is_database_url(table) or absolute(table).exists():
        names = tables_of(table)
        are_periods = not any(map(name_of_whole, names))  # as the sheets Q1 to Q4 of one table are
        if is_database(table) or (len(names) > 1 and not are_periods):
            yield from (_table_in(table, name, options) for name in names)
        else:
            yield NamedSource(file_stem(table), table, options)
    else:
        names = tables_of(main)
        named = [name for name in names if folded(name) == folded(table)]
        if not named and is_database(main) and re.fullmatch(r"\w+\.\w+", str(table)):
            named = [str(table)]  # in another schema
        if not named and names:
            raise InputError(
                f"--related {str(table)!r} is no file, and {identify(main)[0]} has no such table. "
                f"{choices_for(str(table), names)}"
            )
        if named:
            yield _table_in(main, named[0], options)
        else:
            yield NamedSource(file_stem(table), table, options)


def _table_in(source: Any, name: str, options: ReadOptions) -> NamedSource:
    if not is_database(source):
        return NamedSource(name, source, replace(options, sheet=name))
    from trialbook.io.database import query_of_table

    query = query_of_table(source, name)
    return NamedSource(name.rpartition(".")[2], source, replace(options, query=query))


def _main_name(main: Any, reading: ReadOptions) -> str | None:
    if not _is_path(main):
        return None
    queried = _QUERIED_TABLE.search(reading.query or "")
    if queried and is_database(main):
        return queried[1]
    return reading.sheet or file_stem(main)


def _is_same(source: NamedSource, other: NamedSource) -> bool:
    if not (_is_path(source.source) and _is_path(other.source)):
        return False
    is_whole = not (source.options.sheet or source.options.query)
    is_same_table = is_whole or folded(source.name) == folded(other.name)
    return is_same_table and identify(source.source) == identify(other.source)


def unused_name(name: str, sources: Sequence[NamedSource]) -> str:
    taken = {folded(source.name) for source in sources}
    return name if folded(name) not in taken else unused_name(f"{name}_{len(sources)}", sources)


def file_stem(source: Any) -> str:
    name = identify(source)[0]
    return name.partition(".")[0] or name


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)
