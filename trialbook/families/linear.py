"""scikit-learn's ridge regression and elastic net, on the z-scored target.

    ½ Σ (y - x·w - b)² + alpha · (l1_ratio · Σ|w| + ½ (1 - l1_ratio) · Σw²)

With l1_ratio = 0 this is Ridge(alpha). Otherwise it is ElasticNet(alpha / rows).
"""

import math

import numpy as np
from scipy import sparse
from sklearn.linear_model import ElasticNet, Ridge

from trialbook.errors import InputError, Notice
from trialbook.families.family import Family, Fit, Shape
from trialbook.families.fold_data import FoldData
from trialbook.families.linear_model import DEGREE, LINEAR_OPTIONS, LinearPredictor, minimise
from trialbook.families.losses import PinballLoss, SquaredLoss, with_ones
from trialbook.families.parameters import (
    LOSS,
    TARGET_TRANSFORM,
    Parameter,
    Params,
    Range,
    count,
    positive,
)
from trialbook.families.resources import Resources

_WARM_STARTS_KEPT = 32
_AMPLE_ROWS = 10  # for each coefficient


class Linear(Family):
    name = "linear"
    parameters = {
        "alpha": positive(1.0),
        "l1_ratio": Parameter(0.0, float, high=1),
        "max_iter": count(1000),
        "degree": DEGREE,
    }
    options = LINEAR_OPTIONS | {"target_transform": TARGET_TRANSFORM, "loss": LOSS}
    predictor = LinearPredictor
    complexity = 1
    varies_by_seed = False
    can_be_bound = True
    threaded_cells = 50_000
    scores_training_rows = True

    def check(self, params: Params, data: FoldData) -> None:
        if params["l1_ratio"] and (data.directions is not None or params.get("loss") == "quantile"):
            raise InputError(
                "l1_ratio cannot be fitted under --monotone or with loss=quantile. Leave it out."
            )

    def space(self, shape: Shape, fixed: Params) -> dict[str, Range]:
        is_narrow = not shape.texts and shape.levels < 200  # the elastic net is slow otherwise
        return {
            "alpha": Range(1e-2, 1e4, log=True, open_ended=True),
            "l1_ratio": Range(
                choices=(0.0, 0.5, 1.0), usual=is_narrow and not (shape.bound or shape.quantile)
            ),
            "degree": Range(1, 3, usual=False),
        }

    def first_trials(self, shape: Shape) -> list[Params]:
        weak = [(0.1, 0.0)]
        stronger = [(10.0, 0.0), (100.0, 0.0), (10.0, 1.0), (1.0, 0.5)]
        # A comparison may judge the family by its first trial. With ample rows a weak penalty costs
        # a few percent at most, and a strong one can double a small error. Words add many more
        # coefficients, and later rows may lie beyond those that a weak penalty has fitted.
        coefficients = shape.columns - shape.categories + shape.all_levels
        has_ample_rows = shape.rows >= _AMPLE_ROWS * coefficients
        starts_weak = has_ample_rows and not (shape.texts or shape.is_timed)
        settings = weak + stronger if starts_weak else stronger + weak
        return [{"alpha": alpha, "l1_ratio": l1_ratio} for alpha, l1_ratio in settings]

    def fit(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Fit:
        is_pinball = data.loss(params) == "quantile" and not params["l1_ratio"]
        if is_pinball or data.directions is not None:
            return Fit(LinearPredictor("identity", 1, *_by_own_solver(data, params)))
        if params["l1_ratio"]:
            model = _elastic_net(data, params)
        else:
            model = Ridge(params["alpha"], max_iter=params["max_iter"], tol=1e-5)
            model.fit(data.x, data.y, data.weights)
        fit = Fit(LinearPredictor("identity", 1, model.coef_[None], np.array([model.intercept_])))
        if np.max(model.n_iter_ or 0) >= params["max_iter"]:
            message = (
                f"The solver had not converged after max_iter={params['max_iter']} steps. Raise "
                "max_iter, or alpha."
            )
            fit.warnings.append(Notice("not_converged", None, message))
        return fit


def _by_own_solver(data: FoldData, params: Params) -> tuple[np.ndarray, np.ndarray]:
    x = with_ones(data.x)
    loss = SquaredLoss(x, data.y, data.weights)
    if data.loss(params) == "quantile":
        loss = PinballLoss(x, data.y, data.weights, data.quantile or 0.5)
    return minimise(loss, params["alpha"] / len(data.y), data, params["max_iter"])


def _elastic_net(data: FoldData, params: Params) -> ElasticNet:
    """Start from the solution at the nearest alpha that has been fitted on these rows."""
    alpha = params["alpha"]
    rows, width = data.x.shape
    gram = not sparse.issparse(data.x) and rows > width
    model = ElasticNet(
        alpha / rows,
        l1_ratio=params["l1_ratio"],
        max_iter=params["max_iter"],
        precompute=gram,
        warm_start=True,
    )
    path = data.shared.setdefault(("path", params["l1_ratio"]), {})
    if path:
        nearest = min(list(path), key=lambda known: abs(math.log(known / alpha)))
        model.coef_ = path[nearest].copy()
    model.fit(data.x, data.y, data.weights)
    if len(path) < _WARM_STARTS_KEPT:
        path[alpha] = model.coef_
    return model


BY_TASK = {"regression": Linear()}
