"""scikit-learn's logistic regression, under each strategy."""

import math
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from trialbook.errors import InputError, Notice
from trialbook.families.family import Family, Fit, Shape
from trialbook.families.fold_data import FoldData
from trialbook.families.linear_model import DEGREE, LINEAR_OPTIONS, LinearPredictor, minimise
from trialbook.families.losses import make_loss
from trialbook.families.parameters import (
    AUTO,
    CLASS_WEIGHT,
    CLASS_WEIGHT_RANGE,
    Parameter,
    Params,
    Range,
    choice,
    count,
    positive,
)
from trialbook.families.resources import Resources
from trialbook.tasks.classification.probabilities import pairs

_L1_SOLVERS = ("saga", "liblinear")
_MAX_NEWTON_WEIGHTS = 300  # a Newton step costs the square of this; an L-BFGS step, it alone
_WARM_STARTS_KEPT = 32
_TAKES_ALPHA = "alpha" in LogisticRegression().get_params()


def penalty(c: float) -> dict[str, float]:
    """Give the argument for this C. From scikit-learn 1.10 it is given as its inverse, alpha."""
    return {"alpha": 1 / c} if _TAKES_ALPHA else {"C": c}


class Logistic(Family):
    name = "logistic"
    parameters = {
        "strategy": choice("softmax", "ovr", "ovo"),
        "C": positive(1.0),
        "l1_ratio": Parameter(0.0, float, high=1),
        "solver": choice(AUTO, "lbfgs", "newton-cholesky", "newton-cg", "sag", *_L1_SOLVERS),
        "max_iter": count(1000),
        "class_weight": CLASS_WEIGHT,
        "degree": DEGREE,
    }
    options = LINEAR_OPTIONS
    predictor = LinearPredictor
    complexity = 1
    varies_by_seed = False
    can_be_bound = True
    threaded_cells = 50_000
    scores_training_rows = True

    def check(self, params: Params, data: FoldData) -> None:
        solver = params["solver"]
        l1_ratio = params["l1_ratio"]
        if l1_ratio and data.directions is not None:
            raise InputError("l1_ratio cannot be fitted under --monotone. Leave it out.")
        if l1_ratio and solver not in (AUTO, "saga") and (solver, l1_ratio) != ("liblinear", 1):
            raise InputError(f"solver={solver} cannot fit l1_ratio={l1_ratio:g}. Use solver=saga.")
        if solver == "liblinear" and params["strategy"] == "softmax" and data.n_outputs > 2:
            raise InputError(
                "solver=liblinear fits only two classes at a time. Use strategy=ovr, "
                "strategy=ovo or another solver."
            )

    def space(self, shape: Shape, fixed: Params) -> dict[str, Range]:
        return {
            "C": Range(1e-3, 1e4, log=True, open_ended=True),
            "l1_ratio": Range(0.0, 1.0, usual=False),
            "strategy": Range(choices=self.parameters["strategy"].words, usual=False),
            "degree": Range(1, 3, usual=False),
            "class_weight": CLASS_WEIGHT_RANGE,
        }

    def first_trials(self, shape: Shape) -> list[Params]:
        return [{"C": c} for c in (1.0, 10.0, 0.1, 100.0, 0.01)]

    def fit(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Fit:
        if data.directions is not None:
            loss = make_loss("ovr", data.x, data.y, 2, params["class_weight"], data.weights)
            solution = minimise(loss, 1 / (params["C"] * len(data.y)), data, params["max_iter"])
            return Fit(LinearPredictor(params["strategy"], 2, *solution))
        solver = _solver(data, params)
        model = LogisticRegression(
            **penalty(params["C"]),
            l1_ratio=params["l1_ratio"],
            solver=solver,
            max_iter=params["max_iter"],
            tol=1e-6 if solver == "newton-cholesky" else 1e-4,
            class_weight=None if params["class_weight"] == "none" else params["class_weight"],
            random_state=resources.seed,
        )
        if params["strategy"] == "softmax" or data.n_outputs == 2:
            models = [_fit_from_nearest(model, params["C"], data)]
        else:
            weights = np.ones(len(data.y)) if data.weights is None else data.weights
            models = [
                clone(model).fit(data.x[rows], data.y[rows] == favoured, weights[rows])
                for favoured, rows in _sub_problems(data, params["strategy"])
            ]
        weights = np.vstack([model.coef_ for model in models])
        intercepts = np.concatenate([model.intercept_ for model in models])
        fit = Fit(LinearPredictor(params["strategy"], data.n_outputs, weights, intercepts))
        if any(model.n_iter_.max() >= params["max_iter"] for model in models):
            message = (
                f"The {solver} solver had not converged after max_iter={params['max_iter']} "
                "steps. Raise max_iter, or lower C."
            )
            fit.warnings.append(Notice("not_converged", None, message))
        return fit


def _sub_problems(data: FoldData, strategy: str) -> list[tuple[int, Any]]:
    """Give, for each binary model, the class that it is to find, and its rows."""
    if strategy == "ovr":
        return [(k, slice(None)) for k in range(data.n_outputs)]
    return [(j, np.flatnonzero(np.isin(data.y, (i, j)))) for i, j in pairs(data.n_outputs)]


def _solver(data: FoldData, params: Params) -> str:
    if params["solver"] != AUTO:
        return params["solver"]
    if params["l1_ratio"]:
        return "saga"
    weights = data.x.shape[1]
    if params["strategy"] == "softmax" and data.n_outputs > 2:
        weights *= data.n_outputs
    # On dense columns L-BFGS needs few steps; rare one-hot columns are what make it crawl.
    limit = _MAX_NEWTON_WEIGHTS * (2 if sparse.issparse(data.x) else 1)
    return "newton-cholesky" if weights <= limit else "lbfgs"


def _fit_from_nearest(model: LogisticRegression, c: float, data: FoldData) -> LogisticRegression:
    """Start from the solution at the nearest C that has been fitted on these rows."""
    key = ("solutions", model.solver, model.l1_ratio, model.class_weight, model.max_iter)
    solutions = data.shared.setdefault(key, {})
    if solutions and model.solver == "newton-cholesky":
        nearest = min(list(solutions), key=lambda other: abs(math.log(other / c)))
        model.warm_start = True
        weights, intercepts = solutions[nearest]
        model.coef_ = weights.copy()
        model.intercept_ = intercepts.copy()
    model.fit(data.x, data.y, data.weights)
    if len(solutions) < _WARM_STARTS_KEPT:
        solutions[c] = (model.coef_, model.intercept_)
    return model


BY_TASK = {"classification": Logistic()}
