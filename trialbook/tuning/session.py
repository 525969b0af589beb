"""A study, opened or resumed by this process: its searches, its clock, and where its jobs run."""

import re
import shlex
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import TimeoutError as StillRunning
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import optuna

from trialbook.errors import InputError
from trialbook.fitting.dataset import Dataset
from trialbook.fitting.fold_cache import FoldCache
from trialbook.settings import Settings
from trialbook.tuning.budget import Budget, Clock, InOrder
from trialbook.tuning.loop import Loop
from trialbook.tuning.records import TrialRecord
from trialbook.tuning.runners import Job, ProcessRunner, Runner, ThreadRunner, WorkerDied
from trialbook.tuning.search import Search
from trialbook.tuning.space import Space
from trialbook.tuning.storage import open_storage
from trialbook.tuning.study_store import StudyStore


@dataclass(eq=False)
class StudySession:
    name: str
    dataset: Dataset
    fold_cache: FoldCache
    store: StudyStore
    searches: list[Search]
    clock: Clock
    runner: Runner
    plan: InOrder = field(default_factory=InOrder)

    def optimize(
        self,
        default_trials: int,
        report: Callable[[str, list[TrialRecord], bool], None],
        check: Callable[[], None],
        backlog_seconds: Callable[[], float],
    ) -> None:
        """Run the trials. See `Loop` for the callbacks."""
        settings = self.dataset.settings
        self.plan = InOrder(stops_early=settings.trials is None and not self.store.resumed)
        if self.clock.limited:
            self.plan = Budget(
                self.clock, self.searches, self.fold_cache, settings, backlog_seconds
            )
        total = settings.trials or (None if self.clock.limited else default_trials)
        Loop(self.store, self.searches, self.plan, self.runner, total, report, check).run()
        if settings.workers:  # the final fits are better off with all cores
            self.runner.close()
            self.runner = ThreadRunner(self.fold_cache)
        records = [record for search in self.searches for record in search.records]
        if records and not any(
            record.state == "complete" or record.out_of_time for record in records
        ):
            raise InputError(
                f"No trial succeeded, of {len(records)}. The first: {records[0].reason}"
            )
        self.store.locks.acquire("results")

    def run(self, job: Job) -> Any:
        """Run one of the jobs that follow the trials, unless time is up for good."""
        future = self.runner.submit(job)
        try:
            return future.result(max(self.clock.overtime_left, 0.2) if self.clock.limited else None)
        except StillRunning:
            self.runner.abandon(future)
            raise self.clock.too_small("a single fit takes longer") from None
        except WorkerDied as error:
            raise InputError(
                f"The final fit's worker died, perhaps for lack of memory: {error}. Give it more, "
                f"and resume with --study {shlex.quote(self.name)}; finished trials are kept."
            ) from None


@contextmanager
def open_study(
    dataset: Dataset,
    fold_cache: FoldCache,
    spaces: Sequence[Space],
    comparing: bool,
    clock: Clock,
    folder: Path,
) -> Iterator[StudySession]:
    """Its journal is in `folder`, unless --storage names another place."""
    settings = dataset.settings
    task = dataset.task
    if clock.left <= 0:
        raise clock.too_small(f"starting and reading took {clock.seconds - clock.left:.1f} s")
    families = [space.name for space in spaces]
    what = "compare" if comparing else families[0]
    stem = re.sub(r"\W+", "-", dataset.table.name.partition(".")[0], flags=re.ASCII).strip("-")[:30]
    name = settings.study or "-".join(filter(None, [stem, what, uuid.uuid4().hex[:6]]))
    studies = {family: f"{name}/{family}" if comparing else name for family in families}
    definition = {"the command": what, "the list of families": families} | dataset.definition()
    for space in spaces:
        definition |= space.definition()
    asked = {space.name: space.asked for space in spaces}
    with ExitStack() as stack:
        stack.callback(optuna.logging.set_verbosity, optuna.logging.get_verbosity())
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        runner = stack.enter_context(closing(_runner(fold_cache, settings)))
        storage, locks = stack.enter_context(open_storage(name, settings.storage, folder))
        store = StudyStore(
            storage,
            locks,
            name,
            studies,
            task.metric,
            definition,
            settings.study is not None,
            asked,
        )
        searches = [
            Search(space, store, task, fold_cache.folds, settings.seed, settings.pruning)
            for space in spaces
        ]
        for search in searches:
            search.rivals = searches if comparing else ()
            search.refresh()
            search.refuse_other_function(name)
        session = StudySession(name, dataset, fold_cache, store, searches, clock, runner)
        stack.callback(lambda: session.runner is runner or session.runner.close())
        yield session


def _runner(fold_cache: FoldCache, settings: Settings) -> Runner:
    if settings.scheduler:
        try:
            from trialbook.tuning.cluster import ClusterRunner
        except ImportError:
            raise InputError("--scheduler needs Dask. Install trialbook[dask].") from None
        return ClusterRunner(fold_cache, settings.scheduler)
    return (
        ProcessRunner(fold_cache, settings.workers)
        if settings.workers
        else ThreadRunner(fold_cache)
    )
