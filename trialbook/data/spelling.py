"""Settles a column's decimal mark or date order: by a flag, its own cells, or its neighbours."""

from typing import Any

import numpy as np

from trialbook.errors import InputError
from trialbook.io.cells import listed
from trialbook.io.dates import OFFSET, Dates, zone_of
from trialbook.io.grid import Grid
from trialbook.io.numerals import DURATION, Numerals
from trialbook.io.options import ReadOptions

_OTHER = {".": ",", ",": ".", "dmy": "mdy", "mdy": "dmy"}
_FIRST = {"dmy": "day first", "mdy": "month first"}


def settle_numbers(
    numerals: Numerals,
    values: list[Any],
    name: str,
    grid: Grid,
    options: ReadOptions,
    table_marks: set[str],
) -> tuple[np.ndarray, dict[str, Any]]:
    """The distinct values as numbers, and the spelling to save."""
    own = numerals.marks
    proven = own or table_marks
    ambiguous = np.flatnonzero(numerals.ambiguous)
    example = values[ambiguous[0]] if len(ambiguous) else ""
    if options.decimal:
        mark = options.decimal
    elif len(proven) == 1:
        (mark,) = proven
    elif own:
        mark = "," if np.isnan(numerals.point).sum() > np.isnan(numerals.comma).sum() else "."
    else:  # semicolons are what a spreadsheet writes where the comma is taken
        mark = "," if "," in example and grid.separator == ";" else "."
    numbers = numerals.under(mark)
    grouped = any(_OTHER[mark] in values[at] for at in ambiguous)

    if example and not options.decimal and len(own) != 1:
        message = (
            f"In {name!r}, {example!r} is read as {numbers[ambiguous[0]]:.10g}. If that is wrong, "
            f"pass --decimal '{_OTHER[mark]}'."
        )
        usual = mark == "." and not grouped and (grid.separator != ";" or proven == {"."})
        if not usual and (grouped or proven != {mark}):
            grid.warn("ambiguous_number", name, message)
    if own - {mark}:
        grid.warn(
            "mixed_spelling",
            name,
            f"{name!r} has a decimal mark other than '{mark}' in some cells. Each cell that can "
            "be read only one way is read that way; write them alike to be sure.",
        )
    if mark == "," and (note := "The decimal mark is a comma.") not in grid.notes:
        grid.notes.append(note)
    spelling: dict[str, Any] = {"decimal": ","} if mark == "," else {}
    if mark == "," and (grouped or any("." in str(v) and "," in str(v) for v in values)):
        spelling["thousands"] = True
    if units := sorted(numerals.units - {""}):
        spelling["unit"] = units[0]
        what = f"the sign {listed(units)} is dropped and the number kept"
        grid.notes.append(
            f"In {name!r}, {'durations are counted in seconds' if DURATION in units else what}."
        )
    if len(units) > 1 or {"%", ""} <= numerals.units:
        grid.warn(
            "mixed_spelling",
            name,
            f"{name!r} mixes units ({listed(sorted(numerals.units))}), and its numbers are used "
            "as they stand. Convert them to one unit.",
        )
    return numbers, spelling


def settle_dates(
    dates: Dates,
    values: list[Any],
    name: str,
    grid: Grid,
    options: ReadOptions,
    table_orders: set[str],
    ignored: bool,
) -> tuple[np.ndarray, dict[str, Any]]:
    """The distinct values as dates, and the spelling to save."""
    own = dates.orders
    ambiguous = np.flatnonzero(dates.ambiguous)
    if ignored or not (own or len(ambiguous)):
        order = options.date_order or min(own or table_orders, default=None)
    elif options.date_order:
        order = options.date_order
    elif len(own) == 1:
        (order,) = own
    elif own:
        day_first, month_first = (
            values[np.argmax(np.isnat(other) & dates.readable)] for other in (dates.mdy, dates.dmy)
        )
        raise InputError(
            f"{name!r} has the day first in {day_first!r} and the month first in {month_first!r}. "
            "Write its dates alike, pass --date-order dmy or mdy, or --drop it."
        )
    else:
        example = values[ambiguous[0]]
        order = _likelier_order(dates, example, table_orders)
        if order is None:
            raise InputError(
                f"In {name!r}, {example!r} could have the day or the month first, and no other "
                "date settles it. Pass --date-order dmy or --date-order mdy, or --drop it."
            )
        grid.warn(
            "ambiguous_date",
            name,
            f"In {name!r}, {example!r} is read {_FIRST[order]}. If that is wrong, pass "
            f"--date-order {_OTHER[order]}.",
        )
    if order and (own or len(ambiguous)):
        grid.notes.append(f"Dates in {name!r} are read {_FIRST[order]}.")
    read = dates.under(order or "dmy")
    zones = {zone_of(value) for value in values[:: len(values) // 200 + 1]} - {None}
    zone = zones.pop() if len(zones) == 1 else OFFSET if zones else None
    return read, {key: value for key, value in (("order", order), ("zone", zone)) if value}


def _likelier_order(dates: Dates, example: str, table_orders: set[str]) -> str | None:
    if len(table_orders) == 1:
        return min(table_orders)
    if "." in example[:3]:  # nobody writes the month first with points
        return "dmy"
    for order in ("dmy", "mdy"):  # monthly figures are dated the first
        days = dates.under(order)[dates.readable].astype("datetime64[D]")
        if len(set(days)) > 2 and (days == days.astype("datetime64[M]")).all():
            return order
    return None
