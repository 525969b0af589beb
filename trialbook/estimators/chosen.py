"""`result.model`: the model that a run chose, as a fitted scikit-learn estimator."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from trialbook.data.table import formulas_of, given_columns
from trialbook.estimators.base import (
    Classifier,
    ModelEstimator,
    Regressor,
    add_row_values,
    unused_name,
)
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.io.grid import positional_names
from trialbook.models.model import Model
from trialbook.pipeline.plan import Plan, Untracked
from trialbook.pipeline.steps import carry_out
from trialbook.pipeline.unsearched import Repetition
from trialbook.settings import Settings

# The options that a fit on other rows keeps. The others name the run's own rows and columns.
_KEPT = ("positive", "seed", "folds", "quantile", "monotone", "max_columns", "device")


@dataclass(frozen=True, eq=False, repr=False)
class Choices:
    """All that a run chose, from which its model can be fitted on other rows."""

    repetition: Repetition
    kinds: dict[str, str]  # of the columns that rows must bring
    features: list[str]  # that the model reads, derived ones too
    options: dict[str, Any]

    def __repr__(self) -> str:
        return f"<those of {self.repetition.family}>"


class _Chosen(ModelEstimator):
    def __init__(self, choices: Choices) -> None:
        self.choices = choices

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the same members, with the same parameters, on these rows. Nothing is searched."""
        choices = self.choices
        table, labels = self._training_table(X, y)
        if self._columns == positional_names(len(choices.kinds)):
            self._columns = list(choices.kinds)
            table.columns = [*self._columns, unused_name("target", choices.kinds)]
        features = self._columns
        known = [name for name in choices.kinds if name in features]
        declared = {name: choices.kinds[name] for name in known if choices.kinds[name] != "number"}
        wanted = [name for name in choices.features if name in known or name not in choices.kinds]
        options = choices.options | {"features": wanted if known else features, "kind": declared}
        options |= {"target": table.columns[-1], "split": "random"}
        options |= add_row_values(table, labels, sample_weight)
        settings = Settings.of(options)
        plan = Plan(table, replace(settings, test_size=0), choices.repetition)
        chosen = carry_out(plan, Untracked()).chosen
        self._keep(chosen.model)
        self._learn_labels(chosen.table, labels)
        return self

    def fitted_as(self, model: Model) -> Self:
        """Take the model that the run itself fitted."""
        self._keep(model)
        self._columns = [column.name for column in given_columns(model.columns)]
        self.feature_names_in_ = np.array(self._columns, object)
        self.n_features_in_ = len(self._columns)
        if isinstance(self, Classifier):
            self._set_labels(model.classes_)
        return self

    def _names_by_position(self, count: int) -> list[str]:
        """An array may also hold every column of the training table but its target."""
        model = self.model_
        every_column = [name for name in model.header if name != model.target]
        return every_column if count == len(every_column) else super()._names_by_position(count)


class ChosenClassifier(_Chosen, Classifier):
    """A run's classifier. It is fitted already, and takes raw rows."""


class ChosenRegressor(_Chosen, Regressor):
    """A run's model of a number. It is fitted already, and takes raw rows."""


_BY_TYPE = {"classifier": ChosenClassifier, "regressor": ChosenRegressor}


def as_estimator(evaluated: EvaluatedModel) -> ModelEstimator:
    model = evaluated.logged_model
    settings = evaluated.dataset.settings
    options = {name: settings[name] for name in _KEPT}
    options |= {"task": model.task.name, "derive": formulas_of(model.columns)}
    if isinstance(settings.metric, str) and settings.metric != "cost":
        options["metric"] = settings.metric
    jobs = [(replace(fit.job, seconds=math.inf), weight) for fit, weight in evaluated.fits]
    repetition = Repetition(evaluated.family, jobs, model.decision, len(model.task.classes))
    kinds: dict[str, str] = {column.name: column.kind for column in given_columns(model.columns)}
    choices = Choices(repetition, kinds, [column.name for column in model.columns], options)
    return _BY_TYPE[model.task.estimator_type](choices).fitted_as(model)
