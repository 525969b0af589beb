"""A long table, with a row for each series and time, becomes a `History`."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.kinds import kind_flag, type_columns
from trialbook.data.loading import resolve
from trialbook.data.rows import TypedRows
from trialbook.data.table import Column
from trialbook.errors import InputError, Notice
from trialbook.io.cells import as_text, distinct, listed
from trialbook.io.dates import OFFSET
from trialbook.io.notation import minus_notation
from trialbook.io.numerals import is_number
from trialbook.problems.series.assembly import assemble
from trialbook.problems.series.cells import Rows, codes_among, conformed, with_index
from trialbook.problems.series.frequency import Frequency
from trialbook.problems.series.history import History, Layout
from trialbook.problems.series.long_form import read_long_table, time_names, with_target_to_sum
from trialbook.problems.series.periods import DAY_NUMBERS, Periods, read_periods
from trialbook.problems.series.repeats import refuse_years_as_series
from trialbook.problems.series.summing import summed_frequency, with_earlier_zeros, with_first_steps
from trialbook.problems.series.timeline import frequency_of, times_of
from trialbook.problems.series.times import zone_of_offsets
from trialbook.settings import Settings

_MOST_SEARCHED = 10_000  # distinct cells, for those that are no numbers
_MOST_LEVELS = 50  # a column that changes among more values than this is a note or an identifier


def read_history(source: Any, settings: Settings) -> tuple[History, list[str], list[Notice]]:
    """Read a table for the first time. Give its history, notes on how it was read, and warnings."""
    if source is None or settings.horizon is None:
        raise InputError("forecast needs a table and a --horizon.")
    horizon = settings.horizon
    if not isinstance(horizon, int):
        raise InputError(
            f"--horizon '{horizon}' is a span, and a forecast counts steps. Give a whole number "
            "from 1 to 10,000; --every sets the step."
        )
    source = with_index(source, [*time_names(settings), *settings.series])
    grid, settings, parts, header = read_long_table(source, settings)
    counts_rows = False
    if settings.every:
        settings, counts_rows = with_target_to_sum(grid, settings)
    options = settings.reading
    roles = _roles(grid.names, settings)
    (time,) = roles["--time"]
    (target,) = roles["--target"]
    if settings.target is None:
        grid.notes.append(
            f"The target is the last free column, {target!r}; --target names another."
        )
    kinds = {resolve(name, grid.names, "--kind"): kind for name, kind in options.kind.items()}
    kinds |= dict.fromkeys(roles["--series"], "category")
    if _has_returns(grid.cells[grid.names.index(target)]):
        kinds.setdefault(target, "number")
    at = grid.names.index(time)
    like = DAY_NUMBERS if settings.every else None  # else those could be any numbered steps
    grid.cells[at], periods = read_periods(
        grid.cells[at], grid.typed, like, as_dates=kinds.get(time) != "number"
    )
    if kinds.get(time) == "date":
        periods = None
    grid.categories.discard(time)
    named = {name for names in roles.values() for name in names}
    # Rows that are summed have columns such as a customer's name, whose spelling does not matter.
    ignored = {*roles["--drop"], *(set(grid.names) - named if settings.every else ())}
    frame, found = type_columns(grid, replace(options, kind=kinds), ignored)
    columns = {column.name: column for column in found}
    rows = Rows(
        TypedRows.of(frame), dict(zip(grid.names, grid.cells, strict=True)), grid.row_numbers
    )
    _check_kinds(columns, roles, rows)

    series = rows.series_numbers(roles["--series"])
    others = [column for column in found if column.name not in named]
    attributes, observed = _other_columns(others, frame, series)
    time_column = _with_time_spelling(columns[time], periods, rows)
    if settings.every:
        frequency = summed_frequency(rows, time_column, settings.every)
        grid.notes.append(_of_summing(target, frequency, others, attributes))
        observed = ()
    else:
        frequency = frequency_of(rows, time_column, series)
    layout = Layout(
        time_column,
        columns[target],
        frequency,
        tuple(_with_codes(columns[name], rows) for name in roles["--series"]),
        attributes,
        tuple(columns[name] for name in roles["--known"]),
        observed,
        parts,
        settings.every,
        counts_rows,
    )
    history, warnings = assemble(rows, layout, horizon, series, others)
    if settings.every:
        history = with_first_steps(history)
    return replace(history, header=header), grid.notes, [*grid.warnings, *warnings]


def conform_history(
    frame: pd.DataFrame, layout: Layout, horizon: int
) -> tuple[History, list[Notice]]:
    """Read later rows as a model's own table was read."""
    rows, of_reading = conformed(frame, layout, layout.columns)
    series = rows.series_numbers([column.name for column in layout.series])
    history, warnings = assemble(rows, layout, horizon, series)
    if layout.every:
        history = with_earlier_zeros(history)
    return history, [*of_reading, *warnings]


def _has_returns(cells: pd.Series) -> bool:
    """What is forecast is an amount, so 2- is no grade, however few its values are."""
    if pd.api.types.is_numeric_dtype(cells):
        return False
    _, values = distinct(cells)
    return bool(minus_notation(values, declared=True))


def _of_summing(
    target: str, frequency: Frequency, others: Sequence[Column], attributes: Sequence[Column]
) -> str:
    """A column that changes from row to row describes an order, and no step."""
    step = frequency.step_name
    note = f"{target!r} is summed by the {step}, and a {step} with no row is 0."
    unused = [column.name for column in others if column not in attributes]
    return f"{note} Not used: {listed(unused, 8)}." if unused else note


def _with_time_spelling(time: Column, periods: Periods | None, rows: Rows) -> Column:
    """Add what it takes to write the coming times as the table would."""
    spelling = dict(time.spelling)
    if periods:
        spelling["periods"] = asdict(periods)
    if spelling.get("zone") == OFFSET:
        spelling["clock"] = zone_of_offsets(times_of(rows, time, True), rows.cells[time.name])
    return replace(time, spelling=spelling)


def _with_codes(column: Column, rows: Rows) -> Column:
    codes = codes_among(rows.typed[column.name].names)
    return replace(column, spelling=column.spelling | {"codes": codes}) if codes else column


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


def _check_kinds(columns: dict[str, Column], roles: dict[str, list[str]], rows: Rows) -> None:
    (target,) = roles["--target"]
    needs = {
        "--time": (
            ("date", "number"),
            "dates or numbers",
            "Write its times as 2024-01-31, 2024-01 or 2024Q1",
        ),
        "--target": (
            ("number",),
            "numbers",
            f"Name another column, or if these are numbers, pass {kind_flag(target, 'number')}",
        ),
        "--known": (("number", "category"), "numbers or categories", "Leave it out"),
    }
    for flag, (kinds, words, remedy) in needs.items():
        for name in roles[flag]:
            if columns[name].kind not in kinds:
                texts = map(as_text, rows.cells[name].dropna().unique()[:_MOST_SEARCHED])
                examples = listed(sorted(texts, key=is_number)[:3])
                raise InputError(f"{flag} needs {words}, but {name!r} holds {examples}. {remedy}.")
    (time,) = roles["--time"]
    for name in roles["--series"]:
        refuse_years_as_series(rows, time, name)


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
