"""What the families learn: a row's hazard in each interval, which is its chance of ending there
once it has got so far.

A classifier gets the row once for each interval that it reached. An interval that was watched only
in part counts by that part, as in a life table.
"""

from dataclasses import dataclass

import numpy as np

from trialbook.problems.survival.timeline import Timeline, surprises
from trialbook.tasks.task import TargetTransform

_MOST_HAZARD = 1 - 1e-6  # a curve stays above 0, so that a row can be asked what it has left


@dataclass(frozen=True)
class Hazards(TargetTransform):
    """With no layers, a family gets the labels themselves, and gives (rows, intervals) hazards."""

    timeline: Timeline
    layers: int = 0
    n_outputs = 2
    is_constant = False
    loss_unit = None

    def encode(self, labels: np.ndarray) -> np.ndarray:
        if not self.layers:
            return labels
        events, watched = self.timeline.exposures(labels)
        return np.where(watched > 0, events, -1)

    def layer_weights(self, labels: np.ndarray) -> np.ndarray:
        return self.timeline.exposures(labels)[1]

    def can_score(self, y: np.ndarray) -> np.ndarray:
        return y >= 0

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        hazards = outputs[:, 1].reshape(-1, self.layers) if self.layers else outputs
        return self.timeline.outputs(np.cumprod(1 - hazards.clip(0, _MOST_HAZARD), axis=1))

    def as_outputs(self, y: np.ndarray) -> np.ndarray:
        return np.eye(2)[y]

    def supervision(self, labels: np.ndarray) -> np.ndarray:
        return surprises(labels)[:, None]
