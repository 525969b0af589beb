"""Where a table starts in a text file or a sheet: titles, the header, and a row of units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise, zip_longest
from statistics import median

from trialbook.errors import InputError, Notice
from trialbook.io.cells import MISSING, folded, is_gap, listed, rows_named
from trialbook.io.dates import is_date
from trialbook.io.grid import Expectation, positional_names
from trialbook.io.numerals import is_number, read_number
from trialbook.io.options import ReadOptions

HEAD_ROWS = 200  # how many rows the layout is worked out from
_EDGE_COLUMNS = 30  # of a wide table, this many at each end are looked at
_TYPED_SHARE = 0.8  # of a column's last cells, that make it one of numbers or dates
_CLEAR_MAJORITY = 3  # times as many cells for one reading as for the other leave no doubt
_ORDERED_BEYOND_CHANCE = 8  # so many uneven numbers are in order once in 20,000 rows
_COMMENT = re.compile(r"(?:#+|%+|//)(?: |$)|#[a-z]\w*[ :]")

_NO_OPTION = ("", "response", "open-ended response")  # what a survey puts under a plain question

Row = Sequence[str]


@dataclass
class Layout:
    names: list[str] | None  # None: there is no header
    start: int  # position of the first row of data
    notes: list[str] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)


@dataclass
class _Evidence:
    """How one row compares with the columns below it."""

    words: int = 0  # words above numbers or dates
    values: int = 0  # numbers or dates above their like
    familiar: int = 0  # categories that come again below
    novel: int = 0  # cells that never come again, above categories that do


class _Body:
    """What each column holds, judged from rows that are taken to be data."""

    def __init__(self, rows: Sequence[Row]) -> None:
        width = max(map(len, rows), default=0)
        self.last_cells = {row[-1] for row in rows if row}
        self.typed: set[int] = set()
        self.numbers: set[int] = set()  # those of them that hold no dates
        self.levels: dict[int, set[str]] = {}
        for position in range(width):
            if _EDGE_COLUMNS <= position < width - _EDGE_COLUMNS:
                continue
            cells = [r[position] for r in rows if position < len(r) and not is_gap(r[position])]
            sample = cells[-20:]
            if sample and sum(map(_is_value, sample)) >= _TYPED_SHARE * len(sample):
                self.typed.add(position)
                if is_number(sample[-1]):
                    self.numbers.add(position)
            elif cells and len(set(cells)) <= len(cells) / 2:
                self.levels[position] = set(cells)

    def compare(self, row: Row) -> _Evidence:
        evidence = _Evidence()
        for position, cell in enumerate(row):
            if is_gap(cell):
                continue
            if position in self.typed:
                evidence.values += _is_value(cell)
                evidence.words += not _is_value(cell)
            elif position in self.levels:
                evidence.familiar += cell in self.levels[position]
                evidence.novel += cell not in self.levels[position]
        return evidence


def find_layout(rows: Sequence[Row], options: ReadOptions, expected: Expectation) -> Layout:
    """Work out a file's layout from its first rows, which are not all blank."""
    guess = options.guesses_rows
    row = options.header_row
    if row:
        if row > len(rows) or not any(rows[row - 1]):
            raise InputError(f"--header-row {row} is blank or past the end. Rows count from 1.")
        return _with_header(rows, row - 1, guess)
    top = _first_full_row(rows)
    if options.header is False:
        return _without_header(rows, top, guess)
    survey = _survey(rows, top) if guess else None
    if survey:
        return survey
    named_row = _row_of_names(rows, expected.names) if expected.names else None
    if named_row is not None:
        return _with_header(rows, named_row, guess)
    if options.header:
        return _with_header(rows, top, guess)
    if _is_group_row(rows, top):
        layout = _with_header(rows, top + 1, guess)
        pairs = zip_longest(layout.names or (), rows[top][: len(rows[top + 1])], fillvalue="")
        layout.names = [lower or upper for lower, upper in pairs]
        return layout
    return _guessed_layout(rows, top, guess, expected)


def _guessed_layout(rows: Sequence[Row], top: int, guess: bool, expected: Expectation) -> Layout:
    """Take the first full row for the header or for data, and warn if it could be either."""
    is_header, sure = _judge_as_expected(rows[top], _Body(rows[top + 1 :]), expected)
    above = rows[top - 1] if top else []
    if not is_header and above[:1] == ["#"] and len(above) == len(rows[top]) + 1:
        return _with_header(rows, top - 1, guess)  # "# a b c", as NumPy's savetxt writes it
    layout = _with_header(rows, top, guess) if is_header else _without_header(rows, top, guess)
    if not sure:
        taken, flag = ("column names", "--no-header") if is_header else ("data", "--header")
        message = (
            f"Row {top + 1} ({listed(rows[top], 4)}) could be column names or data, and is read "
            f"as {taken}. If that is wrong, pass {flag}."
        )
        layout.warnings.append(Notice("ambiguous_header", None, message))
    return layout


def _judge_as_expected(row: Row, body: _Body, expected: Expectation) -> tuple[bool, bool]:
    """Judge the row as `_judge` does, with what the training table or --target adds."""
    is_header, sure = _judge(row, body)
    known = list(expected.names)
    if known and known == positional_names(len(known)):
        # Training had no header, and a few rows of categories are too little to prove one.
        has_proof = body.compare(row).words > 0 or all(map(is_number, row))
        return is_header and sure and has_proof, True
    if not sure and isinstance(expected.target, str):
        if folded(expected.target) in map(folded, row):
            return True, True
        if re.fullmatch(r"column_\d+", expected.target):
            return False, True
    return is_header, sure


def skips_rows(rows: Sequence[Row], layout: Layout, options: ReadOptions) -> bool:
    """Tell whether anything but a header of one row is left out at the top, or by request."""
    header_rows = 0 if layout.names is None else 1
    return any(options.skip_rows) or sum(map(any, rows[: layout.start])) > header_rows


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _filled_row_numbers(rows: Sequence[Row]) -> list[int]:
    return [number for number, row in enumerate(rows, 1) if any(row)]


def _row_of_names(rows: Sequence[Row], known: Sequence[str]) -> int | None:
    """Find the row with most of the known names. A number alone may be data, so counts less."""
    names = {folded(name) for name in known}
    best = None
    best_count = 0
    for position, row in enumerate(rows[: _first_full_row(rows) + 3]):
        found = names.intersection(map(folded, row))
        telling = len(found) >= max(2, len(names) - 1) or not all(map(is_number, found))
        if telling and len(found) > best_count:
            best = position
            best_count = len(found)
    return best


def _first_full_row(rows: Sequence[Row]) -> int:
    """Find the first row that is not blank, a title, a comment or a "key, value" detail."""
    usual = median(count for count in map(_filled, rows) if count)
    top = 0
    for position, row in enumerate(rows):
        count = _filled(row)
        commented = count and _COMMENT.match(row[0]) and len(row) != len(rows[-1])
        if count > usual / 2 and not commented:
            top = position
            break
    # In a narrow table the details are nearly as wide as the data, so look for a header below.
    for position, (row, following) in enumerate(pairwise(rows[:30])):
        if _filled(row) > 2:
            break
        if position >= top and _filled(row) < usual <= _filled(following):
            evidence = _Body(rows[position + 2 :]).compare(following)
            is_header = (
                evidence.words + evidence.novel > 1 and not evidence.values + evidence.familiar
            )
            if is_header and (position > top or len(row) < len(following)):
                return position + 1
    return top


def _is_group_row(rows: Sequence[Row], at: int) -> bool:
    """Tell whether the row names groups of columns, or is a title, above the real header."""
    if at + 2 >= len(rows):
        return False
    upper_names, lower_names = (set(row) - {""} for row in rows[at : at + 2])
    if len(upper_names) >= len(lower_names) and _filled(rows[at]) >= _filled(rows[at + 1]):
        return False
    body = _Body(rows[at + 2 :])
    upper = body.compare(rows[at])
    lower = body.compare(rows[at + 1])
    unlike_data = lower.words > 0 or lower.novel > max(1, len(body.levels) / 2)
    return unlike_data and not (lower.values or lower.familiar or upper.familiar)


def _survey(rows: Sequence[Row], top: int) -> Layout | None:
    """Find a header of two rows: questions, each above its first option, and the options."""
    for at in (top, top - 1):  # with many options, the row of questions is mostly blank
        if at < 0 or at + 3 >= len(rows):
            continue
        questions = rows[at]
        options = rows[at + 1]
        words = [option.casefold() for option in options if option]
        asked = [question for question in questions if question.endswith("?")]
        unasked = (below and not above for above, below in zip(questions, options, strict=False))
        spans = any(unasked) and len(set(questions) - {""}) > 1
        if not (
            set(words) & set(_NO_OPTION) or (spans and (asked or len(set(words)) < len(words)))
        ):
            continue
        body = _Body(rows[at + 2 :])
        # A tick-box column holds its option's own words.
        body.levels = {at: levels for at, levels in body.levels.items() if len(levels) > 1}
        lower = body.compare(options)
        upper = body.compare(questions)
        if lower.values or lower.familiar or upper.familiar or not lower.words + lower.novel:
            continue
        names = []
        question = ""
        for above, option in zip_longest(questions, options, fillvalue=""):
            question = above or (question if option else "")
            plain = option.casefold() in _NO_OPTION
            names.append(question if plain else ": ".join(filter(None, (question, option))))
        note = (
            f"Rows {at + 1} and {at + 2} are one header, of questions and their options; "
            "--header-row names a single row."
        )
        return Layout(names, at + 2, [note])
    return None


def _judge(row: Row, body: _Body) -> tuple[bool, bool]:
    """Tell whether the row is a header, and whether that is beyond fair doubt."""
    seen = body.compare(row)
    if seen.words and not seen.values:
        looks_like_data = seen.familiar > seen.words + seen.novel
        return not looks_like_data, not looks_like_data
    if not seen.values:
        return _judge_among_categories(row, seen)
    if _has_dates_as_names(row, body):
        return True, True
    if not seen.familiar:
        return _judge_numbers_as_names(row, seen, body)
    if seen.words > seen.values:
        return True, False
    return False, seen.words < seen.values


def _has_dates_as_names(row: Row, body: _Body) -> bool:
    """A table with a column for each month has several dates above numbers."""
    above_numbers = [row[position] for position in body.numbers if position < len(row)]
    return sum(map(is_date, above_numbers)) > max(len(above_numbers) / 2, 2)


def _judge_among_categories(row: Row, seen: _Evidence) -> tuple[bool, bool]:
    if seen.familiar > seen.novel:
        return False, seen.familiar >= _CLEAR_MAJORITY * seen.novel
    if seen.novel:
        return True, seen.novel >= _CLEAR_MAJORITY * seen.familiar
    has_numbers = any(map(is_number, row))  # there is nothing below to compare with
    return not has_numbers, not has_numbers and len(set(row)) == len(row)


def _judge_numbers_as_names(row: Row, seen: _Evidence, body: _Body) -> tuple[bool, bool]:
    """Names may be numbers in order: pandas' 0, 1, 2, or years, or wavelengths."""
    numbers = [read_number(cell)[0] for cell in row if is_number(cell)]
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    if seen.words or seen.novel:
        if seen.words:
            enough = 2
        elif len(steps) == 1:
            enough = 3
        else:
            enough = _ORDERED_BEYOND_CHANCE
        ordered = len(numbers) >= enough and (min(steps) > 0 or max(steps) < 0)
        is_header = ordered or seen.words >= seen.values or bool(seen.words and seen.novel)
        counting = steps == {1} and numbers[0] in (0, 1)
        sure = counting or seen.words + seen.novel > 1 or len(numbers) > 5
        return is_header, is_header and sure
    if steps == {1} and len(numbers) >= 3 and _filled(row) == len(numbers):
        from_zero = numbers[0] == 0
        return from_zero or row[-1] not in body.last_cells, from_zero and len(numbers) > 4
    return False, True


def _with_header(rows: Sequence[Row], at: int, guess: bool) -> Layout:
    names = list(rows[at])
    names[0] = re.sub(r"^# +(?!of )(?=\S)", "", names[0])  # as NumPy's savetxt writes a header
    layout = Layout(names, at + 1)
    above = _filled_row_numbers(rows[:at])
    if above:
        layout.notes.append(
            f"The header is row {at + 1}. Skipped {rows_named(above)} above it. "
            "--header-row names another."
        )
    body = _Body(rows[at + 4 :] or rows[at + 2 :])
    while guess and layout.start < min(at + 4, len(rows)):
        row = rows[layout.start]
        is_rule = any(row) and all(re.fullmatch(r"[-=:+ ]{3,}|", cell) for cell in row)
        if not (is_rule or (len(names) > 1 and _is_units(row, body))):
            break
        layout.start += 1
        if not is_rule:
            message = (
                f"Row {layout.start} ({listed(filter(None, row))}) is unlike the rows below it, "
                "so it is skipped as units or a second header. If it is data, pass --skip-rows 0."
            )
            layout.warnings.append(Notice("skipped_rows", None, message))
    return layout


def _is_units(row: Row, body: _Body) -> bool:
    """Tell whether the row has only words or signs above numbers, and no known category."""
    seen = body.compare(row)
    filled = {position for position, cell in enumerate(row) if cell not in MISSING}
    marked = filled & body.typed
    broad = len(marked) >= max(2, len(body.typed) / 2)
    unlike = (bool(marked) and (broad or filled == marked)) or seen.novel + seen.words >= 3
    return unlike and not (seen.values or seen.familiar)


def _without_header(rows: Sequence[Row], top: int, guess: bool) -> Layout:
    """Sparse rows above the first full one are data too, if their cells suit their columns."""
    body = _Body(rows[top:])
    width = Counter(len(row) for row in rows[top:] if any(row)).most_common(1)[0][0]
    start = top if guess else 0
    while start:
        row = rows[start - 1]
        seen = body.compare(row)
        if any(row) and (len(row) < width or seen.words or not seen.values + seen.familiar):
            break
        start -= 1
    while not any(rows[start]):
        start += 1
    layout = Layout(None, start, ["There is no header, so columns are column_1, column_2, …"])
    above = _filled_row_numbers(rows[:start])
    if above:
        message = (
            f"Skipped {rows_named(above)} ({listed(filter(None, rows[above[0] - 1]))}) as a title "
            "above the data. If that is data, pass --skip-rows 0."
        )
        layout.warnings.append(Notice("skipped_rows", None, message))
    return layout
