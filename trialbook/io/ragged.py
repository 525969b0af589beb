"""A text file with uneven rows, aligned spaces or loose quotes → a copy that Arrow can read."""

import csv
import io
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from trialbook.errors import InputError
from trialbook.io.body import Body
from trialbook.io.cells import clean, listed
from trialbook.io.numerals import is_number
from trialbook.io.separators import ALIGNED, SPACES, split

# Lines within a quote are rows if so many have the table's width, and so many have a number where
# the first has one.
_FULL_SHARE = 0.9
_ALIKE_SHARE = 0.8


@dataclass
class Repairs:
    """The numbers of the lines that needed them."""

    short: list[int] = field(default_factory=list)
    stray_quotes: list[int] = field(default_factory=list)


def make_regular(
    body: Body, copy: Path, name: str, first_line: int, needed: int, skipped: Collection[int] = ()
) -> tuple[Body, Repairs]:
    """Copy the body with every row at full width. One with fewer than `needed` cells is short.

    `skipped` are positions among the body's rows, which become empty lines.
    """
    width = body.width
    separator = body.separator
    regular = replace(
        body,
        path=copy,
        offset=0,
        separator="\t" if separator in ALIGNED else separator,
        regular=True,
    )
    repairs = Repairs()
    with body.path.open("rb") as raw, copy.open("w", encoding="utf-8", newline="") as out:
        raw.seek(body.offset)
        with io.TextIOWrapper(raw, encoding="utf-8", newline="") as file:
            writer = csv.writer(out, delimiter=regular.separator)
            rows = _rows(enumerate(file, first_line), body, name, repairs)
            for position, (number, row) in enumerate(rows):
                if not row or position in skipped:
                    out.write("\r\n")
                    continue
                if any(map(clean, row[width:])):
                    raise InputError(
                        f"{name}, line {number} has {len(row)} cells ({listed(row, 4)}) where the "
                        f"table has {width}. Put quotes around cells that hold the separator, or "
                        "pass --separator if it was misjudged, or --skip-rows."
                    )
                if len(row) < needed and any(row):
                    repairs.short.append(number)
                writer.writerow(row[:width] + [""] * (width - len(row)))
    return regular, repairs


def _rows(
    lines: Iterator[tuple[int, str]], body: Body, name: str, repairs: Repairs
) -> Iterator[tuple[int, list[str]]]:
    """Give each row with the number of its first line. One that runs on must be well quoted."""
    separator = body.separator
    ahead: deque[tuple[int, str]] = deque()  # lines that were read in search of a closing quote

    def next_line() -> tuple[int, str] | None:
        return ahead.popleft() if ahead else next(lines, None)

    def run_on(taken: list[tuple[int, str]]) -> Iterator[str]:
        yield taken[0][1]
        for following in iter(next_line, None):
            taken.append(following)
            yield following[1]

    for number, whole_line in iter(next_line, None):
        line = whole_line.rstrip("\r\n")
        row = _row_of_one_line(line, body)
        if row is not None:
            yield number, row
            continue
        taken = [(number, whole_line)]
        with suppress(csv.Error):
            row = next(split(run_on(taken), separator, strict=True))
        if _are_rows([text for _, text in taken], body, closed=row is not None):
            ahead.extendleft(reversed(taken[1:]))
            if separator != "\t":
                repairs.stray_quotes.append(number)
            row = line.split(separator)
        if row is None:
            raise InputError(
                f'{name}, line {number} opens a quote (") that is not closed at the end of a '
                "cell. Close it or remove it."
            )
        yield number, row


def _row_of_one_line(line: str, body: Body) -> list[str] | None:
    """Split a line, or give None if it ends within quotes."""
    separator = body.separator
    if not clean(line):
        return []
    if '"' not in line:
        if separator == SPACES:
            return line.split()
        if separator not in ALIGNED and line.count(separator) == body.width - 1:
            return line.split(separator)
    row = next(split([f"{line}\n"], separator))
    return None if row[-1].endswith("\n") else row


def _are_rows(lines: list[str], body: Body, closed: bool) -> bool:
    """Tell whether the lines that a quote spans are rows of the table, so that it is a stray."""
    rows = [line.rstrip("\r\n").split(body.separator) for line in lines if clean(line)]
    if body.separator == "\t":  # most writers of TSV never quote
        return {len(row) for row in rows[:2]} == {body.width}
    full_rows = sum(len(row) == body.width for row in rows)
    if not closed or full_rows < _FULL_SHARE * len(rows):
        return False
    number_places = [{at for at, cell in enumerate(row) if is_number(clean(cell))} for row in rows]
    if not number_places[0]:
        return len(rows) > 2
    alike = sum(bool(places & number_places[0]) for places in number_places)
    return alike > _ALIKE_SHARE * len(rows)
