"""A table whose target is a duration, beside a column that says whether it has ended."""

from dataclasses import replace
from typing import Any

import numpy as np

from trialbook.data.checks.audit import audit, few_test_rows
from trialbook.data.loading import find_column
from trialbook.data.table import Table
from trialbook.errors import InputError
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.fitting.dataset import Dataset, dataset_of, read
from trialbook.fitting.precedent import Precedent
from trialbook.models.model import Model
from trialbook.problems.interface import SURVIVAL
from trialbook.problems.survival.endings import Endings
from trialbook.problems.survival.leaks import hindsight
from trialbook.problems.survival.task import Survival, check_durations
from trialbook.problems.survival.timeline import Timeline, records
from trialbook.problems.table.second_label import without_hindsight, without_unlabelled
from trialbook.problems.table.training import TableTraining, refuse_writing
from trialbook.settings import OF_RELATED, Settings
from trialbook.tasks.regression.checks import extreme_targets

_FEWEST_EVENTS = 10  # among the training rows
_NOT_FOR_DURATIONS = ("treatment", "control", "cost", "threshold", "coverage", "quantile")


class SurvivalTraining(TableTraining):
    def dataset(self, source: Any, settings: Settings, precedent: Precedent) -> Dataset:
        _check_options(settings)
        table = read(source, replace(precedent.for_reading(settings), task="regression"))
        dataset = dataset_of(_with_events(table, settings), settings, precedent)
        split = dataset.split
        task = dataset.task
        assert isinstance(task, Survival)

        labels = dataset.table.labels[split.train]
        _check_events(labels, task.endings)
        timeline = Timeline.of(labels, dataset.table.weights_of(split.train))
        task = replace(task, timeline=timeline).answering_at(settings.at)

        table, of_leaks = without_hindsight(dataset.table, hindsight(dataset.table, split))
        warnings = [
            *dataset.warnings,
            *of_leaks,
            *audit(table, split),
            *extreme_targets(replace(table, labels=table.labels["duration"]), split.train),
            *few_test_rows(split, "A single row can move every score"),
        ]
        return replace(dataset, table=table, task=task, warnings=warnings, problem=SURVIVAL)

    def estimator(self, evaluated: EvaluatedModel) -> Model:
        return evaluated.logged_model


def _check_options(settings: Settings) -> None:
    if settings.event is None:
        raise InputError("--at is for a duration. Name the column that says it ended with --event.")
    refuse_writing(settings)
    others = (*_NOT_FOR_DURATIONS, *OF_RELATED, "entity", "outcome", "horizon")
    settings.refuse(others, "does not go with --event")
    if settings.task == "classification":
        raise InputError("With --event the target is a duration, and has no classes. Omit --task.")


def _with_events(table: Table, settings: Settings) -> Table:
    column = find_column(table, str(settings.event), "--event")
    cells = table.frame[column.name]
    endings = Endings.of(column, cells, settings.positive)
    ended = endings.read(cells)
    check_durations(table.target, table.labels, table.row_numbers)
    table = replace(
        table,
        labels=records(table.labels, ended == 1),
        task=Survival.name,
        target_spelling=table.target_spelling | {"endings": endings},
        notes=(*table.notes, f"A duration has ended where {endings.in_words}."),
    )
    return without_unlabelled(table, column.name, ~np.isnan(ended))


def _check_events(labels: np.ndarray, endings: Endings) -> None:
    count = int(labels["ended"].sum())
    if count < _FEWEST_EVENTS:
        raise InputError(
            f"Only {count} of the {len(labels):,} training rows have ended ({endings.in_words}), "
            f"and at least {_FEWEST_EVENTS} must have. Bring more rows, or a longer history."
        )


TRAINING = SurvivalTraining()
