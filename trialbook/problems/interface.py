"""What a kind of problem provides, and the list of those that there are.

A problem turns its sources into rows and folds for the one search, and a model's outputs into
answers. It has four parts, each a module of its folder that is imported when it is first needed,
so that a served model loads nothing but `Answers`.

    training.py   `Training`   sources → rows and folds; a fitted model → its scores
    answers.py    `Answers`    a saved model and new rows → answers; its schema
    judging.py    `Judging`    saved models on rows that came later
    pages.py      `Pages`      its words, pictures and page

Every layer may import this module, which itself imports other modules only for their types.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    import pandas as pd

    from trialbook.data.table import Column
    from trialbook.errors import Notice
    from trialbook.evaluation.evaluated_model import EvaluatedModel
    from trialbook.evaluation.known_model import KnownModel
    from trialbook.evaluation.model_pair import ModelPair
    from trialbook.fitting.dataset import Dataset
    from trialbook.fitting.precedent import Precedent
    from trialbook.inspection.segments import WeakSegment
    from trialbook.models.model import Model
    from trialbook.reporting.artifact_plan import Item
    from trialbook.reporting.later_rows import LaterScores
    from trialbook.reporting.page import Drawn, Explorer, Opening, Section
    from trialbook.reporting.pages.sections import Sections
    from trialbook.reporting.run_report import RunReport
    from trialbook.reporting.wording.wording import Wording
    from trialbook.settings import Settings
    from trialbook.tasks.out_of_fold import OutOfFold
    from trialbook.tasks.task import Task


class Training(ABC):
    @abstractmethod
    def dataset(self, source: Any, settings: Settings, precedent: Precedent) -> Dataset:
        """Make the rows, the split and the folds. Further sources are options in `settings`."""

    def scored(self, evaluated: EvaluatedModel) -> EvaluatedModel:
        """Complete a model of those rows: turn its outputs into answers, and score them."""
        return evaluated

    def review(self, chosen: EvaluatedModel) -> list[Notice]:
        """Give the warnings about the answers that the finished model hands over."""
        return []

    @abstractmethod
    def test_table(self, evaluated: EvaluatedModel) -> pd.DataFrame:
        """Give the answers for the test rows in their order, with `true` and `row_hash`."""

    @abstractmethod
    def folds_table(self, evaluated: EvaluatedModel, held: OutOfFold) -> pd.DataFrame:
        """Give the same for the folds' held rows, with `fold`."""

    @abstractmethod
    def model_to_save(self, evaluated: EvaluatedModel) -> Model:
        """Give the logged model, with what `Judging` needs to tell the rows that it has seen."""

    @abstractmethod
    def estimator(self, evaluated: EvaluatedModel) -> Any:
        """Give what a user gets as `result.model`."""

    def write_output(self, evaluated: EvaluatedModel) -> None:
        """Write any file of answers that the command was asked for, once the run is logged."""


class Answers(ABC):
    answers_durations: ClassVar[bool] = False  # and so takes --so-far and --at

    def __init__(self, model: Model) -> None:
        self.model = model

    @property
    @abstractmethod
    def columns(self) -> Sequence[Column]:
        """The columns that a user sends."""

    @property
    def libraries(self) -> Sequence[str]:
        """What a server must install for these answers, beside what the families need."""
        return ()

    @abstractmethod
    def schema(self) -> dict[str, Any]:
        """Describe the model's columns, outputs and parameters, for `schema.json`."""

    @abstractmethod
    def example_request(self) -> dict[str, Any]:
        """Make up a request that a server would answer."""

    @abstractmethod
    def of_table(
        self, source: Any, settings: Settings, warnings: list[Notice], in_pieces: bool
    ) -> Iterator[pd.DataFrame]:
        """Give `predict`'s result, some rows at a time, and add to the `warnings`."""

    @abstractmethod
    def of_request(
        self, rows: Any, params: Mapping[str, Any], may_be_csv: bool
    ) -> tuple[pd.DataFrame, list[Notice]]:
        """Give a server's answers, and its warnings. The `params` are those of its schema."""

    def check_export(self) -> None:
        """Refuse an export, if the model needs more than the rows that it is given."""


class Judging(ABC):
    @abstractmethod
    def on_later_rows(self, known: KnownModel, source: Any, settings: Settings) -> LaterScores:
        """Score a model on the rows that it was not fitted on, and look for drift."""

    @abstractmethod
    def pair(self, models: Sequence[KnownModel], source: Any, settings: Settings) -> ModelPair:
        """Score one or two models on the same rows, which came after their training."""

    def check_replacement(self, pair: ModelPair) -> None:
        """Refuse evidence that leaves out some of what an alias's holder answers."""

    @abstractmethod
    def on_test_rows_of(self, tested: EvaluatedModel, rival: KnownModel) -> pd.DataFrame:
        """Give a rival's answers for those of a model's test rows that it was not fitted on.

        The index has their positions among the test rows.
        """

    @abstractmethod
    def from_stored(self, model: Model, dataset: Dataset, stored: pd.DataFrame) -> EvaluatedModel:
        """Score the answers that `test_table` gave for the dataset's test rows."""


class Pages(ABC):
    tells_moves: ClassVar[bool] = True  # of the model's columns, which must then be the user's own

    def example_files(self, dataset: Dataset, of_table: str = "new_rows.csv") -> str:
        """Give the words that stand for new rows in a printed command. A table's are `of_table`."""
        return of_table

    @abstractmethod
    def wording(self, task: Task) -> type[Wording]:
        """Give the class that puts a model's results into words."""

    @abstractmethod
    def pictures(self, report: RunReport) -> Iterator[Item]:
        """List a run's pictures and tables, from the most important to the least."""

    @abstractmethod
    def opening(self, report: RunReport, drawn: Drawn) -> Opening:
        """Give the page's first screen, which a terminal prints too."""

    @abstractmethod
    def sections(self, shared: Sections) -> list[Section]:
        """Give the rest of the page. `shared` has the sections that suit any problem."""

    @abstractmethod
    def tested_period(self, dataset: Dataset) -> list[str]:
        """Give the first and the last time of the test rows, if they have times."""

    def explorer(self, report: RunReport, drawn: Drawn) -> Explorer | None:
        """Give the series that a reader may pick from, among the opening's answers."""
        return None

    def weak_segments(self, evaluated: EvaluatedModel) -> list[WeakSegment]:
        return []

    def files(self, evaluated: EvaluatedModel) -> dict[str, Any]:
        """Give the tables and JSON values that a run holds even without pictures, by file name."""
        return {}

    @abstractmethod
    def suspect_rows(self, report: RunReport) -> pd.DataFrame:
        """Rank the rows by how wrong their label looks, or refuse."""

    def result_tables(self, evaluated: EvaluatedModel) -> dict[str, pd.DataFrame | None]:
        """Give the tables that a result has as further attributes."""
        return {}

    def result_fields(self, evaluated: EvaluatedModel) -> dict[str, Any]:
        """Give a result's further attributes that `--json` prints too."""
        return {}

    def main_findings(self, report: RunReport) -> list[str]:
        """Give the sentences that come before the choice of a model, in a result's conclusion."""
        return []

    def last_lines(self, evaluated: EvaluatedModel) -> list[str]:
        """Give what a terminal prints after the summary."""
        return []


@dataclass(frozen=True)
class Problem:
    name: str  # as runs and models store it
    package: str
    asked_by: tuple[str, ...] = ()  # the options that set it apart from a plain table
    own_task: str | None = None  # the name of the `Task` that its `task.py` has as `TASK`
    variant_of: str | None = None  # a problem whose models answer the same rows

    @property
    def question(self) -> str:
        """Models can be compared only if they share this."""
        return self.variant_of or self.name

    @property
    def training(self) -> Training:
        return self.module("training").TRAINING

    def answers(self, model: Model) -> Answers:
        return self.module("answers").ANSWERS(model)

    @property
    def judging(self) -> Judging:
        return self.module("judging").JUDGING

    @property
    def pages(self) -> Pages:
        return self.module("pages").PAGES

    def module(self, name: str) -> Any:
        return import_module(f"{self.package}.{name}")


TABLE = Problem("table", "trialbook.problems.table")
SERIES = Problem("series", "trialbook.problems.series", own_task="forecast")
EVENTS = Problem("events", "trialbook.problems.events", ("entity", "outcome", "horizon"))
LINKED = Problem("linked", "trialbook.problems.linked", ("related",), variant_of="table")
SURVIVAL = Problem("survival", "trialbook.problems.survival", ("event", "at"), "survival")
UPLIFT = Problem("uplift", "trialbook.problems.uplift", ("treatment", "control"), "uplift")
PROBLEMS = {problem.name: problem for problem in (TABLE, SERIES, SURVIVAL, UPLIFT, EVENTS, LINKED)}


def problem_asked_for(settings: Settings) -> Problem:
    """Give the first problem whose option is given, or else the plain table."""
    for problem in PROBLEMS.values():
        if any(map(settings.has, problem.asked_by)):
            return problem
    return TABLE
