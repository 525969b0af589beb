"""Which trial comes next, and how a limit on time is shared out.

Under --seconds each family opens with a share of the time, on as many rows as that allows, and
repeats its best setting on more rows while time allows. Then time goes to the family with the most
promise for the time that it has had. Enough is held back to refit, score and save every winner.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from trialbook.errors import InputError
from trialbook.families.stepwise import GROWING
from trialbook.fitting.fold_cache import FoldCache
from trialbook.settings import Settings
from trialbook.tuning.records import TrialRecord
from trialbook.tuning.search import Search, TrialRequest

_GROWTH = 1.15  # a fit's time grows about as this power of its rows
_FEWEST_ROWS = 200
_REFIT_SHARE, _ALL_REFITS_SHARE = 0.15, 0.2  # of the budget, held back from trials
_BLEND_SHARE = 0.12  # likewise, to refit a blend's members
_SAVING_SECONDS = 0.15  # for each run with a model
_COLUMN_SECONDS = 1e-4  # likewise, for each column
_PICTURE_SECONDS = 1.0  # likewise, and at most a fifth of the budget in all
_IDLE_TRIALS = 15  # that gain no more than noise, after which a family in a comparison stops
_ROWS_AN_IDLE_TRIAL = 50  # with no limit on time, a small table is allowed fewer of those
_LEARNING_CURVE = 0.15  # a loss falls about as this power of the rows
_SCORING_SECONDS = 2e-6  # for each run, test row and class


@dataclass(frozen=True)
class Clock:
    """Times are on time.monotonic()."""

    started: float
    seconds: float = math.inf

    @property
    def limited(self) -> bool:
        return math.isfinite(self.seconds)

    @property
    def left(self) -> float:
        return self.started + self.seconds - time.monotonic()

    @property
    def overtime_left(self) -> float:
        """Until fitting must be over, for the process to end by 1.1 × seconds + 5."""
        return self.left + 0.1 * self.seconds + 2.5

    def too_small(self, why: str) -> InputError:
        return InputError(
            f"--seconds {self.seconds:g} is too small a budget for any model: {why}. Raise it."
        )


class InOrder:
    """With no limit on time: each family in turn, on all rows."""

    def __init__(self, stops_early: bool = False) -> None:
        self._stops_early = stops_early  # a comparison that was not told how many trials to run

    def next(self, searches: Sequence[Search]) -> TrialRequest | None:
        for search in searches:
            if not self._is_done(search, max(search.space.shape.rows // _ROWS_AN_IDLE_TRIAL, 2)):
                return TrialRequest(search)
        return None

    def _is_done(self, search: Search, idle_trials: int) -> bool:
        return bool(self._stops_early and search.rivals and search.only_fits_noise(idle_trials))

    @property
    def left(self) -> float:
        return math.inf

    def refit_limits(self, search: Search, to_come: Sequence[Search]) -> tuple[int | None, float]:
        """The most rows and seconds for a family's final fit."""
        return None, math.inf

    def skips_refit(self, search: Search) -> bool:
        """Whether the mean of the best trial's folds' models serves as the family's model."""
        return False

    def member_refit_seconds(self, trial: TrialRecord) -> float | None:
        """The most seconds to refit a trial for a blend, or None where they would not be enough."""
        return math.inf


class Budget(InOrder):
    def __init__(
        self,
        clock: Clock,
        searches: Sequence[Search],
        fold_cache: FoldCache,
        settings: Settings,
        backlog_seconds: Callable[[], float],
    ) -> None:
        self._clock = clock
        self._searches = searches
        self._fold_cache = fold_cache
        self._backlog_seconds = backlog_seconds
        self._fold_rows = fold_cache.folds.most_fitted
        self._earlier = {search: len(search.records) for search in searches}  # before a resume
        self._other_runs = 3 * (len(searches) > 1)  # the baseline, the blend and the comparison
        runs = len(searches) + self._other_runs
        self._pictures = (
            min(_PICTURE_SECONDS * (runs + 1), clock.seconds / 5) if settings.plots else 0
        )
        self._refits_again = settings.refit
        super().__init__(stops_early=settings.trials is None)
        # The estimates of closing work are cautious, so they may reach into half the overtime.
        self._leeway = (clock.overtime_left - clock.left) / 2

    @property
    def _closing(self) -> float:
        """Seconds to score and save the families that have a winner, and the next to get one."""
        families = min(sum(bool(each.best) for each in self._searches) + 1, len(self._searches))
        scoring = (
            _SCORING_SECONDS * len(self._fold_cache.split.test) * self._fold_cache.shape.classes
        )
        return (families + self._other_runs) * (_SAVING_SECONDS + scoring) + self._pictures

    @property
    def left(self) -> float:
        """Seconds for trials."""
        refits = self._refit_reserve(self._searches) + self._refits_again * self._second_refit()
        closing = self._closing + max(refits, self._backlog_seconds())
        left = self._clock.left - max(closing - self._leeway, closing / 2)
        if any(search.best for search in self._searches):
            return left
        return max(left, min(self._clock.left, 1))

    def next(self, searches: Sequence[Search]) -> TrialRequest | None:
        left = self.left
        if left <= 0:
            return None
        unscored = [search for search in searches if not search.best]
        for search in sorted(unscored, key=lambda each: (len(each.records), -self._share(each))):
            if order := self._opening(search, left, sum(map(self._share, unscored))):
                return order
        # Saving a wide table and refitting a blend hold back further trials, but no family's first.
        left -= _COLUMN_SECONDS * self._fold_cache.shape.columns * len(self._searches)
        left = max(left - self._blend_reserve(), 0)
        offers = [offer for search in searches if (offer := self._offer(search, left))]
        return max(offers, key=lambda offer: offer[0])[1] if offers else None

    def skips_refit(self, search: Search) -> bool:
        result = search.results.get(search.best.number) if search.best else None
        if not (result and result.models) or search.folds.forward:
            return False
        return not result.record.rows or self._promise(search) < 0.3  # it would get no more rows

    def member_refit_seconds(self, trial: TrialRecord) -> float | None:
        later = self._closing / 2 + self._refits_again * self._second_refit()
        spare = self._clock.left + self._leeway - later
        return spare + 0.5 if self._refit_seconds(trial) <= spare else None

    def _blend_reserve(self) -> float:
        """A blend takes about two trials of each promising family that keeps its folds' models."""
        seconds = sum(
            2 * self._promise(each) * self._refit_seconds(each.best)
            for each in self._searches
            if each.rivals and each.best and not each.best.rows and self.skips_refit(each)
        )
        return min(seconds, _BLEND_SHARE * self._clock.seconds)

    def _second_refit(self) -> float:
        """For --refit: a blend may take the best trial of every promising family."""
        return sum(
            1.5 * each.best.seconds * self._promise(each) for each in self._searches if each.best
        )

    def refit_limits(self, search: Search, to_come: Sequence[Search]) -> tuple[int | None, float]:
        later = (
            self._refit_reserve(to_come) + self._closing + self._refits_again * self._second_refit()
        )
        stop = max(self._clock.overtime_left - later - self._predicting(search) - 0.5, 0.1)
        if not search.best:
            return self._first_rows(search, 0.1 * self._clock.seconds), min(
                stop, max(self._clock.left - later, 0.5)
            )
        # The winner is refitted last, and has all the time that the others left.
        spare = self._clock.left + self._leeway - later - self._predicting(search)
        seconds = min(self._refit_allowances()[search], stop) if to_come else max(spare, 0.1)
        rows = self._fold_cache.shape.rows * (seconds / self._whole_refit(search)) ** (1 / _GROWTH)
        if search.best.rows is None or rows >= 0.8 * self._fold_cache.shape.rows:
            return None, stop
        return max(int(rows), search.best.rows), stop

    def _share(self, search: Search) -> float:
        shares = {each: each.space.family.time_share(each.space.shape) for each in self._searches}
        return shares[search] / sum(shares.values())

    def _opening(self, search: Search, left: float, waiting: float) -> TrialRequest | None:
        """A trial for a family with no score yet: on fewer rows each time that one is too slow.
        `waiting` is the share of all such families."""
        planned = min(
            self._share(search) * self._clock.seconds, left * self._share(search) / waiting
        )
        planned = min(planned, 0.45 * self._clock.seconds)
        # A family that cannot stop in time gets some slack, since an unfinished trial is wasted.
        seconds = min(
            (1 / GROWING if search.space.family.averages_folds else 3) * planned, 0.7 * left
        )
        seconds = max(seconds, min(1.5, 0.6 * left))
        own = search.records[self._earlier[search] :]
        slow = [record for record in own if record.out_of_time]
        if len(own) - len(slow) >= 10 or len(slow) >= 3:
            return None
        if not slow:
            return TrialRequest(search, self._first_rows(search, planned), seconds)
        rows = max(self._rows(slow[-1]) // 6, _FEWEST_ROWS)
        return TrialRequest(search, rows, seconds) if rows < self._rows(slow[-1]) else None

    def _first_rows(self, search: Search, seconds: float) -> int | None:
        rows = search.space.family.rows_in(seconds, self._fold_cache.shape)
        return None if max(1.5 * rows, 1000) >= self._fold_rows else max(int(rows), 500)

    def _offer(self, search: Search, left: float) -> tuple[float, TrialRequest] | None:
        """A family's next trial, and its promise for the time that it will then have had."""
        if not (best := search.best):
            return None
        level = max(
            (record for record in search.records if record.score), key=self._rows, default=best
        )
        order = TrialRequest(search, level.rows, left)
        cost = best.seconds
        cost *= (self._rows(level) / self._rows(best)) ** _GROWTH
        promise = self._promise(search)
        boost = 1.0
        if level.rows:
            affordable = level.rows * (0.5 * max(promise, 0.06) * left / cost) ** (1 / _GROWTH)
            rows = int(min(affordable, 16 * level.rows))
            if rows >= min(2 * level.rows, 0.8 * self._fold_rows):
                more = None if rows >= 0.8 * self._fold_rows else rows
                order = TrialRequest(search, more, left, best.sampled)
                boost = 3
        # A family that can stop early makes use of less time than its best trial took.
        needed = 0.5 * cost if search.space.family.averages_folds else cost
        if needed > left or (not order.sampled and self._is_done(search, _IDLE_TRIALS)):
            return None
        idle = len(search.records) - 1 - best.number
        promise *= boost * self._share(search) / (1 + idle / (3 * max(len(best.sampled), 1)))
        spent = sum(record.seconds + 0.04 for record in search.records[self._earlier[search] :])
        return promise / (spent + cost), order

    def _promise(self, search: Search) -> float:
        """1 for the leader, and less the further a family would be behind on all the rows."""
        lowest = min(self._projected(rival) for rival in self._searches if rival.best)
        return max(math.exp((1 - self._projected(search) / lowest) / 0.15), 0.02)

    def _projected(self, search: Search) -> float:
        assert search.best
        shortfall = search.metric.shortfall(search.best.score or 0)
        gain = (self._rows(search.best) / self._fold_rows) ** _LEARNING_CURVE
        return shortfall * gain + (1e-300 if search.metric.relative else 0.01)

    def _rows(self, record: TrialRecord) -> int:
        return record.rows or self._fold_rows

    def _whole_refit(self, search: Search) -> float:
        assert search.best
        return 1e-3 if self.skips_refit(search) else self._refit_seconds(search.best)

    def _refit_seconds(self, trial: TrialRecord) -> float:
        folds = self._fold_cache.folds
        predicting = trial.predict_seconds * sum(len(held) for _, held in folds.rows)
        fitting = max(trial.seconds - predicting / self._fold_cache.cores, trial.seconds / 10)
        growth = (self._fold_cache.shape.rows / self._rows(trial)) ** _GROWTH
        return 1.5 * fitting / len(folds) * growth

    def _refit_allowances(self) -> dict[Search, float]:
        """On few rows every family looks promising, so what they take together has a limit too."""
        least = {search: search.best.seconds / 3 for search in self._searches if search.best}
        whole = {search: self._whole_refit(search) for search in least}
        most = _REFIT_SHARE * self._clock.seconds
        wanted = {search: min(whole[search], most * self._promise(search) ** 3) for search in least}
        granted = 1 / max(sum(wanted.values()) / (_ALL_REFITS_SHARE * self._clock.seconds), 1)
        return {each: min(whole[each], max(least[each], granted * wanted[each])) for each in least}

    def _predicting(self, search: Search) -> float:
        rows = len(self._fold_cache.split.test) + min(self._fold_cache.shape.rows, 2000)
        models = search.folds.per_pass if self.skips_refit(search) else 1
        return search.best.predict_seconds * rows * models if search.best else 0

    def _refit_reserve(self, searches: Sequence[Search]) -> float:
        allowances = self._refit_allowances()
        return sum(allowances.get(search, 0) + self._predicting(search) for search in searches)
