"""Order lines, or rows by a shorter step, are summed to the steps that `--every` asks for."""

from dataclasses import replace

import numpy as np
import pandas as pd

from trialbook.data.table import Column
from trialbook.errors import InputError, Notice
from trialbook.io.cells import rows_named
from trialbook.problems.series.cells import Rows
from trialbook.problems.series.every import (
    frequency_for,
    on_own_steps,
    own_frequency,
    refuse_finer_step,
    steps_of,
    whole_ends,
)
from trialbook.problems.series.frequency import DAY, Frequency
from trialbook.problems.series.history import History, Layout, periods_of, spelled
from trialbook.problems.series.known_by_step import by_group, known_by_step
from trialbook.problems.series.step_rows import MOST_CELLS, StepRows, too_many_steps
from trialbook.problems.series.timeline import refuse_stray_times, times_of, zone_of
from trialbook.problems.series.times import wall_clock
from trialbook.problems.series.timetables import DAYS

_QUIET_SHARE = 0.2  # of a usual step's rows
_LONG_SILENCE = 3  # times the usual longest run of steps that have no row at all


def summed_frequency(rows: Rows, time: Column, every: str) -> Frequency:
    if time.kind != "date":
        raise InputError(
            f"--every needs dates, but {time.name!r} holds plain numbers. Write its times as "
            "2024-01-31, or leave --every out."
        )
    local = times_of(rows, time, in_utc=False)
    offset = local[-1] - times_of(rows, time, in_utc=True)[-1]
    return frequency_for(every, _own_frequency(local, time), int(offset.astype(np.int64)))


def by_step(rows: Rows, layout: Layout, keys: list[str]) -> tuple[Rows, np.ndarray]:
    """Give the known columns' future with one row for each series and step, and those steps."""
    times = times_of(rows, layout.time, layout.frequency.is_counted_in_utc)
    positions = steps_of(on_own_steps(times, _own_frequency(times, layout.time)), layout.frequency)
    cells = rows.series_numbers(keys) * (np.ptp(positions) + 1) + positions
    _, firsts, places = np.unique(cells, return_index=True, return_inverse=True)
    typed = rows.typed.take(firsts, keys)
    for column in layout.known:
        typed.columns[column.name] = by_group(rows.typed[column.name], places, len(firsts))
    return Rows(typed, {}, rows.numbers[firsts]), positions[firsts]


def summed_rows(
    rows: Rows, layout: Layout, series: np.ndarray, horizon: int
) -> tuple[StepRows, list[Notice]]:
    """Give a row for each series and step, from the series' first row to the table's end.

    An unfinished last step has no value of the target, like the steps to come.
    """
    frequency = layout.frequency
    target = rows.typed[layout.target.name]
    has_value = ~np.isnan(target)
    times = times_of(rows, layout.time, frequency.is_counted_in_utc)
    own = _own_frequency(times[has_value], layout.time)
    refuse_finer_step(frequency, own, layout.time.name)
    times = on_own_steps(times, own)
    positions = steps_of(times, frequency)
    refuse_stray_times(positions[has_value], series[has_value], layout)
    _refuse_stray_lines(positions, target, rows, layout)
    first, last, warnings = _whole_steps(np.unique(times[has_value]), rows, layout, own)
    of_steps = _long_silence(positions[has_value], rows, layout) + _uneven_steps(own, layout)

    lines = np.flatnonzero(positions <= last + horizon)
    end = positions[has_value].max()
    summed, places = _filled_steps(series, positions, lines, end, frequency)
    del positions
    sums = _sums(target[lines], places, len(summed.series))
    sums[(summed.positions < first) | (summed.positions > last)] = np.nan
    summed.values[layout.target.name] = sums
    is_blank = ~has_value[lines] & ~np.isnan(sums[places])
    warnings += _blank_values(rows.numbers[lines[is_blank]], layout)

    if own is None and frequency.length >= DAY:
        times = times.astype(DAYS)
    moments = pd.factorize(times[lines], sort=True)[0]
    del times
    for name in (column.name for column in layout.known):
        summed.values[name] = known_by_step(rows.typed[name][lines], moments, places, summed, last)
    return summed, warnings + of_steps


def with_first_steps(history: History) -> History:
    """Note when each series began, which a later table of recent rows cannot show."""
    firsts = history.start + (history.row_numbers > 0).argmax(axis=1)
    first_steps = dict(zip(history.series_names, firsts.tolist(), strict=True))
    return replace(history, layout=replace(history.layout, first_steps=first_steps))


def with_earlier_zeros(history: History) -> History:
    """A series that the model has seen before is 0 until its first row here, and is not new."""
    began = [history.layout.first_steps.get(name, np.inf) for name in history.series_names]
    firsts = (history.row_numbers > 0).argmax(axis=1, keepdims=True)
    steps = np.arange(history.row_numbers.shape[1])
    is_earlier = (history.start + steps >= np.array(began)[:, None]) & (steps < firsts)
    is_earlier[:, history.length :] = False
    varying = {
        name: np.where(is_earlier, np.take_along_axis(values, firsts, axis=1), values)
        for name, values in history.varying.items()
    }
    values = np.where(is_earlier[:, : history.length], 0, history.values)
    return replace(history, values=values, varying=varying)


def _filled_steps(
    series: np.ndarray, positions: np.ndarray, lines: np.ndarray, end: int, frequency: Frequency
) -> tuple[StepRows, np.ndarray]:
    """Give each series' steps until the `end` or with `lines`, and each line's place there."""
    start = positions.min()
    width = max(positions[lines].max(), end) - start + 1
    starts = np.full(series.max() + 1, end + 1)
    np.minimum.at(starts, series, positions)
    if len(starts) * (end - start + 1) > MOST_CELLS:
        raise too_many_steps(len(starts), int(end - start + 1), frequency)
    cells = series[lines] * width + positions[lines] - start
    steps = start + np.arange(width)
    is_used = ((steps >= starts[:, None]) & (steps <= end)).ravel()
    is_used[cells] = True
    used = np.flatnonzero(is_used)
    places = np.searchsorted(used, cells)
    step_series, offsets = np.divmod(used, width)
    # A step with no row is named by its series' first.
    origins = np.unique(series, return_index=True)[1][step_series]
    origins[places[::-1]] = lines[::-1]
    return StepRows(origins, step_series, start + offsets, {}), places


def _sums(values: np.ndarray, places: np.ndarray, count: int) -> np.ndarray:
    """A step with no line is 0, and one with only blanks is unknown."""
    sums = np.zeros(count)
    sums[places] = np.nan
    has_value = ~np.isnan(values)
    sums[places[has_value]] = 0
    return sums + np.bincount(places, np.nan_to_num(values), count)


def _own_frequency(times: np.ndarray, time: Column) -> Frequency | None:
    periods = periods_of(time)
    return own_frequency(np.unique(times), periods.timetable if periods else None)


def _whole_steps(
    times: np.ndarray, rows: Rows, layout: Layout, own: Frequency | None
) -> tuple[int, int, list[Notice]]:
    """Give the first and the last step that the table covers, and say which are left out."""
    frequency = layout.frequency
    step = frequency.step_name
    first, last = steps_of(times[[0, -1]], frequency).tolist()
    is_first_whole, is_last_whole = whole_ends(times, frequency, own)
    moments = np.concatenate([times[[0, -1]], frequency.times(np.array([first, last]))])
    begins, ends, first_step, last_step = _in_words(moments, rows, layout)
    warnings = []
    if not is_first_whole:
        first += 1
        message = (
            f"The rows begin on {begins}, within the {step} of {first_step}, so that one is left "
            "out."
        )
        warnings.append(Notice("partial_first_step", layout.time.name, message))
    if not is_last_whole:
        last -= 1
        message = (
            f"The rows end on {ends}, so the {step} of {last_step} is unfinished. It is left out, "
            f"and the forecast starts with that whole {step}. If it is finished, add a row of 0 at "
            "its end."
        )
        warnings.append(Notice("unfinished_step", layout.time.name, message))
    if first > last:
        raise InputError(
            f"The rows go from {begins} to {ends}, which is no whole {step}. Bring a longer "
            "history, or give --every a shorter step."
        )
    return first, last, warnings


def _in_words(times: np.ndarray, rows: Rows, layout: Layout) -> list[str]:
    if layout.frequency.is_counted_in_utc:
        times = wall_clock(times, zone_of(rows, layout.time))
    return [spelled(time, replace(layout.time, spelling={})) for time in times]


def _blank_values(row_numbers: np.ndarray, layout: Layout) -> list[Notice]:
    if not len(row_numbers):
        return []
    name = layout.target.name
    message = (
        f"{name!r} is blank in {rows_named(row_numbers)}, so a {layout.frequency.step_name} with "
        "such a row has the sum of its others. If the blanks are not 0, fill them in."
    )
    return [Notice("blank_in_sum", name, message)]


def _refuse_stray_lines(
    positions: np.ndarray, target: np.ndarray, rows: Rows, layout: Layout
) -> None:
    """A few lines that are dated ahead would make it seem that all sales had ended."""
    has_value = ~np.isnan(target)
    steps, counts = np.unique_counts(positions[has_value])
    usual = np.median(counts)
    busy = steps[counts >= _QUIET_SHARE * usual]
    jump = np.diff(steps[steps >= busy[-1]]).max(initial=1)
    are_few = counts[steps > busy[-1]].sum() < usual
    is_confirmed = (target[positions == steps[-1]] == 0).any()
    if not are_few or is_confirmed or jump <= np.diff(busy).max(initial=1) + 1:
        return
    frequency = layout.frequency
    (last,) = _in_words(frequency.times(busy[-1:]), rows, layout)
    stray = rows_named(rows.numbers[has_value & (positions > busy[-1])])
    raise InputError(
        f"The rows all but end with the {frequency.step_name} of {last}, and then jump by "
        f"{frequency.steps_in_words(int(jump))} in {stray}. Correct or remove the stray dates. If "
        "sales have really all but ended, add a row of 0 for the last day."
    )


def _long_silence(positions: np.ndarray, rows: Rows, layout: Layout) -> list[Notice]:
    """A mistyped date or a lost export would otherwise pass for steps with no sales."""
    filled = np.unique(positions)
    gaps = np.diff(filled)
    if len(gaps) < 2 or gaps.max() <= _LONG_SILENCE * np.sort(gaps)[-2]:
        return []
    after = filled[gaps.argmax()]
    (start,) = _in_words(layout.frequency.times(np.array([after + 1])), rows, layout)
    message = (
        f"No series has a row for {layout.frequency.steps_in_words(int(gaps.max()) - 1)} from "
        f"{start} on, which count as 0. If rows are lost or a date is mistyped, correct that."
    )
    return [Notice("empty_steps", layout.time.name, message)]


def _uneven_steps(own: Frequency | None, layout: Layout) -> list[Notice]:
    """Weeks do not fit in months."""
    frequency = layout.frequency
    if own is None or own.length <= DAY or own.step_name == frequency.step_name:
        return []
    if own.unit == frequency.unit and frequency.step % own.step == 0:
        return []
    message = (
        f"{layout.time.name!r} goes by the {own.step_name}, and each counts for the "
        f"{frequency.step_name} of its date, so some have more of them than others. Rows by the "
        "day give truer sums."
    )
    return [Notice("uneven_steps", layout.time.name, message)]
