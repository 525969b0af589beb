"""The observer that logs a plan's work: its study as it runs, and then its models and pages."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from trialbook.errors import Notice
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.pipeline.plan import Observer, Outcome
from trialbook.reporting.publication import Publication
from trialbook.reporting.results import CompareResult, SearchResult, TrainResult
from trialbook.reporting.run_report import RunReport, comparison_report, model_report
from trialbook.reporting.wording.leaderboard import verdict_on_folds
from trialbook.runtime.progress import say
from trialbook.selection.leaderboard import Leaderboard
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.location import studies_folder
from trialbook.tracking.publishing import publish_alone, publishing
from trialbook.tracking.study_runs import StudyRuns
from trialbook.tracking.tracker import StoreUnusable
from trialbook.tuning.records import StudySummary
from trialbook.tuning.sentences import best_so_far, how_to_resume
from trialbook.tuning.session import StudySession


@dataclass(eq=False)
class Tracking(Observer[TrainResult]):
    call: Invocation
    # Of a run without a study: further tags, and what adds to its report before it is logged.
    tags: dict[str, Any] = field(default_factory=dict)
    review: Callable[[RunReport], RunReport] = lambda report: report

    def __post_init__(self) -> None:
        self._runs: StudyRuns | None = None
        self._reports: dict[str, RunReport] = {}  # of a comparison's families

    @property
    def studies_folder(self) -> Path:
        return studies_folder()

    @contextmanager
    def watching(self, session: StudySession, label: str) -> Iterator[StudyRuns]:
        """However the work stops, the runs are ended, and the user is told how to resume."""
        tracker = self.call.tracker
        tracker.deadline = time.monotonic() + session.deadlines.for_grace_period
        is_named = bool(session.dataset.settings.study)
        resume = how_to_resume(self.call.command, session.name, is_named)
        with publishing(self.call, session.dataset) as publisher:
            if not is_named:
                say(f"This study is stored as it runs. {resume}")
            self._runs = StudyRuns(session, publisher, tracker)
            self._runs.open(label)
            try:
                yield self._runs
                tracker.flush()
            except KeyboardInterrupt as stop:
                stop.args = (f"Stopped. {best_so_far(session.searches)} {resume}",)
                tracker.wind_up("KILLED")
                raise
            except Exception as error:
                if isinstance(error, StoreUnusable):
                    kept = "Its finished trials are kept, and are logged when the study is resumed."
                    error.args = (f"{error} {kept} {best_so_far(session.searches)} {resume}",)
                tracker.wind_up("FAILED")
                raise

    def on_unscored(self, family: str, reason: Notice) -> None:
        assert self._runs
        self._runs.publisher.give_up(self._runs.key(family), reason.message)

    def on_verdict(self, board: Leaderboard, chosen: str) -> None:
        say(verdict_on_folds(board, chosen))

    def on_rival(self, rival: EvaluatedModel, study: StudySummary | None, verdict: str) -> None:
        assert self._runs
        self._reports[rival.family] = self._runs.submit(model_report(rival, study, verdict))

    def finish(self, outcome: Outcome) -> TrainResult:
        if not self._runs:
            report = self.review(model_report(outcome.chosen))
            return TrainResult.of(report, publish_alone(self.call, report, **self.tags))
        if outcome.leaderboard:
            return self._finish_comparison(outcome, outcome.leaderboard, self._runs)
        return self._finish_search(outcome, self._runs)

    def _finish_search(self, outcome: Outcome, runs: StudyRuns) -> SearchResult:
        assert outcome.study
        report = runs.submit(model_report(outcome.chosen, outcome.study))
        seconds = runs.session.deadlines.for_pictures
        publication = runs.publisher.finish(runs.key(), report, seconds, register=True)
        return SearchResult.of(
            report, publication, trials=outcome.study.counts, study=runs.session.name
        )

    def _finish_comparison(
        self, outcome: Outcome, board: Leaderboard, runs: StudyRuns
    ) -> CompareResult:
        """Each family's run has its model as it was tested, so that they can all be compared."""
        family = outcome.chosen.family
        parent = runs.submit(comparison_report(board, outcome.rivals, family, outcome.unscored))
        as_tested = replace(outcome.chosen, refitted=None, is_chosen=False)
        of_family = model_report(as_tested, outcome.study, board.verdicts[family])
        self._reports[family] = runs.submit(of_family, shares_model=not outcome.chosen.refitted)

        deadlines = runs.session.deadlines
        finish = runs.publisher.finish
        publication = finish(runs.key(), parent, deadlines.for_pictures, register=True)
        rows = []
        for row in board.standings:
            report = self._reports[row.family]
            rows.append(
                _row(report, finish(runs.key(row.family), report, deadlines.for_family_tables))
            )
        return CompareResult.of(
            parent,
            publication,
            leaderboard=rows,
            conclusion=" ".join([*parent.pages.main_findings(parent), parent.conclusion]),
            recommended=board.recommended,
            study=runs.session.name,
        )


def _row(report: RunReport, publication: Publication) -> dict[str, Any]:
    return {
        "family": report.evaluated.family,
        "verdict": report.standing,
        "run_id": publication.run_id,
        "model_uri": publication.model_uri,
        "metrics": report.evaluated.metrics,
    }
