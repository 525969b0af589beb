"""A command's table and its --related ones, each under the name that --join and features use."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from trialbook.data.loading import identify
from trialbook.errors import InputError, choices_for
from trialbook.io.cells import folded
from trialbook.io.files import absolute
from trialbook.io.formats import is_database
from trialbook.io.options import ReadOptions
from trialbook.io.urls import is_database_url

_QUERIED_TABLE = re.compile(r'(?i)\bfrom\s+(?:\w+\.)?["`]?(\w+)')


class NamedSource(NamedTuple):
    name: str
    source: Any
    options: ReadOptions

    @property
    def shown(self) -> str:
        """What a message calls it."""
        is_part = self.options.sheet or self.options.query or not _is_path(self.source)
        return self.name if is_part else identify(self.source)[0]


def named_sources(main: Any, related: Any, reading: ReadOptions, noun: str) -> list[NamedSource]:
    """The main table comes first. If it is a DataFrame, it goes by the `noun`."""
    sources = [NamedSource(_main_name(main, reading) or noun, main, reading)]
    given = related.items() if isinstance(related, Mapping) else ((None, t) for t in related or ())
    for name, table in given:
        for source in _tables_in(table, main, reading):
            if not any(_is_same(source, other) for other in sources):  # as with --related *.csv
                wanted = str(name or source.name or f"table_{len(sources)}")
                sources.append(source._replace(name=_unused(wanted, sources)))
    return sources


def parts_of(source: Any) -> list[str]:
    """List the tables of a database, or the sheets of a workbook."""
    if is_database(source):
        from trialbook.io.database import table_names

        return table_names(source)
    if not _is_path(source) or not absolute(source).is_file():
        return []
    from trialbook.io.excel import sheet_names

    return sheet_names(absolute(source))


def _tables_in(table: Any, main: Any, reading: ReadOptions) -> Iterator[NamedSource]:
    options = replace(reading.for_other_file(), sheet=None, query=None, separator=None, header=None)
    if not _is_path(table):
        yield NamedSource("", table, options)
    elif is_database_url(table) or absolute(table).exists():
        parts = parts_of(table)
        if len(parts) > 1 or is_database(table):
            yield from (_part(table, part, options) for part in parts)
        else:
            yield NamedSource(_stem(table), table, options)
    else:
        parts = parts_of(main)
        named = [part for part in parts if folded(part) == folded(table)]
        if not named and is_database(main) and re.fullmatch(r"\w+\.\w+", str(table)):
            named = [str(table)]  # in another schema
        if not named and parts:
            raise InputError(
                f"--related {str(table)!r} is no file, and {identify(main)[0]} has no such table. "
                f"{choices_for(str(table), parts)}"
            )
        yield _part(main, named[0], options) if named else NamedSource(_stem(table), table, options)


def _part(source: Any, name: str, options: ReadOptions) -> NamedSource:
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
    return reading.sheet or _stem(main)


def _is_same(source: NamedSource, other: NamedSource) -> bool:
    if not (_is_path(source.source) and _is_path(other.source)):
        return False
    is_whole = not (source.options.sheet or source.options.query)
    is_same_part = is_whole or folded(source.name) == folded(other.name)
    return is_same_part and identify(source.source) == identify(other.source)


def _unused(name: str, sources: Sequence[NamedSource]) -> str:
    taken = {folded(source.name) for source in sources}
    return name if folded(name) not in taken else _unused(f"{name}_{len(sources)}", sources)


def _stem(source: Any) -> str:
    name = identify(source)[0]
    return name.partition(".")[0] or name


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)
