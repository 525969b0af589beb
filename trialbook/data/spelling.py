"""Settles a column's decimal mark or date order: by a flag, its own cells, or its neighbours."""

from dataclasses import dataclass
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
_ZONE_SAMPLE = 200  # distinct dates whose time zones are looked at


@dataclass
class Speller:
    """It knows what the flags say, and what the table's columns prove between them."""

    grid: Grid
    options: ReadOptions
    table_marks: set[str]
    table_orders: set[str]

    def numbers(
        self, numerals: Numerals, values: list[Any], name: str, notation: dict[str, str]
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Give the distinct values as numbers, and the spelling to save."""
        ambiguous = [values[at] for at in np.flatnonzero(numerals.ambiguous)]
        mark = self._decimal_mark(numerals, values, ambiguous)
        numbers = numerals.under(mark)
        grouped = any(_OTHER[mark] in text for text in ambiguous)
        if ambiguous and self._is_doubtful(numerals, mark, grouped):
            self.grid.warn(
                "ambiguous_number",
                name,
                f"In {name!r}, {ambiguous[0]!r} is read as {numbers[numerals.ambiguous][0]:.10g}. "
                f"If that is wrong, pass --decimal '{_OTHER[mark]}'.",
            )
        if numerals.marks - {mark}:
            self.grid.warn(
                "mixed_spelling",
                name,
                f"{name!r} has a decimal mark other than '{mark}' in some cells. Each cell that "
                "can be read only one way is read that way; write them alike to be sure.",
            )
        spelling: dict[str, Any] = dict(notation)
        if mark == ",":
            self._note("The decimal mark is a comma.")
            spelling["decimal"] = ","
            if grouped or any({".", ","} <= set(str(value)) for value in values):
                spelling["thousands"] = True
        return numbers, spelling | self._unit(numerals, name, notation)

    def _decimal_mark(self, numerals: Numerals, values: list[Any], ambiguous: list[str]) -> str:
        if self.options.decimal:
            return self.options.decimal
        proven = numerals.marks or self.table_marks
        if len(proven) == 1:
            return min(proven)
        if numerals.marks:
            return "," if np.isnan(numerals.point).sum() > np.isnan(numerals.comma).sum() else "."
        # Semicolons are what a spreadsheet writes where the comma is taken.
        if not ambiguous or self.grid.separator != ";":
            return "."
        return "," if "," in ambiguous[0] or numerals.show_points_between_thousands(values) else "."

    def _is_doubtful(self, numerals: Numerals, mark: str, grouped: bool) -> bool:
        """Tell whether reading 1,234 or 1.234 by this mark deserves a warning."""
        if self.options.decimal or len(numerals.marks) == 1:
            return False
        if grouped:
            return True
        proven = numerals.marks or self.table_marks
        is_usual = mark == "." and self.grid.separator != ";"
        return not is_usual and proven != {mark}

    def _unit(self, numerals: Numerals, name: str, notation: dict[str, str]) -> dict[str, str]:
        units = sorted(numerals.units - {""})
        if "suffix" in notation:
            units = [notation["suffix"], *units]
        if not units:
            return {}
        if DURATION in units:
            self._note(f"In {name!r}, times and durations are counted in seconds.")
        elif units[0] == "%" and "percent" in notation:
            self._note(f"In {name!r}, percentages are read as fractions: 12% is 0.12.")
        else:
            self._note(f"In {name!r}, the sign {listed(units)} is dropped and the number kept.")
        if len(units) > 1 or {"%", ""} <= numerals.units:
            self.grid.warn(
                "mixed_spelling",
                name,
                f"{name!r} mixes units ({listed(sorted(numerals.units))}). Convert its numbers to "
                "one unit, to be sure that they mean the same.",
            )
        return {"unit": units[0]}

    def dates(
        self, dates: Dates, values: list[Any], name: str, ignored: bool
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Give the distinct values as dates, and the spelling to save."""
        order_matters = bool(dates.orders) or dates.ambiguous.any()
        order = self.options.date_order
        if not order and order_matters and not ignored:
            order = self._date_order(dates, values, name)
        order = order or min(dates.orders or self.table_orders, default=None)
        spelling = {}
        if order:
            spelling["order"] = order
            if order_matters:
                self._note(f"Dates in {name!r} are read {_FIRST[order]}.")
        zones = set(filter(None, map(zone_of, values[:: len(values) // _ZONE_SAMPLE + 1])))
        if zones:
            spelling["zone"] = zones.pop() if len(zones) == 1 else OFFSET
        return dates.under(order or "dmy"), spelling

    def _date_order(self, dates: Dates, values: list[Any], name: str) -> str:
        if len(dates.orders) == 1:
            return min(dates.orders)
        if dates.orders:
            day_first = values[np.argmax(np.isnat(dates.mdy) & dates.readable)]
            month_first = values[np.argmax(np.isnat(dates.dmy) & dates.readable)]
            raise InputError(
                f"{name!r} has the day first in {day_first!r} and the month first in "
                f"{month_first!r}. Write its dates alike, pass --date-order dmy or mdy, or "
                "--drop it."
            )
        example = values[dates.ambiguous.argmax()]
        order = self._likelier_order(dates, example)
        if order is None:
            raise InputError(
                f"In {name!r}, {example!r} could have the day or the month first, and no other "
                "date settles it. Pass --date-order dmy or --date-order mdy, or --drop it."
            )
        self.grid.warn(
            "ambiguous_date",
            name,
            f"In {name!r}, {example!r} is read {_FIRST[order]}. If that is wrong, pass "
            f"--date-order {_OTHER[order]}.",
        )
        return order

    def _likelier_order(self, dates: Dates, example: str) -> str | None:
        if len(self.table_orders) == 1:
            return min(self.table_orders)
        if "." in example[:3]:  # nobody writes the month first with points
            return "dmy"
        for order in ("dmy", "mdy"):  # monthly figures are dated the first
            days = dates.under(order)[dates.readable].astype("datetime64[D]")
            if len(set(days)) > 2 and (days == days.astype("datetime64[M]")).all():
                return order
        return None

    def _note(self, note: str) -> None:
        if note not in self.grid.notes:
            self.grid.notes.append(note)
