"""Which files or sheets are parts of one table, as orders_2024 and orders_2025 are."""

import re
from collections.abc import Iterable, Sequence

from trialbook.data.evidence.names import words_in
from trialbook.io.cells import folded
from trialbook.io.grid import NoRows
from trialbook.io.named_months import names_a_month
from trialbook.related.sources import NamedSource, file_stem, header_of, unused_name
from trialbook.related.table_names import name_of_whole


def how_to_name_parts(table: str) -> str:
    stem = name_of_whole(table) or "part"
    return f"give them the same columns, and names such as {stem}_1 and {stem}_2"


def share_most_columns(header: Iterable[str], other: Iterable[str]) -> bool:
    """`Order ID` counts as `order_id`."""
    first, second = ({re.sub(r"[\W_]", "", folded(n)) for n in names} for names in (header, other))
    return 2 * len(first & second) > max(len(first), len(second))


def with_parts_joined(sources: Sequence[NamedSource]) -> list[NamedSource]:
    """Make one source of those that are parts of one table. It takes the place of the first."""
    headers = _headers_of_namesakes(sources)
    groups: list[list[NamedSource]] = []
    for source in sources:
        if headers.get(source.name) == []:
            continue
        for group in groups:
            first = group[0]
            if _are_named_alike(first, source) and have_one_header(
                source.name, headers[first.name], headers[source.name]
            ):
                group.append(source)
                break
        else:
            groups.append([source])

    tables = [group[0] for group in groups]
    for at, group in enumerate(groups):
        if len(group) > 1:
            wanted = name_of_whole(group[0].name) or file_stem(group[0].source)
            name = unused_name(wanted, [*tables[:at], *tables[at + 1 :]])
            parts = sorted(group, key=lambda part: len(headers[part.name]))
            tables[at] = group[0]._replace(name=name, parts=tuple(parts))
    return tables


def _headers_of_namesakes(sources: Sequence[NamedSource]) -> dict[str, list[str]]:
    """A related one without rows, such as a month that is still to come, gets an empty header."""
    headers = {}
    for source in sources:
        if any(_are_named_alike(source, other) for other in sources if other is not source):
            try:
                headers[source.name] = header_of(source)
            except NoRows:
                if source is sources[0]:
                    raise
                headers[source.name] = []
    return headers


def _are_named_alike(first: NamedSource, second: NamedSource) -> bool:
    if first.is_frame or second.is_frame:  # whose names may be mere numbers in a list
        return False
    return name_of_whole(first.name) == name_of_whole(second.name)


def have_one_header(name: str, header: Sequence[str], other: Sequence[str]) -> bool:
    """A year or a month may gain or lose a few columns. Sheet1 and Sheet2 are then two tables."""
    fewer, more = sorted([set(map(folded, header)), set(map(folded, other))], key=len)
    is_period = re.search(r"\d{4}", name) or any(map(names_a_month, words_in(name)))
    return fewer == more or bool(is_period and fewer < more and share_most_columns(fewer, more))
