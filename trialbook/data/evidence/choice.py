"""Choose the split that is true to a table."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from trialbook.data.evidence.clocks import Clock, clocks_of, long_clocks, step_counters
from trialbook.data.evidence.copies import find_copies
from trialbook.data.evidence.groups import (
    Grouping,
    groupings,
    groups_that_matter,
    groups_with_one_label,
)
from trialbook.data.evidence.probe import FEWEST_ROWS, Probe
from trialbook.data.evidence.recurrence import may_recur
from trialbook.data.evidence.snapshots import Snapshots, find_snapshots
from trialbook.data.evidence.time import evidence_of_dates, evidence_of_order
from trialbook.data.split_plan import SplitPlan, span_in_words
from trialbook.data.table import Table
from trialbook.data.units import time_numbers
from trialbook.io.cells import listed

_FEWEST_ENTITIES = 20  # to hold some out, and to fold the others

# Says whether a plan leaves enough to train and to test on.
Works = Callable[[SplitPlan], bool]


def plan_by_evidence(
    table: Table, rows: np.ndarray, reserved: Collection[str], works: Works
) -> SplitPlan:
    """Look for copies, groups and time in these rows, and in columns that are not `reserved`."""
    plan = SplitPlan(found=True)
    if len(rows) < FEWEST_ROWS:
        return plan
    probe = Probe(table, rows)
    candidates = groupings(table, rows, reserved)
    all_clocks = clocks_of(table, rows, reserved)
    clocks = long_clocks(all_clocks, rows)
    patients, codes = _patients_and_codes(probe, candidates, clocks)
    if not patients:  # before copies are sought, which an entity's snapshots would pass for
        counters = all_clocks if clocks else [*all_clocks, *step_counters(table, rows, reserved)]
        snapshots = find_snapshots(table, rows, counters, candidates)
        if snapshots and (of_snapshots := _of_snapshots(plan, snapshots, candidates, works)):
            return of_snapshots

    copies = find_copies(probe)
    if copies:
        why = f"{copies.repeats:,} rows are {copies.kind} copies of others"
        of_copies = SplitPlan(copies=copies.kind, found=True, why=why)
        plan = of_copies if works(of_copies) else plan
        # Copies would pass for groups and for neighbours in time, so one of each set is kept.
        distinct = rows[np.sort(np.unique_all(copies.units[rows]).indices)]
        probe = Probe(table, distinct)
        candidates = groupings(table, distinct, reserved)
        if patients and len(patients.sizes) >= len(distinct):
            patients = None

    if patients:
        of_patients = replace(
            _by_group(patients),
            why="the rows of each have one label",
            group_is_feature=patients.column.name in table.requested,
        )
        if works(of_patients):
            return of_patients

    questions = []
    time = evidence_of_dates(probe, candidates, clocks)
    if not (time and time.is_log):
        order = evidence_of_order(probe, candidates)
        if order and (order.is_log or not time):
            time = order
    if time:
        of_time = SplitPlan(time=time.clock.columns, found=True)
        of_time = replace(of_time, why=f"the rows are a log in time, by {of_time.time_in_words}")
        if works(of_time):
            if time.is_log:
                return of_time
            questions.append(of_time)

    shops = groups_that_matter(probe, candidates)
    if codes:  # whose traits would pass for groups too
        named = [group for group in shops if group.is_named and group.column is not codes.column]
        shops = [codes, *named[:1]]
    return replace(plan, questions=(*filter(works, map(_by_group, shops)), *questions))


def with_gap_by_evidence(
    plan: SplitPlan, table: Table, rows: np.ndarray, reserved: Collection[str], works: Works
) -> SplitPlan:
    """Give a plan by time the gap that its labels call for, if any."""
    if not plan.time or len(rows) < FEWEST_ROWS or table.labels.dtype.names:
        return plan
    candidates = groupings(table, rows, reserved)
    clock = Clock(plan.time, time_numbers(table, plan.time))
    snapshots = find_snapshots(table, rows, [clock], candidates)
    return (snapshots and _of_snapshots(plan, snapshots, candidates, works)) or plan


def _patients_and_codes(
    probe: Probe, candidates: list[Grouping], clocks: list[Clock]
) -> tuple[Grouping | None, Grouping | None]:
    """Of the columns whose values have one label each, give one that will not recur, and one
    that may."""
    codes = None
    for group in groups_with_one_label(probe, candidates):
        if may_recur(probe, group, clocks):
            codes = codes or group
        elif not (codes and len(group.sizes) == len(codes.sizes)):  # not the codes' other name
            return group, codes
    return None, codes


def _of_snapshots(
    plan: SplitPlan, snapshots: Snapshots, candidates: list[Grouping], works: Works
) -> SplitPlan | None:
    """Take the first that works: a gap that is long enough, whole entities, or a shorter gap."""
    clock = snapshots.clock.columns
    entity = snapshots.entity.columns
    names = snapshots.identifiers(candidates)
    ahead, may_be_further = snapshots.look_ahead()
    whose = f" of each {listed(entity)}" if entity else ""
    why = (
        f"the label{whose} carries over from row to row in {listed(clock)}, as if it looked "
        f"{'at least' if may_be_further else 'about'} {span_in_words(str(ahead), clock)} ahead"
    )
    plan = replace(plan, entity=entity, entity_names=names, looks_ahead=str(ahead), why=why)
    plans = [
        replace(plan, time=clock, gap=str(gap), gap_is_short=is_short)
        for gap, is_short in snapshots.gaps()
    ]
    if entity and snapshots.table.frame[entity[0]].nunique() >= _FEWEST_ENTITIES:
        is_feature = entity[0] not in names
        plans.append(replace(plan, group=entity[0], group_is_feature=is_feature, short_clock=clock))
    plans.sort(key=lambda plan: plan.gap_is_short)
    return next(filter(works, plans), None)


def _by_group(group: Grouping) -> SplitPlan:
    return SplitPlan(group=group.column.name, part=group.part, found=True)
