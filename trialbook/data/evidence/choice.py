"""Choose the split that is true to a table."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from trialbook.data.evidence.copies import find_copies
from trialbook.data.evidence.groups import (
    Grouping,
    group_with_one_label,
    groupings,
    groups_that_matter,
)
from trialbook.data.evidence.probe import Probe
from trialbook.data.evidence.time import evidence_of_dates, evidence_of_order
from trialbook.data.split_plan import SplitPlan
from trialbook.data.table import Table

_FEWEST_ROWS = 30  # below this, the probe could show nothing


def plan_by_evidence(
    table: Table, rows: np.ndarray, reserved: Collection[str], works: Callable[[SplitPlan], bool]
) -> SplitPlan:
    """Look for copies, groups and time in these rows, and in columns that are not `reserved`.

    `works` says whether a plan leaves enough to train and to test on.
    """
    plan = SplitPlan(found=True)
    if len(rows) < _FEWEST_ROWS:
        return plan
    probe = Probe(table, rows)
    every_row = groupings(table, rows, reserved)
    patients = group_with_one_label(probe, every_row)
    copies = find_copies(probe)
    candidates = every_row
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
        of_patients = _by_group(patients, "the rows of each have one label")
        if works(of_patients):
            return of_patients

    questions = []
    time = evidence_of_dates(probe, candidates, reserved)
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

    shops = [_by_group(group, "") for group in groups_that_matter(probe, candidates)]
    return replace(plan, questions=(*filter(works, shops), *questions))


def _by_group(group: Grouping, why: str) -> SplitPlan:
    return SplitPlan(group=group.column.name, part=group.part, found=True, why=why)
