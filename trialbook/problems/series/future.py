"""The known columns' values for the steps to come, and whether a model can go by them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from trialbook.data.conform import locate
from trialbook.data.levels import UNSEEN, Levels
from trialbook.data.rows import Categories
from trialbook.errors import InputError, Notice
from trialbook.io.cells import listed, rows_named
from trialbook.problems.series.cells import conformed
from trialbook.problems.series.design import Design, KnownValues
from trialbook.problems.series.history import History
from trialbook.problems.series.past import Targets
from trialbook.problems.series.summing import by_step
from trialbook.problems.series.timeline import times_of

_RARE_BLANKS = 0.1  # of the history's rows. Where blanks are commoner, they mean something.


def with_future(history: History, frame: pd.DataFrame) -> tuple[History, list[Notice]]:
    """Add the known columns' coming values. Rows that name no series hold for all of them."""
    layout = history.layout
    if not layout.known:
        raise InputError("--future is for --known columns, and there are none. Leave it out.")
    present = locate(list(frame.columns), [column.name for column in layout.series])
    keys = [column for column in layout.series if column.name in present]
    time = layout.time
    if "clock" in time.spelling:  # this history may show a clock change that training's did not
        time = replace(time, spelling=time.spelling | {"clock": history.zone})
    try:
        rows, of_reading = conformed(frame, layout, [time, *keys, *layout.known])
        times = times_of(rows, time, layout.frequency.is_counted_in_utc)
    except InputError as error:
        raise InputError(f"In --future: {error}") from None
    positions, on_step, is_open = layout.frequency.place(times)
    if layout.every:
        rows, positions = by_step(rows, layout, [column.name for column in keys])
        on_step = is_open = np.ones(len(positions), bool)
    names = [column.name for column in keys]
    given = rows.typed.to_frame()[names].astype(object).set_axis(range(len(names)), axis=1)
    given = given.assign(step=positions - history.start, row=range(len(given)))
    is_coming = given["step"].between(history.length, history.row_numbers.shape[1] - 1)
    given = given[on_step & is_open & is_coming]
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


def check_future(history: History, design: Design, targets: Targets) -> list[Notice]:
    """Refuse to forecast a step whose known columns are not given. Warn of values that are new."""
    known = [column.name for column in history.layout.known]
    span = history.layout.frequency.steps_in_words(design.horizon)
    is_absent = history.row_numbers[targets.series, targets.times] == 0
    if known and is_absent.any():
        raise InputError(
            f"The forecast needs {listed(known)} for the next {span}, and has no row for "
            f"{_first_of(history, targets, is_absent)}. Give those rows in --future, or after the "
            f"history with {history.layout.target.name!r} blank."
        )
    warnings = []
    for name, trained in design.known_values.items():
        values = history.varying[name][targets.series, targets.times]
        is_blank = np.isnan(values)
        if is_blank.any() and not trained.blank_share:
            raise InputError(
                f"The forecast needs {name!r} for the next {span}, and it is blank for "
                f"{_first_of(history, targets, is_blank)}, as it never was in training. Fill it in."
            )
        is_new = _are_new(values, history.levels.get(name), trained)
        is_new |= is_blank & (trained.blank_share < _RARE_BLANKS)
        if is_new.any():
            message = (
                f"{name!r} is {_in_words(values[is_new][0], history.levels.get(name))} for "
                f"{_first_of(history, targets, is_new)}. The model has not learned what that "
                f"does, so {is_new.sum():,} of its {len(is_new):,} forecasts and their bands may "
                "be far off. Give values like the history's."
            )
            warnings.append(Notice("unseen_future", name, message))
    return warnings


def _are_new(values: np.ndarray, levels: list[str] | None, trained: KnownValues) -> np.ndarray:
    """A number is new if it is further outside those of training than they are apart."""
    if levels is None:
        width = trained.high - trained.low
        return (values < trained.low - width) | (values > trained.high + width)
    codes = np.nan_to_num(values, nan=-1).astype(int)
    return Levels(trained.levels, had_gaps=True).match(Categories(codes, levels)) == UNSEEN


def _in_words(value: float, levels: list[str] | None) -> str:
    if np.isnan(value):
        return "blank"
    return f"{value:g}" if levels is None else listed([levels[int(value)]])


def _first_of(history: History, targets: Targets, chosen: np.ndarray) -> str:
    first = chosen.argmax()
    when = history.when(targets.times[first])
    if history.layout.series:
        return f"{when} in {history.series_names[targets.series[first]]!r}"
    return when
