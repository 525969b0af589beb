"""The plan of a table's split: a stored one, the one that flags name, or else by the evidence."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.gaps import is_clearly_shorter
from trialbook.data.loading import find_column
from trialbook.data.split import Split, make_folds
from trialbook.data.split_plan import SplitPlan
from trialbook.data.table import Table
from trialbook.data.units import as_time
from trialbook.errors import InputError
from trialbook.io.cells import listed, rows_named
from trialbook.options.span import Span
from trialbook.settings import Settings

_ALONE = 0.98  # of the rows have a --group value of their own
_MOST_UNLEARNED = 0.2  # of the test rows have a class that training lacks


def plan_split(
    table: Table,
    rows: np.ndarray,
    settings: Settings,
    split_by: Callable[[SplitPlan], Split],
    stored: dict[str, Any] | None = None,
    has_new_rows: bool = False,
) -> SplitPlan:
    """`rows` leaves out a user's own test rows. The settings name their columns exactly.

    A stored plan is kept. With new rows, it gains a gap if their labels turn out to need one, or
    if there is room for one by now.
    """
    if settings.time is not None:
        _check_times(table, settings.time, rows)
    reserved = [] if settings.weight is None else [settings.weight]
    works = partial(_works, table, settings, split_by)
    if stored is not None:
        plan = SplitPlan.restored(stored, table)
        if plan.gap or not has_new_rows:
            return plan
        if plan.short_clock is not None:
            afresh = plan_split(table, rows, settings, split_by)
            return afresh if afresh.looks_ahead else plan
    elif settings.group is not None or settings.time is not None:
        plan = _plan_by_flags(table, rows, settings)
    elif settings.split == "random":
        plan = SplitPlan()
    else:
        from trialbook.data.evidence.choice import plan_by_evidence

        plan = plan_by_evidence(table, rows, reserved, works)
    is_by_evidence = plan.found and stored is None
    if plan.time and plan.group is None and settings.split == "auto" and not is_by_evidence:
        from trialbook.data.evidence.choice import with_gap_by_evidence

        plan = with_gap_by_evidence(plan, table, rows, reserved, works)
    if settings.gap is None:
        return plan
    plan = _with_given_gap(plan, table, rows, settings, works)
    if plan.window and settings.test_data is not None and split_by(plan).lacks_gap:
        raise InputError(
            f"--gap '{settings.gap}' cannot be left before --test-data, whose rows begin too soon "
            f"in {listed(plan.clock)}: few training rows would remain. Keep only later rows in the "
            "test table, or leave --gap out."
        )
    return plan


def _with_given_gap(
    plan: SplitPlan,
    table: Table,
    rows: np.ndarray,
    settings: Settings,
    works: Callable[[SplitPlan], bool],
) -> SplitPlan:
    """--gap overrules the evidence, and asks for a split by time where that found none."""
    assert settings.gap is not None
    gap = settings.gap if Span.parse(settings.gap).amount else None
    if plan.looks_ahead:
        is_short = is_clearly_shorter(table, plan.clock, gap, plan.looks_ahead)
        by_time = replace(
            plan, time=plan.clock, group=None, short_clock=None, gap=gap, gap_is_short=is_short
        )
        if plan.short_clock is None or is_short or works(by_time):
            return by_time
        return replace(plan, looks_ahead=gap)
    if gap is None:
        return plan
    if not plan.time and plan.found:
        from trialbook.data.evidence.clocks import clocks_of, long_clocks

        clocks = clocks_of(table, rows, ())
        for clock in long_clocks(clocks, rows) or clocks:
            if clock.dates_most_of(rows) and not clock.is_attribute:
                plan = SplitPlan(time=clock.columns, found=True)
                break
    if plan.time is None:
        raise InputError(f"--gap '{gap}' needs a split by time, but {_why_not_by_time(settings)}.")
    return replace(plan, gap=gap)


def _why_not_by_time(settings: Settings) -> str:
    if settings.group is not None:
        return (
            f"--group {settings.group!r} asks for one by groups. Leave out --group to score these "
            "groups' later rows, or --gap to score new groups, which need none"
        )
    if settings.split == "random":
        return "--split random asks for one at random. Leave out one of the two"
    return "no column of times was found. Name it with --time, or leave --gap out"


def _plan_by_flags(table: Table, rows: np.ndarray, settings: Settings) -> SplitPlan:
    time = None if settings.time is None else (settings.time,)
    part = None
    if settings.group is not None:
        part = _part_to_group_by(table, settings.group, rows)
    return SplitPlan(group=settings.group, part=part, time=time)


def _part_to_group_by(table: Table, name: str, rows: np.ndarray) -> str | None:
    """A column in which each row is alone keeps nothing together, but a part of it may."""
    values = table.frame[name].take(rows).dropna()
    if values.nunique() < _ALONE * len(values):
        return None
    from trialbook.data.evidence.groups import repeating_part

    part = repeating_part(table, find_column(table, name, "--group"))
    if part is None and values.is_unique:
        raise InputError(
            f"--group {name!r} has a different value in every row, so it keeps no rows together. "
            "Name the column that related rows share, or use --id for one that names the rows."
        )
    return part


def _check_times(table: Table, name: str, rows: np.ndarray) -> None:
    values = table.frame[name]
    empty = rows[values.isna().to_numpy()[rows]]
    if len(empty):
        raise InputError(
            f"--time {name!r} is empty in {rows_named(table.row_numbers[empty])}. Fill in the "
            "times, remove those rows, or leave --time out: a log is found in spite of them."
        )
    # A month's name is read too, but tells no time without its year.
    if isinstance(values.dtype, pd.CategoricalDtype) and not (as_time(values)[rows] > 12).all():
        raise InputError(
            f"--time needs dates or numbers, but {name!r} holds text such as "
            f"{values.cat.categories[0]!r}. Write its dates as 2024-01-31."
        )


def _works(
    table: Table, settings: Settings, split_by: Callable[[SplitPlan], Split], plan: SplitPlan
) -> bool:
    """The plan gives two folds or more, and test rows whose classes training has seen."""
    if plan.found and all(column.name in plan.left_out for column in table.features):
        return False
    try:
        split = split_by(plan)
        make_folds(np.zeros(len(table), int), split, settings.folds, 0, stratify=False)
    except InputError:
        return False
    if not table.classes or split.given or not len(split.test):
        return True
    tested = table.labels[split.test]
    unlearned = ~np.isin(tested, table.labels[split.train])
    return bool(np.ptp(tested) > 0 and unlearned.mean() <= _MOST_UNLEARNED)
