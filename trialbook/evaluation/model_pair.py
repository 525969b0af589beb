"""Saved models on the same rows, which none of them was fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from trialbook.errors import InputError, Notice
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.evaluation.known_model import KnownModel
from trialbook.evaluation.two_models import check_same_question, difference_of_fits
from trialbook.fitting.dataset import Dataset
from trialbook.settings import Settings
from trialbook.tasks.predictions import Predictions
from trialbook.verdicts.difference import Difference
from trialbook.verdicts.rows import difference_on_rows

FEWEST_ROWS = 20  # that are worth scoring, once the fitted ones are left out


class TooFewNewRows(InputError):
    """The rows are fit to be scored, but a model was fitted on nearly all of them."""


class TooSoon(TooFewNewRows):
    """Nearly all of the rows are fitted ones, or have labels that overlap theirs."""


@dataclass(frozen=True, eq=False)
class ModelPair:
    """A is the model in use and B its challenger. A challenger without a rival is both."""

    models: Sequence[KnownModel]
    challenger: EvaluatedModel  # B on those rows
    a: Predictions
    left_out: int  # rows that one of them was fitted on
    warnings: list[Notice]
    are_test_rows: bool = False  # of B's own run, and no later ones
    within_gap: int = 0  # further rows that are left out, whose labels overlap fitted ones

    @property
    def dataset(self) -> Dataset:
        return self.challenger.dataset

    @property
    def b(self) -> Predictions:
        return self.challenger.test

    def difference(self) -> Difference | None:
        task = self.dataset.task
        related = self.challenger.related
        if task.independent_rows:  # the chance of which periods are scored dwarfs that of a fit
            return difference_on_rows(task.metric, self.a, self.b, related)
        models = [known.model for known in self.models]
        families = [member.family for model in models for member in model.members]
        training_rows = max(model.profile.rows if model.profile else 0 for model in models)
        return difference_of_fits(task, self.a, self.b, related, families, training_rows)


def pair_models(models: Sequence[KnownModel], source: Any, settings: Settings) -> ModelPair:
    """Score one or two models on the rows of a source that came after their training."""
    check_same_question(models[0].model, models[-1].model, settings.metric)
    problems = [known.model.problem for known in models]
    widest = max(problems, key=lambda problem: problem.variant_of is not None)
    return widest.judging.pair(models, source, settings)
