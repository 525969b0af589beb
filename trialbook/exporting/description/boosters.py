"""The trees of XGBoost and LightGBM, read from the dumps that they document."""

import json
from typing import Any

import numpy as np

from trialbook.exporting.description.trees import LevelSplit, Trees

_LIGHTGBM_ZERO = float(np.float32(1e-35))  # it takes a number up to this size for 0


def xgboost_trees(booster: Any) -> Trees:
    """The first trees are the intercepts, so that single precision adds up as XGBoost's does."""
    learner = json.loads(booster.save_raw("json"))["learner"]
    boosted = learner["gradient_booster"]
    model = boosted.get("gbtree", boosted)["model"]
    weights = boosted.get("weight_drop") or model.get("weight_drop") or [1] * len(model["trees"])
    parts = [Trees.constant(*pair) for pair in enumerate(_intercepts(learner))]
    for tree, output, weight in zip(model["trees"], model["tree_info"], weights, strict=True):
        parts.append(_xgboost_tree(tree, output, weight))
    return Trees.joined(parts)


def lightgbm_trees(booster: Any) -> Trees:
    dump = booster.dump_model()
    outputs = dump["num_tree_per_iteration"]
    return Trees.joined(
        [
            _lightgbm_tree(tree["tree_structure"], at % outputs)
            for at, tree in enumerate(dump["tree_info"])
        ]
    )


def _intercepts(learner: dict[str, Any]) -> list[float]:
    """XGBoost stores them after the objective's link, and adds them before it."""
    stored = learner["learner_model_param"]
    scores = np.array(json.loads(stored["base_score"]), np.float32)
    scores = np.broadcast_to(scores, max(int(stored["num_class"]), 1))
    objective = learner["objective"]["name"]
    if objective == "binary:logistic":
        return (-np.log(1 / scores - 1)).tolist()
    if objective in ("count:poisson", "reg:tweedie", "reg:gamma"):
        return np.log(scores).tolist()
    return scores.tolist()


def _xgboost_tree(tree: dict[str, Any], output: int, weight: float) -> Trees:
    """XGBoost goes left below a threshold, and right for the levels that a split lists."""
    children = np.column_stack([tree["left_children"], tree["right_children"]])
    conditions = np.array(tree["split_conditions"], np.float32)  # at a leaf, its value
    gap_goes_left = np.array(tree["default_left"], bool)
    level_splits = {}
    segments = zip(tree["categories_segments"], tree["categories_sizes"], strict=True)
    for node, (start, size) in zip(tree["categories_nodes"], segments, strict=True):
        if children[node, 0] >= 0:
            codes = frozenset(tree["categories"][start : start + size])
            feature = tree["split_indices"][node]
            level_splits[node] = LevelSplit(feature, codes, False, bool(gap_goes_left[node]))
    return Trees(
        np.zeros(1, int),
        np.array([output]),
        np.where(children[:, 0] < 0, -1, tree["split_indices"]),
        np.nextafter(conditions, np.float32(-np.inf)),
        children,
        gap_goes_left,
        conditions * np.float32(weight),
        level_splits,
    )


def _lightgbm_tree(root: dict[str, Any], output: int) -> Trees:
    nodes = [root]
    rows = []  # of feature, threshold, left, right, whether a gap goes left, and value
    level_splits = {}
    for at, node in enumerate(nodes):  # the list grows as children are met
        if "leaf_value" in node:
            rows.append((-1, 0, 0, 0, False, node["leaf_value"]))
            continue
        feature = node["split_feature"]
        threshold = node["threshold"]
        if node["decision_type"] == "==":
            codes = frozenset(map(int, str(threshold).split("||")))
            level_splits[at] = LevelSplit(feature, codes, True, False)
            threshold = 0
        elif threshold == -_LIGHTGBM_ZERO:
            threshold = np.nextafter(threshold, -np.inf)
        # Where training had no gap in the feature, a gap counts as 0.
        gap_goes_left = node["default_left"] if node["missing_type"] == "NaN" else threshold >= 0
        rows.append((feature, threshold, len(nodes), len(nodes) + 1, gap_goes_left, 0))
        nodes += [node["left_child"], node["right_child"]]
    table = np.array(rows, float)
    return Trees(
        np.zeros(1, int),
        np.array([output]),
        table[:, 0].astype(int),
        table[:, 1],
        table[:, 2:4].astype(int),
        table[:, 4].astype(bool),
        table[:, 5],
        level_splits,
    )
