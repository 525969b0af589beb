"""Whether a table is a log: rows in time, whose neighbours share their errors.

With r a row's error, the *shared* part is 1 - E|r - r_next|² / E|r - r_any|², where `next` is the
row that follows it in its series and `any` is a random row of that series. It is 0 for independent
errors, and it ignores what a whole series has in common, which is a matter of groups.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trialbook.data.evidence import names
from trialbook.data.evidence.groups import Grouping
from trialbook.data.evidence.order import RowOrder
from trialbook.data.evidence.probe import LEAF_ROWS_IN_TIME, Probe, pairs_within
from trialbook.data.rows import as_floats
from trialbook.data.split import subsample
from trialbook.data.table import Column, LeftOut, Table
from trialbook.data.units import as_time, periods_of, row_patterns, time_numbers

_FEWEST_TIMES = 6
_MOST_WITHOUT_TIME = 0.05  # of the rows
_MOST_CLOCKS = 3
_MOST_SERIES_COLUMNS = 3
_STRETCHES = 15
_PAIRS = 2000
_FEWEST_PAIRS = 20
_TREND_TERMS = 4  # a cubic
_UNEVEN_STEP = 0.15  # months differ by a tenth
_EVEN_STEPS = 0.75  # of all steps: working days leave out one in five
_BEYOND_DOUBT = 4.5  # standard errors by which later rows are harder
_EVIDENCE = 3.5  # standard errors, since several clocks and series are tried
_SHARED_IN_A_LOG = 0.2
_SHARED_BEYOND_BATCHES = 0.65  # batches of experiments gave 0.43, and hourly logs 0.64 to 0.92
_SHARED_IN_ORDER_ALONE = 0.35  # files are sorted for many reasons, so their order must show more
_SHARED_AT_ALL = 0.03
_ROWS_SEEN_FIRST = 200
# Ranges of numbers that stand for dates: seconds and milliseconds since 1970, YYYYMMDD and YYYYMM.
_DATES_AS_NUMBERS = ((6e8, 2.5e9), (6e11, 2.5e12), (1900_0101, 2100_0101), (1900_01, 2100_01))
_LONGEST_CYCLE = {"quarter": 4, "month": 12, "week": 53, "day": 31, "hour": 24, "minute": 60}


@dataclass(frozen=True, eq=False)
class Clock:
    """What may put the rows in time: a date, its parts, a counter, or the file's order."""

    columns: tuple[str, ...]
    times: np.ndarray  # a place for each of the table's rows
    only_counts: bool = False  # nothing says that it is a time


@dataclass(frozen=True)
class TimeEvidence:
    clock: Clock
    is_log: bool  # else the score on later rows is only a second question


def evidence_of_dates(
    probe: Probe, candidates: list[Grouping], reserved: Collection[str]
) -> TimeEvidence | None:
    """Find the date that makes the table a log, or else one by which later rows are harder."""
    doubtful = None
    for clock in _clocks(probe.table, probe.rows, reserved)[:_MOST_CLOCKS]:
        series = _series(probe, [g for g in candidates if g.column.name not in clock.columns])
        shared = shared_errors(probe, clock, series)
        is_attribute = any(map(names.names_an_attribute, clock.columns))
        if shared >= _SHARED_IN_A_LOG and not is_attribute:
            return TimeEvidence(clock, is_log=True)
        later = probe.inflation_of_later_rows(clock.times)
        is_clearly_harder = later.matters and later.certainty > _BEYOND_DOUBT
        if is_clearly_harder and not is_attribute and (shared or _is_regular(probe, clock)):
            return TimeEvidence(clock, is_log=True)
        if doubtful is None and (later.matters or shared >= _SHARED_AT_ALL):
            doubtful = TimeEvidence(clock, is_log=False)
    return doubtful


def evidence_of_order(probe: Probe, candidates: list[Grouping]) -> TimeEvidence | None:
    """Find whether the file's order, or a column that numbers its rows, is that of a log."""
    table = probe.table
    for clock in _counters(table, probe.rows):
        in_order = probe.rows[np.argsort(clock.times[probe.rows], kind="stable")]
        order = RowOrder(table, in_order)
        if not order.may_be_a_log():
            continue
        runs = [group for group in candidates if group.in_runs]
        if runs:  # neighbours must share more than their group
            series = [max(runs, key=lambda group: len(group.sizes)).units]
        else:
            series = _series(probe, [group for group in candidates if group.is_named])
        shared = shared_errors(probe, clock, series)
        if shared < _SHARED_BEYOND_BATCHES and order.repeats_measurements():
            continue
        if shared >= _SHARED_IN_ORDER_ALONE:
            return TimeEvidence(clock, is_log=True)
        if (
            shared >= _SHARED_AT_ALL
            and probe.inflation(periods_of(clock.times, _STRETCHES)).matters
        ):
            return TimeEvidence(clock, is_log=False)
    return None


def shared_errors(probe: Probe, clock: Clock, series: list[np.ndarray]) -> float:
    """Give the most that neighbours share in any of these kinds of series; 0 if within chance."""
    shuffled = np.random.default_rng(0).permutation(probe.rows)  # the file must break no tie
    in_time = shuffled[np.argsort(clock.times[shuffled], kind="stable")]
    triples = [_triples(units, in_time, shuffled) for units in series]
    scored = np.unique(np.concatenate([rows.ravel() for rows in triples]))
    if not len(scored):
        return 0.0
    stretches = periods_of(clock.times, _STRETCHES)
    errors = probe.residuals(probe.sample, scored, stretches, clock.columns, LEAF_ROWS_IN_TIME)
    if not clock.only_counts:
        errors = _without_trend(errors, clock.times[scored])
    return max(_shared(*errors[scored.searchsorted(rows)]) for rows in triples)


def _triples(series: np.ndarray, in_time: np.ndarray, shuffled: np.ndarray) -> np.ndarray:
    """(3, pairs): a row, the next of its series, and any other of its series."""
    rows, following = pairs_within(series, in_time)
    any_other = np.full(len(series), -1)
    first, second = pairs_within(series, shuffled)
    any_other[second] = first
    any_other[first] = second
    taken = subsample(np.arange(len(rows)), _PAIRS)
    return np.array([rows[taken], following[taken], any_other[rows[taken]]])


def _shared(errors: np.ndarray, following: np.ndarray, any_other: np.ndarray) -> float:
    if len(errors) < _FEWEST_PAIRS:
        return 0.0
    far = ((errors - any_other) ** 2).sum(axis=1)
    gains = far - ((errors - following) ** 2).sum(axis=1)
    noise = _EVIDENCE * gains.std() / math.sqrt(len(gains))
    return float(gains.mean() / far.mean()) if gains.mean() > noise + 1e-9 else 0.0


def _without_trend(errors: np.ndarray, times: np.ndarray) -> np.ndarray:
    """A smooth trend is what an attribute has too, such as salary by hiring date."""
    powers = np.vander(times / max(times.max(), 1), _TREND_TERMS)
    return errors - powers @ np.linalg.lstsq(powers, errors)[0]


def _series(probe: Probe, candidates: list[Grouping]) -> list[np.ndarray]:
    """List ways to tell a panel's series apart: none, one column, or several together."""
    labels = [g for g in candidates if g.is_named or g.column.kind != "number"]
    numbers = [g for g in candidates if g not in labels and np.ptp(g.sizes) <= g.sizes.max() / 2]
    keys = [*labels, *numbers]
    keys.sort(key=lambda group: (not group.is_named, -group.effective_count))
    found = [np.zeros(len(probe.table), int)]
    found += [group.units for group in keys[:_MOST_SERIES_COLUMNS]]
    for together in ([group for group in labels if group.is_named], labels):
        if len(together) > 1:
            found.append(row_patterns([group.units for group in together]))
    return found


def _clocks(table: Table, rows: np.ndarray, reserved: Collection[str]) -> list[Clock]:
    """List what may be the rows' time, the likeliest first."""
    columns = [column for column in table.columns if column.name not in reserved]
    wanted: list[tuple[str, ...]] = [(c.name,) for c in columns if _holds_dates(table, c)]
    if not wanted:
        wanted += _dates_in_parts(table, columns)
    numbers = [column.name for column in columns if column.kind == "number"]
    wanted += [(name,) for name in numbers if names.names_a_clock(name) and (name,) not in wanted]
    wanted.sort(key=lambda parts: any(map(names.names_an_attribute, parts)))
    found = []
    for parts in wanted[: 2 * _MOST_CLOCKS]:
        times = time_numbers(table, parts)
        known = times[rows][times[rows] >= 0]
        if (
            len(known) >= (1 - _MOST_WITHOUT_TIME) * len(rows)
            and np.ptp(known) + 1 >= _FEWEST_TIMES
        ):
            found.append(Clock(parts, times))
    return found


def _holds_dates(table: Table, column: Column) -> bool:
    """Dates may also be written as numbers, or as periods such as 2024Q3."""
    if column.kind == "date":
        return True
    if column.kind == "number":
        first = table.rows[column.name][:_ROWS_SEEN_FIRST]
    else:
        first = as_time(table.frame[column.name]).to_numpy()[:_ROWS_SEEN_FIRST]
    first = first[~np.isnan(first)]
    if not len(first) or names.names_a_group(column.name):
        return False
    return any(low <= first.min() and first.max() <= high for low, high in _DATES_AS_NUMBERS)


def _dates_in_parts(table: Table, columns: list[Column]) -> Iterator[tuple[str, ...]]:
    """Give sets of columns such as year, month and day. A month alone recurs, and is no time."""
    dates: dict[str, dict[str, str]] = defaultdict(dict)
    for column in columns:
        found = names.date_part_in(column.name)
        if found and as_time(table.frame[column.name]).notna().any():
            part, subject = found
            dates[subject].setdefault(part, column.name)
    for subject, named in dates.items():
        if subject and len(named) == 1:  # `hours per week`, or `year built`
            continue
        values = {part: as_time(table.frame[name]) for part, name in named.items()}
        parts = _unbroken([part for part in names.DATE_PARTS if part in named], values)
        coarsest = values[parts[0]]
        counts_on = coarsest.nunique() > _LONGEST_CYCLE.get(parts[0], 0)
        if counts_on or coarsest.is_monotonic_increasing or {"month", "day"} <= set(parts):
            yield tuple(named[part] for part in parts)


def _unbroken(parts: list[str], values: dict[str, pd.Series]) -> list[str]:
    """An hour puts no rows in order without its day, nor a day of the month without its month."""
    for place, part in enumerate(parts[1:], 1):
        lacks_day = part == "hour" and "day" not in parts
        lacks_month = part == "day" and not {"month", "week"} & set(parts)
        if lacks_day or (lacks_month and values[part].nunique() <= _LONGEST_CYCLE[part]):
            return parts[:place]
    return parts


def _counters(table: Table, rows: np.ndarray) -> Iterator[Clock]:
    """Give the file's order, and the first column of row numbers that has another."""
    yield Clock((), time_numbers(table, ()), only_counts=True)
    for column in table.columns:
        values = table.frame[column.name]
        if column.kind == "number" and column.reason is LeftOut.IDENTIFIER and not column.missing:
            if not values.take(rows).is_monotonic_increasing:
                yield Clock((column.name,), time_numbers(table, [column.name]), only_counts=True)
            return


def _is_regular(probe: Probe, clock: Clock) -> bool:
    """The table has one row for each step of a clock: each day, say, or each month."""
    if np.bincount(clock.times[probe.rows] + 1).max() > 1:
        return False
    if len(clock.columns) > 1:
        return True
    values = as_time(probe.table.frame[clock.columns[0]]).to_numpy()[probe.rows]
    steps = np.diff(np.sort(as_floats(values)))
    usual = np.nanmedian(steps)
    return bool(np.mean(np.abs(steps - usual) <= _UNEVEN_STEP * usual) >= _EVEN_STEPS)
