"""What every task must be able to say of a model, to a reader who knows no statistics."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd

from trialbook.data.table import Table
from trialbook.errors import Notice
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.reporting.wording.phrases import (
    Rows,
    capitalised,
    counted,
    is_everyday,
    name_of,
    predicate,
    score_text,
)
from trialbook.tasks.metric import Metric

# Training must lead the test by this much of a score that runs up to 1, or by this share of a
# cost or an error, before a model is said to overfit.
_OVERFITTING_GAP = 0.1


@dataclass(frozen=True)
class Wording(ABC):
    evaluated: EvaluatedModel

    baseline_words: ClassVar[str]  # what the baseline predicts
    doubt_in_words: ClassVar[str]  # what ranks the rows whose labels look wrong
    rounded_in_suspects: ClassVar[tuple[str, ...]] = ("doubt",)  # columns of those rows
    without_skill: ClassVar[str] = "Do not rely on it; bring more rows or more telling features."

    @staticmethod
    @abstractmethod
    def target_rows(table: Table) -> Rows:
        """Summarise the target's values."""

    @abstractmethod
    def prediction(self) -> list[str]:
        """Say what the model answers for a row."""

    @abstractmethod
    def mistakes(self) -> list[str]:
        """Say how the model goes wrong on the test rows."""

    @abstractmethod
    def outcome(self, output: int) -> str:
        """Name one of the model's outputs, such as "the predicted price"."""

    @abstractmethod
    def output_text(self, value: float) -> str:
        """Write the value of an output."""

    def guess(self) -> str:
        """Give the baseline's one answer for all rows."""
        return self.output_text(self.evaluated.baseline.predicted[0])

    def coverage(self) -> list[str]:
        """Say how the ranges or lists of --coverage did, if there are any."""
        return []

    @property
    def rival(self) -> str:
        """What the baseline does, in words that follow "better than"."""
        return "guessing"

    @property
    def rival_in_full(self) -> str:
        """The same, with the baseline's one answer if it has such."""
        return f"always guessing {self.guess()}"

    @property
    def baseline_label(self) -> str:
        return f"Always {self.guess()}"

    @property
    def told_metric(self) -> Metric:
        """The measure that a page tells errors in."""
        return self.evaluated.task.plain_metric

    def caveats(self) -> list[str]:
        """Give what must spoil a good headline, in words that follow "but"."""
        return []

    def rows_with_half_the_error(self) -> int:
        """Count the test rows that have half of the squared error. It is 0 unless they are few."""
        return 0

    def remedy(self) -> list[str]:
        """Advise on a model that knows something, and still does not clearly beat guessing."""
        return ["Bring more rows, or more telling columns, before relying on it."]

    def method(self) -> list[str]:
        """Tell an analyst how the model's outputs become its answers."""
        return []

    def test_tables(self) -> list[Rows]:
        """Give further tables of the test rows, for a terminal."""
        return []

    def class_scores(self) -> pd.DataFrame | None:
        return None

    def lift(self) -> pd.DataFrame | None:
        """Give what acting on the likeliest rows would find, if one class matters."""
        return None

    def files(self) -> dict[str, Any]:
        """Give the reports in JSON's terms that its run holds, by file name."""
        return {}

    def quality(self, rows: str = "that it never saw") -> list[str]:
        """Say how good the model is beside doing nothing, first in the user's own measure."""
        evaluated = self.evaluated
        asked = evaluated.task.plain_metric
        everyday = evaluated.task.everyday_metric
        tested = f"On {counted(len(evaluated.test), 'row')} {rows}"
        sentences: list[str] = []
        for metric in dict.fromkeys([asked, everyday]):
            if f"test_{metric.name}" in evaluated.metrics:
                sentences.append(self._beside_guessing(metric, "" if sentences else tested))
        if not is_everyday(asked):
            sentences.append(f"{name_of(asked)} is {asked.meaning}.")
        if evaluated.test.weights is not None:
            sentences.append("Each row counts by its weight.")
        if not evaluated.skill.is_shown:
            sentences.append(f"These rows do not show that it does better than {self.rival}.")
        return sentences + self.coverage()

    def worst_likely(self) -> float:
        """Give the worse end of the 95% interval of the user's own measure."""
        metric = self.evaluated.task.plain_metric
        end = "high" if metric.sign > 0 else "low"
        return self.evaluated.metrics.get(f"test_{metric.name}_{end}", metric.worst)

    def overfitting(self) -> list[Notice]:
        """Warn if the model does much better on its training rows, by the measure it aims at."""
        evaluated = self.evaluated
        metric = self._fitted_for()
        key = f"test_{metric.name}"
        if evaluated.training is None or key not in evaluated.metrics:
            return []
        training = metric(evaluated.training)
        test = evaluated.metrics[key]
        best_end = f"{key}_low" if metric.sign > 0 else f"{key}_high"
        noise = abs(evaluated.metrics.get(best_end, math.inf) - test)
        gap = metric.sign * (test - training)
        unit = metric.as_loss(test) if metric.sign > 0 else 1
        if not gap > max(_OVERFITTING_GAP * unit, 2 * noise):
            return []
        message = (
            f"The model {predicate(metric, training)} on its training rows but "
            f"{predicate(metric, test)} on the test rows, so much of what it learned is particular "
            "to them. More rows or a more constrained model may narrow the gap."
        )
        return [Notice("overfitting", None, message)]

    def _fitted_for(self) -> Metric:
        return self.evaluated.task.headline

    def _beside_guessing(self, metric: Metric, opening: str) -> str:
        """The first score has an opening, and comes with its likely range."""
        scores = self.evaluated.metrics
        key = f"test_{metric.name}"
        said = predicate(metric, scores[key])
        if opening and {f"{key}_low", f"{key}_high"} <= scores.keys():
            low = score_text(metric, scores[f"{key}_low"])
            high = score_text(metric, scores[f"{key}_high"])
            said += f" (likely {low} to {high})"
        words = f"{opening}, it {said}." if opening else f"It {said}."
        by_guessing = metric(self.evaluated.baseline)
        if not math.isfinite(by_guessing):
            return words
        hindsight = ", with hindsight," if self.evaluated.split.is_undivided else ""
        rival = capitalised(self.rival_in_full)
        return f"{words} {rival}{hindsight} {predicate(metric, by_guessing)}."
