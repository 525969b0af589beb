"""Saved models on a later table, without the rows that any of them was fitted on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.rows import TypedRows
from trialbook.errors import InputError, Notice
from trialbook.evaluation.earlier_test import EarlierTest, earlier_test, unweighted_test
from trialbook.evaluation.evaluated_model import EvaluatedModel, score_model, scores_with_intervals
from trialbook.evaluation.known_model import KnownModel
from trialbook.evaluation.model_pair import ModelPair
from trialbook.evaluation.two_models import task_of_pair
from trialbook.fitting.dataset import Dataset
from trialbook.fitting.later_data import LaterData, read_later_data
from trialbook.inspection.answering import Answering
from trialbook.inspection.drift import SCORE_IT
from trialbook.inspection.protected import protected_of_answers
from trialbook.io.cells import listed
from trialbook.models.model import Model
from trialbook.problems.interface import Judging
from trialbook.problems.table.answers import refuse_related_options
from trialbook.problems.table.unseen_rows import UnseenRows, unseen_rows
from trialbook.reporting.later_rows import LaterRows, LaterScores
from trialbook.settings import Settings
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.scorers import metric_of
from trialbook.tasks.task import Task

_MOST_NAMED = 5  # columns, in a conclusion


class TableJudging(Judging):
    def later_data(
        self,
        models: Sequence[KnownModel],
        source: Any,
        settings: Settings,
        as_tested: Mapping[str, Any],
    ) -> LaterData:
        """Read the rows once for all the models, with the labels of the one with most classes."""
        refuse_related_options(settings)
        return read_later_data(knowing_most_classes(models), source, settings, as_tested)

    def unseen(
        self, later: LaterData, models: Sequence[KnownModel], rows: Sequence[TypedRows]
    ) -> UnseenRows:
        return unseen_rows(later, models, rows)

    def dataset(
        self, later: LaterData, model: Model, task: Task, rows: TypedRows, kept: np.ndarray
    ) -> Dataset:
        return later.dataset(model, task, rows, kept)

    def on_later_rows(self, known: KnownModel, source: Any, settings: Settings) -> LaterScores:
        model = known.model
        later = self.later_data([known], source, settings, known.scored_by)
        rows, of_reading = later.read_by(model)
        unseen = self.unseen(later, [known], [rows])
        new = np.setdiff1d(np.arange(len(rows)), unseen.left_out)  # with a label or without
        task = _task_of(known, later)
        dataset = self.dataset(later, model, task, rows, unseen.kept if later.target else new)

        answering = Answering(model)
        raw = answering.raw_outputs(rows.take(new))
        # Under `predict`, some of these end by advising the very command that is running.
        drift = [
            replace(notice, message=notice.message.replace(f" {SCORE_IT}", ""))
            for notice in answering.drift()
        ]
        moves = answering.monitor.moves(drift)
        then, of_weights = _test_as_weighted(known, task, later)
        of_rows = [*unseen.warnings, *of_weights]
        findings = LaterRows(
            model,
            known.uri,
            dataset.table,
            len(new),
            then.scores,
            _drift_in_words(model, drift, [move.column for move in moves]),
            drift,
            moves,
            remarks=[notice.message for notice in of_rows],
        )
        evaluated = None
        if later.target:
            labelled = raw[new.searchsorted(unseen.kept)]
            evaluated = score_model(model, dataset, known.family, labelled)
        else:
            groups = protected_of_answers(model, dataset, raw)
            findings = replace(findings, protected=groups)
        warnings = [*of_rows, *dataset.warnings, *of_reading, *drift]
        return LaterScores(findings, dataset, evaluated, then.samples, warnings)

    def pair(self, models: Sequence[KnownModel], source: Any, settings: Settings) -> ModelPair:
        """The weights and groups are those of their training, where the first model's prevail."""
        as_tested: dict[str, Any] = {}
        for known in reversed(models):
            as_tested |= {name: value for name, value in known.scored_by.items() if value}
        later = self.later_data(models, source, settings, as_tested | {"protected": ()})
        _check_can_be_scored(later, knowing_most_classes(models).target)
        readings = [_read_by(known, later) for known in models]
        rows = [typed for typed, _ in readings]
        unseen = self.unseen(later, models, rows)

        task = task_of_pair(models, settings.metric, weighted=bool(later.settings.weight))
        dataset = self.dataset(later, models[-1].model, task, rows[-1], unseen.kept)
        a = _predictions(models[0].model, rows[0].take(unseen.kept), dataset)
        b = _predictions(models[-1].model, rows[-1].take(unseen.kept), dataset)
        of_reading = [notice for _, notices in readings for notice in notices]
        warnings = list(dict.fromkeys([*unseen.warnings, *dataset.warnings, *of_reading]))
        challenger = _scored(models[-1].model, dataset, b)
        fitted = len(unseen.left_out) - unseen.within_gap
        return ModelPair(models, challenger, a, fitted, warnings, within_gap=unseen.within_gap)

    def on_test_rows_of(self, tested: EvaluatedModel, rival: KnownModel) -> pd.DataFrame:
        """The rival reads the whole table, since it knows a row by those before it too."""
        table = tested.table
        frame = table.frame.assign(**{table.target: tested.task.own_labels(table.labels)})
        later = read_later_data(tested.model, frame, Settings(), {})
        rows = self.as_read_by(rival.model, later, tested)
        unseen = unseen_rows(later, [rival], [rows], tested.split)
        if unseen.is_uncertain:
            raise InputError(f"It cannot be told which of them {rival.uri} has learned from.")
        positions = np.flatnonzero(np.isin(tested.split.test, unseen.kept))
        new_rows = rows.take(tested.split.test[positions])
        outputs = rival.model.outputs(new_rows)
        answers = rival.model.output_columns(new_rows, outputs)
        return pd.DataFrame(answers | rival.model.task.stored_outputs(outputs), index=positions)

    def as_read_by(self, rival: Model, later: LaterData, tested: EvaluatedModel) -> TypedRows:
        """`later` has the cells of the tested model's own table."""
        if rival.problem_state:
            raise InputError("It needs related tables, and the new model was given none.")
        return later.read_by(rival)[0]

    def from_stored(self, model: Model, dataset: Dataset, stored: pd.DataFrame) -> EvaluatedModel:
        return _scored(model, dataset, dataset.task.read_predictions(stored))


def knowing_most_classes(models: Sequence[KnownModel]) -> Model:
    return max(models, key=lambda known: len(known.model.task.classes)).model


def _scored(model: Model, dataset: Dataset, predictions: Predictions) -> EvaluatedModel:
    related = dataset.split.related(dataset.split.test)
    scores = scores_with_intervals(dataset.task, predictions, *related)
    return EvaluatedModel("", {}, model, dataset, predictions, scores)


def _read_by(known: KnownModel, later: LaterData) -> tuple[TypedRows, list[Notice]]:
    try:
        return later.read_by(known.model)
    except InputError as error:
        raise InputError(f"{known.uri} cannot answer these rows. {error}") from None


def _task_of(known: KnownModel, later: LaterData) -> Task:
    task = known.model.task
    metric = later.settings.metric or known.scored_by.get("metric")
    if metric is None:
        return task
    return replace(task, chosen=metric_of(metric, task, weighted=bool(later.settings.weight)))


def _test_as_weighted(
    known: KnownModel, task: Task, later: LaterData
) -> tuple[EarlierTest, list[Notice]]:
    """Give the model's own test, weighted as the later rows are."""
    if later.settings.weight and not known.scored_by.get("weight"):
        return EarlierTest({}, {}), []
    if not later.absent_weight:
        return earlier_test(known, task), []
    message = (
        f"The rows lack {later.absent_weight!r}, which weighed the model's test, so all scores "
        "here are without weights. Add it to the table or to --labels."
    )
    return unweighted_test(known, task), [Notice("weights_absent", later.absent_weight, message)]


def _drift_in_words(model: Model, drift: list[Notice], moved: list[str]) -> str:
    if moved:
        return f"The rows differ from its training rows in {listed(moved, _MOST_NAMED)}."
    if drift:
        return "Its answers have shifted since training."
    if model.profile:
        return "No column has clearly changed since training."
    return "It is too old to carry a profile of its training rows, so shifts cannot be seen."


def _check_can_be_scored(later: LaterData, target: str) -> None:
    if not later.target:
        raise InputError(
            f"The rows have no labels in {target!r}. Add them, or give them with --labels."
        )
    if later.absent_weight:
        raise InputError(
            f"The rows lack {later.absent_weight!r}, which weighed the rows in training. Add it, "
            "or name another column with --weight."
        )


def _predictions(model: Model, rows: TypedRows, dataset: Dataset) -> Predictions:
    """Give the model's own answers in the terms of the dataset, which may have more classes."""
    task = dataset.task
    table = dataset.table
    outputs = model.outputs(rows)
    outputs, predicted = task.translated(model.task, outputs, model.decision.labels(outputs))
    weights = table.weights_of(dataset.split.test)
    plain = task.predictions(table.labels, outputs, task.plain_decision(), weights)
    return replace(plain, predicted=predicted)


JUDGING = TableJudging()
