"""A text file with uneven rows, aligned spaces or loose quotes → a copy that Arrow can read."""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path

from trialbook.errors import InputError
from trialbook.io.body import Body
from trialbook.io.cells import clean, listed
from trialbook.io.separators import ALIGNED, SPACES, split


def make_regular(
    body: Body, copy: Path, name: str, first_line: int, needed: int
) -> tuple[Body, list[int]]:
    """The body with every row at full width, and the lines with fewer than `needed` cells."""
    width, separator = body.width, body.separator
    aligned = separator in ALIGNED
    regular = replace(
        body, path=copy, offset=0, separator="\t" if aligned else separator, regular=True
    )
    short = []
    with body.path.open("rb") as raw, copy.open("w", encoding="utf-8", newline="") as out:
        raw.seek(body.offset)
        with io.TextIOWrapper(raw, encoding="utf-8", newline="") as file:
            writer = csv.writer(out, delimiter=regular.separator)
            lines = enumerate(pairwise(chain(file, [""])), first_line)
            for number, (line, following) in lines:
                if not clean(line):
                    out.write("\r\n")
                    continue
                if '"' not in line and line.count(separator) == width - 1 and not aligned:
                    out.write(line.rstrip("\r\n") + "\r\n")
                    continue
                where = f"{name}, line {number}"
                more = (text for _, (text, _) in lines)
                row = _record(line, following, more, body, where)
                if any(map(clean, row[width:])):
                    raise InputError(
                        f"{where} has {len(row)} cells ({listed(row, 4)}) where the table has "
                        f"{width}. Put quotes around cells that hold the separator, or pass "
                        "--separator if it was misjudged."
                    )
                if len(row) < needed and any(row):
                    short.append(number)
                writer.writerow(row[:width] + [""] * (width - len(row)))
    return regular, short


def _record(line: str, following: str, more: Iterator[str], body: Body, where: str) -> list[str]:
    """The row that starts on this line. One that runs on must be quoted by the book."""
    if body.separator == SPACES and '"' not in line:
        return line.split()
    row = next(split([line.rstrip("\r\n") + "\n"], body.separator))
    if not row[-1].endswith("\n"):
        return row
    tabs = {text.count("\t") for text in (line, following or line)}
    if body.separator == "\t" and tabs == {body.width - 1}:  # most writers of TSV never quote
        return line.rstrip("\r\n").split("\t")
    try:
        return next(split(chain([line], more), body.separator, strict=True))
    except csv.Error:
        raise InputError(
            f'{where} opens a quote (") that is not closed at the end of a cell. '
            "Close it or remove it."
        ) from None
