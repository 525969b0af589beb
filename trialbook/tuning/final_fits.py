"""The one decision on the fits that follow the trials: which, on what rows, and for how long."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from trialbook.fitting import threads
from trialbook.fitting.dataset import Dataset
from trialbook.fitting.final_fit import FinalFit, FinalFitJob
from trialbook.fitting.job_context import JobContext
from trialbook.tuning.budgets import GROWTH, NEARLY_ALL, affordable_rows
from trialbook.tuning.deadlines import Deadlines
from trialbook.tuning.records import TrialRecord
from trialbook.tuning.search import Search

# A blend's members are refined by so many times their trials' work: see `Family.refined`.
_USUAL_EFFORT = 3.0
_REFINING_WORK = 5.0  # the most for that, in seconds of one core
_MOST_EFFORT = 6.0  # under a time limit, if the time allows
_LEAST_EFFORT = 1.2  # less would not be worth a further fit

# What follows the fits, as measured on the shared tables.
_SAVING_SECONDS = 0.15  # for each run with a model
_COLUMN_SECONDS = 1e-4  # likewise, for each column
_SCORING_SECONDS = 2e-6  # likewise, for each test row and class
_PICTURE_SECONDS = 4.0  # for all runs, and at most `_PICTURE_SHARE` of the budget
_PICTURE_SHARE = 0.2
_OTHER_RUNS = 3  # of a comparison: the baseline, the blend and its own

_REFIT_SHARE = 0.2  # the most of the budget that is held back to fit the leading trials once
_LEADING_FAMILIES = 3  # whose trials are expected in a blend
_REFIT_CAUTION = 1.5  # a fit alone uses threads less well than folds side by side do
_LATE_FACTOR = 3  # however late it is, a fit gets so many times the seconds that it should need
# When no trial has finished, a fit gets this share of the time, as nothing is known of how long
# its predictions take, and at least these seconds.
_UNTUNED_SHARE = 0.5
_UNTUNED_SECONDS = 0.5


def usually_refitted(dataset: Dataset, is_for_use: bool) -> bool:
    """Say whether a model learns from its test rows too, where the user has not said.

    One that is made for use does, as against a setting that is only tried. So does any under a
    split by time, whose test rows are the latest. A user's own test table is no part of the table
    that is to be learned.
    """
    return not dataset.split.given and (is_for_use or dataset.split.kind == "time")


class FinalFits:
    """A job with `on_folds` stands for the mean of the models that its trial has fitted."""

    def __init__(
        self, dataset: Dataset, context: JobContext, deadlines: Deadlines, refits: bool
    ) -> None:
        """`refits` is what holds without --refit or --no-refit."""
        asked = dataset.settings.refit
        self.on_all_rows = dataset.is_tested and (refits if asked is None else asked)
        self.searches: Sequence[Search] = ()  # of the study, once there is one
        self._dataset = dataset
        self._context = context
        self._deadlines = deadlines

    def side_by_side[Item, Value](
        self, fit: Callable[[Item], Value], items: Sequence[Item]
    ) -> Iterator[Value]:
        """Make a fit for each of the items, side by side unless the table is large."""
        return threads.side_by_side(fit, items, self._context.fits_at_once)

    def longest_first[Item, Value](
        self, fit: Callable[[Item], Value], seconds: Mapping[Item, float]
    ) -> Iterator[tuple[Item, Value]]:
        """Make them side by side, in the order that leaves no core waiting at the end.

        Under a time limit the given order stays, since the last may find no time.
        """
        items = list(seconds)
        if not self._deadlines.limited:
            items.sort(key=seconds.__getitem__, reverse=True)
        return zip(items, self.side_by_side(fit, items), strict=True)

    def of_winner(self, search: Search, is_leader: bool) -> FinalFitJob:
        """Fit a family's best trial. Only the leader gets more rows than that trial had."""
        best = search.best
        if not best:
            return self._untuned(search)
        rows = self._leaders_rows(best) if is_leader else best.rows
        if self._deadlines.limited and rows == best.rows and self._folds_serve(search, best):
            return _job(search, best, rows, on_folds=True)
        seconds = max(self._spare_seconds(), _LATE_FACTOR * self._fit_seconds(best, rows))
        if rows and rows >= NEARLY_ALL * search.space.shape.rows:
            rows = None
        return _job(search, best, rows, seconds)

    def effort_for(self, members: Sequence[tuple[Search, TrialRecord]]) -> float:
        """Say how many times their trials' work a blend's members may take, to be refined."""
        refinable = [member for member in members if self._can_be_refined(*member)]
        if not refinable:
            return 1.0
        if self._deadlines.limited:
            effort = min(self._effort_in_time(members), _MOST_EFFORT)
        else:
            rows = self._context.shape.rows
            work = sum(search.space.work(record.params, rows) for search, record in refinable)
            effort = min(_REFINING_WORK / work, _USUAL_EFFORT)
        return effort if effort >= _LEAST_EFFORT else 1.0

    def of_member(self, search: Search, record: TrialRecord, effort: float) -> FinalFitJob | None:
        """Fit a blend's trial on all training rows, if it had no sample and there is time."""
        if not self._can_be_refined(search, record):
            effort = 1
        needed = effort * self._fit_seconds(record, None)
        if record.rows or needed > self._spare_seconds():
            return None
        seconds = _LATE_FACTOR * needed if self._deadlines.limited else math.inf
        job = _job(search, record, None, seconds, curves=False)
        if effort == 1:
            return job
        refined = search.space.family.refined(job.params, effort)
        return replace(job, params=refined, tuned=job.params)

    def in_place_of_member(self, search: Search, record: TrialRecord) -> FinalFitJob:
        """Give what stands for a blend's trial that has no such fit."""
        has_mean = search.space.family.averages_folds and search.averages_folds
        return _job(search, record, record.rows, on_folds=has_mean, curves=False)

    def again_on_all_rows(self, fit: FinalFit, share_before: float) -> FinalFitJob | None:
        """Repeat one of the chosen model's fits with the test rows, if there is time.

        Where those are the latest rows, or --refit asks, the first is repeated even so. The more
        of a blend's weight comes before it, the more of the pictures' time is left to them.
        """
        dataset = self._dataset
        needed = fit.seconds * (1 if fit.job.rows else self._growth_to_all_rows())
        if fit.job.on_folds:  # its trial had all the cores
            needed *= self._context.fits_at_once
        is_owed = not share_before and (dataset.settings.refit or dataset.split.kind == "time")
        available = self._deadlines.for_fits - share_before * self._picture_seconds()
        if not is_owed and needed > available:
            return None
        return replace(fit.job, on_all_rows=True, seconds=math.inf, curves=False)

    def seconds_for_trials(self, logging_seconds: float) -> float:
        """Give what is left of --seconds, once time is held back for all that follows."""
        closing = self._closing_seconds() + max(self._fitting_seconds(), logging_seconds)
        return min(self._deadlines.for_fits - closing, self._deadlines.for_budget - closing / 2)

    def _can_be_refined(self, search: Search, record: TrialRecord) -> bool:
        if record.rows or not self._context.shape.is_plain:
            return False
        return search.space.family.refined(record.params, _USUAL_EFFORT) != record.params

    def _effort_in_time(self, members: Sequence[tuple[Search, TrialRecord]]) -> float:
        """Leave the time to repeat every fit: on all rows, and for each other question."""
        repeats = 1 + self.on_all_rows * self._growth_to_all_rows() + self._other_questions()
        seconds = self._spare_seconds() / repeats
        refined: list[float] = []
        unrefined: list[float] = []
        for search, record in members:
            fits = refined if self._can_be_refined(search, record) else unrefined
            fits.append(self._fit_seconds(record, record.rows))
        of_all_cores = seconds * self._context.fits_at_once - sum(unrefined)
        return min(of_all_cores / sum(refined), seconds / max(refined))

    def _untuned(self, search: Search) -> FinalFitJob:
        rows = affordable_rows(search, self._deadlines.seconds / len(search.folds))
        seconds = max(_UNTUNED_SHARE * self._spare_seconds(), _UNTUNED_SECONDS)
        return FinalFitJob(search.space.family.name, search.untuned_params(), rows, seconds)

    def _leaders_rows(self, best: TrialRecord) -> int | None:
        if not (best.rows and self._deadlines.limited):
            return None
        seconds = max(self._spare_seconds(), 0)
        if self.on_all_rows and self._dataset.split.kind == "time":
            seconds /= 2  # the other half is owed to the fit with the latest rows
        growth = (seconds / self._fit_seconds(best, best.rows)) ** (1 / GROWTH)
        return int(best.rows * max(growth, 1))

    def _spare_seconds(self) -> float:
        return self._deadlines.for_fits - self._closing_seconds()

    def _closing_seconds(self) -> float:
        """Estimate the time to score, draw and save every run."""
        shape = self._context.shape
        runs = len(self.searches)
        if runs > 1:
            runs += _OTHER_RUNS
        scoring = _SCORING_SECONDS * len(self._context.split.test) * shape.classes
        saving = _SAVING_SECONDS + _COLUMN_SECONDS * shape.columns
        return runs * (saving + scoring) + self._picture_seconds()

    def _picture_seconds(self) -> float:
        if not self._dataset.settings.plots:
            return 0.0
        return min(_PICTURE_SECONDS, _PICTURE_SHARE * self._deadlines.seconds)

    def _fitting_seconds(self) -> float:
        """Estimate the time for all final fits and their predictions."""
        winners = [(search, search.best) for search in self.searches if search.best]
        if not winners:
            return 0.0
        seconds = 0.0
        for search, best in winners:
            if self._folds_serve(search, best):
                seconds += self._seconds_by_folds(best)
            else:
                seconds += self._seconds_by_refit(best)

        winners.sort(key=lambda winner: winner[0].loss(winner[1]))
        leading = sum(self._seconds_in_use(*winner) for winner in winners[:_LEADING_FAMILIES])
        most = _REFIT_SHARE * self._deadlines.seconds
        seconds += min(leading, most) + min(leading * self._other_questions(), most)
        # A family's only trial is worth more than the fit on all rows, so it comes first.
        if self.on_all_rows and all(search.records for search in self.searches):
            seconds += min(leading * self._growth_to_all_rows(), most)
        return seconds

    def _seconds_in_use(self, search: Search, best: TrialRecord) -> float:
        """Estimate the fits that a leading family gives to the chosen model."""
        seconds = self._fit_seconds(best, None)
        if not search.rivals:
            return seconds
        if self._can_be_refined(search, best):
            seconds *= _MOST_EFFORT
        members = (1 + search.blended_trials) / 2
        return seconds * max(members / self._context.fits_at_once, 1)

    def _folds_serve(self, search: Search, record: TrialRecord) -> bool:
        """The folds' models need no fit, but each of them must predict all the test rows."""
        is_quicker = self._seconds_by_folds(record) <= self._seconds_by_refit(record)
        return search.has_fold_models(record) and is_quicker

    def _seconds_by_folds(self, record: TrialRecord) -> float:
        return record.predict_seconds * self._context.scored_rows * self._context.folds.per_pass

    def _seconds_by_refit(self, record: TrialRecord) -> float:
        predicting = record.predict_seconds * self._context.scored_rows
        return self._fit_seconds(record, record.rows) + predicting

    def _growth_to_all_rows(self) -> float:
        """Estimate how many times as long a fit takes with the test rows."""
        return (len(self._dataset.all_rows) / len(self._dataset.split.train)) ** GROWTH

    def _other_questions(self) -> int:
        """Count the scores beside the test's, for each of which the model is fitted again."""
        dataset = self._dataset
        if not dataset.is_tested:
            return 0
        reasons = [dataset.settings.monotone, dataset.settings.max_columns, dataset.suspected_leaks]
        return sum(map(bool, reasons)) + len(dataset.split.plan.questions)

    def _fit_seconds(self, record: TrialRecord, rows: int | None) -> float:
        """Estimate one fit of a trial's setting on so many rows, or on all training rows."""
        folds = self._context.folds
        held_rows = sum(len(held) for _, held in folds.rows)
        predicting = record.predict_seconds * held_rows / self._context.cores
        fitting = max(record.seconds - predicting, record.seconds / 10)
        growth = (rows or self._context.shape.rows) / (record.rows or folds.most_fitted)
        return _REFIT_CAUTION * fitting / len(folds) * growth**GROWTH


def _job(
    search: Search,
    record: TrialRecord,
    rows: int | None,
    seconds: float = math.inf,
    on_folds: bool = False,
    curves: bool = True,
) -> FinalFitJob:
    params = search.params_of(record)
    return FinalFitJob(search.space.family.name, params, rows, seconds, on_folds, curves)
