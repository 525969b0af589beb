"""A scikit-learn scorer, its name, or a user's function, as a `Metric`."""

import inspect
import math
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from trialbook.errors import InputError, choices_for, one_line
from trialbook.tasks.intervals import bootstrap_interval
from trialbook.tasks.metric import Metric
from trialbook.tasks.predictions import Predictions

if TYPE_CHECKING:
    from trialbook.tasks.task import Task

_FOR_PROBABILITIES = re.compile("prob|score")  # in the name of a function's second argument


def metric_of(given: Any, task: "Task") -> Metric:
    known = task.metrics
    if given is None or (isinstance(given, str) and given in known):
        return known[given or task.loss.name]
    from sklearn.metrics import get_scorer, get_scorer_names

    if isinstance(given, str) and given not in get_scorer_names():
        if given == "cost":
            raise InputError("--metric cost needs --cost, which is for classes.")
        names = [*known, *(["cost"] if task.classes else []), *get_scorer_names()]
        raise InputError(
            f"There is no metric {given!r} for {task.name}. {choices_for(given, names)}"
        )
    if not (isinstance(given, str) or callable(given)):
        raise InputError(f"metric={given!r} is no name, scikit-learn scorer or function.")
    function = get_scorer(given)
    name = given if isinstance(given, str) else _name_of(given)
    name = f"custom_{name}" if name in known else name
    # A scorer's name knows nothing of the table's labels, so it takes the positive class for 1.
    for own_labels in (False,) if isinstance(given, str) else (True, False):
        score = _Score(function, task, own_labels)
        try:
            perfect, poor = (score.strictly(each) for each in task.example_predictions())
        except Exception as error:
            reason = one_line(error)[:200].rstrip(".")
            continue
        sign = 1 if poor > perfect else -1
        title = name.replace("_", " ")
        return Metric(
            name,
            title,
            score,
            bootstrap_interval,
            None,
            "the metric that was asked for",
            sign,
            perfect,
            sign * math.inf,
            row_spread=1.0,
            relative=True,
        )
    raise InputError(
        f"The metric {name!r} cannot score this {task.name}: {reason}. Choose another."
    )


def _name_of(given: Any) -> str:
    if made := re.match(r"make_scorer\((\w+)", repr(given)):
        return "neg_" * ("greater_is_better=False" in repr(given)) + made[1]
    name = getattr(getattr(given, "func", given), "__name__", "")
    return name if re.fullmatch(r"\w{1,100}", name, re.ASCII) else "custom"


@dataclass(frozen=True)
class _Score:
    """`function` takes (estimator, X, y) as a scorer does, or (y_true, y_pred)."""

    function: Callable[..., float]
    task: "Task"
    own_labels: bool

    def __call__(self, predictions: Predictions) -> float:
        try:
            return self.strictly(predictions)
        except ValueError:  # as for rows of one class
            return math.nan

    def strictly(self, predictions: Predictions) -> float:
        estimator, truth = self.task.as_estimator(predictions, self.own_labels)
        parameters = inspect.signature(self.function).parameters.values()
        required = [
            p.name for p in parameters if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD
        ]
        weights = {} if predictions.weights is None else {"sample_weight": predictions.weights}
        rows = np.zeros((len(truth), 1))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of a class that a fold never predicts
            if len(required) >= 3:
                return float(self.function(estimator, rows, truth, **weights))
            second = [each.name for each in parameters][1]
            if _FOR_PROBABILITIES.search(second) and hasattr(estimator, "predict_proba"):
                answers = estimator.predict_proba(rows)
                answers = answers[:, 1] if answers.shape[1] == 2 else answers
            else:
                answers = estimator.predict(rows)
            return float(self.function(truth, answers, **weights))
