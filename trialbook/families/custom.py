"""A user's own scikit-learn classifier, as a family whose one parameter is the classifier."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.utils import get_tags

from trialbook.errors import InputError, choices_for, one_line
from trialbook.families.family import Family, Fit, Predictor
from trialbook.families.fold_data import FoldData
from trialbook.families.parameters import Params, from_text
from trialbook.families.resources import Resources
from trialbook.features.preparation import Encoding, Matrix
from trialbook.tasks.classification.probabilities import softmax, two_columns

_DENSE_COLUMNS = 2000
_CONSTANTS = {"None": None, "True": True, "False": False}


@dataclass
class EstimatorPredictor(Predictor):
    estimator: Any
    n_classes: int

    def probabilities(self, x: Matrix) -> np.ndarray:
        x = _acceptable(x, self.estimator)
        if hasattr(self.estimator, "predict_proba"):
            given = np.asarray(self.estimator.predict_proba(x), dtype=float)
            return given / given.sum(axis=1, keepdims=True)
        if hasattr(self.estimator, "decision_function"):
            scores = two_columns(self.estimator.decision_function(x))
            if scores.shape[1] == self.n_classes:
                return softmax(scores)
        return np.eye(self.n_classes)[np.asarray(self.estimator.predict(x), dtype=int)]


def _acceptable(x: Matrix, estimator: Any) -> Matrix:
    if not sparse.issparse(x):
        return x
    wide = x.shape[1] > _DENSE_COLUMNS and get_tags(estimator).input_tags.sparse
    return x if wide else x.toarray()


class Custom(Family):
    name = "custom"
    parameters = {}
    predictor = EstimatorPredictor
    complexity = 6
    threads_within_fit = True  # nothing says that it may be fitted twice at once
    scores_training_rows = True

    def parse(self, given: Mapping[str, Any]) -> Params:
        """Every parameter but `estimator` is set on the estimator."""
        settings = dict(given)
        estimator = settings.pop("estimator")
        methods = ("fit", "predict", "get_params", "__sklearn_tags__")
        if isinstance(estimator, type) or not all(hasattr(estimator, name) for name in methods):
            raise InputError(
                f"{estimator!r} is not a classifier. Give a family's name, or an instance of a "
                "scikit-learn classifier such as GaussianNB(). A class of your own inherits from "
                "ClassifierMixin and BaseEstimator."
            )
        title, kind = type(estimator).__name__, get_tags(estimator).estimator_type
        if kind not in ("classifier", None):
            raise InputError(f"{title} is a {kind.replace('_', ' ')}. Give a classifier.")
        known = estimator.get_params()
        for name, value in settings.items():
            if name not in known:
                raise InputError(f"{title} has no parameter {name!r}. {choices_for(name, known)}")
            if isinstance(value, str):  # perhaps typed on a script's command line
                settings[name] = _CONSTANTS.get(value, from_text(value))
        return {"estimator": clone(estimator).set_params(**settings)}

    def encoding(self, params: Params) -> Encoding:
        """A pipeline that picks columns by name does its own preparation."""
        parts = params["estimator"].get_params().values()
        by_name = any(isinstance(part, ColumnTransformer) for part in parts)
        return Encoding("columns" if by_name else "scaled")

    def fit(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Fit:
        estimator = clone(params["estimator"])
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, resources.seed))
        try:
            estimator.fit(_acceptable(data.x, estimator), data.y)
        except ValueError as error:
            raise InputError(
                f"{type(estimator).__name__} cannot be fitted: {one_line(error)}"
            ) from error
        return Fit(EstimatorPredictor(estimator, data.n_classes))


def describe(params: Params) -> Params:
    """Parameters as plain values: a user's estimator stands as its class and its own settings."""
    if "estimator" not in params:
        return params
    described: Params = {"estimator": type(params["estimator"]).__name__}
    for name, value in params["estimator"].get_params().items():
        if name != "steps":  # a pipeline lists each step by its name too
            described["inner_estimator" if name == "estimator" else name] = _plain(value)
    return described


def _plain(value: Any) -> Any:
    """A value that JSON can hold, and that is the same in every process."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, int | str | None) or (isinstance(value, float) and np.isfinite(value)):
        return value
    return re.sub(r" at 0x[0-9a-f]+", "", " ".join(repr(value).split()))


FAMILY = Custom()
