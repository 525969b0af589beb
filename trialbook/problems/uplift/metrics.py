"""The scores of predicted effects. Each is a mean of the rows' doubly robust effects.

A *benefit* is an effect, turned so that more is better, less the treatment's price.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from trialbook.tasks.intervals import plain_interval, unit_sums, variance_of
from trialbook.tasks.metric import Metric
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.task import Decision
from trialbook.verdicts.estimate import Estimate
from trialbook.verdicts.rows import numbered


@dataclass(frozen=True)
class Policy(Decision):
    """A row gets the treatment with the greatest benefit, if that is above 0."""

    prices: tuple[float, ...] = ()
    aim: int = 1

    def benefits(self, effects: np.ndarray) -> np.ndarray:
        return self.aim * effects - self.prices

    def best(self, effects: np.ndarray) -> np.ndarray:
        """Give the position of each row's best treatment."""
        return self.benefits(effects).argmax(axis=1)

    def arms(self, effects: np.ndarray) -> np.ndarray:
        return _with_control(self.benefits(effects)).argmax(axis=1)

    def labels(self, outputs: np.ndarray) -> np.ndarray:
        return _picked(outputs, self.best(outputs))


@dataclass(frozen=True, eq=False)
class Effects(Predictions):
    policy: Policy

    @cached_property
    def arms(self) -> np.ndarray:
        """Those that the model would give."""
        return self.policy.arms(self.outputs)

    @cached_property
    def benefits(self) -> np.ndarray:
        """As observed, for each arm."""
        return _with_control(self.policy.benefits(self.labels["_effects"]))

    @cached_property
    def best_for_all(self) -> int:
        """The arm that does best if every one of these rows gets it."""
        return int((self.shares @ self.benefits).argmax())

    @cached_property
    def gains(self) -> np.ndarray:
        return _picked(self.benefits, self.arms) - self.benefits[:, self.best_for_all]

    @cached_property
    def observed_effects(self) -> np.ndarray:
        """Of each row's best treatment, whose predicted effect is in `predicted`."""
        return _picked(self.labels["_effects"], self.policy.best(self.outputs))

    @cached_property
    def observed_benefits(self) -> np.ndarray:
        return _picked(self.benefits, 1 + self.policy.best(self.outputs))

    @cached_property
    def places(self) -> np.ndarray:
        """The share of the rows that would be treated before each. Equal rows share a place."""
        predicted = self.policy.benefits(self.outputs).max(axis=1)
        ranks = pd.factorize(-predicted.astype(np.float32), sort=True)[0]
        shares = np.bincount(ranks, self.shares)
        return (shares.cumsum() - shares / 2)[ranks]

    @cached_property
    def errors(self) -> np.ndarray:
        weights = self.labels["_precisions"] / self.outputs.shape[1]
        return np.sqrt(weights) * (self.outputs - self.labels["_effects"])

    @cached_property
    def spreads(self) -> np.ndarray:
        """Each row's squared error, had it been given these rows' mean effects."""
        effects = self.labels["_effects"]
        precisions = self.labels["_precisions"]
        means = np.average(effects, axis=0, weights=precisions * self.shares[:, None])
        return (precisions * (effects - means) ** 2).mean(axis=1)


def mean_of(values: np.ndarray, weights: np.ndarray | None, groups: np.ndarray | None) -> Estimate:
    """Give a mean with its variance, in which a group's rows count as one."""
    rows = Predictions(values, values, values, weights=weights)
    terms = unit_sums(rows.deviations(values), numbered(groups))
    if len(terms) < 2:
        return Estimate(rows.mean(values), math.inf, 1)
    return Estimate(rows.mean(values), *variance_of(terms))


def _with_control(benefits: np.ndarray) -> np.ndarray:
    return np.column_stack([np.zeros(len(benefits)), benefits])


def _picked(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return values[np.arange(len(values)), columns]


def _squares(effects: Effects) -> np.ndarray:
    return (effects.errors**2).sum(axis=1)


def _error(effects: Effects) -> float:
    total = effects.mean(effects.spreads)
    return effects.mean(_squares(effects)) / total if total > 0 else math.nan


def _error_influence(effects: Effects) -> np.ndarray:
    excess = _squares(effects) - _error(effects) * effects.spreads
    return effects.deviations(excess) / (effects.mean(effects.spreads) or 1)


def _qini_terms(effects: Effects) -> np.ndarray:
    """The area between the Qini curve and its straight line is a covariance with the places."""
    benefits = effects.observed_benefits
    return (0.5 - effects.places).round(12) * (benefits - effects.mean(benefits))


def _gain_influence(effects: Effects) -> np.ndarray:
    """Where successes are rare, the few rows that are treated otherwise may have none, and so look
    steady. They are taken to vary at least as much as all rows do."""
    terms = effects.deviations(effects.gains)
    by_arm = effects.benefits - effects.benefits[:, [effects.best_for_all]]
    variances = effects.shares @ (by_arm - effects.shares @ by_arm) ** 2
    as_all_rows = effects.shares**2 @ variances[effects.arms]
    return terms * math.sqrt(max(as_all_rows / (terms @ terms), 1)) if terms.any() else terms


def _gain_interval(
    metric: Metric, value: float, effects: Predictions, units: np.ndarray | None
) -> tuple[float, float]:
    """Though the model treats all these rows alike, it may treat the next one otherwise."""
    low, high = plain_interval(metric, value, effects, units)
    if low < high or np.allclose(effects.outputs, effects.outputs[0]):
        return low, high
    one_row = metric.perfect / len(effects)
    return value - one_row, value + one_row


EFFECT_ERROR = Metric(
    "effect_error",
    "effect error",
    _error,
    plain_interval,
    _error_influence,
    "its squared error beside that of one effect for all, which gets 1; what a single row shows is "
    "mostly noise, so 0.99 may be good",
    sign=1,
    perfect=0,
    worst=math.inf,
    row_spread=0.1,
    relative=True,
    without_model=1,
)


def gain_metrics(spread: float) -> list[Metric]:
    """A gain has no perfect score, but none comes near the `spread` of the rows' own effects."""
    policy_gain = Metric(
        "policy_gain",
        "policy gain",
        lambda effects: effects.mean(effects.gains),
        _gain_interval,
        _gain_influence,
        "what treating by the model adds for each row, beside the best one choice for all rows",
        perfect=spread,
        worst=-math.inf,
        row_spread=spread / 2,
        without_model=0,
    )
    qini = replace(
        policy_gain,
        name="qini",
        title="Qini",
        interval_of=plain_interval,
        score=lambda effects: effects.mean(_qini_terms(effects)),
        influence=lambda effects: effects.deviations(_qini_terms(effects)),
        meaning="what its order of the rows adds to a random order, on average over all shares of "
        "them that might be treated",
    )
    return [qini, policy_gain]
