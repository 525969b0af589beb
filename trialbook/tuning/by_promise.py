"""A scheduler that shares a budget among families by how promising they look.

Each family opens with one trial, on as many rows as its part of the budget allows. From then on
the next trial goes to the family with the most promise for what it has cost. A family that is
still on a sample first repeats its best setting on more rows.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from trialbook.tuning.budgets import GROWTH, Budget
from trialbook.tuning.records import TrialRecord
from trialbook.tuning.scheduler import FitLimits, InOrder
from trialbook.tuning.search import Pruning, Search, TrialRequest

# An opening trial.
_OPENING_SHARE = 0.45  # the most of the budget, for a search of one family
_ALWAYS_WHOLE_ROWS = 1000  # a fold of no more rows is never sampled
_FEWEST_ROWS = 200
_SLACK = 3  # times its planned cost, after which it is stopped: an unfinished trial is wasted
_WORK_SLACK = 1.5  # times its share of the work, after which it takes no more steps
_LEAST_SECONDS = 1.5  # before it is stopped, since a library's first fit loads it
_MOST_LEFT = 0.55  # of the time that is left, while other families wait
_MOST_LEFT_ALONE = 0.7
_SHRINKING = 6  # times fewer rows, after one that was stopped
_MOST_STOPPED = 3
_MOST_FAILED = 10

# More rows.
_NEARLY_ALL = 0.6  # a sample of this share of the rows saves too little
_LEAST_STEP = 2  # times the rows so far
_MOST_STEP = 16
_STEP_SHARE = 0.6  # of what is left, for the leader
_STEP_PRIORITY = 3  # beside a new setting
_LEARNING_CURVE = 0.15  # a loss falls about as this power of the rows

# Promise.
_PROMISE_SCALE = 0.08  # a family that trails the leader by this share has 1/e of its promise
_LEAST_PROMISE = 0.02
_NEGLIGIBLE_SHORTFALL = 0.01  # among scores this near to perfect, a ratio says nothing
_IDLE_TRIALS = 15  # that gain no more than noise, after which a family in a comparison stops
_IDLE_TRIALS_A_PARAMETER = 3  # without a new best, which halve a family's claim


class _Offer(NamedTuple):
    claim: float  # promise for the cost
    request: TrialRequest


class ByPromise(InOrder):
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
        return max(offers, key=lambda offer: offer.claim).request if offers else None

    def pruning(self, search: Search, place: int) -> Pruning:
        if not search.rivals:
            return max(super().pruning(search, place), Pruning.SETS_THE_BAR)
        is_blended = search.blended_trials > 1 and place < len(search.space.first_trials)
        return Pruning.NEVER if is_blended else Pruning.ON_FOLDS

    def final_fit(self, search: Search, is_leader: bool) -> FitLimits | None:
        limits = self._budget.final_fit(search, is_leader)
        if limits and not search.best:
            planned = self._budget.total / len(search.folds)
            return limits._replace(rows=self._affordable_rows(search, planned))
        if limits and limits.rows and limits.rows >= _NEARLY_ALL * search.space.shape.rows:
            return limits._replace(rows=None)
        return limits

    def member_refit(self, search: Search, record: TrialRecord) -> FitLimits | None:
        return self._budget.member_refit(record)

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
        rows = self._affordable_rows(search, planned)
        if stopped:
            before = search.rows_of(stopped[-1])
            rows = max(before // _SHRINKING, _FEWEST_ROWS)
            if rows >= before:
                return None
        work = budget.work_limit(search, _WORK_SLACK * share * budget.total)
        return TrialRequest(search, rows, budget.time_limit(allowed), work)

    def _affordable_rows(self, search: Search, cost: float) -> int | None:
        """Give the rows a fold on which a first trial costs about this much; None for all."""
        rows = whole = search.folds.most_fitted
        while rows > _ALWAYS_WHOLE_ROWS and self._budget.expected_cost(search, rows) > cost:
            rows = int(0.8 * rows)
        return None if rows >= _NEARLY_ALL * whole else rows

    def _offer(self, search: Search) -> _Offer | None:
        best = search.best
        if not best:
            return None
        left = self._budget.left
        request = TrialRequest(
            search,
            seconds=self._budget.time_limit(left),
            work=self._budget.work_limit(search, left),
        )
        promise = self._promise(search)
        scored = [record for record in search.records if record.score is not None]
        largest = max(scored, key=search.rows_of)
        growth = search.rows_of(largest) / search.rows_of(best)
        cost = self._budget.cost(search, best) * growth**GROWTH
        spent = self._budget.spent(search)

        if largest.rows and left > 0:
            step = min((_STEP_SHARE * promise * left / (cost or left)) ** (1 / GROWTH), _MOST_STEP)
            rows = int(step * largest.rows)
            takes_all = rows >= _NEARLY_ALL * search.folds.most_fitted
            if takes_all or step >= _LEAST_STEP:
                request = replace(request, rows=None if takes_all else rows, sampled=best.sampled)
                return _Offer(_STEP_PRIORITY * promise / (spent + cost or 1), request)

        if cost > left or left <= 0 or self._is_done(search):
            return None
        idle = len(search.records) - 1 - best.number
        patience = _IDLE_TRIALS_A_PARAMETER * max(len(best.sampled), 1)
        claim = promise / (1 + idle / patience) / (spent + cost or 1)
        return _Offer(claim, replace(request, rows=largest.rows))

    def _is_done(self, search: Search) -> bool:
        return self._stops_early and bool(search.rivals) and search.only_fits_noise(_IDLE_TRIALS)

    def _promise(self, search: Search) -> float:
        """Give 1 for the leader, and less the further a family would trail on all the rows."""
        lowest = min(_projected_shortfall(rival) for rival in self._searches if rival.best)
        behind = _projected_shortfall(search) / lowest - 1
        return max(math.exp(-behind / _PROMISE_SCALE), _LEAST_PROMISE)


def _projected_shortfall(search: Search) -> float:
    """Estimate how far from perfect the family's best setting would score on all the rows."""
    assert search.best
    shortfall = search.metric.as_loss(search.best.score or 0)
    gain = (search.rows_of(search.best) / search.folds.most_fitted) ** _LEARNING_CURVE
    return shortfall * gain + (1e-300 if search.metric.relative else _NEGLIGIBLE_SHORTFALL)


def _opening_weight(search: Search) -> float:
    return search.space.family.opening_weight(search.space.shape)
