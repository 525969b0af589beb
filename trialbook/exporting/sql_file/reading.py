"""The table's own cells → numbers, texts and the parts of a date, whatever their SQL type."""

from typing import NamedTuple

import numpy as np

from trialbook.data.levels import BLANKED
from trialbook.exporting.sql_file.expressions import (
    DOUBLE,
    Cell,
    Expression,
    case,
    condition,
    identifier,
    is_among,
    part,
    sql,
)
from trialbook.io.cells import MISSING

ROWS = "numbered_rows"  # the table that is read

_NOT_FINITE = ("nan", "inf", "-inf", "infinity", "-infinity")
_GAPS = ("", "?", "-", "na", "n/a", "nat", "null", "none", *_NOT_FINITE)
_HAS_NO_SINGLES = f"CAST(0.1 AS REAL) = CAST(0.1 AS {DOUBLE})"  # which holds in SQLite alone


class Reading(NamedTuple):
    """A column's value, and the condition under which its cell is either that or a gap.

    SQLite lets any column hold text, and would take `12,5` for 12 without a word.
    """

    value: Expression
    is_readable: Cell = True


class DateParts(NamedTuple):
    year: Expression
    month: Expression
    day: Expression
    seconds: Expression  # into the day, in UTC where the text has a zone


def read_category(name: str) -> Reading:
    return Reading(_text(name))


def read_number(name: str) -> Reading:
    """A number is read from its text, so that a single-precision 38.8 is not 38.799999.

    Not so in SQLite, whose text has too few digits for a double.
    """
    text = _text(name)
    is_number = _is_number(text)
    as_stored = sql(
        f"CASE WHEN {_HAS_NO_SINGLES} THEN CAST({_cell(name)} AS {DOUBLE}) END", reads_table=True
    )
    number = sql("coalesce(", as_stored, ", CAST(", text, f" AS {DOUBLE}))")
    return Reading(_only_if(is_number, number), _or_gap(is_number, text))


def _is_number(text: Expression) -> Expression:
    has_no_other_character = ("ltrim(", text, ", '0123456789.eE+-') = ''")
    has_a_digit = (" AND ltrim(", text, ", '.eE+-') <> ''")
    has_one_point = (" AND ", text, " NOT LIKE '%.%.%'")
    has_no_inner_dash = (" AND replace(lower(", text, "), 'e-', '') NOT LIKE '_%-%'")
    return condition(*has_no_other_character, *has_a_digit, *has_one_point, *has_no_inner_dash)


def read_date(name: str) -> Reading:
    """Every one of the databases writes its dates as 2024-12-31 23:59:59.5+01, or less of that."""
    text = _text(name)
    is_date = condition(text, " LIKE '____-__-__%' AND ltrim(", text, ", '0123456789-:.+ TZ') = ''")
    return Reading(_only_if(is_date, text), _or_gap(is_date, text))


def parts_of_date(text: Expression) -> DateParts:
    def number(within: Expression, *place: int) -> Expression:
        digits = sql("substr(", within, "".join(f", {n}" for n in place), ")", is_double=False)
        return sql("CAST(nullif(", digits, f", '') AS {DOUBLE})")

    def amount(within: Expression, seconds: int, *place: int) -> Expression:
        return sql("coalesce(", number(within, *place), f", 0) * {seconds}")

    after_minutes = sql("substr(", text, ", 17)", is_double=False)
    zone = sql("ltrim(", after_minutes, ", ':. 0123456789')", is_double=False)
    length = sql("length(", after_minutes, ") - length(", zone, ")", is_double=False)
    seconds = sql("trim(substr(", after_minutes, ", 1, ", length, "))", is_double=False)
    offset = sql("replace(", zone, ", ':', '')", is_double=False)
    clock = sql(
        amount(text, 3600, 12, 2), " + ", amount(text, 60, 15, 2), " + ", amount(seconds, 1, 2)
    )
    ahead = sql(amount(offset, 3600, 2, 2), " + ", amount(offset, 60, 4, 2))
    sign = sql("CASE WHEN ", zone, " LIKE '-%' THEN -1 ELSE 1 END")
    in_utc = sql("(", clock, " - ", sign, " * (", ahead, "))")
    return DateParts(number(text, 1, 4), number(text, 6, 2), number(text, 9, 2), in_utc)


def place_of_text(text: Expression, keys: np.ndarray, places: np.ndarray, other: int) -> Cell:
    """Letter case is forgiven, as `predict` forgives it, unless it tells two keys apart."""
    by_spelling: dict[str, list[tuple[str, int]]] = {}
    for key, place in zip(keys.tolist(), places.tolist(), strict=True):
        by_spelling.setdefault(key.lower(), []).append((key, place))
    exact: dict[int, list[str]] = {}
    forgiving: list[str | Expression] = []
    for lowered, ((key, place), *rivals) in by_spelling.items():
        if rivals or key in MISSING or key in BLANKED:
            for spelling, own_place in by_spelling[lowered]:
                exact.setdefault(own_place, []).append(spelling)
        else:  # each database has its own idea of other letters' case
            written = part(lowered) if key.isascii() else f"lower({part(key)})"
            forgiving.append(f" WHEN {written} THEN {place}")
    otherwise = sql("CASE lower(", text, ")", *forgiving, f" ELSE {other} END", is_double=False)
    branches = [(is_among(text, spellings), place) for place, spellings in exact.items()]
    return case(branches, otherwise, is_double=False)


def _cell(name: str) -> str:
    """SQLite would take a bare name that is no column for a text."""
    return f"{ROWS}.{identifier(name)}"


def _text(name: str) -> Expression:
    return sql(
        f"coalesce(trim(CAST({_cell(name)} AS TEXT)), '')", is_double=False, reads_table=True
    )


def _only_if(holds: Expression, value: Expression) -> Expression:
    return sql(
        "(CASE WHEN ", holds, " THEN ", value, " END)", is_double=value.is_double, needs_a_name=True
    )


def _or_gap(is_value: Expression, text: Expression) -> Expression:
    is_gap = is_among(sql("lower(", text, ")", is_double=False), _GAPS)
    return condition(is_value, " OR ", is_gap)
