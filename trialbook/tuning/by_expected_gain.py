"""A scheduler that shares a budget among families by what each is expected to gain.

Each family opens with one trial, on as many rows as its part of the budget allows. From then on
the next trial goes to the family with the highest expected gain for its cost. A family that is
still on a sample first repeats its best setting on more rows.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from trialbook.tuning.budgets import GROWTH, NEARLY_ALL, Budget, affordable_rows
from trialbook.tuning.scheduler import InOrder
from trialbook.tuning.search import Pruning, Search, TrialRequest

# An opening trial.
_OPENING_SHARE = 0.45  # the most of the budget, for a search of one family
_FEWEST_ROWS = 200
_SLACK = 3  # times its planned cost, after which it is stopped: an unfinished trial is wasted
_WORK_SLACK = 1.5  # times its share of the work, after which it takes no more steps
_LEAST_SECONDS = 1.5  # before it is stopped, since a library's first fit loads it
_MOST_LEFT = 0.55  # of the time that is left, while other families wait
_MOST_LEFT_ALONE = 0.7
_SHRINKING = 6  # times fewer rows, after one that was stopped
_MOST_STOPPED = 3
_MOST_FAILED = 10
_OUTSIDER_WEIGHT = 0.4  # of its usual one, for a family that is not in the model being renewed

# More rows.
_LEAST_STEP = 2  # times the rows so far
_MOST_STEP = 16
_STEP_SHARE = 0.6  # of what is left, for the leader
_STEP_PRIORITY = 3  # beside a new setting
_LEARNING_CURVE = 0.15  # a loss falls about as this power of the rows

# Expected gain.
_GAIN_SCALE = 0.08  # a family that trails the leader by this share is expected to gain 1/e as much
_LEAST_GAIN = 0.02
_NEGLIGIBLE_LOSS = 0.01  # among scores this near to perfect, a ratio says nothing
_IDLE_TRIALS = 15  # that gain no more than noise, after which a family in a comparison stops
_IDLE_TRIALS_A_PARAMETER = 3  # without a new best, which halve a family's priority


class _Offer(NamedTuple):
    priority: float  # the expected gain for the cost
    request: TrialRequest


class ByExpectedGain(InOrder):
    def __init__(self, budget: Budget, searches: Sequence[Search], stops_early: bool) -> None:
        self._budget = budget
        self._searches = searches
        self._stops_early = stops_early  # a family stops once its trials gain only noise

    @property
    def is_spent(self) -> bool:
        return self._budget.time_limit(self._budget.left) <= 0

    @property
    def share_spent(self) -> float:
        spent = sum(map(self._budget.spent, self._searches))
        return spent / (spent + max(self._budget.left, 0) or 1)

    def next_trial(self, searches: Sequence[Search]) -> TrialRequest | None:
        if self.is_spent:
            return None
        unscored = [search for search in searches if not search.best]
        unscored.sort(key=lambda search: (len(search.records), -_opening_weight(search)))
        for search in unscored:
            opening = self._opening(search, len(unscored))
            if opening:
                return opening
        offers = [offer for offer in map(self._offer, searches) if offer]
        return max(offers, key=lambda offer: offer.priority).request if offers else None

    def pruning(self, search: Search, place: int) -> Pruning:
        if not search.rivals:
            return max(super().pruning(search, place), Pruning.SETS_THE_BAR)
        is_blended = search.blended_trials > 1 and place < len(search.space.first_trials)
        return Pruning.NEVER if is_blended else Pruning.ON_FOLDS

    def _opening(self, search: Search, waiting: int) -> TrialRequest | None:
        """Plan a trial for a family with no score yet. `waiting` counts such families."""
        budget = self._budget
        records = budget.own_records(search)
        stopped = [record for record in records if record.out_of_time]
        if len(stopped) >= _MOST_STOPPED or len(records) - len(stopped) >= _MOST_FAILED:
            return None
        weight = _opening_weight(search)
        share = min(weight / len(self._searches), _OPENING_SHARE)
        planned = min(share * budget.total, budget.left * weight / (weight + waiting - 1))
        most = _MOST_LEFT_ALONE if waiting == 1 else _MOST_LEFT
        allowed = min(max(_SLACK * planned, _LEAST_SECONDS), most * budget.left)
        rows = affordable_rows(search, planned)
        if stopped:
            before = search.rows_of(stopped[-1])
            rows = max(before // _SHRINKING, _FEWEST_ROWS)
            if rows >= before:
                return None
        work = budget.work_limit(search, _WORK_SLACK * share * budget.total)
        return TrialRequest(search, rows, budget.time_limit(allowed), work)

    def _offer(self, search: Search) -> _Offer | None:
        """Plan the next trial of a family that has a score: on more rows, or of a new setting."""
        if not search.best or self._budget.left <= 0:
            return None
        scored = [record for record in search.records if record.score is not None]
        largest = max(scored, key=search.rows_of)
        growth = search.rows_of(largest) / search.rows_of(search.best)
        cost = self._budget.cost(search, search.best) * growth**GROWTH
        if largest.rows:
            offer = self._on_more_rows(search, largest.rows, cost)
            if offer:
                return offer
        return self._new_setting(search, largest.rows, cost)

    def _on_more_rows(self, search: Search, rows: int, cost: float) -> _Offer | None:
        """Offer the best setting on a much larger sample. On these `rows` it has this `cost`."""
        assert search.best
        left = self._budget.left
        gain = self._expected_gain(search)
        affordable = (_STEP_SHARE * gain * left / (cost or left)) ** (1 / GROWTH)
        step = min(affordable, _MOST_STEP)
        more_rows = int(step * rows)
        takes_all = more_rows >= NEARLY_ALL * search.folds.most_fitted
        if step < _LEAST_STEP and not takes_all:
            return None
        request = self._request(search, None if takes_all else more_rows)
        request = replace(request, sampled=search.best.sampled)
        return _Offer(_STEP_PRIORITY * gain / self._total_cost(search, cost), request)

    def _new_setting(self, search: Search, rows: int | None, cost: float) -> _Offer | None:
        """The longer a family has gone without a new best, the less it is expected to gain."""
        best = search.best
        assert best
        if cost > self._budget.left or self._is_done(search):
            return None
        idle_trials = len(search.records) - 1 - best.number
        patience = _IDLE_TRIALS_A_PARAMETER * max(len(best.sampled), 1)
        gain = self._expected_gain(search) / (1 + idle_trials / patience)
        if search.owes_earlier_settings:
            gain = math.inf
        return _Offer(gain / self._total_cost(search, cost), self._request(search, rows))

    def _request(self, search: Search, rows: int | None) -> TrialRequest:
        budget = self._budget
        left = budget.left
        return TrialRequest(search, rows, budget.time_limit(left), budget.work_limit(search, left))

    def _total_cost(self, search: Search, next_cost: float) -> float:
        """Give what the family will have cost after its next trial, which is never 0."""
        return (self._budget.spent(search) + next_cost) or 1

    def _is_done(self, search: Search) -> bool:
        return self._stops_early and bool(search.rivals) and search.only_fits_noise(_IDLE_TRIALS)

    def _expected_gain(self, search: Search) -> float:
        """Give 1 for the leader, and less the further a family would trail on all the rows."""
        lowest = min(_projected_loss(rival) for rival in self._searches if rival.best)
        behind = _projected_loss(search) / lowest - 1
        return max(math.exp(-behind / _GAIN_SCALE), _LEAST_GAIN)


def _projected_loss(search: Search) -> float:
    """Estimate how far from perfect the family's best setting would score on all the rows."""
    assert search.best
    loss = search.metric.as_loss(search.best.score or 0)
    shrinking = (search.rows_of(search.best) / search.folds.most_fitted) ** _LEARNING_CURVE
    return loss * shrinking + (1e-300 if search.metric.relative else _NEGLIGIBLE_LOSS)


def _opening_weight(search: Search) -> float:
    """Where a model is renewed, its own families get more, and those that had lost get less."""
    weight = search.space.family.opening_weight(search.space.shape)
    if search.space.earlier_weights:
        return max(weight, sum(search.space.earlier_weights) * len(search.rivals))
    is_renewal = any(rival.space.earlier_weights for rival in search.rivals)
    return weight * _OUTSIDER_WEIGHT if is_renewal else weight
