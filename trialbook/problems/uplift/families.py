"""The regression families, suited to labels that are nearly all noise."""

from dataclasses import dataclass

import numpy as np

from trialbook.families.family import Shape
from trialbook.families.forest import ForestRegressor
from trialbook.families.parameters import Params, Range, count, settings_from
from trialbook.tasks.task import TargetTransform

_FEWEST_LEAF_ROWS = 5


@dataclass(frozen=True)
class CentredEffects(TargetTransform):
    """A layer for each treatment, less its mean effect, so that a penalty leans towards that."""

    means: tuple[float, ...]
    scale: float
    layers: int = 1
    n_outputs = 1
    is_constant = False
    loss_unit = None
    has_slopes_by_layer = True

    @classmethod
    def fit(cls, labels: np.ndarray, weights: np.ndarray | None) -> CentredEffects:
        precisions = labels["_precisions"] * (1 if weights is None else weights[:, None])
        means = np.average(labels["_effects"], axis=0, weights=precisions)
        scale = np.sqrt(np.average((labels["_effects"] - means) ** 2, weights=precisions))
        return cls(tuple(means.tolist()), float(scale) or 1.0, len(means))

    def encode(self, labels: np.ndarray) -> np.ndarray:
        return (labels["_effects"] - self.means) / self.scale

    def layer_weights(self, labels: np.ndarray) -> np.ndarray:
        return labels["_precisions"]

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        return outputs.reshape(-1, self.layers) * self.scale + self.means

    def as_outputs(self, y: np.ndarray) -> np.ndarray:
        return y[:, None]

    def supervision(self, labels: np.ndarray) -> np.ndarray:
        return self.encode(labels).mean(axis=1, keepdims=True)


class LargeLeaves(ForestRegressor):
    parameters = ForestRegressor.parameters | {"min_samples_leaf": count(100)}

    @staticmethod
    def _smallest_leaf(shape: Shape) -> int:
        return max(round(shape.rows**0.5 / 2), _FEWEST_LEAF_ROWS)

    def space(self, shape: Shape, fixed: Params) -> dict[str, Range]:
        return super().space(shape, fixed) | {"max_features": Range(0.2, 1.0)}


def suited_settings(rows: int) -> dict[str, list[Params]]:
    """Give the first trials: small trees in small steps, and strong penalties."""
    leaves = ("eta", "num_leaves", "min_child_samples", "colsample_bytree", "subsample")
    depths = ("eta", "max_depth", "colsample_bylevel", "subsample")
    lightgbm = settings_from(leaves, (0.08, 3, 100, 1.0, 0.7), (0.08, 6, 100, 1.0, 0.7))
    lightgbm[0] |= {"extra_trees": "false"}
    lightgbm[1] |= {"extra_trees": "true"}
    plain = {"reg_lambda": 10.0, "generated_columns": "none"}
    return {
        "linear": [
            {"alpha": min(2 * rows**0.5, 1e4), "l1_ratio": 1.0},
            {"alpha": min(rows / 3, 1e4), "l1_ratio": 0.0},
            {"alpha": min(rows**0.5, 1e4), "l1_ratio": 1.0},
        ],
        "lightgbm": [setting | plain for setting in lightgbm],
        "xgboost": settings_from(depths, (0.08, 2, 1.0, 0.7)),
    }
