"""Our own scikit-learn estimators."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils import Tags, get_tags
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)
from threadpoolctl import threadpool_info

from trialbook.families import gd
from trialbook.families.linear_model import LinearPredictor
from trialbook.families.resources import Resources
from trialbook.features.encoder import Matrix
from trialbook.features.numbers import check_expansion
from trialbook.tasks.classification.probabilities import (
    from_one_vs_one,
    from_one_vs_rest,
    pairs,
    safe_log,
    votes,
)

_DEFAULTS = gd.GradientDescent().complete({})


class _Classifier(ClassifierMixin, BaseEstimator):
    """What the three share. Each gives `_scores`: a column for each of its sub-models."""

    strategy: str

    def decision_function(self, X: Any) -> np.ndarray:
        """Raw scores, one column a class (votes, under one-vs-one); one vector for two classes."""
        scores = self._scores(self._check_rows(X))
        if scores.shape[1] == 1:
            return scores[:, 0]
        if len(self.classes_) == 2:
            return scores[:, 1] - scores[:, 0]
        return votes(scores, len(self.classes_)) if self.strategy == "ovo" else scores

    def predict(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]

    def _scores(self, x: Matrix) -> np.ndarray:
        raise NotImplementedError

    def _input_rules(self) -> dict[str, Any]:
        nan = get_tags(self).input_tags.allow_nan
        return {"accept_sparse": "csr", "ensure_all_finite": "allow-nan" if nan else True}

    def _check_training_rows(self, X: Any, y: Any) -> tuple[Matrix, np.ndarray]:
        x, y = validate_data(self, X, y, **self._input_rules())
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class. A classifier needs at least two.")
        return x, labels

    def _check_rows(self, X: Any) -> Matrix:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **self._input_rules())


class GradientDescentClassifier(_Classifier):
    """Logistic regression by full-batch gradient descent. Scale the features first.

    `class_weight` is None, "balanced", or a dict from label to weight.

    After `fit`: `coef_` and `intercept_` have a row for each sub-model, `loss_history_` is their
    mean loss after each epoch, `sub_model_losses_` their own, and `diagnosis_` says in words
    what the curve shows to be wrong, or is None. An unstable loss also raises a warning.
    """

    def __init__(
        self,
        strategy: str = _DEFAULTS["strategy"],
        lr: float = _DEFAULTS["lr"],
        epochs: int = _DEFAULTS["epochs"],
        l2: float = _DEFAULTS["l2"],
        class_weight: str | dict[Any, float] | None = None,
        degree: int = _DEFAULTS["degree"],
    ) -> None:
        self.strategy = strategy
        self.lr = lr
        self.epochs = epochs
        self.l2 = l2
        self.class_weight = class_weight
        self.degree = degree

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        x, labels = self._check_training_rows(X, y)
        weights = _checked_weights(sample_weight, labels)
        if isinstance(self.class_weight, dict):
            params = gd.GradientDescent().parse(self.get_params() | {"class_weight": None})
            params["class_weight"] = compute_class_weight(
                self.class_weight, classes=self.classes_, y=self.classes_[labels]
            )
        else:
            params = gd.GradientDescent().parse(self.get_params())
        check_expansion(x.shape[0], x.shape[1], params["degree"])
        self.polynomial_ = PolynomialFeatures(params["degree"], include_bias=False).fit(x)
        # As many threads as the caller allows BLAS, so a parallel grid search is not crowded.
        threads = min((pool["num_threads"] for pool in threadpool_info()), default=1)
        resources = Resources(threads=threads)
        fit = gd.descend(
            self._expand(x), labels, len(self.classes_), params, resources, row_weights=weights
        )
        assert isinstance(fit.predictor, LinearPredictor)
        assert fit.sub_model_losses is not None
        self.coef_ = fit.predictor.weights
        self.intercept_ = fit.predictor.intercepts
        self.loss_history_ = fit.sub_model_losses.mean(axis=1)
        self.sub_model_losses_ = fit.sub_model_losses
        self.diagnosis_ = fit.warnings[0].message if fit.warnings else None
        if fit.warnings and fit.warnings[0].code == "loss_unstable":
            warnings.warn(fit.warnings[0].message, ConvergenceWarning, stacklevel=2)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        x = self._expand(self._check_rows(X))
        return self._linear().outputs(x)

    def _scores(self, x: Matrix) -> np.ndarray:
        return self._linear().scores(self._expand(x))

    def _linear(self) -> LinearPredictor:
        return LinearPredictor(self.strategy, len(self.classes_), self.coef_, self.intercept_)

    def _expand(self, x: Matrix) -> Matrix:
        x = x.astype(float, copy=False)
        return x if self.degree == 1 else self.polynomial_.transform(x)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class _Wrapper(MetaEstimatorMixin, _Classifier):
    """What `fit` is given for each row, such as `sample_weight`, goes on to the copies."""

    estimators_: list[Any]

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def get_metadata_routing(self) -> MetadataRouter:
        fit_to_fit = MethodMapping().add(caller="fit", callee="fit")
        router = MetadataRouter(owner=self).add_self_request(self)
        return router.add(estimator=self.estimator, method_mapping=fit_to_fit)

    def _for_copies(self, row_values: dict[str, Any], labels: np.ndarray) -> dict[str, np.ndarray]:
        if get_config()["enable_metadata_routing"]:
            row_values = process_routing(self, "fit", **row_values).estimator.fit
        _checked_weights(row_values.get("sample_weight"), labels)
        return {name: np.asarray(given) for name, given in row_values.items() if given is not None}

    def _scores(self, x: Matrix) -> np.ndarray:
        return np.column_stack([_binary_score(estimator, x) for estimator in self.estimators_])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.estimator).input_tags
        tags.input_tags.sparse = inner.sparse
        tags.input_tags.allow_nan = inner.allow_nan
        tags.input_tags.positive_only = inner.positive_only
        return tags


class OneVsRest(_Wrapper):
    """A copy of a binary classifier for each class: `estimators_[k]` tells `classes_[k]` from
    the rest. Two classes need only one, for the second class."""

    strategy = "ovr"

    def fit(self, X: Any, y: Any, **row_values: Any) -> Self:
        x, labels = self._check_training_rows(X, y)
        row_values = self._for_copies(row_values, labels)
        classes = range(len(self.classes_)) if len(self.classes_) > 2 else [1]
        self.estimators_ = [
            clone(self.estimator).fit(x, (labels == k) * 1, **row_values) for k in classes
        ]
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return from_one_vs_rest(self._scores(self._check_rows(X)))


class OneVsOne(_Wrapper):
    """A copy of a binary classifier for each pair of classes, and a vote: `estimators_[m]`
    tells the second class of `pairs_[m]` from the first."""

    strategy = "ovo"

    def fit(self, X: Any, y: Any, **row_values: Any) -> Self:
        x, labels = self._check_training_rows(X, y)
        row_values = self._for_copies(row_values, labels)
        self.estimators_ = []
        self.pairs_ = []
        for i, j in pairs(len(self.classes_)):
            rows = np.flatnonzero((labels == i) | (labels == j))
            of_pair = {name: values[rows] for name, values in row_values.items()}
            copy = clone(self.estimator).fit(x[rows], (labels[rows] == j) * 1, **of_pair)
            self.estimators_.append(copy)
            self.pairs_.append((self.classes_[i], self.classes_[j]))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return from_one_vs_one(self._scores(self._check_rows(X)), len(self.classes_))


def _checked_weights(sample_weight: Any, labels: np.ndarray) -> np.ndarray | None:
    """Give the weights with a mean of 1."""
    if sample_weight is None:
        return None
    weights = check_array(
        sample_weight, ensure_2d=False, ensure_non_negative=True, input_name="sample_weight"
    )
    weights = column_or_1d(weights, dtype=float, input_name="sample_weight")
    check_consistent_length(weights, labels)
    if not np.bincount(labels, weights).all():
        raise ValueError("sample_weight is zero for a whole class. Leave out that class's rows.")
    return weights / weights.mean()


def _binary_score(estimator: Any, x: Matrix) -> np.ndarray:
    """A fitted binary classifier's support for class 1: its margin, log odds or vote."""
    if hasattr(estimator, "decision_function"):
        return np.ravel(estimator.decision_function(x))
    if hasattr(estimator, "predict_proba"):
        logs = safe_log(estimator.predict_proba(x).astype(float))
        return logs[:, 1] - logs[:, 0]
    return 2.0 * estimator.predict(x) - 1
