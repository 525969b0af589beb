"""The model to beat: it predicts the class shares, whatever the row."""

from dataclasses import dataclass

import numpy as np

from trialbook.models.family import Family, Fit, Predictor
from trialbook.models.parameters import Params
from trialbook.models.preparation import Encoding, Matrix
from trialbook.models.prepared import Prepared
from trialbook.models.resources import Resources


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

    def fit(self, data: Prepared, params: Params, resources: Resources, watch: bool) -> Fit:
        return Fit(Shares(np.bincount(data.y) / len(data.y)))


FAMILY = Baseline()
