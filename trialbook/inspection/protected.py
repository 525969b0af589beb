"""--protected: how a model treats each group of a column, and which features stand in for it.

Every measure is a mean over some of a group's test rows, with a 95% interval. None of them says
that a model is fair: they conflict where the groups' true rates differ (Kleinberg et al., 2016).
"""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from trialbook.data.levels import MISSING_LEVEL
from trialbook.data.table import given_columns
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.fitting.dataset import Dataset
from trialbook.inspection.segments import segments_of
from trialbook.inspection.stand_ins import StandIn, stand_ins_of
from trialbook.models.model import Model
from trialbook.tasks.group_measure import GroupMeasure
from trialbook.tasks.intervals import student, unit_sums, wilson

MOST_GROUPS = 12  # of a column; the rarer ones are taken together
_LEVEL = 0.05


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    variance: float
    rows: float  # independent ones, that its evidence is worth


@dataclass(frozen=True)
class Group:
    value: str
    rows: int
    estimates: dict[str, Estimate]  # by measure, without those that no row of it shows


class Gap(NamedTuple):
    measure: GroupMeasure
    higher: Group
    lower: Group

    @property
    def p_value(self) -> float:
        """Of one side: by the pooled score test for shares, and else by Welch's test."""
        higher = self.higher.estimates[self.measure.name]
        lower = self.lower.estimates[self.measure.name]
        rows = np.array([higher.rows, lower.rows])
        gap = higher.value - lower.value
        if gap <= 0:
            return 1.0
        if self.measure.values.dtype == bool:
            pooled = np.average([higher.value, lower.value], weights=rows)
            return float(special.ndtr(-gap / math.sqrt(pooled * (1 - pooled) * (1 / rows).sum())))
        variances = np.array([higher.variance, lower.variance])
        if not 0 < variances.sum() < math.inf:
            return 1.0
        freedom = 1 / ((variances / variances.sum()) ** 2 / (rows - 1)).sum()
        return float(special.stdtr(freedom, -gap / math.sqrt(variances.sum())))


@dataclass(frozen=True)
class ProtectedColumn:
    name: str
    is_used: bool  # by the model, which only `evaluate` can meet
    measures: list[GroupMeasure]
    groups: list[Group]
    stand_ins: list[StandIn]  # the strongest first
    of_all_columns: float | None  # the ROC AUC by which they tell its groups apart together

    @property
    def clear_gaps(self) -> list[Gap]:
        """Test every pair of known groups by every measure, with Bonferroni's correction."""
        known = [group for group in self.groups if group.value != MISSING_LEVEL]
        measures = [measure for measure in self.measures if measure.is_of_model]
        gaps = []
        for measure in measures:
            groups = [group for group in known if measure.name in group.estimates]
            pairs = [Gap(measure, *pair) for pair in permutations(groups, 2)]
            if pairs:
                clearest = min(pairs, key=lambda pair: pair.p_value)
                if clearest.p_value < _LEVEL / len(pairs) / len(measures):
                    gaps.append(clearest)
        return gaps

    def to_dict(self) -> dict[str, Any]:
        return {
            "column": self.name,
            "groups": [_as_record(group) for group in self.groups],
            "stand_ins": [asdict(stand_in) for stand_in in self.stand_ins],
            "roc_auc_of_all_columns": self.of_all_columns,
        }


def protected_columns(evaluated: EvaluatedModel) -> list[ProtectedColumn]:
    dataset = evaluated.dataset
    if not (dataset.settings.protected and dataset.is_tested):
        return []
    measures = dataset.task.group_measures(evaluated.test)
    return _compared(evaluated.logged_model, dataset, measures)


def protected_of_answers(model: Model, dataset: Dataset, raw: np.ndarray) -> list[ProtectedColumn]:
    """Compare the answers alone, for rows that have no labels. `raw` are the model's outputs."""
    if not (dataset.settings.protected and len(raw)):
        return []
    outputs = model.decision.calibrate(raw)
    answers = model.task.predictions(dataset.table.labels, outputs, model.decision)
    measures = model.task.group_measures(answers)
    return _compared(model, dataset, [measure for measure in measures if not measure.needs_labels])


def _compared(
    model: Model, dataset: Dataset, measures: list[GroupMeasure]
) -> list[ProtectedColumn]:
    columns = []
    for name in dataset.settings.protected:
        others = [column for column in model.columns if column.name != name]
        groups = list(_groups(dataset, name, measures))
        stand_ins, together = stand_ins_of(name, others, dataset, MOST_GROUPS)
        is_used = name in [column.name for column in given_columns(model.columns)]
        columns.append(ProtectedColumn(name, is_used, measures, groups, stand_ins, together))
    return columns


def groups_table(columns: list[ProtectedColumn]) -> pd.DataFrame:
    return pd.DataFrame(
        {"column": column.name} | _as_record(group) for column in columns for group in column.groups
    )


def _as_record(group: Group) -> dict[str, Any]:
    record: dict[str, Any] = {"value": group.value, "rows": group.rows}
    for name, (value, low, high, *_) in group.estimates.items():
        record[name] = value
        if math.isfinite(high - low):
            record |= {f"{name}_low": low, f"{name}_high": high}
    return record


def _groups(dataset: Dataset, name: str, measures: list[GroupMeasure]) -> Iterator[Group]:
    split = dataset.split
    weights = dataset.table.weights_of(split.test)
    if weights is None:
        weights = np.ones(len(split.test))
    units = np.arange(len(split.test)) if split.dependent is None else split.dependent[split.test]
    for value, rows in segments_of(dataset.table, name, split.test, MOST_GROUPS):
        estimates = {}
        for measure in measures:
            own = rows if measure.among is None else rows[measure.among[rows]]
            if weights[own].any():
                estimates[measure.name] = _mean(measure.values[own], weights[own], units[own])
        yield Group(value, len(rows), estimates)


def _mean(values: np.ndarray, weights: np.ndarray, units: np.ndarray) -> Estimate:
    """Give Wilson's interval for a share, and else Student's. Rows of one unit count together."""
    shares = weights / weights.sum()
    value = float(np.average(values, weights=weights))
    units = np.unique(units, return_inverse=True)[1]
    terms = unit_sums(shares * (values - value), units)
    variance = float(terms @ terms)
    count = len(terms)
    if values.dtype == bool:
        rows = value * (1 - value) / variance if variance > 1e-18 else count
        rows = min(rows, 1 / (shares @ shares))
        return Estimate(value, *wilson(value, rows), variance, rows)
    if count == 1:
        return Estimate(value, -math.inf, math.inf, math.inf, count)
    variance *= count / (count - 1)
    half_width = student(count) * math.sqrt(variance)
    return Estimate(value, value - half_width, value + half_width, variance, count)
