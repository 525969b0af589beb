"""What a library itself says of its booster, put back under the user's names."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from trialbook.data.levels import MISSING_LEVEL
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.families.boosting import BoostedPredictor
from trialbook.features.categories import CategoryEncoder
from trialbook.features.dates import DAYS
from trialbook.features.numbers import NumberEncoder
from trialbook.inspection.sampling import sample
from trialbook.models.model import Member
from trialbook.tasks.classification.seen_classes import SeenClasses

_SHAP_WORK = 3_000_000  # rows × splits in all the trees
_FEWEST_SHAP_ROWS = 10
_MOST_SHAP_ROWS = 500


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
        """The levels of a category that lower and raise the score most, on average."""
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
        seen = (
            list(self.member.target.classes) if isinstance(self.member.target, SeenClasses) else []
        )
        return seen if len(seen) > 2 else seen[1:]

    def gains(self) -> pd.DataFrame:
        """For each feature, the splits on it and the loss that they removed; the most first."""
        names = self.member.preparation.names
        gain, splits = self.predictor.gains(len(names))
        gains = pd.DataFrame({"feature": names, "total_gain": gain})
        if splits is not None:
            gains["splits"] = splits.astype(int)
        gains.insert(1, "share_of_gain", gains["total_gain"] / (gains["total_gain"].sum() or 1))
        return gains.sort_values("total_gain", ascending=False, kind="stable", ignore_index=True)

    def contributions(self, evaluated: EvaluatedModel) -> Contributions:
        """Exact SHAP values for test rows: the more splits the trees have, the fewer rows."""
        affordable = int(_SHAP_WORK // max(self.predictor.leaves, 1))
        rows = sample(evaluated.split.test, np.clip(affordable, _FEWEST_SHAP_ROWS, _MOST_SHAP_ROWS))
        preparation = self.member.preparation
        frame = evaluated.table.frame.take(rows)
        x = preparation.transform(frame)
        moved, base = self.predictor.contributions(x, sparse.eye(x.shape[1], format="csr"))
        numbers = np.where([feature.is_category for feature in preparation.features], np.nan, x)
        levels = {each.name: frame[each.name] for each in preparation.features if each.is_category}
        return Contributions(rows, preparation.names, self.classes, moved, base, numbers, levels)

    def first_tree(self) -> Node | None:
        """It scores the first of `classes`."""
        dump = self.predictor.first_tree()
        return self._node(dump, self.member.preparation.names) if dump else None

    def _node(self, given: dict[str, Any], names: list[str]) -> Node:
        if "leaf" in given:
            return Node(given["nodeid"], given["leaf"])
        position = int(given["split"].removeprefix("f"))
        condition = given["split_condition"]
        children = {child["nodeid"]: self._node(child, names) for child in given["children"]}
        preparation = self.member.preparation
        numbers = preparation.encoder(NumberEncoder)
        categories = preparation.encoder(CategoryEncoder)
        feature = names[position]
        below = condition
        before = None
        among = []
        levels = []
        if numbers and position < len(numbers.numbers):
            below = numbers.own_units(position, condition)
            if numbers.numbers[position].part == DAYS:
                feature = numbers.numbers[position].column
                before = pd.Timestamp(60 * round(below * 1440), unit="s")
        elif categories and preparation.features[position].is_category:
            levels = categories.levels[names[position]]
            # The `exact` method splits a category's codes as if they were numbers.
            listed = isinstance(condition, list)
            codes = condition if listed else [c for c in range(len(levels)) if c < condition]
            below = None
            among = [levels[code] for code in codes]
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
