"""The families that learn a whole curve at once: Kaplan and Meier's, Cox's, and a forest."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from trialbook.families.baseline import Baseline, Constant
from trialbook.families.family import Family, Fit, Shape
from trialbook.families.fold_data import FoldData
from trialbook.families.forest import Forest, ForestRegressor
from trialbook.families.linear_model import DEGREE, LINEAR_OPTIONS, LinearPredictor, minimise
from trialbook.families.losses import Map, Sums
from trialbook.families.parameters import (
    CATEGORY_ENCODING,
    Params,
    Range,
    choice,
    count,
    positive,
)
from trialbook.families.registry import BASELINE
from trialbook.families.resources import Resources
from trialbook.families.trees import ForestPredictor
from trialbook.features.encoder import Encoding, Matrix
from trialbook.problems.survival.hazards import Hazards
from trialbook.problems.survival.timeline import Timeline, kaplan_meier

WHOLE = "whole"  # as an encoding's target: the labels come as they are, with no layers
_LARGEST_RISK = 30  # a logarithm, beyond which a wild row would overflow
_PRIOR_WEIGHT = 1e-3  # of all rows' hazard in a leaf, which serves where its own rows have run out
_TREES = 150  # in a search on few rows, where each is quick and rough
_FEW_ROWS = 3000


def _timeline(data: FoldData) -> Timeline:
    assert isinstance(data.target, Hazards)
    return data.target.timeline


def _weights(data: FoldData) -> np.ndarray:
    return np.ones(len(data.y)) if data.weights is None else data.weights


def _common_hazards(data: FoldData) -> np.ndarray:
    at_ends = kaplan_meier(data.y, data.weights).at(np.array(_timeline(data).ends))
    return 1 - at_ends / np.append(1, at_ends[:-1]).clip(1e-300)


class KaplanMeier(Baseline):
    encoding_of_rows = Encoding("nothing", target=WHOLE)

    def fit(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Fit:
        return Fit(Constant(_common_hazards(data)))


@dataclass(kw_only=True)
class CoxPredictor(LinearPredictor):
    rates: np.ndarray  # the cumulative hazard within each interval, at a score of 0

    def link(self, margins: np.ndarray) -> np.ndarray:
        return -np.expm1(-np.exp(margins.clip(max=_LARGEST_RISK)) * self.rates)


class PartialLikelihood:
    """Cox's loss, with Breslow's rule for ties. For scores z = x·w, events d and weights v,

    loss = mean_i v_i d_i (log Σ_{j at risk at i's time} v_j exp(z_j) - z_i)
    """

    most_threads = 1

    def __init__(self, x: Matrix, labels: np.ndarray, weights: np.ndarray) -> None:
        self.x = x
        self.shape = (1, x.shape[1] + 1)  # `minimise` adds an intercept, which changes nothing here
        self.weights = weights
        self.events = weights * labels["ended"]
        self.times, self.places = np.unique(labels["duration"], return_inverse=True)
        self.events_by_time = np.bincount(self.places, self.events)

    def __call__(self, weights: np.ndarray, mapper: Map = map) -> Sums:
        scores = self.x @ weights[0, :-1]
        scores = (scores - scores.max()).clip(-500)
        at_risk = self._at_risk(scores)
        loss = self.events_by_time @ np.log(at_risk) - self.events @ scores
        hazards = np.cumsum(self.events_by_time / at_risk)[self.places]
        gradient = self.x.T @ (self.weights * np.exp(scores) * hazards - self.events)
        return np.array([loss]) / len(scores), np.append(gradient, 0)[None] / len(scores)

    def rates(self, scores: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Give the cumulative hazard within each interval, at a score of 0.

        As in Kaplan and Meier's curve, a time's share of events is a chance. Taken for a rate, it
        would make the curve too high where many rows end at once.
        """
        risks = np.exp(scores.clip(-_LARGEST_RISK, _LARGEST_RISK))
        at_risk = self._at_risk(np.log(risks))
        shares = np.bincount(self.places, self.events * risks) / at_risk
        stretch = -np.log1p(-shares.clip(1e-12, 1 - 1e-3)) / shares.clip(1e-12)
        by_time = stretch * self.events_by_time / at_risk
        return np.bincount(ends.searchsorted(self.times), by_time, len(ends) + 1)[: len(ends)]

    def _at_risk(self, scores: np.ndarray) -> np.ndarray:
        by_time = np.bincount(self.places, self.weights * np.exp(scores))
        return np.cumsum(by_time[::-1])[::-1].clip(1e-300)


class Cox(Family):
    name = "cox"
    parameters = {"alpha": positive(10.0), "max_iter": count(1000), "degree": DEGREE}
    options = LINEAR_OPTIONS
    predictor = CoxPredictor
    complexity = 0
    varies_by_seed = False
    can_be_bound = True
    threaded_cells = 50_000
    encoding_of_rows = Encoding(target=WHOLE)
    takes_layers = False

    def encodings(self, shape: Shape) -> dict[str, Range]:
        numbers = Range(choices=("robust", "piecewise", "standard"))
        return super().encodings(shape) | {"number_encoding": numbers}

    def space(self, shape: Shape, fixed: Params) -> dict[str, Range]:
        return {
            "alpha": Range(0.1, 1e3, log=True, open_ended=True),
            "degree": Range(1, 3, usual=False),
        }

    def first_trials(self, shape: Shape) -> list[Params]:
        plain = {"alpha": 10.0, "number_encoding": "standard"}
        return [{"alpha": 10.0}, plain, {"alpha": 50.0}, {"alpha": 2.0}]

    def fit(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Fit:
        loss = PartialLikelihood(data.x, data.y, _weights(data))
        slopes, _ = minimise(loss, params["alpha"] / len(data.y), data, params["max_iter"])
        scores = data.x @ slopes[0]
        intercepts = np.array([-np.median(scores)])
        rates = loss.rates(scores + intercepts, np.array(_timeline(data).ends))
        return Fit(CoxPredictor("identity", 1, slopes, intercepts, rates=rates))


@dataclass
class LifeTables(ForestPredictor):
    """A leaf holds its rows' mean events in each interval, and then their mean exposures."""

    def outputs(self, x: Matrix) -> np.ndarray:
        events, watched = np.hsplit(self.votes(x), 2)
        return events / watched

    def filled(self, x: Matrix, by_row: np.ndarray, weights: np.ndarray) -> LifeTables:
        """Put into each leaf the mean of the rows that reach it."""
        leaves = self.leaves(x)
        rows = np.arange(len(x)).repeat(leaves.shape[1])
        shape = (len(self.feature), len(x))
        members = sparse.csr_matrix((weights[rows], (leaves.ravel(), rows)), shape)
        sizes = np.asarray(members.sum(axis=1)).clip(1e-300)
        return replace(self, shares=sparse.csr_matrix(members @ by_row / sizes))


class SurvivalForest(ForestRegressor):
    """Its trees split by martingale residuals, as a log-rank test would, and its answer is the
    life table of the rows that share a row's leaves."""

    parameters = ForestRegressor.parameters | {
        "kind": choice("random_forest", "extra_trees"),
        "max_features": Forest.parameters["max_features"],
        "min_samples_leaf": count(10),
    }
    options = {"max_samples": count(None), "category_encoding": CATEGORY_ENCODING}
    predictor = LifeTables
    can_be_bound = False
    encoding_of_rows = Encoding("native", target=WHOLE)
    takes_layers = False

    def space(self, shape: Shape, fixed: Params) -> dict[str, Range]:
        """Scores on folds are too noisy to choose more than the size of the leaves."""
        leaf = self._smallest_leaf(shape)
        ranges = super().space(shape, fixed)
        unusual = {name: replace(ranges[name], usual=False) for name in ranges}
        return unusual | {"min_samples_leaf": Range(leaf, 8 * leaf, log=True)}

    def search_defaults(self, shape: Shape, fixed: Params) -> Params:
        defaults = super().search_defaults(shape, fixed)
        return defaults | ({"n_estimators": _TREES} if shape.rows < _FEW_ROWS else {})

    def first_trials(self, shape: Shape) -> list[Params]:
        leaf = self._smallest_leaf(shape)
        return [{"min_samples_leaf": times * leaf} for times in (2, 1, 4)]

    def fit(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Fit:
        trees = self._grow(data, params, resources)
        events, watched = _timeline(data).exposures(data.y)
        by_row = np.hstack(
            [events + _PRIOR_WEIGHT * _common_hazards(data), watched + _PRIOR_WEIGHT]
        )
        forest = LifeTables.of(trees, 1, 1.0).filled(data.x, by_row, _weights(data))
        return Fit(forest, settled={"n_estimators": len(trees)})

    def _targets(self, data: FoldData) -> np.ndarray:
        events, watched = _timeline(data).exposures(data.y)
        residuals = np.cumsum(events - watched * _common_hazards(data), axis=1)
        return residuals / residuals.std(axis=0).clip(1e-9)

    @staticmethod
    def _smallest_leaf(shape: Shape) -> int:
        return max(round(shape.rows**0.5 / 6), 3)


FAMILIES: dict[str, Any] = {BASELINE: KaplanMeier(), "cox": Cox(), "forest": SurvivalForest()}
