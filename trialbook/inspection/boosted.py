"""What a library itself says of its booster, put back under the user's names."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from trialbook.data.levels import MISSING_LEVEL
from trialbook.data.split import subsample
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.families.boosting import BoostedPredictor
from trialbook.features.categories import CategoryEncoder
from trialbook.features.dates import DAYS
from trialbook.features.numbers import NumberEncoder
from trialbook.models.model import Member
from trialbook.tasks.classification.seen_classes import SeenClasses

_SHAP_WORK = 3_000_000  # rows × splits in all the trees
_FEWEST_SHAP_ROWS = 10
_MOST_SHAP_ROWS = 500
_MINUTES_A_DAY = 1440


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
    branches: tuple[Node, ...] = ()  # yes, then no
    missing_is_yes: bool = False

    @property
    def leaves(self) -> int:
        return sum(branch.leaves for branch in self.branches) or 1

    @property
    def depth(self) -> int:
        return max((branch.depth + 1 for branch in self.branches), default=0)


@dataclass(frozen=True, eq=False)
class Contributions:
    """For each row and output, `values` and `base` sum to the booster's margin."""

    rows: np.ndarray  # positions in the table
    names: list[str]
    classes: list[int]  # the class that each margin scores: of two, the second; none for a number
    values: np.ndarray  # (rows, outputs, features)
    base: np.ndarray  # (rows, outputs)
    numbers: np.ndarray  # (rows, features): the features' own values; NaN for categories
    levels: dict[str, pd.Series]  # the rows' values, for each feature that is a category

    def extremes(self, name: str, output: int) -> tuple[str, str]:
        """Name the levels of a category that lower and raise the score most, on average."""
        moved = pd.Series(self.values[:, output, self.names.index(name)])
        levels = self.levels[name].astype(object).fillna(MISSING_LEVEL).to_numpy()
        means = moved.groupby(levels).mean()
        return (means.idxmin(), means.idxmax()) if means.min() < 0 < means.max() else ("", "")


@dataclass(frozen=True, eq=False)
class Boosted:
    member: Member
    predictor: BoostedPredictor

    @property
    def classes(self) -> list[int]:
        """The class that each margin scores: of two, the second; and none for a number."""
        if not isinstance(self.member.target, SeenClasses):
            return []
        seen = list(self.member.target.classes)
        return seen if len(seen) > 2 else seen[1:]

    def gains(self) -> pd.DataFrame:
        """Tabulate each feature's splits and the loss that they removed, the most first."""
        names = self.member.preparation.names
        gain, splits = self.predictor.gains(len(names))
        gains = pd.DataFrame({"feature": names, "total_gain": gain})
        if splits is not None:
            gains["splits"] = splits.astype(int)
        gains.insert(1, "share_of_gain", gains["total_gain"] / (gains["total_gain"].sum() or 1))
        return gains.sort_values("total_gain", ascending=False, kind="stable", ignore_index=True)

    def contributions(self, evaluated: EvaluatedModel) -> Contributions:
        """Give exact SHAP values for test rows: the more splits the trees have, the fewer rows."""
        affordable = int(_SHAP_WORK // max(self.predictor.leaves, 1))
        rows = subsample(
            evaluated.split.test, np.clip(affordable, _FEWEST_SHAP_ROWS, _MOST_SHAP_ROWS)
        )
        preparation = self.member.preparation
        frame = evaluated.table.frame.take(rows)
        x = preparation.transform(frame)
        moved, base = self.predictor.contributions(x, sparse.eye(x.shape[1], format="csr"))
        features = preparation.features
        numbers = np.where([feature.is_category for feature in features], np.nan, x)
        levels = {feature.name: frame[feature.name] for feature in features if feature.is_category}
        return Contributions(rows, preparation.names, self.classes, moved, base, numbers, levels)

    def first_tree(self) -> Node | None:
        """Give the tree that scores the first of `classes`, if the library can show it."""
        dump = self.predictor.first_tree()
        return self._node(dump) if dump else None

    def _node(self, dumped: dict[str, Any]) -> Node:
        if "leaf" in dumped:
            return Node(dumped["nodeid"], dumped["leaf"])
        children = {child["nodeid"]: self._node(child) for child in dumped["children"]}
        position = int(dumped["split"].removeprefix("f"))
        split = Node(
            dumped["nodeid"],
            feature=self.member.preparation.features[position].name,
            below=dumped["split_condition"],
            branches=(children[dumped["yes"]], children[dumped["no"]]),
            missing_is_yes=dumped["missing"] == dumped["yes"],
        )
        return self._in_own_terms(split, position, dumped["split_condition"])

    def _in_own_terms(self, split: Node, position: int, condition: Any) -> Node:
        """Put a split's condition in the column's own unit, as a date, or as its levels."""
        preparation = self.member.preparation
        numbers = preparation.encoder(NumberEncoder)
        categories = preparation.encoder(CategoryEncoder)
        if numbers and position < len(numbers.numbers):
            number = numbers.numbers[position]
            below = numbers.own_units(position, condition)
            if number.part != DAYS:
                return replace(split, below=below)
            moment = pd.Timestamp(round(below * _MINUTES_A_DAY), unit="m")
            return replace(split, feature=number.column, below=below, before=moment)
        if not (categories and preparation.features[position].is_category):
            return split
        levels = categories.levels[split.feature]
        codes = condition
        if not isinstance(condition, list):  # the `exact` method splits codes as numbers
            codes = [code for code in range(len(levels)) if code < condition]
        among = tuple(level for code, level in enumerate(levels) if code in codes)
        others = tuple(level for code, level in enumerate(levels) if code not in codes)
        return replace(split, below=None, among=among, others=others)
