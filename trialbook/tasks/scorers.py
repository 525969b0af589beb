"""A scikit-learn scorer, its name, or a user's function, as a `Metric`."""

import inspect
import math
import re
import warnings
from annotationlib import Format
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from trialbook.errors import InputError, choices_for, one_line
from trialbook.tasks.classification.threshold import with_tuned_threshold
from trialbook.tasks.conformal import COVERAGE
from trialbook.tasks.intervals import plain_interval
from trialbook.tasks.metric import Metric
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.task import Task

_FOR_PROBABILITIES = re.compile("prob|score")  # in the name of a function's second argument
_TRIAL_ROWS = 200  # made up, on which a scorer is compared with the built-in metrics


def metric_of(given: Any, task: Task, weighted: bool = False) -> Metric:
    """Give the metric that --metric stands for. It must take weights if the rows are `weighted`."""
    known = task.metrics
    if given is None or (isinstance(given, str) and given in known):
        return known[given or task.default_metric.name]
    if not task.takes_scorers:
        raise InputError(
            f"There is no metric {given!r} for {task.name}. Choose from {', '.join(known)}."
        )
    function = _scorer_of(given, task)
    name = given if isinstance(given, str) else _name_of(given)
    if name in known:
        name = f"custom_{name}"
    score = _working_score(function, name, task, _label_codings(given, task))
    perfect, poor = map(score.strictly, task.example_predictions())
    if weighted:
        _check_takes_weights(score, name)
    same = _same_metric(score, task) if _is_scikit_learns(given) else None
    if same:
        return replace(same, name=name)
    sign = 1 if poor > perfect else -1
    metric = Metric(
        name,
        name.replace("_", " "),
        score,
        plain_interval,
        meaning="the metric that was asked for",
        sign=sign,
        perfect=perfect,
        worst=sign * math.inf,
        row_spread=1.0,
        relative=True,
    )
    if task.positive is None:
        return metric
    return with_tuned_threshold(metric, task.positive)


def _scorer_of(given: Any, task: Task) -> Callable[..., float]:
    from sklearn.metrics import get_scorer, get_scorer_names

    if isinstance(given, str) and given not in get_scorer_names():
        if given == "cost":
            raise InputError("--metric cost needs --cost, which is for classes.")
        names = [*task.metrics, "cost", *get_scorer_names()]
        raise InputError(
            f"There is no metric {given!r} for {task.name}. {choices_for(given, names)}"
        )
    if not (isinstance(given, str) or callable(given)):
        raise InputError(f"metric={given!r} is no name, scikit-learn scorer or function.")
    return get_scorer(given)


def _made_from(scorer: Any) -> tuple[str, str]:
    """Give the function's name and the further arguments that `make_scorer` had, if it made this.

    scikit-learn has no accessor for either, and shows them only when a scorer is printed. Nor do
    its scores tell a `pos_label` of 1 that was given from the default.
    """
    call = re.match(r"make_scorer\((\w+)(.*)", str(scorer), re.DOTALL)
    return (call[1], call[2]) if call else ("", "")


def _name_of(given: Any) -> str:
    name, arguments = _made_from(given)
    if name:
        return f"neg_{name}" if "greater_is_better=False" in arguments else name
    name = getattr(getattr(given, "func", given), "__name__", "")
    return name if re.fullmatch(r"\w{1,100}", name, re.ASCII) else "custom"


def _label_codings(given: Any, task: Task) -> tuple[bool, ...]:
    """List the values of `own_labels` to try, in order.

    scikit-learn's functions know nothing of the table's labels unless they are told, and take 1
    for the positive class. A user's function may well compare with the labels themselves.
    """
    if isinstance(given, str):
        return (False,)
    if _is_scikit_learns(given) and not _names_labels(given):
        return (False, True)
    return (True, False)


def _names_labels(given: Any) -> bool:
    if isinstance(given, partial):
        return any(given.keywords.get(name) is not None for name in ("pos_label", "labels"))
    return bool(re.search(r"\b(pos_label|labels)=(?!None)", _made_from(given)[1]))


def _is_scikit_learns(given: Any) -> bool:
    from sklearn import metrics

    name, _ = _made_from(given)
    function = getattr(metrics, name, None) if name else getattr(given, "func", given)
    return getattr(function, "__module__", "").startswith("sklearn.metrics")


def _working_score(
    function: Callable[..., float], name: str, task: Task, codings: tuple[bool, ...]
) -> _Score:
    """Give the first way of calling the function that works on the task's examples."""
    for own_labels in codings:
        score = _Score(function, task, own_labels)
        try:
            for example in task.example_predictions():
                score.strictly(example)
        except Exception as error:
            reason = one_line(error)[:200].rstrip(".")
        else:
            return score
    raise InputError(
        f"The metric {name!r} cannot score this {task.name}: {reason}. Choose another."
    )


def _same_metric(score: _Score, task: Task) -> Metric | None:
    """Find the built-in metric that the scorer is, since its interval and speed are better."""
    perfect, poor = task.example_predictions()
    random = np.random.default_rng(0)
    rows = (len(perfect) * random.random(_TRIAL_ROWS) ** 2).astype(
        int
    )  # so that classes are uneven
    right = random.beta(1.5, 1, (_TRIAL_ROWS, 1))
    outputs = right * perfect.outputs[rows] + (1 - right) * poor.outputs[rows]
    mixed = task.predictions(perfect.labels[rows], outputs, task.plain_decision())
    value = score(mixed)
    built_in = (metric for metric in task.metrics.values() if metric is not COVERAGE)
    return next((metric for metric in built_in if math.isclose(metric(mixed), value)), None)


def _check_takes_weights(score: _Score, name: str) -> None:
    example = score.task.example_predictions()[0]
    try:
        score.strictly(replace(example, weights=np.ones(len(example))))
    except TypeError:
        raise InputError(
            f"The metric {name!r} takes no weights, and --weight counts in every score. Give it an "
            "argument sample_weight=None, choose another metric, or leave out --weight."
        ) from None


@dataclass(frozen=True)
class _Score:
    """`function` takes (estimator, X, y) as a scorer does, or (y_true, y_pred)."""

    function: Callable[..., float]
    task: Task
    own_labels: bool  # or else positions, where the positive class is 1

    def __call__(self, predictions: Predictions) -> float:
        try:
            return self.strictly(predictions)
        except ValueError, ZeroDivisionError:  # as for rows of one class
            return math.nan

    def strictly(self, predictions: Predictions) -> float:
        estimator, truth = self.task.as_estimator(predictions, self.own_labels)
        keywords = self._keywords(predictions)
        rows = np.zeros((len(truth), 1))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of a class that a fold never predicts
            if len(self._required) >= 3:
                return float(self.function(estimator, rows, truth, **keywords))
            return float(self.function(truth, self._answers(estimator, rows), **keywords))

    def _answers(self, estimator: Any, rows: np.ndarray) -> np.ndarray:
        second = list(self._parameters)[1]
        if not (_FOR_PROBABILITIES.search(second) and hasattr(estimator, "predict_proba")):
            return estimator.predict(rows)
        probabilities = estimator.predict_proba(rows)
        return probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities

    def _keywords(self, predictions: Predictions) -> dict[str, Any]:
        if predictions.weights is not None:
            return {self._weight_argument: predictions.weights}
        parameter = self._parameters.get(self._weight_argument)
        if parameter and parameter.default is parameter.empty:
            return {self._weight_argument: np.ones(len(predictions))}
        return {}

    @cached_property
    def _parameters(self) -> dict[str, inspect.Parameter]:
        # Its annotations may name types that are imported only for a type checker.
        signature = inspect.signature(self.function, annotation_format=Format.FORWARDREF)
        return dict(signature.parameters)

    @cached_property
    def _weight_argument(self) -> str:
        spellings = ("sample_weight", "sample_weights", "weights", "weight")
        return next((name for name in spellings if name in self._parameters), "sample_weight")

    @cached_property
    def _required(self) -> list[str]:
        return [
            name
            for name, parameter in self._parameters.items()
            if parameter.default is parameter.empty
            and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
            and name != self._weight_argument
        ]
