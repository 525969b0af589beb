"""Trees of any library as one `TreeEnsemble` node."""

from collections.abc import Sequence

import numpy as np

from trialbook.exporting.description.graph import Tensor, side_by_side
from trialbook.exporting.description.trees import LevelSplit, Trees

_AT_MOST = 0  # TreeEnsemble's mode BRANCH_LEQ


def tree_ensemble(trees: Trees, x: Tensor, width: int) -> Tensor:
    """Give (rows, outputs) in the precision of `x`, which has `width` columns."""
    feature = trees.feature.copy()
    threshold = trees.threshold.astype(x.dtype)
    splits = list(dict.fromkeys(trees.level_splits.values()))
    places = {split: width + at for at, split in enumerate(splits)}
    for node, split in trees.level_splits.items():
        feature[node] = places[split]
        threshold[node] = 0
    x = side_by_side([x, *_goes_right(x, splits)])

    # The operator numbers splits and leaves apart, and each tree must begin with a split.
    is_leaf = feature < 0
    is_split = ~is_leaf
    is_split[trees.roots] = True
    children = np.where(is_leaf[:, None], np.arange(len(feature))[:, None], trees.children)
    numbers = np.where(is_leaf, is_leaf.cumsum(), is_split.cumsum()) - 1
    left, right = children[is_split].T
    tree_sizes = np.diff([*trees.roots, len(feature)])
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
        n_targets=int(trees.outputs.max()) + 1,
        tree_roots=(is_split.cumsum() - 1)[trees.roots].tolist(),
        nodes_featureids=feature[is_split].clip(0).tolist(),
        nodes_modes=np.full(len(left), _AT_MOST, np.uint8),
        nodes_splits=threshold[is_split],
        nodes_missing_value_tracks_true=trees.gap_goes_left[is_split].astype(int).tolist(),
        nodes_truenodeids=left_numbers.tolist(),
        nodes_trueleafs=is_leaf[left].astype(int).tolist(),
        nodes_falsenodeids=right_numbers.tolist(),
        nodes_falseleafs=is_leaf[right].astype(int).tolist(),
        leaf_targetids=trees.outputs.repeat(tree_sizes)[leaves].tolist(),
        leaf_weights=trees.value[leaves].astype(x.dtype),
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
