"""Rows made ready for a family, with everything that trials on them can share."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from trialbook.data.table import Column
from trialbook.families.parameters import Params
from trialbook.features.encoder import Matrix
from trialbook.features.layers import in_layers
from trialbook.features.preparation import Preparation
from trialbook.tasks.task import TargetTransform


@dataclass(eq=False)
class FoldData:
    """`x` and `y` are fitted; `held_x` and `held_y` are only ever scored."""

    preparation: Preparation
    target: TargetTransform
    x: Matrix
    y: np.ndarray
    held_x: Matrix
    held_y: np.ndarray
    weights: np.ndarray | None = None
    held_weights: np.ndarray | None = None
    # The rows of the final fit. What depends on size goes by these, so that the model that is
    # scored on the folds is the model that is refitted.
    training_rows: int = 0
    classes: tuple[str, ...] = ()  # as written, for each of the family's outputs
    columns: tuple[Column, ...] = ()  # the features
    quantile: float | None = None  # that a family should fit if it can; 0.5 for absolute errors
    directions: np.ndarray | None = None  # under --monotone: 1, -1 or 0 for each column of `x`
    shared: dict[Any, Any] = field(default_factory=dict)  # a family's own, kept between trials

    @property
    def n_outputs(self) -> int:
        return self.target.n_outputs

    @property
    def category_positions(self) -> list[int]:
        """The columns of `x` that hold codes."""
        return [at for at, feature in enumerate(self.preparation.features) if feature.is_category]

    def in_layers(self, labels: np.ndarray, held_labels: np.ndarray) -> FoldData:
        """Repeat each fitted row for the layers in which it counts. A held one is in all layers."""
        weights = _by_layer(self.target.layer_weights(labels), self.weights)
        counts = weights > 0
        return replace(
            self,
            x=in_layers(self.x, counts, self.preparation.encoding),
            y=self.y[counts],
            weights=weights[counts] / weights[counts].mean(),
            held_y=self.held_y.ravel(),
            held_weights=_by_layer(
                self.target.layer_weights(held_labels), self.held_weights
            ).ravel(),
        )

    def row_weights(self, params: Params) -> np.ndarray | None:
        """Those of --weight, times those of `class_weight`."""
        if params.get("class_weight") == "balanced":
            return balanced_weights(self.y, self.weights)
        # Equal weights go as none, since XGBoost defines a weighted median in another way.
        return self.weights if self.weights is not None and np.ptp(self.weights) else None

    def loss(self, params: Params) -> str:
        """Say what a numeric target is fitted by. Boosters' quantiles would break a bound."""
        suits_quantile = self.quantile and self.directions is None
        return params.get("loss", "quantile" if suits_quantile else "squared")

    def watched(self) -> tuple[Matrix, np.ndarray, np.ndarray | None]:
        """Give the held rows on which a loss can be computed, with their labels and weights."""
        known = self.target.can_score(self.held_y)
        if known.all() or not known.any():
            return self.held_x, self.held_y * known, self.held_weights
        weights = None if self.held_weights is None else self.held_weights[known]
        return self.held_x[known], self.held_y[known], weights

    def fitted_target(self, outputs: Callable[[Matrix], np.ndarray]) -> TargetTransform:
        if self.quantile:  # a quantile of the logarithm is the logarithm of the quantile
            return self.target
        return self.target.fitted_to(self.y, lambda rows: outputs(self.x[rows]), self.weights)


def _by_layer(of_layers: np.ndarray, of_rows: np.ndarray | None) -> np.ndarray:
    return of_layers if of_rows is None else of_layers * of_rows[:, None]


def balanced_weights(labels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Give row weights with a mean of 1, under which every class has the same total."""
    totals = np.bincount(labels, weights)
    factors = len(labels) / (np.count_nonzero(totals) * totals.clip(1e-300)[labels])
    return factors if weights is None else factors * weights
