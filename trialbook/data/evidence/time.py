"""Whether a table is a log: rows in time, whose neighbours share their errors.

With r a row's error, the *shared* part is 1 - E|r - r_next|² / E|r - r_any|², where `next` is the
row that follows it in its series and `any` is a random row of that series. It is 0 for independent
errors, and it ignores what a whole series has in common, which is a matter of groups.
"""

import math
from dataclasses import dataclass

import numpy as np

from trialbook.data.evidence.clocks import Clock, row_counters
from trialbook.data.evidence.groups import Grouping
from trialbook.data.evidence.order import RowOrder
from trialbook.data.evidence.probe import FEWEST_ROWS, LEAF_ROWS_IN_TIME, Probe, pairs_within
from trialbook.data.rows import as_floats
from trialbook.data.split import subsample
from trialbook.data.units import as_time, periods_of, row_patterns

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


@dataclass(frozen=True)
class TimeEvidence:
    clock: Clock
    is_log: bool  # else the score on later rows is only a second question


def evidence_of_dates(
    of_all_rows: Probe, candidates: list[Grouping], clocks: list[Clock]
) -> TimeEvidence | None:
    """Find the date that makes the table a log, or else one by which later rows are harder."""
    doubtful = None
    for clock in clocks:
        probe = Probe(of_all_rows.table, clock.dated(of_all_rows.rows))
        if len(probe.rows) < FEWEST_ROWS:
            continue
        series = _series(probe, [g for g in candidates if g.column.name not in clock.columns])
        shared = shared_errors(probe, clock, series)
        may_split = clock.dates_most_of(of_all_rows.rows) and not clock.is_attribute
        if shared >= _SHARED_IN_A_LOG and may_split:
            return TimeEvidence(clock, is_log=True)
        later = probe.inflation_of_later_rows(clock.times)
        is_clearly_harder = later.matters and later.certainty > _BEYOND_DOUBT
        if is_clearly_harder and may_split and (shared or _is_regular(probe, clock)):
            return TimeEvidence(clock, is_log=True)
        if doubtful is None and (later.matters or shared >= _SHARED_AT_ALL):
            doubtful = TimeEvidence(clock, is_log=False)
    return doubtful


def evidence_of_order(probe: Probe, candidates: list[Grouping]) -> TimeEvidence | None:
    """Find whether the file's order, or a column that numbers its rows, is that of a log."""
    table = probe.table
    for clock in row_counters(table, probe.rows):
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
    stretches = np.zeros(len(probe.table), int)
    dated = np.flatnonzero(clock.times >= 0)
    stretches[dated] = periods_of(clock.times[dated], _STRETCHES)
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
