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

from trialbook.data.evidence import names
from trialbook.data.evidence.groups import Grouping
from trialbook.data.evidence.probe import LEAF_ROWS_IN_TIME, Probe, pairs_within, sample_of
from trialbook.data.table import LeftOut, Table
from trialbook.data.units import periods_of, row_patterns, time_numbers

_FEWEST_TIMES = 6
_MOST_WITHOUT_TIME = 0.05  # of the rows
_MOST_CLOCKS = 3
_MOST_SERIES_COLUMNS = 3
_STRETCHES = 15
_PAIRS = 2000
_BEYOND_DOUBT = 4.5  # standard errors by which later rows are harder
_EVIDENCE = 3.5  # standard errors, since several clocks and series are tried
_SHARED_IN_A_LOG = 0.2
_SHARED_BEYOND_BATCHES = 0.65  # batches of experiments gave 0.43, and hourly logs 0.64 to 0.92
_MANY_VALUES = 30
_REPEATED = 0.25  # of the steps from one row to the next leave a measurement as it is
_SHARED_IN_ORDER_ALONE = 0.35  # files are sorted for many reasons, so their order must show more
_SHARED_AT_ALL = 0.03
_SORTED = 0.95  # of the steps from one row to the next go one way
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
        if _is_sorted_by_label(table, in_order) or _is_sorted_by_a_feature(table, in_order):
            continue
        runs = [group for group in candidates if group.in_runs]
        if runs:  # neighbours must share more than their group
            series = [max(runs, key=lambda group: len(group.sizes)).units]
        else:
            series = _series(probe, [group for group in candidates if group.is_named])
        shared = shared_errors(probe, clock, series)
        if shared < _SHARED_BEYOND_BATCHES and _repeats_measurements(table, in_order):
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
    taken = sample_of(np.arange(len(rows)), _PAIRS)
    return np.array([rows[taken], following[taken], any_other[rows[taken]]])


def _shared(errors: np.ndarray, following: np.ndarray, any_other: np.ndarray) -> float:
    if len(errors) < 20:
        return 0.0
    far = ((errors - any_other) ** 2).sum(axis=1)
    gains = far - ((errors - following) ** 2).sum(axis=1)
    noise = _EVIDENCE * gains.std() / math.sqrt(len(gains))
    return float(gains.mean() / far.mean()) if gains.mean() > noise + 1e-9 else 0.0


def _without_trend(errors: np.ndarray, times: np.ndarray) -> np.ndarray:
    """A smooth trend is what an attribute has too, such as salary by hiring date."""
    powers = np.vander(times / max(times.max(), 1), 4)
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
    numbers = [column.name for column in columns if column.kind == "number"]
    dates = [(column.name,) for column in columns if column.kind == "date"]
    counted = [(name,) for name in numbers if names.names_a_clock(name)]
    wanted = [*dates, *counted]
    if not dates:
        wanted += _dates_in_parts(table, numbers)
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


def _dates_in_parts(table: Table, numbers: list[str]) -> Iterator[tuple[str, ...]]:
    """Give sets of columns such as year, month and day. A month alone recurs, and is no time."""
    dates: dict[str, dict[str, str]] = defaultdict(dict)
    for name in numbers:
        found = names.date_part_in(name)
        if found:
            part, subject = found
            dates[subject].setdefault(part, name)
    for subject, columns in dates.items():
        parts = [part for part in names.DATE_PARTS if part in columns]
        coarsest = table.frame[columns[parts[0]]]
        if subject and len(parts) == 1:  # `hours per week`, or `year built`
            continue
        counts_on = coarsest.nunique() > _LONGEST_CYCLE.get(parts[0], 0)
        if counts_on or coarsest.is_monotonic_increasing or {"month", "day"} <= columns.keys():
            yield tuple(columns[part] for part in parts)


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
    steps = np.diff(np.sort(probe.table.as_numbers(clock.columns[0], probe.rows)))
    usual = np.nanmedian(steps)
    return bool(np.mean(np.abs(steps - usual) <= 0.15 * usual) >= 0.75)


def _is_sorted_by_label(table: Table, in_order: np.ndarray) -> bool:
    """A file may also be sorted by its label within each of a few parts."""
    steps = np.diff(table.labels[in_order])
    if table.classes:
        return np.count_nonzero(steps) < max(8 * len(table.classes), len(steps) / 200)
    return _goes_one_way(steps)


def _is_sorted_by_a_feature(table: Table, in_order: np.ndarray) -> bool:
    """Rows that are listed by size or by place resemble their neighbours, and are no log."""
    rows = sample_of(np.arange(len(in_order) - 1), _PAIRS)
    for column in table.features:
        if column.kind not in ("number", "date") or names.names_a_group(column.name):
            continue
        values = table.as_numbers(column.name, in_order[rows])
        steps = table.as_numbers(column.name, in_order[rows + 1]) - values
        if names.names_a_coordinate(column.name) and np.nanmedian(np.abs(steps)) < np.nanstd(
            values
        ):
            return True
        if np.count_nonzero(steps) >= 20 and _goes_one_way(steps):
            return not names.names_a_calendar_part(column.name)
    return False


def _repeats_measurements(table: Table, in_order: np.ndarray) -> bool:
    """Neighbours are often one thing, such as a mixture, under several conditions."""
    names = [column.name for column in table.features if column.kind == "number"]
    numbers = table.frame[names[:_MANY_VALUES]].take(in_order[:_PAIRS])
    measurements = numbers.loc[:, numbers.nunique() >= _MANY_VALUES]
    return bool((measurements.diff() == 0).mean().median() >= _REPEATED)


def _goes_one_way(steps: np.ndarray) -> bool:
    rising = np.count_nonzero(steps > 0)
    falling = np.count_nonzero(steps < 0)
    return max(rising, falling) >= _SORTED * (rising + falling)
