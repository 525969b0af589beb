"""A study, opened or resumed by this process: its searches, its deadlines, and where jobs run."""

import re
import shlex
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import TimeoutError as StillRunning
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Any

import optuna

from trialbook.errors import InputError
from trialbook.families.registry import get_family
from trialbook.fitting.dataset import Dataset
from trialbook.fitting.job_context import JobContext
from trialbook.settings import COMPARE_TRIALS, SEARCH_TRIALS, Settings
from trialbook.tuning.budgets import Budget, TimeBudget, WorkBudget
from trialbook.tuning.by_expected_gain import ByExpectedGain
from trialbook.tuning.deadlines import Deadlines
from trialbook.tuning.definition import define
from trialbook.tuning.final_fits import FinalFits
from trialbook.tuning.loop import Loop, TrialObserver
from trialbook.tuning.runners import Job, ProcessRunner, Runner, ThreadRunner, WorkerDied
from trialbook.tuning.scheduler import InOrder
from trialbook.tuning.search import Search
from trialbook.tuning.space import Space
from trialbook.tuning.storage import open_storage
from trialbook.tuning.stored_study import StoredStudy
from trialbook.tuning.study_store import StudyStore


@dataclass(eq=False)
class StudySession:
    name: str
    dataset: Dataset
    context: JobContext
    store: StudyStore
    searches: list[Search]
    deadlines: Deadlines
    runner: Runner
    final_fits: FinalFits

    @property
    def comparing(self) -> bool:
        return bool(self.searches[0].rivals)

    def run_trials(self, observer: TrialObserver) -> None:
        settings = self.dataset.settings
        budget = self._budget(observer)
        scheduler = InOrder()
        if budget:
            scheduler = ByExpectedGain(budget, self.searches, stops_early=settings.trials is None)
        total = settings.trials
        if not total and not self.deadlines.limited:
            total = COMPARE_TRIALS if self.comparing else SEARCH_TRIALS
        Loop(self.store, self.searches, scheduler, self.runner, total, observer).run()
        if settings.workers:  # the final fits are better off with all cores
            self.runner.close()
            self.runner = ThreadRunner(self.context)
        records = [record for search in self.searches for record in search.records]
        any_worked = any(record.state == "complete" or record.out_of_time for record in records)
        if records and not any_worked:
            raise InputError(
                f"No trial succeeded, of {len(records)}. The first: {records[0].reason}"
            )
        self.store.locks.acquire("results")

    def run(self, job: Job) -> Any:
        """Run one of the jobs that follow the trials.

        Once a trial has finished, its fits are known to end, and a late result beats none.
        """
        future = self.runner.submit(job)
        may_hang = self.deadlines.limited and not any(search.best for search in self.searches)
        try:
            return future.result(max(self.deadlines.for_grace_period, 0) if may_hang else None)
        except StillRunning:
            self.runner.abandon(future)
            raise self.deadlines.too_small("a single fit takes longer") from None
        except WorkerDied as error:
            raise InputError(
                f"The final fit's worker died, perhaps for lack of memory: {error}. Give it more, "
                f"and resume with --study {shlex.quote(self.name)}; finished trials are kept."
            ) from None

    def _budget(self, observer: TrialObserver) -> Budget | None:
        """There is none where the number of trials alone says when to stop."""
        settings = self.dataset.settings
        if self.deadlines.limited:
            for_trials = self.final_fits.seconds_for_trials
            return TimeBudget(
                self.searches, self.deadlines, lambda: for_trials(observer.backlog_seconds())
            )
        if settings.trials or not self.comparing:
            return None
        shape = self.context.shape
        booster = Space.of_family(get_family("lightgbm", self.dataset.task.name), shape, {})
        reference = booster.work(booster.first_params, self.context.folds.most_fitted)
        return WorkBudget(self.searches, reference)


@contextmanager
def open_study(
    dataset: Dataset,
    context: JobContext,
    spaces: Sequence[Space],
    comparing: bool,
    deadlines: Deadlines,
    final_fits: FinalFits,
    stored: StoredStudy,
) -> Iterator[StudySession]:
    settings = dataset.settings
    task = dataset.task
    if deadlines.for_budget <= 0:
        taken = deadlines.seconds - deadlines.for_budget
        raise deadlines.too_small(f"starting and reading took {taken:.1f} s")
    command = "compare" if comparing else spaces[0].name
    name = stored.name or _new_name(dataset.table.name, command)
    studies = {space.name: f"{name}/{space.name}" if comparing else name for space in spaces}
    definition = define(dataset, spaces, command)
    stored.refuse_other_options(definition)
    with ExitStack() as stack:
        stack.callback(optuna.logging.set_verbosity, optuna.logging.get_verbosity())
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        runner = stack.enter_context(closing(_runner(context, settings)))
        storage, locks = stack.enter_context(open_storage(name, settings.storage, stored.folder))
        store = StudyStore(
            storage,
            locks,
            name,
            studies,
            task.metric,
            definition,
            named=settings.study is not None,
            asked={space.name: space.asked for space in spaces},
            split_plan=dataset.split.plan.to_dict(),
        )
        searches = [
            Search(
                space,
                store,
                task,
                context.folds,
                settings.seed,
                settings.pruning,
                context.averages_folds,
            )
            for space in spaces
        ]
        for search in searches:
            search.rivals = searches if comparing else ()
            search.refresh()
            search.refuse_other_function(name)
        final_fits.searches = searches
        session = StudySession(
            name, dataset, context, store, searches, deadlines, runner, final_fits
        )
        stack.callback(lambda: session.runner is runner or session.runner.close())
        yield session


def _new_name(table: str, command: str) -> str:
    stem = re.sub(r"\W+", "-", table.partition(".")[0], flags=re.ASCII).strip("-")[:30]
    return "-".join(filter(None, [stem, command, uuid.uuid4().hex[:6]]))


def _runner(context: JobContext, settings: Settings) -> Runner:
    if settings.scheduler:
        try:
            from trialbook.tuning.cluster import ClusterRunner
        except ImportError:
            raise InputError("--scheduler needs Dask. Install trialbook[dask].") from None
        return ClusterRunner(context, settings.scheduler)
    if settings.workers:
        return ProcessRunner(context, settings.workers)
    return ThreadRunner(context)
