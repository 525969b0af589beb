"""What the three libraries of boosted trees share."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from trialbook.errors import InputError
from trialbook.families.family import MANY_CLASSES, AdditivePredictor, Shape
from trialbook.families.fold_data import FoldData
from trialbook.families.linear_model import LinearPredictor
from trialbook.families.parameters import AUTO, BOOSTED_LOSS, Params, Windows, from_text
from trialbook.families.stepwise import StepwiseFamily
from trialbook.features.encoder import Encoding
from trialbook.tasks.classification.probabilities import softmax, two_columns

LOWEST_ETA = 0.03
_QUICK_ETA = 0.2
_ENOUGH_ROUNDS = 90
_FEW_COLUMNS = 3
_FURTHER = 1.5  # a final fit has from 1.25 to 1.8 times a fold's rows
_ALIASES = {"learning_rate": "eta", "n_estimators": "rounds", "num_boost_round": "rounds"}


# Parameters that are trialbook's own, which no library is given.
OUR_PARAMETERS = (
    "rounds",
    "class_weight",
    "category_encoding",
    "generated_columns",
    "target_transform",
    "loss",
    "offset",
    "ratio_to",
)


class BoostedTrees(StepwiseFamily):
    aliases: Mapping[str, str] = _ALIASES
    encoding_of_rows = Encoding("native")
    losses = BOOSTED_LOSS
    can_be_bound = True

    def renamed(self, given: Mapping[str, Any]) -> Params:
        found: Params = {}
        for spelling, value in given.items():
            name = self.aliases.get(spelling, spelling)
            if name in found and from_text(found[name]) != from_text(value):
                raise InputError(f"{name} is given twice, under two names. Give only {name}.")
            found[name] = value
        return found

    def parse(self, given: Mapping[str, Any]) -> Params:
        return super().parse(self.renamed(given))

    def check(self, params: Params, data: FoldData) -> None:
        if data.directions is None:
            return
        if "monotone_constraints" in params:
            raise InputError("--monotone and monotone_constraints both bind columns. Give one.")
        if data.loss(params) == "quantile" or params.get("booster") == "gblinear":
            raise InputError(
                f"{self.name} cannot obey --monotone with loss=quantile or booster=gblinear. "
                "Leave that out."
            )

    def pace(self, params: Params, rows: int) -> float:
        return params["eta"]

    def work(self, shape: Shape, params: Params, rows: int) -> float:
        rounds = params["rounds"]
        if rounds == AUTO:
            rounds = 0.35 * rows**0.35 / params["eta"]
            if shape.classes == 1:  # a number goes on gaining for longer than classes do
                rounds *= 3
        trees = shape.classes if shape.classes > 2 else 1
        allowed_leaves = params.get("num_leaves") or 2 ** (params.get("max_depth") or 6)
        leaves = min(allowed_leaves, rows / 30 / math.sqrt(trees))
        width = self.prepared_width(shape, params) * params.get("colsample_bytree", 1)
        tree = 6e-5 + 3.3e-9 * rows * (width + 18) + 1e-6 * leaves * width
        return 0.002 + rounds * trees * tree

    def opening_weight(self, shape: Shape) -> float:
        """It grows a tree for each class, so with many it would leave the others no time."""
        return 0.35 if shape.classes >= MANY_CLASSES else 1.0

    def refined(self, params: Params, effort: float) -> Params:
        """More rows than a fold's call for more rounds. What effort is left buys smaller steps."""
        further = min(effort, _FURTHER)
        eta = params["eta"] * further / effort
        return params | {"eta": eta, "rounds": round(params["rounds"] * effort)}

    def windows(self, best: Params | None) -> Windows:
        """A table needs much the same eta × rounds at any eta. Fewer than some dozens of rounds
        make a coarse model, and beyond that each halving of eta doubles the time for little."""
        low = best["eta"] * best["rounds"] / _ENOUGH_ROUNDS if best else _QUICK_ETA
        low = min(max(low, LOWEST_ETA), _QUICK_ETA)
        return {"eta": (low, 2.5 * low)}


class BoostedPredictor(AdditivePredictor):
    n_outputs: int
    log_link: bool = False  # a number's margin is its logarithm

    def link(self, margins: np.ndarray) -> np.ndarray:
        if self.n_outputs > 1:
            return softmax(two_columns(margins))
        return np.exp(margins) if self.log_link else margins

    def as_linear(self, features: int) -> LinearPredictor | None:
        """Of a booster that has no trees."""
        return None

    def first_tree(self) -> dict[str, Any] | None:
        """In the terms of XGBoost's JSON dump."""
        return None

    @abstractmethod
    def gains(self, features: int) -> tuple[np.ndarray, np.ndarray | None]:
        """For each feature, the loss that its splits removed, and their number if that is known."""


def share_of_columns(usual: float, shape: Shape) -> float:
    """Give a tree all of a very few columns: with one at a time, it cannot learn an interaction."""
    return usual if shape.columns > _FEW_COLUMNS else 1.0


def as_outputs(predicted: np.ndarray, n_outputs: int) -> np.ndarray:
    """From what a library predicts, which is one column for a number or for two classes."""
    predicted = predicted.astype(float).reshape(len(predicted), -1)
    if predicted.shape[1] == 1:
        return predicted if n_outputs == 1 else np.hstack([1 - predicted, predicted])
    return predicted / predicted.sum(axis=1, keepdims=True)
