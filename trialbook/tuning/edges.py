"""Whether a search's winner suggests that a range was too narrow."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from optuna.distributions import CategoricalDistribution

from trialbook.errors import Notice
from trialbook.families.parameters import Range
from trialbook.tuning.records import StudySummary

# As shares of a range's length, from the winner's end of it.
_EDGE = 0.05
_INSIDE = 0.15
_GAIN = 0.01  # of the score. Where it is level towards the edge, nothing is to be had beyond it.


def range_edges(study: StudySummary, ranges: Mapping[str, Range]) -> list[Notice]:
    """`ranges` are the family's own, of which only the open-ended can be widened."""
    if not study.best:
        return []
    found = []
    for name, value in study.best.sampled.items():
        searched = study.distributions[name]
        if isinstance(searched, CategoricalDistribution) or searched.low == searched.high:
            continue
        own = ranges.get(name, Range(open_ended=True))
        if own.open_ended and _points_beyond(study, name, searched):
            message = (
                f"The best {name} of {study.family}, {value:.4g}, is at the edge of the range "
                f"searched, {searched.low:.4g} to {searched.high:.4g}. A better value may lie "
                f"beyond it: try one with -P {name}=…, or widen the range in a search script."
            )
            found.append(Notice("range_edge", None, message))
    return found


def _points_beyond(study: StudySummary, name: str, distribution: Any) -> bool:
    assert study.best
    assert study.best.score is not None
    scale: Callable[[float], float] = math.log if distribution.log else float

    def distance(value: float, end: float) -> float:
        return abs(scale(value) - scale(end)) / (scale(distribution.high) - scale(distribution.low))

    value = study.best.sampled[name]
    end = min(distribution.low, distribution.high, key=lambda end: distance(value, end))
    natural = end in (0, 1) and (isinstance(end, int) or not distribution.log)
    if natural or distance(value, end) > _EDGE:
        return False
    gaps = [
        study.metric.sign * (trial.score - study.best.score)
        for trial in study.trials
        if trial.score is not None
        and name in trial.sampled
        and distance(trial.sampled[name], end) > _INSIDE
    ]
    return bool(gaps) and min(gaps) > _GAIN * abs(study.best.score)
