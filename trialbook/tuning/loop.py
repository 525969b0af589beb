"""The study loop: take trials from the store, run them, and record each as it ends."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

import optuna
from optuna.exceptions import StorageInternalError
from optuna.trial import TrialState

from trialbook.errors import failure
from trialbook.families.custom import describe
from trialbook.runtime import interrupts
from trialbook.runtime.progress import Progress
from trialbook.tuning.budget import InOrder
from trialbook.tuning.records import OUT_OF_TIME, TrialRecord
from trialbook.tuning.runners import Runner, WorkerDied
from trialbook.tuning.search import Search, TrialRequest
from trialbook.tuning.study_store import StudyStore
from trialbook.tuning.trial import TrialJob, TrialResult

_POLL_SECONDS = 0.1
_GRACE_SECONDS = 0.5  # for a trial to notice its own deadline, before it is abandoned
_DEATHS = 2  # of its workers, after which a trial is taken to be the cause


@dataclass
class _Running:
    search: Search
    trial: optuna.Trial
    job: TrialJob
    started: float = field(default_factory=time.monotonic)


@dataclass
class Loop:
    study_store: StudyStore
    searches: Sequence[Search]
    plan: InOrder
    runner: Runner
    total: int | None  # trials for each family
    # Is told of finished trials, and whether they are a dead process's, which may have told too.
    report: Callable[[str, list[TrialRecord], bool], None]
    check: Callable[[], None]  # raises if the work should not go on

    def __post_init__(self) -> None:
        self._running: dict[Future, _Running] = {}
        self._deaths: Counter[tuple[str, int]] = Counter()

    def run(self) -> None:
        with interrupts.deferred() as check_signals, Progress("Searching", "trial") as progress:
            try:
                self._recover()
                while True:
                    check_signals()
                    self.check()
                    self._start_trials()
                    done = sum(len(search.records) for search in self.searches)
                    progress.at(done, self.total and self.total * len(self.searches))
                    if self._running:
                        self._collect()
                    elif self._is_over():
                        break
            finally:
                if self._running:
                    self.runner.close()
                for running in self._running.values():
                    with suppress(Exception):  # if the storage has failed, the next run does it
                        self.study_store.requeue(running.search.name, running.trial.number)

    def _start_trials(self) -> None:
        for _ in range(self.runner.slots - len(self._running)):
            if not (order := self._next_order()):
                break
            if trial := self.study_store.claim(order.search.name, self._total(order.search)):
                self._start(order, trial)

    def _next_order(self) -> TrialRequest | None:
        with_room = [s for s in self.searches if self.study_store.has_room(s.name, self._total(s))]
        return self.plan.next(self._not_awaited(with_room))

    def _total(self, search: Search) -> int | None:
        """One setting needs one trial, unless time lets it be repeated on more rows."""
        done = search.best and not search.best.rows
        return len(search.records) if search.space.is_one_setting and done else self.total

    def _not_awaited(self, searches: list[Search]) -> list[Search]:
        """Under a time limit, a family's size is settled by one trial at a time."""
        sizing = {each.search for each in self._running.values() if each.job.rows}
        return [search for search in searches if search not in sizing]

    def _start(self, order: TrialRequest, trial: optuna.Trial) -> None:
        try:
            job = order.search.job(trial, order)
        except StorageInternalError:
            self.study_store.requeue(order.search.name, trial.number)
            raise
        except Exception as error:
            pruned = isinstance(error, optuna.TrialPruned)
            record = TrialRecord("pruned" if pruned else "failed", params=trial.params)
            record.reason = failure(error)
            record.started = time.time()
            self._finish(order.search, trial, TrialResult(record))
        else:
            with ExitStack() as unless_sent:
                unless_sent.callback(self.study_store.requeue, order.search.name, trial.number)
                self._running[self.runner.submit(job)] = _Running(order.search, trial, job)
                unless_sent.pop_all()

    def _collect(self) -> None:
        wait(self._running, _POLL_SECONDS, FIRST_COMPLETED)
        for future, running in list(self._running.items()):
            seconds = time.monotonic() - running.started
            record = TrialRecord(
                "pruned", reason=OUT_OF_TIME, rows=running.job.rows, out_of_time=True
            )
            result = TrialResult(record)
            if future.done():
                try:
                    record = (result := future.result()).record
                except WorkerDied as error:
                    key = (running.search.name, running.trial.number)
                    self._deaths[key] += 1
                    if self._deaths[key] < _DEATHS:
                        self.study_store.requeue(*key)
                        del self._running[future]
                        continue
                    record.state = "failed"
                    record.out_of_time = False
                    record.reason = f"Its worker died, perhaps for lack of memory: {error}."
            elif seconds > running.job.seconds + _GRACE_SECONDS:
                self.runner.abandon(future)
            else:
                continue
            if not record.started:
                record.params = describe(running.job.params)
                record.started = time.time() - seconds
                record.seconds = seconds
            self._finish(running.search, running.trial, result)
            del self._running[future]

    def _finish(self, search: Search, trial: optuna.Trial, result: TrialResult) -> None:
        search.finish(trial, result)
        self.report(search.name, [result.record], False)

    def _is_over(self) -> bool:
        """With nothing running here. Other processes' trials count, and those processes may die."""
        unfinished = (TrialState.RUNNING, TrialState.WAITING)
        awaited = any(self.study_store.trials(search.name, *unfinished) for search in self.searches)
        self._recover()
        if self.plan.left <= 0:
            return True
        more = self._next_order()
        if not (more and self.runner.slots) and (more or awaited):
            time.sleep(_POLL_SECONDS)
        return not (more or awaited)

    def _recover(self) -> None:
        for family, records in self.study_store.recover().items():
            self.report(family, records, True)
        for search in self.searches:
            search.refresh()
