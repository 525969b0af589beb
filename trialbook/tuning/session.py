"""What `search` and `compare` share: opening or resuming a study, running its trials, and
turning a family's best trial into a finished model."""

import math
import re
import shlex
import time
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import TimeoutError as StillRunning
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Any

import optuna

from trialbook.errors import InputError, Notice
from trialbook.evaluation.recipe import Finalist
from trialbook.fitting.dataset import Dataset
from trialbook.fitting.final_fit import FinalFitJob
from trialbook.fitting.fold_cache import FoldCache
from trialbook.models.model import Decision
from trialbook.runtime.progress import say
from trialbook.tasks.classification.calibration import choose_decision
from trialbook.tasks.classification.metrics import METRICS
from trialbook.tasks.out_of_fold import OutOfFold
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.location import studies_folder
from trialbook.tracking.publishing import Publisher, publishing
from trialbook.tracking.tracker import StoreUnusable
from trialbook.tuning.budget import Budget, Clock, InOrder
from trialbook.tuning.edges import range_edges
from trialbook.tuning.loop import Loop
from trialbook.tuning.runners import Job, ProcessRunner, Runner, ThreadRunner, WorkerDied
from trialbook.tuning.search import Search
from trialbook.tuning.sentences import best_so_far, how_to_resume, shortfall_of
from trialbook.tuning.space import Space
from trialbook.tuning.storage import open_storage
from trialbook.tuning.study_store import StudyStore
from trialbook.tuning.trial import OUT_OF_TIME, TrialJob


@dataclass(eq=False)
class StudySession:
    name: str
    dataset: Dataset
    study_store: StudyStore
    searches: list[Search]
    keys: dict[str, str]  # of each family's run
    publisher: Publisher
    clock: Clock
    plan: InOrder
    runner: Runner  # for the final fits

    def run(self, job: Job) -> Any:
        """Run one of the jobs that follow the trials, unless time is up for good."""
        future = self.runner.submit(job)
        try:
            return future.result(max(self.clock.overtime_left, 0.2) if self.clock.limited else None)
        except StillRunning:
            self.runner.abandon(future)
            raise too_small(self.clock, "a single fit takes longer") from None
        except WorkerDied as error:
            raise InputError(
                f"The final fit's worker died, perhaps for lack of memory: {error}. Give it more, "
                f"and resume with --study {shlex.quote(self.name)}; finished trials are kept."
            ) from None

    def held(self, search: Search) -> OutOfFold:
        """The best trial's predictions, made again if another process ran it."""
        assert search.best
        if held := search.best_held:
            return held
        params, rows = search.best_params(settled=True), search.best.rows
        record, held = self.run(
            TrialJob(search.name, params, search.metric.name, search.positive, rows=rows)
        )
        if not held:
            raise InputError(f"The best trial of {search.name} cannot be repeated. {record.reason}")
        return held

    def finalist(
        self, search: Search, held: OutOfFold | None, to_come: Sequence[Search]
    ) -> Finalist:
        """Refit the best setting, or with none, the first that was tried."""
        dataset = self.dataset
        if search.best and held:
            params = search.best_params(settled=True)
            decision = choose_decision(held, search.metric, dataset.positive)
        else:
            params, decision = search.untuned_params(), Decision(positive=dataset.positive)
        refit = self.run(FinalFitJob(search.name, params, *self.plan.refit_limits(search, to_come)))
        finalist = Finalist.of(dataset, refit, decision)
        warnings = finalist.evaluated.warnings
        if search.best:
            finalist.evaluated.metrics |= search.best.cv_metrics
            warnings += range_edges(search.summary(), search.space.ranges)
        if failed := [record for record in search.records if record.state == "failed"]:
            message = (
                f"{len(failed)} of the {search.name} trials failed. The first: {failed[0].reason}"
            )
            warnings.append(Notice("trials_failed", None, message))
        if shortfall := shortfall_of(search, refit.rows, refit.params, params):
            warnings.append(self.too_little_time(search, shortfall))
        return finalist

    def too_little_time(self, search: Search, shortfall: str) -> Notice:
        message = (
            f"{search.name} got too little time to be judged: {shortfall}. Raise --seconds, or "
            f"go on with --study {shlex.quote(self.name)}."
        )
        return Notice("too_little_time", None, message)


@contextmanager
def studying(
    call: Invocation,
    dataset: Dataset,
    fold_cache: FoldCache,
    spaces: Sequence[Space],
    kind: str,
    default_trials: int,
) -> Iterator[StudySession]:
    """Run the trials, then yield with the study still open. `kind` is `study` or `compare`."""
    settings, metric = dataset.settings, METRICS[dataset.settings.metric]
    clock = Clock(call.started, settings.seconds or math.inf)
    if clock.left <= 0:
        raise too_small(clock, f"starting and reading took {clock.seconds - clock.left:.1f} s")
    call.tracker.deadline = time.monotonic() + clock.overtime_left
    families = [space.family.name for space in spaces]
    what = "compare" if kind == "compare" else families[0]
    stem = re.sub(r"\W+", "-", dataset.table.name.partition(".")[0], flags=re.ASCII).strip("-")[:30]
    name = settings.study or "-".join(filter(None, [stem, what, uuid.uuid4().hex[:6]]))
    studies = {family: f"{name}/{family}" if kind == "compare" else name for family in families}
    definition = {"the command": what, "the list of families": families} | dataset.definition()
    for space in spaces:
        definition |= space.definition()
    with ExitStack() as stack:
        stack.callback(optuna.logging.set_verbosity, optuna.logging.get_verbosity())
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        runner = stack.enter_context(closing(_runner(fold_cache, dataset)))
        storage, locks = stack.enter_context(open_storage(name, settings.storage, studies_folder()))
        study_store = StudyStore(
            storage, locks, name, studies, metric, definition, settings.study is not None
        )
        searches = [
            Search(space, study_store, metric, dataset.positive, settings.seed) for space in spaces
        ]
        for search in searches:
            search.refresh()
            search.refuse_other_function(name)
        resume = how_to_resume(call, name)
        if not settings.study:
            say(f"This study is stored as it runs. {resume}")

        publisher = stack.enter_context(publishing(call, dataset))
        keys = {
            f: f"{study_store.key}/{f}" if kind == "compare" else study_store.key for f in families
        }
        _open_runs(publisher, study_store, kind, name, keys, dataset)
        plan = InOrder()
        if clock.limited:
            plan = Budget(clock, searches, fold_cache, settings.plots, call.tracker.backlog_seconds)
        total = settings.trials or (None if clock.limited else default_trials)

        def report(family: str, records: list[Any], maybe_logged: bool) -> None:
            publisher.trials(keys[family], family, records, maybe_logged)

        try:
            Loop(study_store, searches, plan, runner, total, report, call.tracker.check).run()
            if settings.workers:  # the final fits are better off with all cores
                runner.close()
                runner = stack.enter_context(closing(ThreadRunner(fold_cache)))
            _refuse_if_all_failed(searches)
            locks.acquire("results")
            yield StudySession(
                name, dataset, study_store, searches, keys, publisher, clock, plan, runner
            )
            call.tracker.flush()
        except KeyboardInterrupt as stop:
            stop.args = (f"Stopped. {best_so_far(searches)} {resume}",)
            call.tracker.wind_up("KILLED")
            raise
        except Exception as error:
            if isinstance(error, StoreUnusable):
                kept = "The study's finished trials are kept, and are logged when it is resumed."
                error.args = (f"{error} {kept} {best_so_far(searches)} {resume}",)
            call.tracker.wind_up("FAILED")
            raise


def too_small(clock: Clock, why: str) -> InputError:
    return InputError(
        f"--seconds {clock.seconds:g} is too small a budget for any model: {why}. Raise it."
    )


def _runner(fold_cache: FoldCache, dataset: Dataset) -> Runner:
    settings = dataset.settings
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


def _open_runs(
    publisher: Publisher,
    study_store: StudyStore,
    kind: str,
    name: str,
    keys: dict[str, str],
    dataset: Dataset,
) -> None:
    """Under a lock, so that processes that start together find the same runs."""
    table, tags = dataset.table.name, {"study": name, "metric": dataset.settings.metric}
    shared = study_store.resumed or study_store.named
    study_store.locks.acquire("runs")
    parent = study_store.key if kind == "compare" else None
    if parent:
        publisher.open(parent, kind, f"compare on {table}", None, shared, **tags)
    for family, key in keys.items():
        opened = publisher.open(key, "study", f"{family} search on {table}", parent, shared, **tags)
    opened.add_done_callback(lambda _: study_store.locks.release("runs"))


def _refuse_if_all_failed(searches: Sequence[Search]) -> None:
    records = [record for search in searches for record in search.records]
    if records and not any(r.state == "complete" or r.reason == OUT_OF_TIME for r in records):
        raise InputError(f"No trial succeeded, of {len(records)}. The first: {records[0].reason}")
