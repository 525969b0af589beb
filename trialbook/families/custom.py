"""A user's own scikit-learn estimator, as a family whose one parameter is the estimator."""

import inspect
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from trialbook.errors import InputError, choices_for, one_line
from trialbook.families.family import Family, Fit, Predictor
from trialbook.families.fold_data import FoldData
from trialbook.families.parameters import Params, from_text
from trialbook.families.resources import Resources
from trialbook.features.encoder import Encoding, Matrix
from trialbook.io.cells import as_text, match_loosely
from trialbook.tasks.classification.probabilities import softmax, two_columns

_DENSE_COLUMNS = 2000
_CONSTANTS = {"None": None, "True": True, "False": False}


@dataclass
class EstimatorPredictor(Predictor):
    estimator: Any
    n_classes: int  # 1 for a regressor

    @property
    def native(self) -> Any:
        return self.estimator

    def outputs(self, x: Matrix) -> np.ndarray:
        x = _acceptable(x, self.estimator)
        if self.n_classes == 1:
            return np.asarray(self.estimator.predict(x), dtype=float).reshape(-1, 1)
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
    complexity = 9
    estimator_type = "classifier"
    example = "GaussianNB"
    encoding_of_rows = Encoding(text="compact", target="raw")
    threads_within_fit = True  # nothing says that it may be fitted twice at once
    scores_training_rows = True

    def parse(self, given: Mapping[str, Any]) -> Params:
        """Every parameter but `estimator` is set on the estimator."""
        settings = dict(given)
        estimator = settings.pop("estimator")
        methods = {"fit", "predict", "get_params", "__sklearn_tags__"}
        # `hasattr` would not do, since a stack hides its `predict` until it is fitted.
        if isinstance(estimator, type) or not methods <= set(object.__dir__(estimator)):
            given_as = " ".join(repr(estimator).split())
            raise InputError(
                f"{given_as} is not a {self.estimator_type}. Give a family's name, or an "
                f"instance of a scikit-learn {self.estimator_type} such as {self.example}(). A "
                f"class of your own inherits from {self.estimator_type.title()}Mixin and "
                "BaseEstimator."
            )
        title = type(estimator).__name__
        kind = get_tags(estimator).estimator_type
        if kind not in (self.estimator_type, None):
            other = ", or pass --task" if kind in ("classifier", "regressor") else ""
            raise InputError(
                f"{title} is a {kind.replace('_', ' ')}. Give a {self.estimator_type}{other}."
            )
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
        transformers = [part for part in parts if isinstance(part, ColumnTransformer)]
        if not transformers:
            return self.encoding_of_rows
        named = []
        for transformer in transformers:
            for _, step, columns in transformer.transformers:
                if step != "drop":
                    named += np.array(columns, object).ravel().tolist()
        names = dict.fromkeys(name for name in named if isinstance(name, str))
        return Encoding("columns", target="raw", named=tuple(names))

    def fit(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Fit:
        estimator = clone(params["estimator"])
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, resources.seed))
        for name, value in estimator.get_params().items():
            if name.endswith("class_weight") and isinstance(value, dict):
                estimator.set_params(**{name: _by_position(value, data)})
        try:
            _fit(estimator, _acceptable(data.x, estimator), data.y, data.weights)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(
                f"{type(estimator).__name__} cannot be fitted: {one_line(error)}"
            ) from error
        return Fit(EstimatorPredictor(estimator, data.n_outputs))


class CustomRegressor(Custom):
    estimator_type = "regressor"
    example = "KNeighborsRegressor"


def _by_position(weights: dict[Any, float], data: FoldData) -> dict[Any, float]:
    """The estimator sees labels as 0 … K-1. Weights may be given by those, or by the table's."""
    texts = {as_text(label): weight for label, weight in weights.items()}
    found = match_loosely(texts, data.classes)
    found |= {text: data.classes.index(text) for text in texts if text in data.classes}
    if len(found) < len(texts) and set(weights) <= set(range(data.n_outputs)):
        return weights
    if len(found) < min(len(texts), len(data.classes)):
        unknown = min(texts.keys() - found.keys())
        raise InputError(
            f"class_weight names {unknown!r}, which is no class. "
            f"{choices_for(unknown, data.classes)}"
        )
    return {position: texts[text] for text, position in found.items()}


def _fit(estimator: Any, x: Matrix, y: np.ndarray, weights: np.ndarray | None) -> None:
    if weights is None:
        estimator.fit(x, y)
        return
    argument = _weight_argument(estimator)
    if argument:
        estimator.fit(x, y, **{argument: weights})
        return
    with config_context(enable_metadata_routing=True):
        _request_weights(estimator)
        estimator.fit(x, y, sample_weight=weights)


def _weight_argument(estimator: Any) -> str | None:
    """Name the argument of `fit` that brings weights to every model in the estimator.

    There is none where the members of a vote or a stack want them under different names.
    """
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        argument = _weight_argument(last)
        return argument and f"{name}__{argument}"
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    parameters = inspect.signature(estimator.fit).parameters.values()
    passes_on = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    if not passes_on:
        raise InputError(
            f"{type(estimator).__name__} takes no sample_weight. Use another estimator, or leave "
            "out --weight."
        )
    arguments = {_weight_argument(model) for model in _inner_models(estimator)}
    if arguments <= {"sample_weight"}:
        return "sample_weight"
    return None if hasattr(estimator, "estimators") else arguments.pop()


def _inner_models(estimator: Any) -> list[Any]:
    """List the models that a search, a vote, a stack or a wrapper of the target passes rows to."""
    own = estimator.get_params(deep=False)
    models = [model for _, model in own.get("estimators", ())]
    models += [own.get(name) for name in ("estimator", "regressor", "final_estimator")]
    return [model for model in models if hasattr(model, "fit")]


def _request_weights(estimator: Any) -> None:
    """Have scikit-learn's metadata routing bring the weights to every part that takes them."""
    for part in [estimator, *estimator.get_params().values()]:
        for method in ("fit", "score"):
            request = getattr(part, f"set_{method}_request", None)
            if request and "sample_weight" in inspect.signature(request).parameters:
                request(sample_weight=True)


def estimator_label(estimator: Any) -> str:
    """Name its class, with its own plain parameters that are not the defaults."""
    signature = inspect.signature(type(estimator))
    defaults = {name: parameter.default for name, parameter in signature.parameters.items()}
    own = estimator.get_params(deep=False)
    changed = [
        f"{name}={value}"
        for name, value in own.items()
        if isinstance(value, int | float | str) and value != defaults.get(name)
    ]
    return " ".join([type(estimator).__name__, *changed])[:150]


def describe(params: Params) -> Params:
    """Parameters as plain values: a user's estimator stands as its class and its own settings."""
    if "estimator" not in params:
        return {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in params.items()
        }
    described: Params = {"estimator": type(params["estimator"]).__name__}
    for name, value in params["estimator"].get_params().items():
        if name != "steps":  # a pipeline lists each step by its name too
            described["inner_estimator" if name == "estimator" else name] = plain_value(value)
    return described


def plain_value(value: Any) -> Any:
    """A value that JSON can hold, and that is the same in every process."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, int | str | None) or (isinstance(value, float) and np.isfinite(value)):
        return value
    return re.sub(r" at 0x[0-9a-f]+", "", " ".join(repr(value).split()))


BY_TASK = {"classification": Custom(), "regression": CustomRegressor()}
