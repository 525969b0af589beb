"""Tables and links as plain text. It imports nothing heavy, since every command loads it."""

from collections.abc import Sequence

from trialbook.reporting.page import Grid, Opening
from trialbook.reporting.publication import Publication

_WIDEST_COLUMN = 40  # characters; a longer cell pushes its neighbours aside


def grid(rows: list[list[str]]) -> list[str]:
    """Align a table's cells in columns."""
    columns = zip(*rows, strict=True)
    widths = [min(max(map(len, column)), _WIDEST_COLUMN) for column in columns]
    return ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]


def paragraphs(*groups: list[str]) -> list[str]:
    """Put an empty line between each two groups of lines that are not empty."""
    lines = []
    for group in filter(None, groups):
        lines += [*group, ""]
    return lines[:-1]


def block_lines(blocks: Sequence[str | Grid]) -> list[str]:
    return paragraphs(*map(_lines_of, blocks))


def _lines_of(block: str | Grid) -> list[str]:
    if isinstance(block, str):
        return [block]
    return grid([list(block.headings), *map(list, block.rows)])


def link_lines(link: str, ui_command: str) -> list[str]:
    """Say where a run can be seen, and how to start the UI if it is not a server's."""
    if not ui_command:
        return [f"See it: {link}"]
    return [f"See it: {ui_command}", f"        {link}"]


def opening_lines(opening: Opening) -> list[str]:
    """Write an opening as a headline, then each question above its answer's sentences."""
    lines = [opening.headline, ""]
    for answer in opening.answered:
        lines.append(answer.question)
        lines += [f"  {sentence}" for sentence in answer.sentences]
    return lines


def publication_lines(publication: Publication) -> list[str]:
    """Say where a run and its model are."""
    lines = [f"Run:    {publication.run_id}"]
    if publication.model_uri:
        lines.append(f"Model:  {publication.model_uri}")
    if publication.registered:
        lines.append(f"Registered as {publication.registered}")
    return lines + link_lines(publication.link, publication.ui_command)
