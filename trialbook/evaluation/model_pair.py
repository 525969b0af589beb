"""Saved models on the same later rows, which none of them was fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from trialbook.data.rows import TypedRows
from trialbook.errors import InputError, Notice
from trialbook.evaluation.evaluated_forecast import score_forecasts
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.evaluation.later_windows import later_windows
from trialbook.evaluation.two_models import difference_of_fits, shared_task
from trialbook.evaluation.unseen_rows import KnownModel, unseen_rows
from trialbook.fitting.dataset import Dataset
from trialbook.fitting.later_data import read_later_data
from trialbook.io.cells import listed
from trialbook.models.model import Model
from trialbook.settings import Settings
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.scorers import metric_of
from trialbook.tasks.task import Task
from trialbook.verdicts.difference import Difference
from trialbook.verdicts.rows import difference_on_rows


@dataclass(frozen=True, eq=False)
class ModelPair:
    """A is the model in use and B its challenger. A challenger without a rival is both."""

    models: Sequence[Model]
    dataset: Dataset  # of the rows that they are scored on
    a: Predictions
    b: Predictions
    left_out: int  # rows that one of them was fitted on
    warnings: list[Notice]

    def difference(self) -> Difference | None:
        families = [member.family for model in self.models for member in model.members]
        training_rows = max(model.profile.rows if model.profile else 0 for model in self.models)
        related = self.challenger().related
        return difference_of_fits(
            self.dataset.task, self.a, self.b, related, families, training_rows
        )

    def challenger(self) -> EvaluatedModel:
        return EvaluatedModel("", {}, self.models[-1], self.dataset, self.b, {})


@dataclass(frozen=True, eq=False)
class _ForecastPair(ModelPair):
    evaluated: EvaluatedModel  # B

    def difference(self) -> Difference | None:
        """The chance of which periods are scored dwarfs that of a fit."""
        return difference_on_rows(self.dataset.task.metric, self.a, self.b, self.evaluated.related)

    def challenger(self) -> EvaluatedModel:
        return self.evaluated


def pair_models(
    models: Sequence[KnownModel],
    source: Any,
    settings: Settings,
    among: np.ndarray | None = None,
) -> ModelPair:
    """Score one or two models by the metric, costs, weights and groups of their training, of
    which the first model's prevail. `among` limits the rows to those at these positions."""
    if any(known.model.forecasting for known in models):
        return _pair_forecasts([known.model for known in models], source, settings)
    reader = _reader_of_labels(models)
    as_tested: dict[str, Any] = {}
    for known in reversed(models):
        as_tested |= {name: value for name, value in known.scored_by.items() if value}
    later = read_later_data(reader, source, settings, as_tested)
    if not later.target:
        raise InputError(
            f"The rows have no labels in {reader.target!r}. Add them, or give them with --labels."
        )
    if later.absent_weight:
        raise InputError(
            f"The rows lack {later.absent_weight!r}, which weighed the rows in training. Add it, "
            "or name another column with --weight."
        )
    readings = [later.read_by(known.model) for known in models]
    rows = [typed for typed, _ in readings]
    unseen = unseen_rows(later, models, rows)
    kept = unseen.kept if among is None else np.intersect1d(unseen.kept, among)
    if not len(kept):
        raise InputError("No row is new to both models. Give rows that came after their training.")
    task = _task_of(models, reader, settings.metric, weighted=bool(later.settings.weight))
    dataset = later.dataset(models[-1].model, task, rows[-1], kept)
    predictions = [
        _predictions(known.model, typed.take(kept), dataset)
        for known, typed in zip(models, rows, strict=True)
    ]
    doubts = [notice for _, notices in readings for notice in notices]
    warnings = list(dict.fromkeys([*unseen.warnings, *dataset.warnings, *doubts]))
    fitted = [known.model for known in models]
    return ModelPair(fitted, dataset, predictions[0], predictions[-1], len(unseen.fitted), warnings)


def _pair_forecasts(models: Sequence[Model], source: Any, settings: Settings) -> ModelPair:
    """Both are scaled as the challenger's errors are, though their seasons may differ."""
    datasets = later_windows(models, source, settings)
    holder = score_forecasts(models[0], datasets[0], "")
    challenger = score_forecasts(models[-1], datasets[-1], "")
    if not np.array_equal(datasets[0].rows.targets, datasets[-1].rows.targets):
        raise InputError("The models cannot be scored on the same steps. Give a longer history.")
    a = replace(holder.test, scales=challenger.test.scales)
    dataset = challenger.dataset
    return _ForecastPair(models, dataset, a, challenger.test, 0, dataset.warnings, challenger)


def _reader_of_labels(models: Sequence[KnownModel]) -> Model:
    """Give the model that knows every class of the other."""
    first = models[0].model
    last = models[-1].model
    if first.task.name != last.task.name or first.target.casefold() != last.target.casefold():
        raise InputError(
            f"The models predict different things: {first.target!r} ({first.task.name}) and "
            f"{last.target!r} ({last.task.name}). Give two models of one target."
        )
    for model, other in ((first, last), (last, first)):
        if set(model.task.classes) >= set(other.task.classes):
            return model
    raise InputError(
        f"The models know different classes: {listed(first.task.classes)} and "
        f"{listed(last.task.classes)}. Give two models that spell them alike."
    )


def _task_of(models: Sequence[KnownModel], reader: Model, metric: Any, weighted: bool) -> Task:
    ends = sorted([models[0], models[-1]], key=lambda known: known.model is not reader)
    task = shared_task(
        [known.model.task for known in ends], [known.scored_by.get("metric") for known in ends]
    )
    return task if metric is None else replace(task, chosen=metric_of(metric, task, weighted))


def _predictions(model: Model, rows: TypedRows, dataset: Dataset) -> Predictions:
    """Give the model's own answers in the terms of the dataset, which may have more classes."""
    task = dataset.task
    outputs = model.outputs(rows)
    predicted = model.decision.labels(outputs)
    if model.task.classes != task.classes:
        places = np.array([task.classes.index(label) for label in model.task.classes])
        outputs = outputs @ np.eye(len(task.classes))[places]
        predicted = places[predicted]
    table = dataset.table
    weights = table.weights_of(dataset.split.test)
    plain = task.predictions(table.labels, outputs, task.plain_decision(), weights)
    return replace(plain, predicted=predicted)
