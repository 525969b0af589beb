"""What XGBoost itself says of a booster, put back under the user's names."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.families.linear_model import LinearPredictor
from trialbook.families.xgboost_booster import BoosterPredictor
from trialbook.inspection.plane import MISSING_LEVEL
from trialbook.inspection.sampling import sample
from trialbook.models.model import Member

_SHAP_WORK = 3_000_000  # rows × splits in all the trees
_FEWEST_SHAP_ROWS, _MOST_SHAP_ROWS = 10, 500


@dataclass(frozen=True)
class Node:
    """A split, which asks whether `feature` is `below` a number or `among` levels, or a leaf."""

    number: int
    value: float | None = None  # a leaf's
    feature: str = ""
    below: float | None = None
    before: pd.Timestamp | None = None  # `below`, where that counts a date's days
    among: tuple[str, ...] = ()
    others: tuple[str, ...] = ()  # the feature's levels that are not `among` those
    branches: tuple["Node", ...] = ()  # yes, then no
    missing_is_yes: bool = False

    @property
    def leaves(self) -> int:
        return sum(branch.leaves for branch in self.branches) or 1


@dataclass(frozen=True, eq=False)
class Contributions:
    """For each row and output, `values` and `base` sum to the booster's margin."""

    rows: np.ndarray  # positions in the table
    names: list[str]
    classes: list[int]  # the class that each output scores: for two classes, only the second
    values: np.ndarray  # (rows, outputs, features)
    base: np.ndarray  # (rows, outputs)
    numbers: np.ndarray  # (rows, features): the features' own values; NaN for categories
    levels: dict[str, pd.Series]  # the rows' values, for each feature that is a category

    def extremes(self, name: str, output: int) -> tuple[str, str]:
        """The levels of a category that lower and raise the score most, on average."""
        moved = pd.Series(self.values[:, output, self.names.index(name)])
        levels = self.levels[name].astype(object).fillna(MISSING_LEVEL).to_numpy()
        means = moved.groupby(levels).mean()
        return (means.idxmin(), means.idxmax()) if means.min() < 0 < means.max() else ("", "")


@dataclass(frozen=True, eq=False)
class Boosted:
    member: Member
    predictor: BoosterPredictor

    @property
    def has_trees(self) -> bool:
        config = json.loads(self.predictor.booster.save_config())
        return config["learner"]["gradient_booster"]["name"] != "gblinear"

    @property
    def classes(self) -> list[int]:
        seen = list(self.member.seen.classes)
        return seen if len(seen) > 2 else seen[1:]

    def as_linear(self) -> LinearPredictor:
        """A booster with no trees, read off its margins for a row of zeros and each unit row."""
        width = len(self.member.preparation.names)
        probes = self.predictor.matrix(sparse.eye(width + 1, width, format="csr"))
        margins = self.predictor.booster.predict(probes, output_margin=True, strict_shape=True)
        weights, intercepts = (margins[:-1] - margins[-1]).T, margins[-1]
        return LinearPredictor("softmax", len(self.member.seen.classes), weights, intercepts)

    def gains(self) -> pd.DataFrame:
        """For each feature, the splits on it and the loss that they removed; the most first."""
        names = self.member.preparation.names
        found: dict[str, Any] = {"feature": names}
        for column, kind in (("total_gain", "total_gain"), ("splits", "weight")):
            score = self.predictor.booster.get_score(importance_type=kind)
            found[column] = [score.get(f"f{position}", 0.0) for position in range(len(names))]
        gains = pd.DataFrame(found).astype({"splits": int})
        gains.insert(1, "share_of_gain", gains["total_gain"] / (gains["total_gain"].sum() or 1))
        return gains.sort_values("total_gain", ascending=False, kind="stable", ignore_index=True)

    def contributions(self, evaluated: EvaluatedModel) -> Contributions:
        """Exact SHAP values for test rows: the more splits the trees have, the fewer rows."""
        affordable = _SHAP_WORK // max(self.gains()["splits"].sum(), 1)
        rows = sample(evaluated.split.test, np.clip(affordable, _FEWEST_SHAP_ROWS, _MOST_SHAP_ROWS))
        preparation = self.member.preparation
        frame = evaluated.table.frame.take(rows)
        x = preparation.transform(frame)
        values = self.predictor.booster.predict(
            self.predictor.matrix(x), pred_contribs=True, strict_shape=True
        )
        numbers = np.where(np.arange(x.shape[1]) < len(preparation.numbers), x, np.nan)
        levels = {name: frame[name] for name in preparation.levels}
        moved, base = values[..., :-1], values[..., -1]
        return Contributions(rows, preparation.names, self.classes, moved, base, numbers, levels)

    def first_tree(self) -> Node:
        """It scores the first of `classes`."""
        dump = self.predictor.booster[:1].get_dump(dump_format="json")
        return self._node(json.loads(dump[0]), self.member.preparation.names)

    def _node(self, given: dict[str, Any], names: list[str]) -> Node:
        if "leaf" in given:
            return Node(given["nodeid"], given["leaf"])
        position, condition = int(given["split"].removeprefix("f")), given["split_condition"]
        children = {child["nodeid"]: self._node(child, names) for child in given["children"]}
        numbers = self.member.preparation.numbers
        feature, below, before, among, levels = names[position], condition, None, [], []
        if position < len(numbers) and numbers[position][1] == "days since 1970":
            feature, before = numbers[position][0], pd.Timestamp(60 * round(below * 1440), unit="s")
        elif position >= len(numbers):
            levels = self.member.preparation.levels[names[position]]
            # The `exact` method splits a category's codes as if they were numbers.
            listed = isinstance(condition, list)
            codes = condition if listed else [c for c in range(len(levels)) if c < condition]
            below, among = None, [levels[code] for code in codes]
        return Node(
            given["nodeid"],
            feature=feature,
            below=below,
            before=before,
            among=tuple(level for level in levels if level in among),
            others=tuple(level for level in levels if level not in among),
            branches=(children[given["yes"]], children[given["no"]]),
            missing_is_yes=given["missing"] == given["yes"],
        )
