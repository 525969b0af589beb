"""The steps that `--every` asks for: which one a row is in, and which ones a table covers."""

import shlex
from dataclasses import replace

import numpy as np

from trialbook.errors import InputError
from trialbook.io.dates import DATE_TYPE
from trialbook.options.span import MONTHS_IN, SECONDS_IN, Span
from trialbook.problems.series.frequency import DAY, SECOND, UNITS, WEEK, Frequency, ticks_of
from trialbook.problems.series.spacing import FIRST_MONDAY, REGULAR_SHARE, find_frequency
from trialbook.problems.series.timetables import DAYS, Timetable

_NEWEST_TIMES = 2000  # that show a table's own step
_FEWEST_TIMES = 4
_RARE_DAY = 0.1  # of the busiest weekday's times: a shop with fewer is shut on that day
_USUAL_PAUSE = 0.99  # the quantile of the pauses between rows, beyond which the rows have ended
_NEGLIGIBLE = 0.02  # of a step's rows


def own_frequency(times: np.ndarray, timetable: Timetable | None = None) -> Frequency | None:
    """Give the step that these distinct times keep to, or None for times such as orders have."""
    newest = times[-_NEWEST_TIMES:]
    if len(newest) < _FEWEST_TIMES:
        return None
    best = find_frequency(newest, np.zeros(len(newest), int), timetable)
    assert best
    frequency, fit = best
    if fit.holds and fit.exact >= REGULAR_SHARE:
        return frequency
    are_dates = (newest == newest.astype(DAYS)).all()
    return Frequency("microsecond", DAY, FIRST_MONDAY) if are_dates else None


def frequency_for(every: str, own: Frequency | None, utc_offset: int) -> Frequency:
    """Weeks start on Monday, unless the table is by the week already. A table that has the very
    step keeps its own dates, such as the months' ends."""
    span = Span.parse(every)
    if span.unit in MONTHS_IN:
        asked = Frequency("month", int(span.amount * MONTHS_IN[span.unit]), 0)
    else:
        assert span.unit
        asked = Frequency("microsecond", int(span.amount * SECONDS_IN[span.unit]) * SECOND, 0)
        # Short steps are counted in UTC, yet an hour begins when the local clock says so.
        shift = utc_offset if asked.is_counted_in_utc else 0
        asked = replace(asked, anchor=FIRST_MONDAY + -shift % asked.step)
    if own is None or own.length <= DAY:
        return asked
    if own.step_name == asked.step_name:
        return own
    if own.step == WEEK and asked.unit == "microsecond" and asked.step % WEEK == 0:
        return replace(asked, anchor=own.anchor)
    return asked


def every_flag(frequency: Frequency) -> str:
    """Give the flag that sums rows by a table's own step of dates, for a message."""
    span = Span.of_seconds(frequency.step / SECOND)
    if frequency.unit == "month":
        span = Span(max(round(frequency.step), 1), "months")
    step = frequency.step_name
    words = step if step in ("week", "quarter", "year") else str(span).removeprefix("1 ")
    return f"--every {shlex.quote(words)}"


def refuse_finer_step(frequency: Frequency, own: Frequency | None, time: str) -> None:
    if own and own.length > frequency.length and own.step_name != frequency.step_name:
        raise InputError(
            f"{time!r} goes by the {own.step_name}, so its rows cannot be summed by the "
            f"{frequency.step_name}. Give --every a longer step, or bring rows with finer times."
        )


def steps_of(times: np.ndarray, frequency: Frequency) -> np.ndarray:
    """Give the position of the step that each time lies in."""
    nearest = frequency.place(times).positions
    return nearest - (times < _starts(nearest, frequency))


def on_own_steps(times: np.ndarray, own: Frequency | None) -> np.ndarray:
    """A weekly figure that is dated a day early for a holiday is still that week's."""
    if own is None or own.length <= DAY:
        return times
    return own.times(own.place(times).positions)


def whole_ends(times: np.ndarray, frequency: Frequency, own: Frequency | None) -> tuple[bool, bool]:
    """Tell whether these distinct times cover all of their first step, and all of their last."""
    first, last = steps_of(times[[0, -1]], frequency)
    if own and own.length > DAY:
        beyond = own.times(own.place(times[[0, -1]]).positions + np.array([-1, 1]))
        before, after = steps_of(beyond, frequency)
        return bool(before < first), bool(after > last)
    ticks = ticks_of(times, "microsecond")
    edges = _starts(np.array([first, first + 1, last, last + 1]), frequency)
    start, first_end, last_start, end = ticks_of(edges, "microsecond")
    # The first step is judged as a last one is, with time running backwards.
    mirrored = DAY - 1 - ticks[::-1]
    is_first_whole = _reaches_end(mirrored, DAY - first_end, DAY - start)
    return is_first_whole, _reaches_end(ticks, last_start, end)


def _starts(positions: np.ndarray, frequency: Frequency) -> np.ndarray:
    times = frequency.times(positions)
    if frequency.unit == "month" and not frequency.timetable:
        return times.astype("datetime64[M]").astype(DATE_TYPE)
    return times


def _reaches_end(ticks: np.ndarray, start: int, end: int) -> bool:
    """Tell whether the table is usually quiet from its last time until the `end` of that step.

    Time is measured by how many of the table's rows fall in the same part of any week, so nights
    and weekends count for nothing in a shop that is shut then. A short table goes by the day.
    """
    weekdays = np.bincount(ticks // DAY % 7, minlength=7)
    is_open = weekdays > _RARE_DAY * weekdays.max()
    days_left = np.arange(ticks[-1] // DAY + 1, end // DAY)
    if is_open[days_left % 7].any():
        return False
    cycle = next((length for length in UNITS.values() if 2 * length <= np.ptp(ticks)), SECOND)
    in_cycle = np.sort(ticks % cycle)

    def rows_before(times: np.ndarray) -> np.ndarray:
        return times // cycle * len(in_cycle) + np.searchsorted(in_cycle, times % cycle)

    pauses = rows_before(ticks[1:]) - rows_before(ticks[:-1] + 1)
    midnight = (ticks[-1] // DAY + 1) * DAY
    marks = rows_before(np.array([start, ticks[-1] + 1, min(midnight, end), end]))
    silence = marks[2] - marks[1]
    is_usual = not len(pauses) or silence <= np.quantile(pauses, _USUAL_PAUSE)
    return bool(is_usual or silence <= _NEGLIGIBLE * (marks[3] - marks[0]))
