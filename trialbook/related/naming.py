"""Later tables under the names that they had in training, whatever their files' names."""

from collections.abc import Mapping, Sequence
from typing import Any

from trialbook.data.conform import locate
from trialbook.errors import InputError
from trialbook.io.cells import folded, listed
from trialbook.related.parts import (
    how_to_name_parts,
    share_most_columns,
    with_parts_joined,
)
from trialbook.related.sources import NamedSource, header_of, named_sources, tables_of
from trialbook.related.table_names import name_of_whole
from trialbook.settings import Settings

Headers = Mapping[str, Sequence[str]]  # of the tables in training, the main one first


def sources_for(
    main: Any, settings: Settings, noun: str, headers: Headers | None
) -> list[NamedSource]:
    """Name the tables of a command that fits. One that repeats a run needs all of that run's."""
    if not headers:
        return with_parts_joined(named_sources(main, settings.related, settings.reading, noun))
    return later_sources(main, settings, headers, list(headers))


def later_sources(
    main: Any, settings: Settings, headers: Headers, needed: Sequence[str]
) -> list[NamedSource]:
    """The tables of a workbook or a database need not be named again."""
    noun, *others = headers
    related = settings.related
    if related is None and others:
        wanted = set(map(folded, others))
        related = [name for name in tables_of(main) if wanted & {folded(name), name_of_whole(name)}]
    sources = with_parts_joined(named_sources(main, related, settings.reading, noun))
    sources = _under_earlier_names(sources, headers)
    absent = [table for table in needed if table not in [source.name for source in sources]]
    if absent:
        raise InputError(
            f"The model also learned from {listed(absent, 12)}. Give the present state of "
            f"{'each' if len(absent) > 1 else 'that table'} with --related, or in a request, "
            "under its name."
        )
    return sources


def check_is_no_part(source: NamedSource, headers: Headers) -> None:
    """Refuse it, since without a table's newest rows the answers would be of an earlier time."""
    for table, header in headers.items():
        if not source.is_frame and share_most_columns(header_of(source), header):
            given = listed([part.shown for part in source.parts or [source]])
            raise InputError(
                f"{given} may be more rows of the model's table {table!r}. If so, "
                f"{how_to_name_parts(table)}. If not, leave that out."
            )


def _under_earlier_names(sources: Sequence[NamedSource], headers: Headers) -> list[NamedSource]:
    """A related table is known by its name, or else by its columns."""
    main, *earlier = headers
    by_name = {folded(name): name for name in earlier}
    names = [main, *(by_name.get(folded(source.name)) for source in sources[1:])]
    for place, source in enumerate(sources):
        free = [name for name in earlier if name not in names]
        if names[place] is None and free:
            header = header_of(source)
            shares = {
                name: len(locate(header, headers[name])) / len(headers[name]) for name in free
            }
            best = max(free, key=shares.__getitem__)
            names[place] = best if shares[best] > 0.5 else None
    return [
        source._replace(name=name or source.name)
        for source, name in zip(sources, names, strict=True)
        if name or source.name != main
    ]
