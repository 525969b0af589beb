"""Each family's `Predictor` in a graph: a prepared matrix becomes its outputs."""

from dataclasses import dataclass, field
from functools import singledispatch
from typing import Any

import numpy as np
from scipy import sparse

from trialbook.exporting.description.boosters import lightgbm_trees, xgboost_trees
from trialbook.exporting.description.graph import Table, Tensor, side_by_side
from trialbook.exporting.description.probabilities import (
    by_class,
    from_margins,
    from_one_vs_one,
    from_one_vs_rest,
)
from trialbook.exporting.description.trees import Trees
from trialbook.families.baseline import Constant
from trialbook.families.boosting import BoostedPredictor
from trialbook.families.family import Predictor
from trialbook.families.kernels import LAPLACE, LARGEST_EXPONENT
from trialbook.families.linear_model import LinearPredictor
from trialbook.families.network import SMALLEST_EXPONENT, NetworkPredictor
from trialbook.families.scorecard import ScorecardPredictor
from trialbook.families.svm import KernelPredictor, KernelRegressor
from trialbook.families.trees import ForestPredictor


@dataclass(eq=False)
class Prepared:
    """A member's matrix, with what its predictor needs to know of it."""

    x: Tensor
    width: int
    most_levels: int  # of any category
    # The columns and the values at which an answer jumps, which the self-check tries.
    edges: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)

    def through(self, trees: Trees, dtype: Any) -> Tensor:
        self.edges.append(trees.edges())
        return self.x.graph.through_trees(trees, self.x.astype(dtype), self.width)


@singledispatch
def outputs_of(predictor: Predictor, prepared: Prepared) -> Tensor:
    """Give what the predictor's `outputs` gives."""
    raise NotImplementedError(type(predictor).__name__)


@outputs_of.register
def _constant(predictor: Constant, prepared: Prepared) -> Tensor:
    return prepared.x + predictor.shares


@outputs_of.register
def _linear(predictor: LinearPredictor, prepared: Prepared) -> Tensor:
    scores = prepared.x @ predictor.weights.T + predictor.intercepts
    if predictor.strategy == "identity":
        return scores
    if predictor.strategy == "ovr":
        return from_one_vs_rest(scores, len(predictor.weights))
    if predictor.strategy == "ovo":
        return from_one_vs_one(scores, predictor.n_classes)
    return from_margins(scores, len(predictor.weights))


@outputs_of.register
def _scorecard(predictor: ScorecardPredictor, prepared: Prepared) -> Tensor:
    graph = prepared.x.graph
    zeros = prepared.x.columns([0]).is_nan().astype(float) * 0.0
    of_features = [zeros + predictor.base]
    for feature, (edges, points) in enumerate(zip(predictor.edges, predictor.points, strict=True)):
        values = prepared.x.columns([feature])
        if edges is None:
            table = Table.by_position(np.array(points, float))
            own = graph.by_column(values.astype(np.int64), [table]).reshaped(len(predictor.base))
        else:
            prepared.edges.append((np.full(len(edges), feature), np.array(edges)))
            own = (zeros + points[-2]).replaced(values.is_nan(), points[-1])
            for edge, below in reversed(list(zip(edges, points, strict=False))):
                own = own.replaced(values < edge, below)
        of_features.append(own)
    totals = side_by_side(of_features).reshaped(len(of_features), len(predictor.base))
    margins = totals.reduced("Sum", keep=False) * predictor.unit
    return margins if predictor.is_number else from_margins(margins, len(predictor.base))


@outputs_of.register
def _network(predictor: NetworkPredictor, prepared: Prepared) -> Tensor:
    *hidden, (last_weights, last_biases) = predictor.native
    values = prepared.x
    for weights, biases in hidden:
        values = values @ weights + biases
        if predictor.activation == "relu":
            values = values.apply("Max", 0)
        else:
            held = values.apply("Max", -SMALLEST_EXPONENT).apply("Min", SMALLEST_EXPONENT)
            values = values / ((held * -1).apply("Exp") + 1)
    scores = values @ last_weights + last_biases
    if len(last_biases) == 1:
        return scores
    return scores.maximum(scores.reduced("Max") - SMALLEST_EXPONENT).softmax()


@outputs_of.register
def _kernel(predictor: KernelPredictor, prepared: Prepared) -> Tensor:
    x = prepared.x
    if predictor.scales is not None:
        x = x * predictor.scales
    centres = predictor.centres
    centres = centres.toarray() if sparse.issparse(centres) else centres
    distances = (x * x).reduced("Sum") + (centres**2).sum(axis=1) - x @ (2 * centres.T)
    exponents = (distances * predictor.gamma).maximum(0)
    if predictor.kernel == LAPLACE:
        exponents = exponents.apply("Sqrt")
    kernel = (exponents.minimum(LARGEST_EXPONENT) * -1).exp()
    scores = kernel @ predictor.weights + predictor.intercepts
    if isinstance(predictor, KernelRegressor):
        return scores
    if predictor.pairwise:
        duels = by_class(scores, predictor.n_classes, first_wins=True)
        scores = duels.reduced("Min", axis=2, keep=False)
    return (scores * predictor.sharpness).softmax()


@outputs_of.register
def _forest(predictor: ForestPredictor, prepared: Prepared) -> Tensor:
    """A leaf holds one number. Of several outputs, that is their place in a table."""
    count = len(predictor.roots)
    trees = Trees(
        predictor.roots,
        np.zeros(count, int),
        predictor.feature,
        predictor.threshold,
        predictor.children,
        predictor.missing_goes_left,
        predictor.shares[:, 0].toarray().ravel(),
    )
    if predictor.shares.shape[1] == 1:
        return prepared.through(trees, float) / count
    is_leaf = predictor.feature < 0
    table, places = np.unique(predictor.shares[is_leaf].toarray(), axis=0, return_inverse=True)
    trees.outputs = np.arange(count)
    trees.value[is_leaf] = places.ravel()
    reached = prepared.through(trees, float).astype(np.int64)
    votes = reached.look_up(table).reduced("Sum", keep=False) / count
    if predictor.sharpness == 1:
        return votes
    return ((votes + 0.5 / count).log() * predictor.sharpness).softmax()


@outputs_of.register
def _boosted(predictor: BoostedPredictor, prepared: Prepared) -> Tensor:
    margins = _margins(predictor, prepared)
    if predictor.n_outputs == 1:
        return margins.astype(float).exp() if predictor.log_link else margins.astype(float)
    if predictor.n_outputs > 2:
        return margins.astype(float).softmax()
    # In the library's own precision, since calibration magnifies the rounding of 1 - p.
    second = (1 / ((-margins).exp() + 1)).astype(float)
    return second * [-1, 1] + [1, 0]


def _margins(predictor: BoostedPredictor, prepared: Prepared) -> Tensor:
    """The library is told by its name, since a model needs only its own to be installed."""
    linear = predictor.as_linear(prepared.width)
    if linear:
        return prepared.x @ linear.weights.T + linear.intercepts
    booster = predictor.native
    library = type(booster).__module__.partition(".")[0]
    if library == "xgboost":
        return prepared.through(xgboost_trees(booster), np.float32)
    if library == "lightgbm":
        return prepared.through(lightgbm_trees(booster), float)
    from trialbook.exporting.description.catboost_trees import catboost_margins

    return catboost_margins(booster, prepared.x, prepared.most_levels)
