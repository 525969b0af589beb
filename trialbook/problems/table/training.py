"""A table's rows are the model's own, so its outputs are its answers already."""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from trialbook.data.table import LeftOut
from trialbook.errors import InputError
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.evaluation.prediction_tables import table_of_folds, table_of_test_rows
from trialbook.fitting.dataset import Dataset, prepare_dataset
from trialbook.fitting.precedent import Precedent
from trialbook.models.fitted_rows import FittedRows
from trialbook.models.fitted_times import FittedTimes
from trialbook.models.model import Model
from trialbook.problems.interface import Training
from trialbook.problems.table.answers import refuse_forecast_options
from trialbook.settings import Settings
from trialbook.tasks.out_of_fold import OutOfFold

# A comparison's models share these, by their columns and by whether they were refitted.
_FITTED: WeakKeyDictionary[Dataset, dict[Any, dict[str, Any]]] = WeakKeyDictionary()


class TableTraining(Training):
    def dataset(self, source: Any, settings: Settings, precedent: Precedent) -> Dataset:
        refuse_writing(settings)
        settings.refuse(["as_of"], "is for a log, with --entity, --outcome and --horizon")
        settings.refuse(["join", "related"], "is for a model that learns from --related tables")
        return prepare_dataset(source, settings, precedent)

    def test_table(self, evaluated: EvaluatedModel) -> pd.DataFrame:
        return table_of_test_rows(evaluated)

    def folds_table(self, evaluated: EvaluatedModel, held: OutOfFold) -> pd.DataFrame:
        return table_of_folds(evaluated, held)

    def model_to_save(self, evaluated: EvaluatedModel) -> Model:
        model = evaluated.logged_model
        known = _FITTED.setdefault(evaluated.dataset, {})
        key = (tuple(column.name for column in model.columns), evaluated.refitted is not None)
        if key not in known:
            dataset = evaluated.dataset
            fitted = dataset.all_rows if evaluated.refitted else dataset.split.train
            known[key] = {
                "fitted_rows": _fitted_rows(model, dataset, fitted),
                "fitted_times": _fitted_times(model, dataset, fitted),
            }
        return replace(model, **known[key])

    def estimator(self, evaluated: EvaluatedModel) -> Any:
        from trialbook.estimators.chosen import as_estimator

        return as_estimator(evaluated)


def refuse_writing(settings: Settings) -> None:
    refuse_forecast_options(settings)
    if settings.output:
        raise InputError(
            "--output writes a forecast, and this is a model of a table. Leave it out, and get "
            "the new model's answers from `predict`."
        )


def _fitted_rows(model: Model, dataset: Dataset, fitted: np.ndarray) -> FittedRows:
    read = {column.name for column in model.columns}
    unread = [column for column in dataset.table.columns if column.name not in read]
    named = [column for column in unread if column.name == dataset.settings.id]
    likely = [column for column in unread if column.reason is LeftOut.IDENTIFIER]
    assert model.profile
    return FittedRows.of(dataset.table, fitted, model.columns, model.profile, named or likely)


def _fitted_times(model: Model, dataset: Dataset, fitted: np.ndarray) -> FittedTimes | None:
    plan = dataset.split.plan
    table = dataset.table
    if not plan.clock:
        return None
    columns = {column.name: column for column in table.columns}
    clock = [columns[name] for name in plan.clock]
    entity = [columns[name] for name in plan.entity]
    assert model.profile
    entities = FittedRows.of_values(table, fitted, entity, model.profile) if entity else None
    return FittedTimes.of(table.rows.take(fitted, plan.clock), clock, plan.window, entity, entities)


TRAINING = TableTraining()
