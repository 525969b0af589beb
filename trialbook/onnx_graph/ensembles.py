"""Trees of any library as one `TreeEnsemble` node."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from trialbook.onnx_graph.graph import Tensor, side_by_side

_AT_MOST = 0  # TreeEnsemble's mode BRANCH_LEQ


@dataclass(frozen=True)
class LevelSplit:
    """A split of a category's codes. A gap has a side of its own, as it does for a number."""

    feature: int
    codes: frozenset[int]
    codes_go_left: bool
    gap_goes_left: bool


@dataclass(eq=False)
class Trees:
    """The nodes of some trees, end to end. A row goes left if its value is at most the threshold.

    A leaf has a negative feature, and adds its value to the output that its tree is for.
    """

    roots: np.ndarray
    outputs: np.ndarray  # (trees,)
    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray  # (nodes, 2)
    gap_goes_left: np.ndarray
    value: np.ndarray
    level_splits: dict[int, LevelSplit] = field(default_factory=dict)  # by node

    @classmethod
    def constant(cls, output: int, value: float) -> "Trees":
        zero = np.zeros(1, int)
        return cls(
            zero, zero + output, zero - 1, zero * 1.0, np.zeros((1, 2), int), zero, zero + value
        )

    @classmethod
    def joined(cls, parts: Sequence["Trees"]) -> "Trees":
        starts = np.cumsum([0, *(len(part.feature) for part in parts[:-1])])
        placed = list(zip(parts, starts.tolist(), strict=True))
        return cls(
            np.concatenate([part.roots + start for part, start in placed]),
            np.concatenate([part.outputs for part in parts]),
            np.concatenate([part.feature for part in parts]),
            np.concatenate([part.threshold for part in parts]),
            np.concatenate([part.children + start for part, start in placed]),
            np.concatenate([part.gap_goes_left for part in parts]),
            np.concatenate([part.value for part in parts]),
            {
                start + node: split
                for part, start in placed
                for node, split in part.level_splits.items()
            },
        )

    def edges(self) -> tuple[np.ndarray, np.ndarray]:
        """Give the feature and threshold of each split of a number."""
        is_number = (self.feature >= 0) & np.isfinite(self.threshold)
        is_number[list(self.level_splits)] = False
        return self.feature[is_number], self.threshold[is_number]

    def summed(self, x: Tensor, width: int) -> Tensor:
        """Give (rows, outputs) in the precision of `x`, which has `width` columns."""
        feature = self.feature.copy()
        threshold = self.threshold.astype(x.dtype)
        splits = list(dict.fromkeys(self.level_splits.values()))
        places = {split: width + at for at, split in enumerate(splits)}
        for node, split in self.level_splits.items():
            feature[node] = places[split]
            threshold[node] = 0
        x = side_by_side([x, *_goes_right(x, splits)])

        # The operator numbers splits and leaves apart, and each tree must begin with a split.
        is_leaf = feature < 0
        is_split = ~is_leaf
        is_split[self.roots] = True
        children = np.where(is_leaf[:, None], np.arange(len(feature))[:, None], self.children)
        numbers = np.where(is_leaf, is_leaf.cumsum(), is_split.cumsum()) - 1
        left, right = children[is_split].T
        tree_sizes = np.diff([*self.roots, len(feature)])
        leaves = np.flatnonzero(is_leaf)
        left_numbers = numbers[left]
        right_numbers = numbers[right]

        # Before 1.30, ONNX Runtime misreads a root whose two children have the same number. One of
        # two such children is a leaf, so the split is pointed at a copy of it, after all others.
        clashes = np.flatnonzero(left_numbers == right_numbers)
        copies = len(leaves) + np.arange(len(clashes))
        on_left = is_leaf[left[clashes]]
        leaves = np.append(leaves, leaves[left_numbers[clashes]])
        left_numbers[clashes[on_left]] = copies[on_left]
        right_numbers[clashes[~on_left]] = copies[~on_left]
        return x.graph.node(
            "TreeEnsemble",
            [x],
            x.dtype,
            n_targets=int(self.outputs.max()) + 1,
            tree_roots=(is_split.cumsum() - 1)[self.roots].tolist(),
            nodes_featureids=feature[is_split].clip(0).tolist(),
            nodes_modes=np.full(len(left), _AT_MOST, np.uint8),
            nodes_splits=threshold[is_split],
            nodes_missing_value_tracks_true=self.gap_goes_left[is_split].astype(int).tolist(),
            nodes_truenodeids=left_numbers.tolist(),
            nodes_trueleafs=is_leaf[left].astype(int).tolist(),
            nodes_falsenodeids=right_numbers.tolist(),
            nodes_falseleafs=is_leaf[right].astype(int).tolist(),
            leaf_targetids=self.outputs.repeat(tree_sizes)[leaves].tolist(),
            leaf_weights=self.value[leaves].astype(x.dtype),
        )


def _goes_right(x: Tensor, splits: Sequence[LevelSplit]) -> list[Tensor]:
    """Give a column of 0 and 1 for each split, looked up by the category's code.

    The operator has sets of its own, but a column serves every tree that has the same split.
    """
    if not splits:
        return []
    features, owners = np.unique([split.feature for split in splits], return_inverse=True)
    other_code = np.zeros(len(features), int)  # stands for all that no split lists
    np.maximum.at(other_code, owners, [max(split.codes, default=0) + 1 for split in splits])
    tables = []
    for split, owner in zip(splits, owners, strict=True):
        table = np.full(other_code[owner] + 2, split.codes_go_left, np.uint8)
        table[list(split.codes)] = not split.codes_go_left
        table[-1] = not split.gap_goes_left
        tables.append(table)
    codes = x.columns(features).minimum(other_code)
    codes = codes.replaced(codes.is_nan(), other_code + 1).astype(np.int32)
    starts = np.cumsum([0, *map(len, tables[:-1])])
    return [(codes.columns(owners) + starts).look_up(np.concatenate(tables)).astype(x.dtype)]
