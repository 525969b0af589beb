"""What a search may spend: seconds on the clock, or an amount of work that no clock decides."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from trialbook.fitting.job_context import JobContext
from trialbook.settings import Settings
from trialbook.tuning.deadlines import Deadlines
from trialbook.tuning.records import TrialRecord
from trialbook.tuning.scheduler import FitLimits
from trialbook.tuning.search import Search

GROWTH = 1.15  # a fit's time grows about as this power of its rows
_TRIAL_SECONDS = 0.04  # to sample, store and log a trial, however quick its fits
_WORKING_CORES = 1.6  # what two cores get done in a second, in seconds of one core's work

# The work of a comparison with no limit is a multiple of that of one LightGBM trial, within these
# seconds on two cores. On a larger table it is still enough to give the leader all rows.
_TRIALS_OF_WORK = 14
_LEAST_WORK = 3.0
_MOST_WORK = 18.0
_FEWEST_TRIALS_OF_WORK = 4

# What follows the trials, as measured on the shared tables.
_SAVING_SECONDS = 0.15  # for each run with a model
_COLUMN_SECONDS = 1e-4  # likewise, for each column
_SCORING_SECONDS = 2e-6  # likewise, for each test row and class
_PICTURE_SECONDS = 4.0  # for all runs, and at most `_PICTURE_SHARE` of the budget
_PICTURE_SHARE = 0.2
_OTHER_RUNS = 3  # of a comparison: the baseline, the blend and its own
_REFIT_SHARE = 0.2  # the most of the budget that is held back to refit the leading trials
_LEADING_TRIALS = 3  # a blend's refits take about as long as so many of the leader's
_REFIT_CAUTION = 1.5  # a fit alone uses threads less well than folds side by side do
_LATE_FACTOR = 3  # however late it is, a refit gets so many times the seconds that it should need
# When no trial has finished, a fit gets this share of the time, as nothing is known of how long
# its predictions take, and at least these seconds.
_UNTUNED_SHARE = 0.5
_UNTUNED_SECONDS = 0.5


class Budget(ABC):
    """Costs are in seconds on two cores."""

    total: float

    def __init__(self, searches: Sequence[Search], context: JobContext) -> None:
        self._searches = searches
        self._context = context
        self._resumed_at = {search: len(search.records) for search in searches}

    @property
    @abstractmethod
    def left(self) -> float:
        """What is left for trials."""

    @abstractmethod
    def cost(self, search: Search, record: TrialRecord) -> float: ...

    @abstractmethod
    def final_fit(self, search: Search, is_leader: bool) -> FitLimits | None: ...

    @abstractmethod
    def member_refit(self, record: TrialRecord) -> FitLimits | None: ...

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

    def expected_cost(self, search: Search, rows: int) -> float:
        """Estimate a family's first trial, on so many rows a fold."""
        space = search.space
        work = space.family.work(space.shape, space.first_params, rows)
        return work * len(search.folds) / _WORKING_CORES


class WorkBudget(Budget):
    """It counts the work that trials' settings imply, so the same seed gives the same trials."""

    def __init__(
        self, searches: Sequence[Search], context: JobContext, reference: float, effort: float
    ) -> None:
        """`reference` is the work of one LightGBM fit on a fold."""
        super().__init__(searches, context)
        trial = reference * len(context.folds) / _WORKING_CORES
        usual = min(max(_TRIALS_OF_WORK * trial, _LEAST_WORK), _MOST_WORK)
        self.total = effort * max(usual, _FEWEST_TRIALS_OF_WORK * trial)
        self._resumed_at = dict.fromkeys(searches, 0)  # a resume finishes the same job

    @property
    def left(self) -> float:
        return self.total - sum(map(self.spent, self._searches))

    def cost(self, search: Search, record: TrialRecord) -> float:
        if not record.fold_scores:
            return 0.0
        folds = len(next(iter(record.fold_scores.values())))
        space = search.space
        work = space.family.work(space.shape, record.params, search.rows_of(record))
        return work * folds / _WORKING_CORES

    def work_limit(self, search: Search, allowed: float) -> float:
        return allowed * _WORKING_CORES / len(search.folds)

    def final_fit(self, search: Search, is_leader: bool) -> FitLimits:
        return FitLimits(None if is_leader or not search.best else search.best.rows)

    def member_refit(self, record: TrialRecord) -> FitLimits:
        return FitLimits()


class TimeBudget(Budget):
    """It holds back enough of --seconds to refit, score, draw and save the winners."""

    def __init__(
        self,
        searches: Sequence[Search],
        context: JobContext,
        deadlines: Deadlines,
        settings: Settings,
        logging_backlog: Callable[[], float],
    ) -> None:
        super().__init__(searches, context)
        self.total = deadlines.seconds
        self._deadlines = deadlines
        self._settings = settings
        self._logging_backlog = logging_backlog

    @property
    def left(self) -> float:
        closing = self._closing() + max(self._refits(), self._logging_backlog())
        left = min(self._deadlines.for_fits - closing, self._deadlines.for_budget - closing / 2)
        if any(search.best for search in self._searches):
            return left
        return max(left, min(self._deadlines.for_budget, 1))  # without a trial there is no model

    def cost(self, search: Search, record: TrialRecord) -> float:
        return record.seconds

    def time_limit(self, allowed: float) -> float:
        return allowed

    def final_fit(self, search: Search, is_leader: bool) -> FitLimits | None:
        spare = self._spare()
        best = search.best
        if not best:
            return FitLimits(None, max(_UNTUNED_SHARE * spare, _UNTUNED_SECONDS))
        rows = best.rows
        if is_leader and rows:
            affordable = rows * (max(spare, 0) / self._refit_seconds(best, rows)) ** (1 / GROWTH)
            rows = max(int(affordable), rows)
        if rows == best.rows and search.has_fold_models(best):
            return None
        return FitLimits(rows, max(spare, _LATE_FACTOR * self._refit_seconds(best, rows)))

    def member_refit(self, record: TrialRecord) -> FitLimits | None:
        needed = self._refit_seconds(record, None)
        return FitLimits(None, _LATE_FACTOR * needed) if needed <= self._spare() else None

    def _spare(self) -> float:
        return self._deadlines.for_fits - self._closing()

    def _closing(self) -> float:
        """Estimate the seconds to score, draw and save every run."""
        shape = self._context.shape
        runs = len(self._searches)
        if runs > 1:
            runs += _OTHER_RUNS
        scoring = _SCORING_SECONDS * len(self._context.split.test) * shape.classes
        seconds = runs * (_SAVING_SECONDS + _COLUMN_SECONDS * shape.columns + scoring)
        if self._settings.plots:
            seconds += min(_PICTURE_SECONDS, _PICTURE_SHARE * self.total)
        return seconds

    def _refits(self) -> float:
        """Estimate the seconds for all final fits and their predictions."""
        winners = [(search, search.best) for search in self._searches if search.best]
        if not winners:
            return 0.0
        seconds = 0.0
        for search, best in winners:
            models = search.folds.per_pass if search.has_fold_models(best) else 1
            seconds += best.predict_seconds * self._context.scored_rows * models
            if not search.has_fold_models(best):
                seconds += self._refit_seconds(best, best.rows)
        _, leader = min(winners, key=lambda winner: winner[0].loss(winner[1]))
        leading = self._refit_seconds(leader, None) * min(len(winners), _LEADING_TRIALS)
        once = min(leading, _REFIT_SHARE * self.total)
        return seconds + once + leading * self._context.further_fits

    def _refit_seconds(self, record: TrialRecord, rows: int | None) -> float:
        """Estimate one fit of a trial's setting on so many rows, or on all training rows."""
        folds = self._context.folds
        held_rows = sum(len(held) for _, held in folds.rows)
        predicting = record.predict_seconds * held_rows / self._context.cores
        fitting = max(record.seconds - predicting, record.seconds / 10)
        growth = (rows or self._context.shape.rows) / (record.rows or folds.most_fitted)
        return _REFIT_CAUTION * fitting / len(folds) * growth**GROWTH
