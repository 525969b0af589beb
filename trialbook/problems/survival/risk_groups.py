"""The test rows in groups by their predicted risk: each group's curve, predicted and observed."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from trialbook.problems.survival.metrics import Curves
from trialbook.problems.survival.timeline import followed_until, kaplan_meier

_NAMES = {
    1: ["all rows"],
    2: ["higher risk", "lower risk"],
    4: ["highest risk", "high risk", "low risk", "lowest risk"],
}
_FEWEST_ROWS = 25  # in a group
_TIMES = 101


class RiskGroup(NamedTuple):
    name: str
    rows: int
    times: np.ndarray  # for as long as enough of its rows are watched
    predicted: np.ndarray
    observed: np.ndarray  # by Kaplan and Meier


def risk_groups(test: Curves) -> list[RiskGroup]:
    count = max(count for count in _NAMES if count == 1 or len(test) >= count * _FEWEST_ROWS)
    if np.allclose(test.predicted, test.predicted[0]):
        count = 1
    all_times = np.linspace(0, test.scored_until, _TIMES)
    parts = np.array_split(np.argsort(test.predicted, kind="stable"), count)
    groups = []
    for name, rows in zip(_NAMES[count], parts, strict=True):
        own = test.take(rows)
        times = all_times[all_times <= followed_until(own.labels, own.weights)]
        predicted = own.shares @ test.timeline.curves(own.outputs, times)
        observed = kaplan_meier(own.labels, own.weights).at(times)
        groups.append(RiskGroup(name, len(rows), times, predicted, observed))
    return groups


def as_table(groups: list[RiskGroup]) -> pd.DataFrame:
    table = pd.concat([pd.DataFrame(group._asdict()) for group in groups])
    return table.rename(columns={"name": "group", "times": "time"})
