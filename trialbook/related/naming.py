"""Later tables under the names that they had in training, whatever their files' names."""

from collections.abc import Mapping, Sequence
from typing import Any

from trialbook.data.conform import locate
from trialbook.errors import InputError
from trialbook.io.cells import folded, listed
from trialbook.related.parts import with_parts_joined, without_numbers
from trialbook.related.sources import NamedSource, header_of, named_sources, tables_of
from trialbook.settings import Settings

Headers = Mapping[str, Sequence[str]]  # of the tables in training, the main one first


def sources_for(
    main: Any, settings: Settings, headers: Headers | None, is_log: bool
) -> list[NamedSource]:
    """Name the tables of a command that fits. One that repeats a run needs all of that run's."""
    if not headers:
        noun = "events" if is_log else "rows"
        return _whole(named_sources(main, settings.related, settings.reading, noun), is_log)
    return later_sources(main, settings, headers, list(headers), is_log)


def later_sources(
    main: Any, settings: Settings, headers: Headers, needed: Sequence[str], is_log: bool
) -> list[NamedSource]:
    """The tables of a workbook or a database need not be named again."""
    noun, *others = headers
    related = settings.related
    if related is None and others:
        wanted = set(map(folded, others))
        related = [
            name for name in tables_of(main) if wanted & {folded(name), without_numbers(name)}
        ]
    sources = _whole(named_sources(main, related, settings.reading, noun), is_log)
    sources = _under_earlier_names(sources, headers)
    absent = [table for table in needed if table not in [source.name for source in sources]]
    if absent:
        raise InputError(
            f"The model also learned from {listed(absent, 12)}. Give the present state of "
            f"{'each' if len(absent) > 1 else 'that table'} with --related, or in a request, "
            "under its name."
        )
    return sources


def _whole(sources: Sequence[NamedSource], is_log: bool) -> list[NamedSource]:
    """A plain table stays apart from one of earlier years, which is its rows' history."""
    if is_log:
        return with_parts_joined(sources)
    main, *related = sources
    return [main, *with_parts_joined(related)]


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
