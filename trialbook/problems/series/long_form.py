"""Brings a table to one column of times and one of values, be it the first or a later one."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trialbook.data.conform import locate, row_numbers_of
from trialbook.data.loading import resolve
from trialbook.errors import InputError, Notice
from trialbook.io.cells import as_text, distinct, folded, listed
from trialbook.io.formats import read_grid
from trialbook.io.grid import Expectation, Grid
from trialbook.problems.series.history import Layout
from trialbook.problems.series.periods import kind_of_time
from trialbook.problems.series.time_parts import TimePart, time_parts, with_joined_time
from trialbook.problems.series.wide import (
    Steps,
    are_numbers,
    descriptive_columns,
    has_blanks_for_zeros,
    is_filled,
    is_identifier,
    lacks_years,
    melted,
    naming_columns,
    step_between,
    step_columns,
    without_total_rows,
)
from trialbook.settings import Settings

VALUE = "value"  # the target of a table with a column for each step, unless --target names it
ROWS = "rows"  # as a target that is no column, it counts the rows of a step


class LongTable(NamedTuple):
    grid: Grid
    settings: Settings  # with the grid's one column as `time`
    time_parts: tuple[TimePart, ...]
    header: tuple[str, ...]  # by which that of a later file is found


def time_names(settings: Settings) -> list[Any]:
    return list(settings.time) if isinstance(settings.time, tuple) else [settings.time]


def read_long_table(source: Any, settings: Settings) -> LongTable:
    """Read a table for the first time."""
    grid = _read(source, settings)
    names = _time_columns(time_names(settings), grid.names)
    if len(names) > 1:
        return _of_time_parts(grid, names, settings)
    if names:
        return LongTable(grid, replace(settings, time=names[0]), (), tuple(grid.names))
    if not grid.has_header and settings.reading.header is None:  # 202401 was taken for data
        with_header = replace(settings, reading=replace(settings.reading, header=True))
        headed = _read(source, with_header)
        if step_columns(headed.names):
            return _of_step_columns(source, headed, with_header)
    if step_columns(grid.names):
        return _of_step_columns(source, grid, settings)
    if settings.time is None:
        raise InputError(f"forecast needs --time, the column of times.{_likely_time(grid)}")
    (time,) = (resolve(name, grid.names, "--time") for name in time_names(settings))
    return LongTable(grid, replace(settings, time=time), (), tuple(grid.names))


def with_target_to_sum(grid: Grid, settings: Settings) -> tuple[Settings, bool]:
    """Name the last free column of amounts as the target. With none, add one that counts the rows,
    and tell that."""
    target = settings.target
    if target is None:
        named = [settings.time, *settings.series, *settings.known, *settings.drop]
        taken = {resolve(name, grid.names, "The column") for name in named}
        columns = zip(grid.names, grid.cells, strict=True)
        amounts = [
            name for name, cells in columns if name not in taken and _are_amounts(name, cells)
        ]
        target = amounts[-1] if amounts else ROWS
        choice = f"the last free column of amounts, {target!r}" if amounts else "the number of rows"
        grid.notes.append(f"The target is {choice}; --target names another.")
    counts_rows = target == ROWS and not locate(grid.names, [ROWS])
    if counts_rows:
        grid.names.append(ROWS)
        grid.cells.append(pd.Series(np.ones(len(grid.row_numbers))))
    return replace(settings, target=target), counts_rows


def as_long_table(
    frame: pd.DataFrame, layout: Layout
) -> tuple[pd.DataFrame, np.ndarray, list[Notice]]:
    """Give later rows the columns that a model's own table came to have, and their row numbers."""
    numbers = row_numbers_of(frame)
    long = frame.copy(deep=False)
    warnings = []
    if not locate(list(frame.columns), [layout.time.name]):
        cells = [column for _, column in frame.reset_index(drop=True).items()]
        grid = _as_trained(Grid([*map(as_text, frame.columns)], cells, numbers), layout)
        long = pd.concat(grid.cells, axis=1, keys=grid.names) if grid.cells else long
        long.attrs = frame.attrs
        numbers = grid.row_numbers
        warnings = grid.warnings
    if layout.counts_rows and not locate(list(long.columns), [layout.target.name]):
        long[layout.target.name] = 1.0
    return long, numbers, warnings


def _as_trained(grid: Grid, layout: Layout) -> Grid:
    time = layout.time.name
    part_names = [part.name for part in layout.time_parts]
    steps = step_columns(grid.names)
    if steps:
        *year, step = part_names or [time]
        wanted = [*year, *(column.name for column in (*layout.series, *layout.attributes))]
        labels = [grid.names[position] for position in locate(grid.names, wanted).values()]
        grid = melted(without_total_rows(grid, steps), steps, labels, step, layout.target.name)
        if layout.every:
            grid.keep_rows(is_filled(grid.cells[-1]))
    if not part_names:
        return grid
    positions = locate(grid.names, part_names)
    absent = [part.name for part in layout.written_parts if part.name not in positions]
    if absent or not positions:
        raise InputError(
            f"The rows lack {listed(absent or [time])} of the time; their columns are "
            f"{listed(grid.names, 10)}. Add or rename what is missing."
        )
    parts = [
        replace(part, name=grid.names[positions[part.name]])
        for part in layout.time_parts
        if part.name in positions
    ]
    return with_joined_time(grid, parts, time)


def _read(source: Any, settings: Settings) -> Grid:
    named = [*time_names(settings), *settings.series, *settings.reading.kind]
    expected = Expectation(settings.target, categories={*map(folded, filter(None, named))})
    return read_grid(source, settings.reading, expected)


def _time_columns(given: Sequence[Any], header: Sequence[str]) -> list[str]:
    """Give the columns that --time names, or none unless the table has them all.

    `mlflow run` hands several names over as one word.
    """
    known = set(map(folded, header))
    texts = list(map(as_text, given))
    joined = ",".join(texts)
    for names in (texts, joined.split(","), re.split(r"[\s,]+", joined)):
        if known.issuperset(map(folded, names)):
            return list(dict.fromkeys(resolve(name.strip(), header, "--time") for name in names))
    return []


def _of_time_parts(grid: Grid, names: list[str], settings: Settings) -> LongTable:
    roles = {"--target": [settings.target], "--series": settings.series}
    roles |= {"--known": settings.known, "--drop": settings.drop}
    for flag, given in roles.items():
        for name in locate(given, names):
            raise InputError(f"{name!r} is both --time and {flag}. Give it one role.")
    parts = time_parts(grid, names)
    time = " + ".join(names)
    joined = with_joined_time(grid, parts, time)
    return LongTable(joined, replace(settings, time=time), parts, tuple(grid.names))


def _of_step_columns(source: Any, grid: Grid, settings: Settings) -> LongTable:
    dropped = [resolve(name, grid.names, "--drop") for name in settings.drop]
    steps = step_columns([name for name in grid.names if name not in dropped])
    labels = [name for name in grid.names if name not in (*steps, *dropped)]
    _check_step_columns(grid, steps, settings)
    grid = without_total_rows(grid, steps)
    year = [_year_column(grid, labels)] if lacks_years(steps) else []
    series = [resolve(name, labels, "--series") for name in settings.series]
    if not series:
        series = naming_columns(grid, labels)
        if not series and len(grid.row_numbers) > 1:
            raise InputError("No column names the table's rows. Add one, such as a part's number.")
        series = [name for name in series if name not in year]
        is_converted = any(grid.cells[grid.names.index(name)].dtype == float for name in series)
        if is_converted and not grid.typed:  # a name such as 007 must stay as it was written
            settings = replace(settings, series=tuple(series))
            return _of_step_columns(source, _read(source, settings), settings)

    keys = [*year, *series]
    labels = [*keys, *descriptive_columns(grid, [name for name in labels if name not in keys])]
    step = step_between(steps)
    time = as_text(time_names(settings)[-1]) or _unused(step, labels)
    target = as_text(settings.target) or _unused(VALUE, [*labels, time])
    if time == target:
        raise InputError(f"{time!r} is both --time and --target. Give it one role.")
    note = f"There is a column for each {step}. Those are read as {time!r} and {target!r}"
    grid.notes.append(f"{note}, for each {listed(series, 10)}." if series else f"{note}.")
    long = melted(grid, steps, labels, time, target)
    every = settings.every
    if not every and step not in ("year", "step") and has_blanks_for_zeros(long.cells[-1]):
        every = f"1 {step}"
        grid.notes.append("The counts go down to 1 and none is 0, so a blank stands for no row.")
    if every:
        long.keep_rows(is_filled(long.cells[-1]))
    kinds = {
        name: kind for name, kind in settings.reading.kind.items() if locate(long.names, [name])
    }
    settings = replace(settings, time=time, target=target, series=tuple(series), every=every)
    settings = replace(settings, drop=(), reading=replace(settings.reading, kind=kinds))
    if year:
        return _of_time_parts(long, [*year, time], settings)
    return LongTable(long, settings, (), tuple(long.names))


def _check_step_columns(grid: Grid, steps: Steps, settings: Settings) -> None:
    has_steps = f"The table has a column for each step ({listed(list(steps))})"
    if not steps:
        raise InputError("--drop leaves too few of the table's steps. Drop fewer columns.")
    if settings.known:
        raise InputError(
            f"{has_steps}, so --known has no values over time. Leave it out, or give a row for "
            "each series and time."
        )
    if settings.target is not None and locate(grid.names, [as_text(settings.target)]):
        raise InputError(
            f"{has_steps}, so --target only names their values, and {settings.target!r} is taken. "
            "Give another name, or none."
        )


def _year_column(grid: Grid, labels: Sequence[str]) -> str:
    for name in labels:
        values = distinct(grid.cells[grid.names.index(name)])[1]
        if {kind_of_time(as_text(value)) for value in values} == {"year"}:
            return name
    raise InputError(
        "The table has a column for each month, but no years. Write the headers as Jan 2024, or "
        "add a column with each row's year."
    )


def _are_amounts(name: str, cells: pd.Series) -> bool:
    is_label = is_identifier(name) or name.startswith("Unnamed: ")
    return not is_label and are_numbers(cells.iloc[:: len(cells) // 1000 + 1])


def _unused(name: str, taken: Sequence[str]) -> str:
    return _unused(f"{name}_new", taken) if locate(taken, [name]) else name


def _likely_time(grid: Grid) -> str:
    for name, cells in zip(grid.names, grid.cells, strict=True):
        if kind_of_time(as_text(cells.iat[0])):
            return f" Pass --time {shlex.quote(name)}, if that is the one."
    return f" The columns are {listed(grid.names, 10)}."
