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


@dataclass
class Repairs:
    """The numbers of the lines that needed them."""

    short: list[int] = field(default_factory=list)
    stray_quotes: list[int] = field(default_factory=list)


def make_regular(
    body: Body, copy: Path, name: str, first_line: int, needed: int, skipped: Collection[int] = ()
) -> tuple[Body, Repairs]:
    """The body with every row at full width. A row with fewer than `needed` cells is short.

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
    """Each row with the number of its first line. One that runs on must be quoted by the book."""
    separator = body.separator
    ahead: deque[tuple[int, str]] = deque()  # lines that were read in search of a closing quote

    def run_on(taken: list[tuple[int, str]]) -> Iterator[str]:
        yield taken[0][1]
        while following := ahead.popleft() if ahead else next(lines, None):
            taken.append(following)
            yield following[1]

    while first := ahead.popleft() if ahead else next(lines, None):
        number = first[0]
        line = first[1].rstrip("\r\n")
        if not clean(line):
            yield number, []
        elif (
            '"' not in line and separator not in ALIGNED and line.count(separator) == body.width - 1
        ):
            yield number, line.split(separator)
        elif separator == SPACES and '"' not in line:
            yield number, line.split()
        elif not (row := next(split([f"{line}\n"], separator)))[-1].endswith("\n"):
            yield number, row
        else:
            taken = [first]
            closed = None
            with suppress(csv.Error):
                closed = next(split(run_on(taken), separator, strict=True))
            if _are_rows([text for _, text in taken], body, closed is not None):
                ahead.extendleft(reversed(taken[1:]))
                repairs.stray_quotes += [number] * (separator != "\t")
                yield number, line.split(separator)
            elif closed is None:
                raise InputError(
                    f'{name}, line {number} opens a quote (") that is not closed at the end of a '
                    "cell. Close it or remove it."
                )
            else:
                yield number, closed


def _are_rows(lines: list[str], body: Body, closed: bool) -> bool:
    """Whether the lines that a quote spans are rows of the table, so that it is a stray one."""
    rows = [line.rstrip("\r\n").split(body.separator) for line in lines if clean(line)]
    if body.separator == "\t":  # most writers of TSV never quote
        return {len(row) for row in rows[:2]} == {body.width}
    if not closed or sum(len(row) == body.width for row in rows) < 0.9 * len(rows):
        return False
    numbers = [{at for at, cell in enumerate(row) if is_number(clean(cell))} for row in rows]
    with_numbers = sum(bool(each & numbers[0]) for each in numbers)
    return with_numbers > 0.8 * len(rows) if numbers[0] else len(rows) > 2
