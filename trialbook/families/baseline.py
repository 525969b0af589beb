"""The model to beat: it predicts the class shares, the mean or the median, whatever the row."""

from dataclasses import dataclass

import numpy as np

from trialbook.families.family import Family, Fit, Predictor
from trialbook.families.fold_data import FoldData
from trialbook.families.parameters import Params, choice
from trialbook.families.resources import Resources
from trialbook.features.encoder import Encoding, Matrix


@dataclass
class Constant(Predictor):
    shares: np.ndarray  # or the one number

    def outputs(self, x: Matrix) -> np.ndarray:
        return np.tile(self.shares, (x.shape[0], 1))


class Baseline(Family):
    name = "baseline"
    parameters = {}
    predictor = Constant
    complexity = 0
    varies_by_seed = False
    encoding_of_rows = Encoding("nothing")

    def fit(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Fit:
        totals = np.bincount(data.y, data.weights)
        return Fit(Constant(totals / totals.sum()))


class BaselineRegressor(Baseline):
    parameters = {"strategy": choice("mean", "median", "quantile")}

    def fit(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Fit:
        if params["strategy"] == "mean":
            centre = np.average(data.y, weights=data.weights)
        elif data.weights is None:
            centre = np.quantile(data.y, data.quantile or 0.5)
        else:
            centre = np.quantile(
                data.y, data.quantile or 0.5, weights=data.weights, method="inverted_cdf"
            )
        return Fit(Constant(np.array([centre])))


BY_TASK = {"classification": Baseline(), "regression": BaselineRegressor()}
