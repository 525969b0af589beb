"""What a trial shows: its average effects, the Qini curve, and the groups that respond most."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.feature_ranking import rank_features
from trialbook.inspection.segments import segments_of
from trialbook.problems.uplift.metrics import Effects, mean_of
from trialbook.problems.uplift.task import Uplift
from trialbook.verdicts.estimate import LEVEL, Estimate

_CURVE_POINTS = 41
_TENTHS = 10
_MOST_COLUMNS = 30
_MOST_LEVELS = 12
_FEWEST_ROWS = 30  # of a group, among the training rows and among the test rows
_GROUPS = 3  # for each treatment


class _Group(NamedTuple):
    column: str
    value: str
    fitted: np.ndarray  # its training rows
    tested: np.ndarray


@dataclass(frozen=True)
class Findings:
    evaluated: EvaluatedModel

    @property
    def task(self) -> Uplift:
        assert isinstance(self.evaluated.task, Uplift)
        return self.evaluated.task

    def average_effects(self) -> pd.DataFrame:
        """Nothing is chosen here, so all rows serve."""
        labels = self.evaluated.table.labels
        every = np.arange(len(labels))
        is_control = labels["arm"] == 0
        rows = []
        for place, name in enumerate(self.task.arms.treatments):
            is_given = labels["arm"] == place + 1
            treated = self._mean(labels["outcome"], every[is_given])
            untreated = self._mean(labels["outcome"], every[is_control])
            row = {"treatment": name, "rows": int(is_given.sum())}
            row |= _with_interval("effect", self._mean(labels["_effects"][:, place], every))
            rows.append(row | {"plain_difference": treated.value - untreated.value})
        return pd.DataFrame(rows)

    def qini_curve(self) -> pd.DataFrame:
        """Give the benefit for each of all test rows, if only the first share is treated."""
        test: Effects = self.evaluated.test
        rows = []
        for share in np.linspace(0, 1, _CURVE_POINTS):
            is_treated = test.places <= share
            benefit = self._of_test(test.observed_benefits * is_treated, slice(None))
            treated = test.mean(is_treated)
            rows.append({"share": treated} | _with_interval("benefit", benefit))
        return pd.DataFrame(rows).drop_duplicates("share")

    def by_tenth(self) -> pd.DataFrame:
        """The first tenth is the one that it pays most to treat."""
        test: Effects = self.evaluated.test
        tenths = (test.places * _TENTHS).astype(int)
        rows = []
        for tenth in np.unique(tenths):
            own = tenths == tenth
            row = {"tenth": tenth + 1, "rows": int(own.sum())}
            row["predicted"] = self._of_test(test.predicted, own).value
            rows.append(row | _with_interval("observed", self._of_test(test.observed_effects, own)))
        return pd.DataFrame(rows)

    def responding_groups(self) -> pd.DataFrame | None:
        """They are picked on the training rows, and measured on the test rows."""
        evaluated = self.evaluated
        if evaluated.split.is_undivided:
            return None
        groups = list(self._groups())
        level = LEVEL / _GROUPS  # shared among those that are tested
        rows = []
        for place, name in enumerate(self.task.arms.treatments):
            effects = evaluated.table.labels["_effects"][:, place]
            for group in self._most_responsive(groups, effects):
                inside = self._mean(effects, group.tested)
                outside = self._mean(effects, np.setdiff1d(evaluated.split.test, group.tested))
                lead = inside.minus(outside).times(self.task.outcome.aim)
                row: dict = {"treatment": name, "column": group.column, "value": group.value}
                row |= {"rows": len(group.tested)} | _with_interval("effect", inside)
                row |= {"elsewhere": outside.value, "is_confirmed": lead.is_above_zero(level)}
                rows.append(row)
        return pd.DataFrame(rows) if rows else None

    def _most_responsive(self, groups: list[_Group], effects: np.ndarray) -> list[_Group]:
        """Pick those whose effect is most clearly better than the mean, at most one of a column."""
        surplus = self.task.outcome.aim * (effects - effects[self.evaluated.split.train].mean())

        def clarity(group: _Group) -> float:
            return surplus[group.fitted].sum() / len(group.fitted) ** 0.5

        best: dict[str, _Group] = {}
        for group in sorted(groups, key=clarity, reverse=True):
            if clarity(group) > 0:
                best.setdefault(group.column, group)
        return list(best.values())[:_GROUPS]

    def _groups(self) -> Iterator[_Group]:
        """List the columns' values, and for a number its quarters."""
        table = self.evaluated.table
        split = self.evaluated.split
        rows = np.concatenate([split.train, split.test])
        for name in rank_features(table, split).plotted[:_MOST_COLUMNS]:
            for value, places in segments_of(table, name, rows, _MOST_LEVELS):
                fitted = rows[places[places < len(split.train)]]
                tested = rows[places[places >= len(split.train)]]
                if min(len(fitted), len(tested), len(split.test) - len(tested)) >= _FEWEST_ROWS:
                    yield _Group(name, value, fitted, tested)

    def _of_test(self, values: np.ndarray, which: np.ndarray | slice) -> Estimate:
        return self._estimate(values[which], self.evaluated.split.test[which])

    def _mean(self, values: np.ndarray, rows: np.ndarray) -> Estimate:
        return self._estimate(values[rows], rows)

    def _estimate(self, values: np.ndarray, rows: np.ndarray) -> Estimate:
        evaluated = self.evaluated
        return mean_of(values, evaluated.table.weights_of(rows), evaluated.split.related(rows)[0])


def _with_interval(name: str, estimate: Estimate) -> dict:
    value = estimate.value
    return {name: value, "low": value - estimate.half_width, "high": value + estimate.half_width}
