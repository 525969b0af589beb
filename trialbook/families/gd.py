"""Logistic regression and least squares by full-batch gradient descent, from zero weights.

    w ← w - lr · (∇loss(w) + l2 · w),    with the intercepts left out of the penalty

At the optimum this is scikit-learn's LogisticRegression with C = 1 / (l2 · rows), or its Ridge with
alpha = l2 · rows.
"""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from trialbook.errors import InputError, Notice
from trialbook.families.family import Family, Fit, Shape
from trialbook.families.fold_data import FoldData
from trialbook.families.linear_model import DEGREE, LINEAR_OPTIONS, LinearPredictor, slope_limits
from trialbook.families.losses import Map, SquaredLoss, make_loss
from trialbook.families.parameters import (
    AUTO,
    CLASS_WEIGHT,
    CLASS_WEIGHT_RANGE,
    TARGET_TRANSFORM,
    Parameter,
    Params,
    Range,
    choice,
    count,
    positive,
)
from trialbook.families.resources import Resources
from trialbook.features.encoder import Matrix
from trialbook.rounding import significant

# The curves are computed at every epoch only while that costs no more cells than this.
_WATCHED_CELLS = 5_000_000


def descend(
    x: Matrix,
    labels: np.ndarray,
    n_classes: int,
    params: Params,
    resources: Resources,
    watched: tuple[Matrix, np.ndarray, np.ndarray | None] | None = None,
    row_weights: np.ndarray | None = None,
    directions: np.ndarray | None = None,
) -> Fit:
    """The curves give losses after each epoch, counted from 0.

    `train_objective` is what is descended: the mean of the sub-models' losses, with the penalty.
    With `watched` rows, `train_loss` and `eval_loss` are those of the whole model.
    """
    strategy = params["strategy"]
    lr = params["lr"]
    l2 = params["l2"]
    epochs = params["epochs"]
    loss = make_loss(strategy, x, labels, n_classes, params["class_weight"], row_weights)
    if lr == AUTO and isinstance(loss, SquaredLoss):
        lr = significant(1.5 / (loss.curvature() + l2), 3)
    watched_rows = {}
    every = 1
    if watched and len(watched[1]):
        watched_rows = {"train_loss": (x, labels, row_weights), "eval_loss": watched}
        cells = (len(labels) + len(watched[1])) * loss.shape[0] * epochs
        every = max(min(cells // _WATCHED_CELLS, epochs // 20), 1)
    weights = np.zeros(loss.shape)
    slopes = weights[:, :-1]
    history = []
    curves: dict[str, dict[int, float]] = {name: {} for name in watched_rows}
    so_far = LinearPredictor(strategy, n_classes, slopes, weights[:, -1])  # views of the weights
    with _shared_among(min(resources.threads, loss.most_threads)) as mapper:
        start, gradient = loss(weights, mapper)
        for epoch in resources.steps(epochs):
            weights -= lr * gradient
            if directions is not None:
                slopes.clip(*slope_limits(directions, len(slopes)), out=slopes)
            losses, gradient = loss(weights, mapper)
            if l2:
                losses += l2 / 2 * (slopes**2).reshape(len(losses), -1).sum(axis=1)
                gradient[:, :-1] += l2 * slopes
            history.append(losses)
            if epoch % every == 0 or epoch == epochs - 1:
                for name, rows in watched_rows.items():
                    curves[name][epoch] = _whole_loss(so_far, *rows)
    sub_model_losses = np.array(history)
    if not np.isfinite(sub_model_losses).all():
        raise InputError(
            f"Gradient descent diverged: with lr={lr:g} and l2={l2:g} the weights overflowed. "
            "Lower lr, and keep lr × l2 below 1."
        )
    curve = sub_model_losses.mean(axis=1)
    return Fit(
        LinearPredictor(strategy, n_classes, slopes.copy(), weights[:, -1].copy()),
        {"train_objective": dict(enumerate(curve.tolist())), **curves},
        sub_model_losses,
        diagnose(np.concatenate([[start.mean()], curve]), lr),
        {"epochs": len(curve), "lr": lr},
    )


def _whole_loss(
    predictor: LinearPredictor, x: Matrix, labels: np.ndarray, weights: np.ndarray | None
) -> float:
    """Give the RMSE or the log loss, without the penalty and the classes' weights."""
    outputs = predictor.outputs(x)
    if predictor.strategy == "identity":
        return math.sqrt(np.average((outputs[:, 0] - labels) ** 2, weights=weights))
    chances = outputs[np.arange(len(labels)), labels].clip(np.finfo(float).eps)
    return float(np.average(-np.log(chances), weights=weights))


@contextmanager
def _shared_among(threads: int) -> Iterator[Map]:
    """The exponentials cost more than the products, so the threads are taken from BLAS.

    An overflow is left to show in the losses.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        if threads < 2:
            yield map
            return
        as_here = partial(np.seterr, **np.geterr())
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads, initializer=as_here) as pool:
            yield pool.map


def diagnose(curve: np.ndarray, lr: float) -> list[Notice]:
    """Say in words what a loss curve, from before the first epoch on, shows to be wrong."""
    epochs = len(curve) - 1
    rises = int((np.diff(curve) > 1e-9 * curve[0]).sum())
    if rises:
        what = "ended above where it began" if curve[-1] > curve[0] else "oscillates"
        message = (
            f"The loss {what}: it rose in {rises} of {epochs} epochs, so the learning rate "
            f"lr={lr:g} is too high. Check the features' scaling, lower the rate (try "
            f"{lr / 5:.2g}), and add epochs to make up for the smaller steps."
        )
        return [Notice("loss_unstable", None, message)]
    window = max(epochs // 10, 1)
    fall = curve[-1 - window] - curve[-1]
    barely_begun = fall > 0.5 * (curve[0] - curve[window]) > 0
    if barely_begun or fall > max(0.01 * curve[-1], 1e-3):
        message = (
            f"The loss was still falling at the last epoch, from {curve[-1 - window]:.4f} to "
            f"{curve[-1]:.4f} over the last {window} of {epochs}. Add epochs, or raise the "
            f"learning rate above lr={lr:g}."
        )
        return [Notice("not_converged", None, message)]
    return []


class GradientDescent(Family):
    name = "gd"
    parameters = {
        "strategy": choice("ovr", "ovo", "softmax"),
        "lr": positive(0.1),
        "epochs": count(1000),
        "l2": Parameter(0.0, float),
        "class_weight": CLASS_WEIGHT,
        "degree": DEGREE,
    }
    options = LINEAR_OPTIONS
    predictor = LinearPredictor
    complexity = 2
    varies_by_seed = False
    can_be_bound = True
    threaded_cells = 50_000
    large_fits_use_threads = False
    scores_training_rows = True

    def space(self, shape: Shape, fixed: Params) -> dict[str, Range]:
        return {
            "lr": Range(0.01, 10.0, log=True, open_ended=True),
            "l2": Range(1e-6, 0.1, log=True),
            "strategy": Range(choices=("ovr", "softmax")),
            "epochs": Range(100, 5000, log=True, usual=False, open_ended=True),
            "degree": Range(1, 3, usual=False),
            "class_weight": CLASS_WEIGHT_RANGE,
        }

    def search_defaults(self, shape: Shape, fixed: Params) -> Params:
        """It is the model of `logistic` or `linear` by a slower way, so it gets fewer epochs."""
        if not shape.in_comparison:
            return {}
        return {"epochs": 50 if shape.columns > shape.rows or shape.texts else 200}

    def work(self, shape: Shape, params: Params, rows: int) -> float:
        width = self.prepared_width(shape, params) + 500 * shape.texts
        return params["epochs"] * (4e-5 + 1e-9 * rows * (width + 15) * shape.classes)

    def first_trials(self, shape: Shape) -> list[Params]:
        l2 = min(0.1 / shape.rows, 0.1)
        return [
            {"lr": 1.0, "l2": l2, "strategy": "softmax"},
            {"lr": 0.1, "l2": l2, "strategy": "softmax"},
            {"lr": 3.0, "l2": l2, "strategy": "ovr"},
        ]

    def fit(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Fit:
        watched = data.watched() if watch else None
        return descend(
            data.x,
            data.y,
            data.n_outputs,
            params,
            resources,
            watched,
            data.weights,
            data.directions,
        )


class LeastSquaresDescent(GradientDescent):
    """Too high a rate makes squared errors overflow, so by default it follows from the rows."""

    parameters = {
        "lr": positive(AUTO, AUTO),
        **{name: GradientDescent.parameters[name] for name in ("epochs", "l2", "degree")},
    }
    options = LINEAR_OPTIONS | {"target_transform": TARGET_TRANSFORM}

    def space(self, shape: Shape, fixed: Params) -> dict[str, Range]:
        shared = super().space(shape, fixed)
        return {
            "lr": Range(1e-3, 0.1, log=True, usual=False, open_ended=True),
            "l2": Range(1e-6, 1.0, log=True),
            **{name: shared[name] for name in ("epochs", "degree")},
        }

    def first_trials(self, shape: Shape) -> list[Params]:
        return [{"l2": min(alpha / shape.rows, 1.0)} for alpha in (10, 100)]

    def fit(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Fit:
        fit = super().fit(
            data, params | {"strategy": "identity", "class_weight": "none"}, resources, watch
        )
        del fit.curves["train_objective"]  # it is a square, and curves are scaled like the target
        return fit


BY_TASK = {"classification": GradientDescent(), "regression": LeastSquaresDescent()}
