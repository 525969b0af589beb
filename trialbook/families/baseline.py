"""The model to beat: it predicts the class shares, whatever the row."""

from dataclasses import dataclass

import numpy as np

from trialbook.families.family import Family, Fit, Predictor
from trialbook.families.fold_data import FoldData
from trialbook.families.parameters import Params
from trialbook.families.resources import Resources
from trialbook.features.preparation import Encoding, Matrix


@dataclass
class Shares(Predictor):
    shares: np.ndarray

    def probabilities(self, x: Matrix) -> np.ndarray:
        return np.tile(self.shares, (x.shape[0], 1))


class Baseline(Family):
    name = "baseline"
    parameters = {}
    predictor = Shares
    complexity = 0

    def encoding(self, params: Params) -> Encoding:
        return Encoding("nothing")

    def fit(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Fit:
        return Fit(Shares(np.bincount(data.y) / len(data.y)))


FAMILY = Baseline()
