"""What a search may spend: seconds on the clock, or an amount of work that no clock decides."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from statistics import median

from trialbook.tuning.deadlines import Deadlines
from trialbook.tuning.records import TrialRecord
from trialbook.tuning.search import Search

NEARLY_ALL = 0.6  # a sample of this share of the rows saves too little
GROWTH = 1.15  # a fit's time grows about as this power of its rows
_ALWAYS_WHOLE_ROWS = 1000  # a fold of no more rows is never sampled
_TRIAL_SECONDS = 0.04  # to sample, store and log a trial, however quick its fits
_WORKING_CORES = 1.6  # what two cores get done in a second, in seconds of one core's work

# The work of a comparison with no limit is a multiple of that of one LightGBM trial, within these
# seconds on two cores. On a larger table it is still enough to give the leader all rows.
_TRIALS_OF_WORK = 14
_LEAST_WORK = 3.0
_MOST_WORK = 15.0
_FEWEST_TRIALS_OF_WORK = 4

# A short table gets all of that work only if the middle family trails the best by this share. Where
# unlike families score alike, what is left of the loss is noise, and no further setting removes it.
_WIDE_SPREAD = 0.15
_LEAST_SHARE = 0.5
_FEWEST_UNLIKE_FAMILIES = 5


def affordable_rows(search: Search, cost: float) -> int | None:
    """Give the rows a fold on which a family's first trial costs about this much; None for all."""
    space = search.space

    def expected_cost(rows: int) -> float:
        work = space.work(space.first_params, rows)
        return work * len(search.folds) / _WORKING_CORES

    rows = whole = search.folds.most_fitted
    while rows > _ALWAYS_WHOLE_ROWS and expected_cost(rows) > cost:
        rows = int(0.8 * rows)
    return None if rows >= NEARLY_ALL * whole else rows


def _share_by_spread(losses: Sequence[float]) -> float:
    """Give a short table's share of the work, from each family's lowest loss."""
    if len(losses) < _FEWEST_UNLIKE_FAMILIES or min(losses) <= 0:
        return 1.0
    spread = median(losses) / min(losses) - 1
    return min(max(spread / _WIDE_SPREAD, _LEAST_SHARE), 1.0)


class Budget(ABC):
    """Costs are in seconds on two cores."""

    total: float

    def __init__(self, searches: Sequence[Search]) -> None:
        self._searches = searches
        self._resumed_at = {search: len(search.records) for search in searches}

    @property
    @abstractmethod
    def left(self) -> float:
        """What is left for trials."""

    @abstractmethod
    def cost(self, search: Search, record: TrialRecord) -> float: ...

    def time_limit(self, allowed: float) -> float:
        """Give the seconds after which a trial is stopped."""
        return math.inf

    def work_limit(self, search: Search, allowed: float) -> float:
        """Give the work on each fold beyond which a trial takes no more rounds or epochs."""
        return math.inf

    def own_records(self, search: Search) -> list[TrialRecord]:
        """Give the trials of this call, without those from before a resume."""
        return search.records[self._resumed_at[search] :]

    def spent(self, search: Search) -> float:
        records = self.own_records(search)
        return sum(self.cost(search, record) + _TRIAL_SECONDS for record in records)


class WorkBudget(Budget):
    """It counts the work that trials' settings imply, so the same seed gives the same trials."""

    def __init__(self, searches: Sequence[Search], reference: float) -> None:
        """`reference` is the work of one LightGBM fit on a fold."""
        super().__init__(searches)
        trial = reference * len(searches[0].folds) / _WORKING_CORES
        usual = min(max(_TRIALS_OF_WORK * trial, _LEAST_WORK), _MOST_WORK)
        self.total = max(usual, _FEWEST_TRIALS_OF_WORK * trial)
        self._resumed_at = dict.fromkeys(searches, 0)  # a resume finishes the same job

    @property
    def left(self) -> float:
        return self.total * self._share_earned() - sum(map(self.spent, self._searches))

    def _share_earned(self) -> float:
        """Say how much of the work is worth doing, once every family has had a trial."""
        searches = self._searches
        if any(not search.records or search.owes_earlier_settings for search in searches):
            return 1.0
        losses = {search: search.loss(search.best) for search in searches if search.best}
        if not losses:
            return 1.0
        leader = min(losses, key=losses.__getitem__)
        if leader.space.earlier_weights:  # what won before still wins
            return 0.0
        if leader.space.shape.is_short:
            return _share_by_spread([fitted_loss for _, fitted_loss in losses.values()])
        return 1.0

    def cost(self, search: Search, record: TrialRecord) -> float:
        if not record.fold_scores:
            return 0.0
        folds = len(next(iter(record.fold_scores.values())))
        work = search.space.work(record.params, search.rows_of(record))
        return work * folds / _WORKING_CORES

    def work_limit(self, search: Search, allowed: float) -> float:
        return allowed * _WORKING_CORES / len(search.folds)


class TimeBudget(Budget):
    def __init__(
        self, searches: Sequence[Search], deadlines: Deadlines, for_trials: Callable[[], float]
    ) -> None:
        """`for_trials` gives what is left of --seconds, less the time for all that follows."""
        super().__init__(searches)
        self.total = deadlines.seconds
        self._deadlines = deadlines
        self._for_trials = for_trials

    @property
    def left(self) -> float:
        left = self._for_trials()
        if any(search.best for search in self._searches):
            return left
        return max(left, min(self._deadlines.for_budget, 1))  # without a trial there is no model

    def cost(self, search: Search, record: TrialRecord) -> float:
        return record.seconds

    def time_limit(self, allowed: float) -> float:
        return allowed
