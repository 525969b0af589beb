"""A study's runs in MLflow: one for each family and trial, and a comparison's above them."""

from dataclasses import dataclass
from typing import Any

from trialbook.reporting.run_report import RunReport
from trialbook.tracking.publishing import Publisher
from trialbook.tracking.tracker import Tracker
from trialbook.tuning.loop import TrialObserver
from trialbook.tuning.records import TrialRecord
from trialbook.tuning.session import StudySession


@dataclass(frozen=True, eq=False)
class StudyRuns(TrialObserver):
    session: StudySession
    publisher: Publisher
    tracker: Tracker

    def key(self, family: str | None = None) -> str:
        """Give the key of a family's run, or of the top one."""
        study = self.session.store.key
        return f"{study}/{family}" if family and self.session.comparing else study

    def open(self, label: str) -> None:
        """Open them under a lock, so that processes that start together find the same runs."""
        session = self.session
        table = session.dataset.table.name
        tags: dict[str, Any] = {"study": session.name, "metric": session.dataset.task.metric.name}
        parent = self.key() if session.comparing else None
        session.store.locks.acquire("runs")
        if parent:
            name = f"{label or 'compare'} on {table}"
            self.publisher.open(parent, "compare", name, None, self._may_exist, **tags)
        for search in session.searches:
            name = f"{search.name if parent else label} search on {table}"
            opened = self.publisher.open(
                self.key(search.name), "study", name, parent, self._may_exist, **tags
            )
        opened.add_done_callback(lambda _: session.store.locks.release("runs"))

    def log_trials(self, family: str, records: list[TrialRecord], maybe_logged: bool) -> None:
        self.publisher.trials(self.key(family), family, records, maybe_logged)

    def check(self) -> None:
        self.tracker.check()

    def backlog_seconds(self) -> float:
        return self.tracker.backlog_seconds()

    def submit(self, report: RunReport, shares_model: bool = False) -> RunReport:
        """The blend and the baseline have no trials, so each gets a training run here.

        With `shares_model`, a family's run names the model that the comparison has logged.
        """
        family = report.evaluated.family if report.within_comparison else None
        if family and not report.study:
            name = f"{family} on {report.evaluated.table.name}"
            self.publisher.open(self.key(family), "train", name, self.key(), self._may_exist)
        owner = self.key() if shares_model else None
        self.publisher.submit(self.key(family), report, not self.session.store.named, owner)
        return report

    @property
    def _may_exist(self) -> bool:
        return self.session.store.resumed or self.session.store.named
