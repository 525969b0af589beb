"""Each tree as a CASE."""

from collections.abc import Sequence

import numpy as np

from trialbook.exporting.description.trees import Trees
from trialbook.exporting.sql_file.expressions import (
    Cell,
    Expression,
    case,
    condition,
    is_among,
    part,
    total,
)
from trialbook.rounding import significant

_LEAF_DIGITS = 10


def sums_of_trees(trees: Trees, features: Sequence[Cell]) -> list[Cell]:
    """Give each output's sum."""
    limits = _in_double_precision(trees.threshold).tolist()

    def goes_to(node: int, left: bool) -> Expression:
        feature = part(features[trees.feature[node]])
        split = trees.level_splits.get(node)
        gap_goes_left = split.gap_goes_left if split else trees.gap_goes_left[node]
        test: tuple[str | Expression, ...]
        if split:
            negation = "" if split.codes_go_left == left else "NOT "
            test = (negation, part(is_among(feature, sorted(split.codes) or [-1])))
        else:
            test = (feature, " <= " if left else " > ", part(limits[node]))
        or_gap = (" OR ", feature, " IS NULL") if gap_goes_left == left else ()
        return condition(*test, *or_gap)

    def tree(node: int) -> tuple[Cell, int]:
        """Give a node's value, and how deep its CASEs nest: a parser allows only a few dozen.

        The deeper side comes last, where it continues its parent's CASE.
        """
        if trees.feature[node] < 0:
            return significant(float(trees.value[node]), _LEAF_DIGITS), 0
        (left, left_depth), (right, right_depth) = map(tree, trees.children[node].tolist())
        if left_depth > right_depth:
            return case([(goes_to(node, False), right)], left), max(left_depth, right_depth + 1)
        return case([(goes_to(node, True), left)], right), max(right_depth, left_depth + 1)

    return [
        total(tree(root)[0] for root in trees.roots[trees.outputs == output].tolist())
        for output in range(trees.outputs.max() + 1)
    ]


def _in_double_precision(thresholds: np.ndarray) -> np.ndarray:
    """Trees see a value in single precision. Give the greatest double that then goes left."""
    largest = np.finfo(np.float32).max / 2
    thresholds = thresholds.astype(float).clip(-largest, largest)
    below = thresholds.astype(np.float32)
    below = np.where(below > thresholds, np.nextafter(below, np.float32(-np.inf)), below)
    halfway = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
    return np.where(halfway.astype(np.float32) > below, np.nextafter(halfway, -np.inf), halfway)
