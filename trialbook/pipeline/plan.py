"""A plan says what is to be learned from which rows, and how the model is chosen."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trialbook.errors import Notice
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.fitting.dataset import Dataset
from trialbook.fitting.job_context import JobContext
from trialbook.fitting.precedent import FRESH_START, Precedent
from trialbook.problems.interface import TABLE, Problem
from trialbook.selection.leaderboard import Leaderboard
from trialbook.settings import Settings
from trialbook.tuning.deadlines import Deadlines
from trialbook.tuning.final_fits import FinalFits
from trialbook.tuning.loop import TrialObserver
from trialbook.tuning.records import StudySummary
from trialbook.tuning.runners import Job
from trialbook.tuning.session import StudySession
from trialbook.tuning.stored_study import StoredStudy


@dataclass(frozen=True, eq=False)
class Plan:
    source: Any
    settings: Settings  # what the user asked; a `test_size` of 0 asks for no test
    method: Method
    problem: Problem = TABLE
    precedent: Precedent = FRESH_START
    started: float = field(default_factory=time.monotonic)  # from when --seconds counts


@dataclass(frozen=True, eq=False)
class Outcome:
    chosen: EvaluatedModel
    run: Callable[[Job], Any]  # that fits it again, where its own fits ran
    study: StudySummary | None = None  # of its family, if that was searched
    leaderboard: Leaderboard | None = None
    rivals: dict[str, EvaluatedModel] = field(default_factory=dict)  # the chosen one among them
    unscored: list[Notice] = field(default_factory=list)  # why a family is on no leaderboard


class Observer[Result](ABC):
    """Whoever records the work as it goes. It changes no choice."""

    @property
    def studies_folder(self) -> Path | None:
        """Where a study's journal is kept. With none, it stays in memory."""
        return None

    def watching(self, session: StudySession, label: str) -> AbstractContextManager[TrialObserver]:
        """Follow a study, from its first trial until `finish` has returned."""
        return nullcontext(TrialObserver())

    def on_unscored(self, family: str, reason: Notice) -> None:
        """Hear of a family that has no complete trial."""

    def on_verdict(self, board: Leaderboard, chosen: str) -> None:
        """Hear of a comparison's choice, before anything is fitted again or drawn."""

    def on_rival(self, rival: EvaluatedModel, study: StudySummary | None, verdict: str) -> None:
        """Hear of a model that was not chosen, as soon as it is scored."""

    @abstractmethod
    def finish(self, outcome: Outcome) -> Result: ...


class Untracked(Observer[Outcome]):
    def finish(self, outcome: Outcome) -> Outcome:
        return outcome


@dataclass(frozen=True, eq=False)
class Work:
    """What a method has at hand."""

    dataset: Dataset
    context: JobContext
    deadlines: Deadlines
    final_fits: FinalFits
    stored: StoredStudy
    observer: Observer
    resources: ExitStack  # which stay open until the observer has finished

    def scored(self, evaluated: EvaluatedModel) -> EvaluatedModel:
        return self.dataset.problem.training.scored(evaluated)


class Method(ABC):
    """A way to choose a model, and to fit it on the training rows."""

    @abstractmethod
    def refits(self, dataset: Dataset) -> bool:
        """Whether its model then learns from the test rows too, unless the user says otherwise."""

    @abstractmethod
    def needs_folds(self, dataset: Dataset) -> bool: ...

    @abstractmethod
    def choose(self, work: Work) -> Outcome: ...
