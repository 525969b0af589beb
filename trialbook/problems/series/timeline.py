"""Puts each row of a table on its step, or names what stands in the way.

A forecast starts right after the newest row, in the table's own step. So no row is dropped to
make a step fit, and a table whose newest rows keep to another step is refused.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from trialbook.data.table import Column
from trialbook.errors import InputError, Notice
from trialbook.io.cells import rows_named
from trialbook.io.dates import OFFSET
from trialbook.io.dates import zone_of as zone_named
from trialbook.problems.series.cells import Rows
from trialbook.problems.series.frequency import DAY, Frequency, Placed
from trialbook.problems.series.history import Layout, periods_of, spelled
from trialbook.problems.series.spacing import REGULAR_SHARE, find_frequency
from trialbook.problems.series.times import in_their_centuries, wall_clock, zone_of_offsets

# A table is refused if fewer of its steps have a row, since a mistyped year is the usual cause.
_LEAST_FILLED = 0.05
_STRAYS_IN_A_ROW = 3  # so many rows that miss their steps keep to other ones
# So many long gaps alike are another step. After rows that are a step apart, fewer will do.
_LONG_GAPS = 6
_FEWEST_LONG_GAPS = 3
_FAR_OFF = 30  # times the longest other gap: a last row so late has a mistyped date
_NEARLY_EQUAL = 1.3  # the longest of a calendar's steps over its shortest: 5 weeks against 4


def times_of(rows: Rows, time: Column, in_utc: bool) -> np.ndarray:
    """Give the rows' times, in UTC or by the wall clock."""
    times = rows.typed[time.name]
    cells = rows.cells[time.name]
    is_empty = np.isnan(times)
    if is_empty.any():
        raise InputError(
            f"The time {time.name!r} is empty in {rows_named(rows.numbers[is_empty])}. Fill in the "
            "times, or remove those rows."
        )
    if time.kind == "date":
        times = in_their_centuries(times, cells)
    if in_utc:
        return times
    local = wall_clock(times, time.spelling.get("zone"), cells)
    has_no_offset = zone_named(cells.iat[0]) != OFFSET and (local == times).all()
    if has_no_offset and "clock" in time.spelling:  # days still end as they did in training
        return wall_clock(times, time.spelling["clock"])
    return local


def zone_of(rows: Rows, time: Column) -> str | None:
    """Give the zone of these rows. For times with a bare offset, it is found from the offsets."""
    zone = time.spelling.get("zone")
    if zone != OFFSET or "clock" not in time.spelling:
        return zone
    return zone_of_offsets(rows.typed[time.name], rows.cells[time.name], time.spelling["clock"])


def frequency_of(rows: Rows, time: Column, series: np.ndarray) -> Frequency:
    times = times_of(rows, time, in_utc=False)
    periods = periods_of(time)
    best = find_frequency(times, series, periods.timetable if periods else None)
    if best is None:
        raise InputError(
            f"No series has two different times in {time.name!r}. Name another --time column, or "
            "fewer --series columns."
        )
    frequency, fit = best
    if "zone" in time.spelling:
        in_utc, fit_in_utc = find_frequency(times_of(rows, time, in_utc=True), series) or best
        if frequency.is_counted_in_utc and in_utc.is_counted_in_utc:
            frequency, fit = in_utc, fit_in_utc
        elif fit_in_utc > fit and in_utc.unit == "microsecond":
            frequency = replace(in_utc, ignores_clock=not in_utc.is_counted_in_utc)
            fit = fit_in_utc
    if not fit.holds:
        raise InputError(
            f"The times in {time.name!r} are not evenly spaced, so they have no next steps"
            f"{_uneven_example(times, series, time)}. Correct them, or sum the rows with "
            "--every day, week or month."
        )
    if frequency.unit == "number":
        _refuse_hidden_periods(np.unique(times), frequency, time)
    return frequency


def place_rows(rows: Rows, layout: Layout, series: np.ndarray) -> tuple[Placed, list[Notice]]:
    """A row that is a little early or late counts for its nearest step."""
    frequency = layout.frequency
    name = layout.time.name
    times = times_of(rows, layout.time, frequency.is_counted_in_utc)
    placed = frequency.place(times)
    has_value = ~np.isnan(rows.typed[layout.target.name])
    _refuse_longer_steps(np.unique(times[has_value]), layout)
    refuse_stray_times(placed.positions[has_value], series[has_value], layout)

    def problem(is_stray: np.ndarray) -> str:
        return (
            f"{name!r} goes by the {frequency.step_name}, and "
            f"{spelled(times[is_stray][0], layout.time)} is not on such a step"
        )

    is_off = placed.is_open & ~placed.on_step
    in_a_row = _in_a_row(is_off, times, series)
    in_a_row = in_a_row | _on_another_day(times, placed.positions, series, frequency)
    if in_a_row.any() or placed.is_open.mean() < REGULAR_SHARE:
        strays = in_a_row if in_a_row.any() else ~placed.is_open
        raise InputError(
            f"{problem(strays)}, nor are others ({rows_named(rows.numbers[strays])}). Give all "
            "rows the same steps, and a model those that it was trained on."
        )
    outcomes = [(is_off, "counted for the nearest step"), (~placed.is_open, "left out, as rare")]
    warnings = [
        Notice(
            "off_step_rows", name, f"{problem(strays)}: {rows_named(rows.numbers[strays])} {how}."
        )
        for strays, how in outcomes
        if strays.any()
    ]
    return placed, warnings


def _in_a_row(is_off: np.ndarray, times: np.ndarray, series: np.ndarray) -> np.ndarray:
    """Tell which rows are off their steps together with the next ones of their series."""
    if not is_off.any():
        return is_off
    order = np.lexsort((times, series))
    starts_run = is_off[order]
    for ahead in range(1, _STRAYS_IN_A_ROW):
        later = np.roll(order, -ahead)
        starts_run &= (
            is_off[later] & (series[later] == series[order]) & (times[later] > times[order])
        )
    return starts_run[np.argsort(order)]


def _uneven_example(times: np.ndarray, series: np.ndarray, time: Column) -> str:
    """Name the first two rows of a series whose gap is unlike most."""
    order = np.lexsort((times, series))
    gaps = np.diff(times[order]).astype(float)
    follows = (np.diff(series[order]) == 0) & (gaps > 0)
    usual = np.median(gaps[follows])
    is_odd = follows & (np.maximum(gaps / usual, usual / gaps.clip(1e-9)) > _NEARLY_EQUAL)
    if not is_odd.any():
        return ""
    before, after = times[order][is_odd.argmax() :][:2]
    return f": {spelled(before, time)} is followed by {spelled(after, time)}"


def _refuse_hidden_periods(numbers: np.ndarray, frequency: Frequency, time: Column) -> None:
    """A number that holds a year and a month jumps to the next hundred, where a count would not."""
    jumps = np.flatnonzero(np.diff(numbers) > 10 * frequency.step)
    if frequency.step == 1 and len(jumps) and (numbers[jumps + 1] % 100 <= 1).all():
        before, after = numbers[jumps[0] :][:2]
        raise InputError(
            f"{time.name!r} jumps from {spelled(before, time)} to {spelled(after, time)}, as a "
            "date that is written as one number does. Write its times as 2024-01 or 2024-01-31."
        )


def _refuse_longer_steps(distinct: np.ndarray, layout: Layout) -> None:
    """Weekly rows are all on a daily model's steps, but its forecast would be of another thing."""
    gaps = np.diff(layout.frequency.place(distinct).positions)[::-1]  # the newest first
    is_alike = np.maximum.accumulate(gaps) <= _NEARLY_EQUAL * np.minimum.accumulate(gaps)
    count = np.count_nonzero(is_alike & (gaps > 1))
    was_regular = np.count_nonzero(gaps[count:] == 1) >= REGULAR_SHARE * len(gaps[count:])
    if count < (_FEWEST_LONG_GAPS if was_regular else _LONG_GAPS):
        return
    newest = distinct[-count - 1 :]
    own = find_frequency(newest, np.zeros(len(newest), int))
    assert own
    apart = f"the {own[0].step_name}" if layout.time.kind == "date" else f"{own[0].step:g}"
    raise InputError(
        f"From {spelled(newest[0], layout.time)} on, the rows go by {apart}, but the forecast's "
        f"{layout.time.name!r} goes by the {layout.frequency.step_name}. Give rows by one step "
        "throughout, and a model those that it was trained on."
    )


def refuse_stray_times(positions: np.ndarray, series: np.ndarray, layout: Layout) -> None:
    """A mistyped date leaves most steps empty, or would be where the forecast starts."""
    distinct = np.unique(positions)
    gaps = np.diff(distinct)
    if not len(gaps):
        return
    is_sparse = len(distinct) < _LEAST_FILLED * (gaps.sum() + 1)
    far_off = 1 if _is_newest_out_of_order(positions, series) else _FAR_OFF
    if not (is_sparse or gaps[-1] > far_off * gaps[:-1].max(initial=1)):
        return
    before, after = layout.frequency.times(distinct[gaps.argmax() :][:2])
    raise InputError(
        f"{layout.time.name!r} jumps from {spelled(before, layout.time)} to "
        f"{spelled(after, layout.time)}, with no row for the steps between. Correct or remove the "
        "stray times, or sum the rows by a longer step with --every."
    )


def _is_newest_out_of_order(positions: np.ndarray, series: np.ndarray) -> bool:
    """Tell whether the newest row stands amid a series whose other rows are in order."""
    own = positions[series == series[positions.argmax()]]
    directions = np.sign(np.diff(np.delete(own, own.argmax())))
    return bool(0 < own.argmax() < len(own) - 1 and len(np.unique(directions)) == 1)


def _on_another_day(
    times: np.ndarray, positions: np.ndarray, series: np.ndarray, frequency: Frequency
) -> np.ndarray:
    """Tell which rows end their series on one other day than their steps, as Sundays for Mondays.

    Each is near enough to its step, but the forecast would not go on from them.
    """
    if frequency.unit != "microsecond" or frequency.step <= DAY:
        return np.zeros(len(times), bool)
    days_off = pd.Series(np.round((times - frequency.times(positions)).astype(float) / DAY))
    in_order = days_off.take(np.argsort(times, kind="stable"))
    newest = in_order.groupby(series[in_order.index]).tail(_STRAYS_IN_A_ROW)
    like_it = newest.groupby([series[newest.index], newest.to_numpy()]).transform("size")
    return days_off.index.isin(newest.index[(newest != 0) & (like_it == _STRAYS_IN_A_ROW)])
