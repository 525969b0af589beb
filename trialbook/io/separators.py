"""Lines of text → rows of cells, and which separator does that best."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from trialbook.errors import InputError
from trialbook.io.cells import folded
from trialbook.io.limits import MAX_LINE_BYTES
from trialbook.io.numerals import is_number

SPACES = " "  # any run of spaces and tabs
WIDE_SPACES = "  "  # two spaces or more, so that a cell may hold single ones
ALIGNED = (SPACES, WIDE_SPACES)
NAMES = {
    ",": "comma",
    ";": "semicolon",
    "\t": "tab",
    "|": "pipe",
    SPACES: "space",
    WIDE_SPACES: "double-space",
}
_HANDICAP_OF_SPACES = 0.004  # they are in most prose, so they must do better than a real separator
_UNSPLIT = re.compile(r"[,;\t|]|^[-\d.]+(?:(?: +(?!- )[-\d.]+)+$|  +\S)")


def named_separator(given: str) -> str:
    """Give the character that --separator stands for."""
    words = {name: mark for mark, name in NAMES.items()} | {"\\t": "\t", "spaces": SPACES}
    separator = words.get(given.lower(), given)
    is_character = len(separator) == 1 and separator.isascii() and separator not in '"\r\n\0'
    if not is_character and separator != WIDE_SPACES:
        raise InputError(
            f"--separator {given!r} is not one ASCII character. Give one, or one of: "
            f"{', '.join(NAMES.values())}."
        )
    return separator


def split(lines: Iterable[str], separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    elif separator == WIDE_SPACES:
        lines = (re.sub(r"\s\s+|\t", "\t", line.strip()) + "\n" for line in lines)
        separator = "\t"
    lines = (_with_doubled_quotes(line, separator) if '\\"' in line else line for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _with_doubled_quotes(line: str, separator: str) -> str:
    """Some programs escape a quote with a backslash. It is taken so where only that parses."""
    for reading in (line, line.replace('\\"', '""')):
        with suppress(csv.Error):
            next(csv.reader([reading], delimiter=separator, skipinitialspace=True, strict=True))
            return reading
    return line


def find_separator(lines: Sequence[str], known: Sequence[str] = ()) -> str:
    """Find the separator that gives rows of one width, with the least left in them to split."""
    lines = [line for line in lines if line.strip()]
    lines = [line for line in lines if not line.startswith("#")] or lines
    if lines and folded(lines[0].strip().strip('"')) in map(folded, known):
        return "\t"  # one column, whose cells may hold spaces and decimal commas
    scores = {separator: _score(lines, separator) for separator in NAMES}
    return max(scores, key=scores.__getitem__)


def _score(lines: Sequence[str], separator: str) -> float:
    if separator != SPACES and not any(separator in line for line in lines):
        return 0
    rows = list(split(lines, separator))
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if widths.total() < len(rows) / 2 or not widths:
        return 0
    width, count = widths.most_common(1)[0]
    last_rows = [row for row in rows if len(row) == width][-10:]
    cells = [cell for row in last_rows for cell in row[:100]]
    cells = [cell.replace(separator, "_") for cell in cells]  # quoted, so meant to be there
    whole = sum(not _UNSPLIT.search(cell) or is_number(cell.strip()) for cell in cells)
    handicap = _HANDICAP_OF_SPACES if separator in ALIGNED else 0
    return count / len(rows) + whole / len(cells) / 2 - handicap
