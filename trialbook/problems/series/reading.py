"""A long table, with a row for each series and time, becomes a `History`."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.conform import conform, locate
from trialbook.data.kinds import type_columns
from trialbook.data.loading import resolve
from trialbook.data.rows import Categories, TypedRows
from trialbook.data.table import Column
from trialbook.errors import InputError, Notice
from trialbook.io.cells import as_text, folded, listed, rows_named
from trialbook.io.formats import read_grid
from trialbook.io.grid import Expectation
from trialbook.problems.series.frequency import HOUR, Frequency, find_frequency
from trialbook.problems.series.history import History, Layout
from trialbook.problems.series.times import (
    may_be_clock_change,
    time_in_words,
    wall_clock,
    with_periods_as_dates,
)
from trialbook.settings import Settings

_MOST_LEVELS = 50  # a column that changes among more values than this is a note or an identifier
# A table is refused if fewer of its steps have a row, since a mistyped year is the usual cause.
_LEAST_FILLED = 0.05
_MANY_MISSING = 0.1  # of the steps within the series' lives


@dataclass(frozen=True, eq=False)
class _Rows:
    """A table's rows, both typed and as written."""

    typed: TypedRows
    cells: dict[str, pd.Series]
    numbers: np.ndarray  # as an editor shows them


def read_history(source: Any, settings: Settings) -> tuple[History, list[str], list[Notice]]:
    """Read a table for the first time. Give its history, notes on how it was read, and warnings."""
    if source is None or settings.time is None or settings.horizon is None:
        raise InputError("forecast needs a table, its --time column and a --horizon.")
    options = settings.reading
    as_written = {folded(name) for name in (*settings.series, *options.kind)}
    grid = read_grid(source, options, Expectation(settings.target, categories=as_written))
    roles = _roles(grid.names, settings)
    (time,) = roles["--time"]
    (target,) = roles["--target"]
    if settings.target is None:
        grid.notes.append(
            f"The target is the last free column, {target!r}; --target names another."
        )
    at = grid.names.index(time)
    grid.cells[at] = with_periods_as_dates(grid.cells[at])
    kinds = {resolve(name, grid.names, "--kind"): kind for name, kind in options.kind.items()}
    kinds |= dict.fromkeys(roles["--series"], "category")
    frame, found = type_columns(grid, replace(options, kind=kinds), roles["--drop"])
    columns = {column.name: column for column in found}
    rows = _Rows(
        TypedRows.of(frame), dict(zip(grid.names, grid.cells, strict=True)), grid.row_numbers
    )
    _check_kinds(columns, roles, rows)

    series = _series_numbers(rows, roles["--series"])
    named = {name for names in roles.values() for name in names}
    others = [column for column in found if column.name not in named]
    attributes, observed = _other_columns(others, frame, series)
    layout = Layout(
        columns[time],
        columns[target],
        _frequency_of(rows, columns[time], series),
        tuple(columns[name] for name in roles["--series"]),
        attributes,
        tuple(columns[name] for name in roles["--known"]),
        observed,
    )
    history, warnings = _assembled(rows, layout, settings.horizon, others)
    return history, grid.notes, [*grid.warnings, *warnings, *_missing_steps(history)]


def conform_history(
    frame: pd.DataFrame, layout: Layout, horizon: int
) -> tuple[History, list[Notice]]:
    """Read later rows as a model's own table was read."""
    rows, of_reading = _conformed(frame, layout.columns)
    history, warnings = _assembled(rows, layout, horizon)
    return history, [*of_reading, *warnings, *_missing_steps(history)]


def with_future(history: History, frame: pd.DataFrame) -> tuple[History, list[Notice]]:
    """Add the known columns' coming values. Rows that name no series hold for all of them."""
    layout = history.layout
    if not layout.known:
        raise InputError("--future is for --known columns, and there are none. Leave it out.")
    present = locate(list(frame.columns), [column.name for column in layout.series])
    keys = [column for column in layout.series if column.name in present]
    try:
        rows, of_reading = _conformed(frame, [layout.time, *keys, *layout.known])
        positions, on_step = layout.frequency.positions(_times(rows, layout.time, layout.frequency))
    except InputError as error:
        raise InputError(f"In --future: {error}") from None
    names = [column.name for column in keys]
    given = rows.typed.to_frame()[names].astype(object).set_axis(range(len(names)), axis=1)
    given = given.assign(step=positions - history.start, row=range(len(given)))
    is_coming = given["step"].between(history.length, history.row_numbers.shape[1] - 1)
    given = given[on_step & is_coming]
    ours = history.fixed[names].astype(object).set_axis(range(len(names)), axis=1)
    ours = ours.assign(series=range(len(ours)))
    pairs = given.merge(ours, on=list(range(len(names))) or None, how="inner" if names else "cross")
    row = pairs["row"].to_numpy()
    cells = (pairs["series"].to_numpy(), pairs["step"].to_numpy())

    row_numbers = history.row_numbers.copy()
    row_numbers[cells] = rows.numbers[row]
    varying = dict(history.varying)
    levels = dict(history.levels)
    for name in (column.name for column in layout.known):
        values = rows.typed[name]
        if isinstance(values, Categories):
            levels[name] = list(dict.fromkeys([*levels[name], *values.names]))
            codes = pd.Index(levels[name]).get_indexer(values.names)
            values = np.append(codes, np.nan)[values.codes]
        varying[name] = varying[name].copy()
        varying[name][cells] = values[row]
        kept = varying[name][cells]
        differs = (kept != values[row]) & ~(np.isnan(kept) & np.isnan(values[row]))
        if differs.any():
            raise InputError(
                f"--future gives {name!r} two values for one series and time, as in "
                f"{rows_named(np.unique(rows.numbers[row[differs]]))}. Keep one, or add the "
                "--series columns."
            )
    return replace(history, varying=varying, levels=levels, row_numbers=row_numbers), of_reading


def _roles(header: Sequence[str], settings: Settings) -> dict[str, list[str]]:
    """Give the columns that each flag names, and refuse one that is named for two roles."""
    given: dict[str, Sequence[Any]] = {
        "--time": [settings.time],
        "--target": [] if settings.target is None else [settings.target],
        "--series": settings.series,
        "--known": settings.known,
        "--drop": settings.drop,
    }
    taken: dict[str, str] = {}
    for flag, names in given.items():
        for name in (resolve(name, header, flag) for name in names):
            if taken.setdefault(name, flag) != flag:
                raise InputError(f"{name!r} is both {taken[name]} and {flag}. Give it one role.")
    if settings.target is None:
        free = [name for name in header if name not in taken]
        if not free:
            raise InputError("Every column has another role, so none is left to forecast.")
        taken[free[-1]] = "--target"
    return {flag: [name for name in taken if taken[name] == flag] for flag in given}


def _check_kinds(columns: dict[str, Column], roles: dict[str, list[str]], rows: _Rows) -> None:
    needs = {
        "--time": (("date", "number"), "dates or numbers", "Write its dates as 2024-01-31"),
        "--target": (("number",), "numbers", "Name another column"),
        "--known": (("number", "category"), "numbers or categories", "Leave it out"),
    }
    for flag, (kinds, words, remedy) in needs.items():
        for name in roles[flag]:
            if columns[name].kind not in kinds:
                examples = listed(map(as_text, rows.cells[name].dropna().unique()[:3]))
                raise InputError(f"{flag} needs {words}, but {name!r} holds {examples}. {remedy}.")


def _conformed(frame: pd.DataFrame, columns: Sequence[Column]) -> tuple[_Rows, list[Notice]]:
    """The first of the columns is the time."""
    positions = locate(list(frame.columns), [column.name for column in columns])
    time = columns[0]
    if time.name in positions and time.kind == "date":
        frame = frame.copy(deep=False)
        at = positions[time.name]
        frame.isetitem(at, with_periods_as_dates(frame.iloc[:, at]).array)
    typed, of_reading = conform(frame, columns)
    if not len(typed):
        raise InputError("There are no rows. Give the series' recent history.")
    cells = {name: frame.iloc[:, at] for name, at in positions.items()}
    return _Rows(typed, cells, frame.attrs.get("first_row", 1) + np.arange(len(frame))), of_reading


def _series_numbers(rows: _Rows, names: Sequence[str]) -> np.ndarray:
    """Number the series in the order of their names, so that the rows' order changes nothing."""
    numbers = np.zeros(len(rows.typed), np.int64)
    for name in names:
        values = rows.typed[name]
        ranks = np.append(np.argsort(np.argsort(values.names)), len(values.names))
        numbers = np.unique_inverse(numbers * len(ranks) + ranks[values.codes]).inverse_indices
    return numbers


def _other_columns(
    others: Sequence[Column], frame: pd.DataFrame, series: np.ndarray
) -> tuple[tuple[Column, ...], tuple[Column, ...]]:
    """Sort the columns that no flag names into attributes and observed ones, or leave them out."""
    attributes = []
    observed = []
    for column in others:
        values = frame[column.name]
        if column.kind not in ("number", "category") or values.nunique() < 2:
            continue
        if values.groupby(series).nunique().max() == 1 and not column.missing:
            attributes.append(column)
        elif column.kind == "number" or values.nunique() <= _MOST_LEVELS:
            observed.append(column)
    return tuple(attributes), tuple(observed)


def _frequency_of(rows: _Rows, time: Column, series: np.ndarray) -> Frequency:
    frequency = find_frequency(_times(rows, time, None), series, time.name)
    if frequency.is_counted_in_utc and "zone" in time.spelling:
        return find_frequency(_times(rows, time, frequency), series, time.name)
    return frequency


def _times(rows: _Rows, time: Column, frequency: Frequency | None) -> np.ndarray:
    """Give the times on the clock that steps of this frequency are counted by."""
    times = rows.typed[time.name]
    is_empty = np.isnan(times)
    if is_empty.any():
        raise InputError(
            f"The time {time.name!r} is empty in {rows_named(rows.numbers[is_empty])}. Fill in the "
            "times, or remove those rows."
        )
    if frequency and frequency.is_counted_in_utc:
        return times
    return wall_clock(times, time.spelling.get("zone"), rows.cells[time.name])


def _assembled(
    rows: _Rows, layout: Layout, horizon: int, others: Sequence[Column] = ()
) -> tuple[History, list[Notice]]:
    """Rows after the last value of the target give the known columns' future."""
    names = [column.name for column in layout.series]
    times = _times(rows, layout.time, layout.frequency)
    positions, on_step = layout.frequency.positions(times)
    target = rows.typed[layout.target.name]
    warnings = _off_step_rows(rows, layout, times, on_step)
    valued = positions[on_step & ~np.isnan(target)]
    if not len(valued):
        raise InputError(f"{layout.target.name!r} has no values. Give the series' history.")
    start = int(valued.min())
    length = int(valued.max()) - start + 1
    _check_span(valued, layout)
    kept = np.flatnonzero(on_step & (positions >= start) & (positions < start + length + horizon))
    series = np.unique_inverse(_series_numbers(rows, names)[kept]).inverse_indices
    shape = (series.max() + 1, length + horizon)
    cells = np.ravel_multi_index((series, positions[kept] - start), shape)
    _refuse_repeats(rows, kept, cells, times[kept], layout, others)

    def side_by_side(values: Any) -> np.ndarray:
        """The hour that a clock change repeats gets the mean of its two rows, or the later code."""
        if isinstance(values, Categories):
            spread = np.full(shape, np.nan)
            spread.flat[cells] = np.where(values.codes < 0, np.nan, values.codes)[kept]
            return spread
        is_known = ~np.isnan(values[kept])
        counts = np.bincount(cells[is_known], minlength=np.prod(shape))
        sums = np.bincount(cells[is_known], values[kept][is_known], np.prod(shape))
        return np.where(counts > 0, sums / counts.clip(1), np.nan).reshape(shape)

    first_rows = kept[np.unique(series, return_index=True)[1]]
    fixed = [column.name for column in (*layout.series, *layout.attributes)]
    varying = [column.name for column in (*layout.known, *layout.observed)]
    written = {name: rows.cells[name].iloc[first_rows].array for name in names}
    row_numbers = np.zeros(shape, np.int64)
    row_numbers.flat[cells] = rows.numbers[kept]
    history = History(
        layout,
        start,
        side_by_side(target)[:, :length],
        rows.typed.take(first_rows, fixed).to_frame(),
        pd.DataFrame(written, index=pd.RangeIndex(len(first_rows))),
        {name: side_by_side(rows.typed[name]) for name in varying},
        {
            name: rows.typed[name].names
            for name in varying
            if isinstance(rows.typed[name], Categories)
        },
        row_numbers,
        tuple(rows.cells),
    )
    return history, warnings


def _off_step_rows(
    rows: _Rows, layout: Layout, times: np.ndarray, on_step: np.ndarray
) -> list[Notice]:
    if on_step.all():
        return []
    name = layout.time.name
    problem = (
        f"{name!r} goes by the {layout.frequency.step_name}, and "
        f"{time_in_words(times[~on_step][0])} is not on such a step"
    )
    if on_step.mean() < 0.5:
        raise InputError(f"{problem}. Give times that are spaced as the model's table had them.")
    message = f"{problem}, so {rows_named(rows.numbers[~on_step])} cannot be used."
    return [Notice("off_step_rows", name, message)]


def _check_span(positions: np.ndarray, layout: Layout) -> None:
    distinct = np.unique(positions)
    if len(distinct) >= _LEAST_FILLED * (np.ptp(distinct) + 1):
        return
    at = np.diff(distinct).argmax()
    before, after = layout.frequency.times(distinct[at : at + 2])
    raise InputError(
        f"{layout.time.name!r} jumps from {time_in_words(before)} to {time_in_words(after)}, and "
        "most of its steps have no row. Correct the stray times, or sum the rows by a longer step."
    )


def _refuse_repeats(
    rows: _Rows,
    kept: np.ndarray,
    cells: np.ndarray,
    times: np.ndarray,
    layout: Layout,
    others: Sequence[Column],
) -> None:
    counts = np.bincount(cells)[cells]
    repeated = np.flatnonzero(counts > 1)
    if not len(repeated) or _is_clock_change(times[repeated], counts.max(), layout):
        return
    first = repeated[0]
    where = rows_named(rows.numbers[kept[cells == cells[first]]])
    problem = f"{layout.time.name!r} has {time_in_words(times[first])} more than once ({where})"
    telling = _telling_columns(rows, kept, cells, others)
    if not telling:
        raise InputError(
            f"{problem}. Keep one row for each series and time: remove the copies, or sum them."
        )
    flag = shlex.join(["--series", *(column.name for column in layout.series), *telling])
    raise InputError(f"{problem}. To tell the series apart, pass {flag}.")


def _is_clock_change(times: np.ndarray, most_rows: int, layout: Layout) -> bool:
    """Tell whether the repeated times are at most one hour a year, in an autumn night."""
    if layout.zone or layout.frequency.unit != "microsecond" or layout.frequency.step > HOUR:
        return False
    hours = np.unique(times.astype("datetime64[h]"))
    years = np.unique(hours.astype("datetime64[Y]"))
    return most_rows == 2 and len(hours) == len(years) and bool(may_be_clock_change(hours).all())


def _telling_columns(
    rows: _Rows, kept: np.ndarray, cells: np.ndarray, others: Sequence[Column]
) -> list[str]:
    """Find a few columns that, with the time, leave no repeats and make few series."""
    candidates = {}
    for column in others:
        values = rows.typed[column.name][kept]
        if isinstance(values, Categories):
            candidates[column.name] = values.codes.astype(np.int64) + 1
        elif column.kind == "number" and not (values % 1).any():
            candidates[column.name] = np.unique_inverse(values).inverse_indices
    # A series column's values recur at many times, so it has about as many as one time has rows.
    most_values = 3 * np.bincount(cells).max()
    counts = {name: len(np.unique(codes)) for name, codes in candidates.items()}
    names = sorted((name for name in counts if counts[name] <= most_values), key=counts.__getitem__)

    def are_enough(chosen: Sequence[str]) -> bool:
        keys = pd.DataFrame(np.column_stack([cells, *(candidates[name] for name in chosen)]))
        return not keys.duplicated().any()

    if not are_enough(names):
        return []
    for name in sorted(names, key=lambda name: isinstance(rows.typed[name], Categories)):
        fewer = [other for other in names if other != name]
        if are_enough(fewer):
            names = fewer
    return [name for name in candidates if name in names]


def _missing_steps(history: History) -> list[Notice]:
    """Sales are often exported without their days of no sale, which changes every forecast."""
    is_seen = ~np.isnan(history.values)
    lives = np.where(is_seen.any(axis=1), history.last_seen - is_seen.argmax(axis=1) + 1, 0)
    share = 1 - is_seen.sum() / lives.sum()
    if share < _MANY_MISSING or np.nanmin(history.values) <= 0:
        return []
    name = history.layout.target.name
    message = (
        f"{share:.0%} of the steps have no value of {name!r}, and none is 0. They are taken as "
        "unknown. If no row means 0, add those rows, or the forecasts will be too high."
    )
    return [Notice("missing_steps", name, message)]
