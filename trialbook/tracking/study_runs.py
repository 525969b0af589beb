"""A study with its runs in MLflow: opened together, and ended together however it stops."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from trialbook.fitting.dataset import Dataset
from trialbook.fitting.fold_cache import FoldCache
from trialbook.reporting.run_report import RunReport
from trialbook.runtime.progress import say
from trialbook.settings import COMPARE_TRIALS, SEARCH_TRIALS
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.location import studies_folder
from trialbook.tracking.publishing import Publisher, publishing
from trialbook.tracking.tracker import StoreUnusable
from trialbook.tuning.budget import Clock
from trialbook.tuning.records import TrialRecord
from trialbook.tuning.sentences import best_so_far, how_to_resume
from trialbook.tuning.session import StudySession, open_study
from trialbook.tuning.space import Space


@dataclass(frozen=True, eq=False)
class StudyRuns:
    session: StudySession
    publisher: Publisher
    comparing: bool

    def key(self, family: str | None = None) -> str:
        """Of a family's run, or of the top one."""
        return (
            f"{self.session.store.key}/{family}"
            if family and self.comparing
            else self.session.store.key
        )

    def open(self, label: str) -> None:
        """Under a lock, so that processes that start together find the same runs."""
        session = self.session
        table = self.session.dataset.table.name
        tags: dict[str, Any] = {"study": session.name, "metric": session.dataset.task.metric.name}
        parent = self.key() if self.comparing else None
        session.store.locks.acquire("runs")
        if parent:
            self.publisher.open(
                parent, "compare", f"compare on {table}", None, self._may_exist, **tags
            )
        for name in (search.name for search in session.searches):
            opened = self.publisher.open(
                self.key(name),
                "study",
                f"{label or name} search on {table}",
                parent,
                self._may_exist,
                **tags,
            )
        opened.add_done_callback(lambda _: session.store.locks.release("runs"))

    def log_trials(self, family: str, records: list[TrialRecord], maybe_logged: bool) -> None:
        self.publisher.trials(self.key(family), family, records, maybe_logged)

    def submit(self, report: RunReport) -> RunReport:
        family = report.evaluated.family if report.within_comparison else None
        if (
            family and not report.study
        ):  # the blend and the baseline have no trials, so each is a training run
            self.publisher.open(
                self.key(family),
                "train",
                f"{family} on {report.evaluated.table.name}",
                self.key(),
                self._may_exist,
            )
        self.publisher.submit(self.key(family), report, not self.session.store.named)
        return report

    @property
    def _may_exist(self) -> bool:
        return self.session.store.resumed or self.session.store.named


@contextmanager
def run_study(
    call: Invocation,
    dataset: Dataset,
    fold_cache: FoldCache,
    spaces: Sequence[Space],
    comparing: bool,
    label: str = "",
) -> Iterator[StudyRuns]:
    """Run the trials, then yield with the study still open."""
    settings = dataset.settings
    tracker = call.tracker
    clock = Clock(call.started, settings.seconds or math.inf)
    tracker.deadline = time.monotonic() + clock.overtime_left
    with (
        open_study(dataset, fold_cache, spaces, comparing, clock, studies_folder()) as session,
        publishing(call, dataset) as publisher,
    ):
        resume = how_to_resume(call.command, session.name, bool(settings.study))
        runs = StudyRuns(session, publisher, comparing)
        if not settings.study:
            say(f"This study is stored as it runs. {resume}")
        runs.open(label)
        try:
            session.optimize(
                COMPARE_TRIALS if comparing else SEARCH_TRIALS,
                runs.log_trials,
                tracker.check,
                tracker.backlog_seconds,
            )
            yield runs
            tracker.flush()
        except KeyboardInterrupt as stop:
            stop.args = (f"Stopped. {best_so_far(session.searches)} {resume}",)
            tracker.wind_up("KILLED")
            raise
        except Exception as error:
            if isinstance(error, StoreUnusable):
                kept = "The study's finished trials are kept, and are logged when it is resumed."
                error.args = (f"{error} {kept} {best_so_far(session.searches)} {resume}",)
            tracker.wind_up("FAILED")
            raise
