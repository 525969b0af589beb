"""The study loop: take trials from the store, run them, and record each as it ends."""

import time
from collections import Counter
from collections.abc import Sequence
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
from trialbook.tuning.records import OUT_OF_TIME, TrialRecord
from trialbook.tuning.runners import Runner, WorkerDied
from trialbook.tuning.scheduler import Scheduler
from trialbook.tuning.search import Search, TrialRequest
from trialbook.tuning.study_store import StudyStore
from trialbook.tuning.trial import TrialJob, TrialResult

_POLL_SECONDS = 0.1
_GRACE_SECONDS = 0.5  # for a trial to notice its own deadline, before it is abandoned
_DEATHS = 2  # of its workers, after which a trial is taken to be the cause


class TrialObserver:
    """Whoever records a study as it runs. This one records nothing."""

    def log_trials(self, family: str, records: list[TrialRecord], maybe_logged: bool) -> None:
        """Hear of finished trials. Those of a dead process may have been logged already."""

    def check(self) -> None:
        """Raise if the work should not go on."""

    def backlog_seconds(self) -> float:
        """Estimate the time to record what is still waiting."""
        return 0.0


@dataclass
class _Running:
    search: Search
    trial: optuna.Trial
    job: TrialJob
    started: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    def unfinished(self, record: TrialRecord) -> TrialResult:
        """Complete the record of a trial that never gave its own."""
        record.params = describe(self.job.params)
        record.rows = self.job.rows
        record.seconds = self.seconds
        record.started = time.time() - record.seconds
        return TrialResult(record)


@dataclass
class Loop:
    study_store: StudyStore
    searches: Sequence[Search]
    scheduler: Scheduler
    runner: Runner
    total: int | None  # trials for each family
    observer: TrialObserver

    def __post_init__(self) -> None:
        self._running: dict[Future, _Running] = {}
        self._deaths: Counter[tuple[str, int]] = Counter()

    def run(self) -> None:
        with interrupts.deferred() as check_signals, Progress("Searching", "trial") as progress:
            try:
                self._recover()
                while True:
                    check_signals()
                    self.observer.check()
                    self._start_trials()
                    self._show(progress)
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

    def _show(self, progress: Progress) -> None:
        """Trials differ too much in cost for their count to tell the time, if a budget can."""
        done = sum(len(search.records) for search in self.searches)
        share = self.scheduler.share_spent
        if share is None:
            progress.at(done, self.total and self.total * len(self.searches))
        else:
            progress.at_share(share, f"{done} trials")

    def _start_trials(self) -> None:
        for _ in range(self.runner.slots - len(self._running)):
            request = self._next_request()
            if not request:
                break
            trial = self.study_store.claim(request.search.name, self._total(request.search))
            if trial:
                self._start(request, trial)

    def _next_request(self) -> TrialRequest | None:
        # A family that is on a sample settles its size by one trial at a time.
        on_samples = {running.search for running in self._running.values() if running.job.rows}
        ready = [
            search
            for search in self.searches
            if search not in on_samples
            and self.study_store.has_room(search.name, self._total(search))
        ]
        request = self.scheduler.next_trial(ready)
        if request or self.scheduler.is_spent:
            return request
        # A trial that went back in the queue is owed, whatever the scheduler would choose now.
        owed = [
            search for search in ready if self.study_store.trials(search.name, TrialState.WAITING)
        ]
        return TrialRequest(owed[0]) if owed else None

    def _total(self, search: Search) -> int | None:
        """One setting needs one trial, unless it can still be repeated on more rows."""
        has_all_rows = search.best and not search.best.rows
        return len(search.records) if search.space.is_one_setting and has_all_rows else self.total

    def _start(self, request: TrialRequest, trial: optuna.Trial) -> None:
        search = request.search
        pruning = self.scheduler.pruning(search, search.place_of(trial, request))
        try:
            job = search.job(trial, request, pruning)
        except StorageInternalError:
            self.study_store.requeue(search.name, trial.number)
            raise
        except Exception as error:
            pruned = isinstance(error, optuna.TrialPruned)
            record = TrialRecord("pruned" if pruned else "failed", params=trial.params)
            record.reason = failure(error)
            record.started = time.time()
            self._finish(search, trial, TrialResult(record))
        else:
            with ExitStack() as unless_sent:
                unless_sent.callback(self.study_store.requeue, search.name, trial.number)
                self._running[self.runner.submit(job)] = _Running(search, trial, job)
                unless_sent.pop_all()

    def _collect(self) -> None:
        wait(self._running, _POLL_SECONDS, FIRST_COMPLETED)
        for future, running in list(self._running.items()):
            if future.done():
                result = self._result_of(future, running)
            elif running.seconds > running.job.seconds + _GRACE_SECONDS:
                self.runner.abandon(future)
                late = TrialRecord("pruned", reason=OUT_OF_TIME, out_of_time=True)
                result = running.unfinished(late)
            else:
                continue
            if result:
                self._finish(running.search, running.trial, result)
            del self._running[future]

    def _result_of(self, future: Future, running: _Running) -> TrialResult | None:
        """Give None for a trial that goes back in the queue, since its worker died."""
        try:
            return future.result()
        except WorkerDied as error:
            key = (running.search.name, running.trial.number)
            self._deaths[key] += 1
            if self._deaths[key] < _DEATHS:
                self.study_store.requeue(*key)
                return None
            reason = f"Its worker died, perhaps for lack of memory: {error}."
            return running.unfinished(TrialRecord("failed", reason=reason))

    def _finish(self, search: Search, trial: optuna.Trial, result: TrialResult) -> None:
        search.finish(trial, result)
        self.observer.log_trials(search.name, [result.record], maybe_logged=False)

    def _is_over(self) -> bool:
        """Nothing is running here, but other processes' trials count, and those may die."""
        unfinished = (TrialState.RUNNING, TrialState.WAITING)
        awaited = any(self.study_store.trials(search.name, *unfinished) for search in self.searches)
        self._recover()
        if self.scheduler.is_spent:
            return True
        more = self._next_request()
        if not (more or awaited):
            return True
        if not (more and self.runner.slots):
            time.sleep(_POLL_SECONDS)
        return False

    def _recover(self) -> None:
        for family, records in self.study_store.recover().items():
            self.observer.log_trials(family, records, maybe_logged=True)
        for search in self.searches:
            search.refresh()
