"""What a study's trials show: which parameters mattered, and whether it was still improving."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from trialbook.tuning.records import StudySummary, TrialRecord

FEWEST_TRIALS = 6  # two for each third of a parameter's values

_LEVEL = 0.05
_DIVERGED = 1e300  # a score beyond this stands for infinity


@dataclass(frozen=True)
class Dimension:
    """One searched parameter. A choice lies at its position among `choices`."""

    name: str
    distribution: Any  # Optuna's

    @property
    def choices(self) -> list[str]:
        return [str(choice) for choice in getattr(self.distribution, "choices", ())]

    @property
    def log(self) -> bool:
        return getattr(self.distribution, "log", False)

    def places(self, trials: list[TrialRecord]) -> np.ndarray:
        """Give each trial's value as a number, or NaN if the trial did not sample it."""
        values = [trial.sampled.get(self.name, np.nan) for trial in trials]
        if not self.choices:
            return np.array(values, float)
        positions = {choice: position for position, choice in enumerate(self.choices)}
        return np.array([positions.get(str(value), np.nan) for value in values], float)

    def share_of_range(self, low: float, high: float) -> float:
        """Measure a span of numbers against the whole range, on the scale of the search."""
        ends = np.array([low, high, self.distribution.low, self.distribution.high], float)
        ends = np.log(ends) if self.log else ends
        return float((ends[1] - ends[0]) / (ends[3] - ends[2])) if ends[3] > ends[2] else 1.0


@dataclass(frozen=True)
class Importance:
    name: str
    share: float  # of the variation in the trials' ranks, beyond what chance gives
    clear: bool  # whether chance fails to explain it, allowing for the number of parameters


def dimensions(study: StudySummary) -> list[Dimension]:
    return [Dimension(name, distribution) for name, distribution in study.distributions.items()]


def scored_trials(study: StudySummary) -> list[TrialRecord]:
    """List the complete trials, and the pruned ones that have an estimate of their score."""
    return [
        trial for trial in study.trials if trial.score is not None and abs(trial.score) < _DIVERGED
    ]


def scores_of(trials: list[TrialRecord]) -> np.ndarray:
    return np.array([trial.score for trial in trials], float)


def parameter_importance(study: StudySummary) -> list[Importance]:
    """Rank the parameters by how well their values sort good trials from bad ones.

    The trials are grouped by choice, or into thirds of the values that were tried, so the range
    that was open to the search plays no part. With Kruskal and Wallis's H for k groups of n
    trials, the share is η² = (H - k + 1) / (n - k).
    """
    from scipy.stats import kruskal

    trials = scored_trials(study)
    scores = scores_of(trials)
    if len(trials) < FEWEST_TRIALS or not np.ptp(scores):
        return []
    found = []
    for dimension in dimensions(study):
        groups = _grouped(dimension, dimension.places(trials), scores)
        count = sum(map(len, groups))
        if not 1 < len(groups) < count or not np.ptp(np.concatenate(groups)):
            found.append(Importance(dimension.name, 0.0, False))
            continue
        statistic, chance = kruskal(*groups)
        share = max((statistic - len(groups) + 1) / (count - len(groups)), 0.0)
        found.append(Importance(dimension.name, share, chance * len(study.distributions) < _LEVEL))
    return sorted(found, key=lambda importance: -importance.share)


def late_gain(study: StudySummary) -> float:
    """Measure the later half of the trials' gain, as a share of what the first half lacked."""
    half = len(study.trials) // 2
    metric = study.metric
    early = [trial for trial in study.trials[:half] if trial.state == "complete"]
    if not early or not study.best or study.best.score is None:
        return math.inf
    best_early = metric.sign * np.min(metric.sign * scores_of(early))
    lacked = metric.as_loss(best_early)
    return float(metric.sign * (best_early - study.best.score) / lacked) if lacked else 0.0


def _grouped(dimension: Dimension, places: np.ndarray, scores: np.ndarray) -> list[np.ndarray]:
    known = ~np.isnan(places)
    keys = places[known]
    if not dimension.choices and len(np.unique(keys)) > 3:
        keys = np.quantile(keys, [1 / 3, 2 / 3]).searchsorted(keys)
    return [scores[known][keys == key] for key in np.unique(keys)]
