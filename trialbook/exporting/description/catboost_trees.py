"""CatBoost's symmetric trees and its statistics of categories, read from its JSON export.

Each level of a symmetric tree asks one question, and the answers are the bits of the leaf's number.
The statistics follow the Python code that CatBoost itself exports with a model.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import catboost
import numpy as np
import pandas as pd

from trialbook.exporting.description.graph import Tensor, side_by_side

_HASH_FACTOR = 0x4906BA494954CB65  # CatBoost's, with which products wrap round at 64 bits
_EMPTY_BUCKET = 2**64 - 1


def catboost_margins(model: Any, x: Tensor, most_levels: int) -> Tensor:
    """`x` holds a category as its code, which is below `most_levels`."""
    dump = _dumped(model, most_levels)
    answers = _Questions(dump, x, most_levels).answers()
    trees = dump["oblivious_trees"]
    scale, biases = dump["scale_and_bias"]
    depth = max(max(len(tree["splits"] or ()) for tree in trees), 1)
    asked = np.zeros((len(trees), depth), int)
    bits = np.zeros((len(trees), depth))
    for at, tree in enumerate(trees):
        for level, split in enumerate(tree["splits"] or ()):
            asked[at, level] = split["split_index"]
            bits[at, level] = 2**level
    leaves = [np.reshape(tree["leaf_values"], (-1, len(biases))) for tree in trees]
    starts = np.cumsum([0, *map(len, leaves[:-1])])
    reached = (answers.columns(asked) * bits).reduced("Sum", axis=2, keep=False)
    values = (reached.astype(np.int64) + starts).look_up(np.vstack(leaves))
    return values.reduced("Sum", keep=False) * scale + biases


def _dumped(model: Any, most_levels: int) -> dict[str, Any]:
    """The export lists the hashes of those values only that it is shown."""
    categories = model.get_cat_feature_indices()
    codes = np.arange(-1, most_levels)
    every_code = pd.DataFrame(dict.fromkeys(range(len(model.feature_names_)), codes))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "model.json")
        pool = catboost.Pool(every_code, cat_features=categories) if categories else None
        model.save_model(str(file), "json", pool=pool)
        return json.loads(file.read_text("utf-8"))


class _Questions:
    def __init__(self, dump: dict[str, Any], x: Tensor, most_levels: int) -> None:
        self._x = x
        self._counts = dump.get("ctr_data", {})
        features = dump["features_info"]
        self._numbers = features.get("float_features", [])
        self._categories = features.get("categorical_features", [])
        self._statistics = features.get("ctrs", [])
        hashes = np.zeros(most_levels + 1, np.uint32)  # of the codes from -1, which is a gap
        for entry in features.get("cat_features_hash", []):
            hashes[int(entry["value"]) + 1] = entry["hash"]
        self._hashes = hashes.view(np.int32).astype(np.int64)

    def answers(self) -> Tensor:
        """Give (rows, questions), in the order of the trees' `split_index`."""
        found = [self._above(at, own["borders"]) for at, own in enumerate(self._numbers)]
        for at, category in enumerate(self._categories):
            found.append(self._hash(at).equals(category.get("values", [])))
        for statistic in self._statistics:
            found.append(self._statistic(statistic) > statistic["borders"])
        return side_by_side(found).astype(float)

    def _above(self, number: int, borders: list[float] | None) -> Tensor:
        """A gap is below every border, as CatBoost has it by default."""
        return self._x.columns([self._numbers[number]["flat_feature_index"]]) > (borders or [])

    def _hash(self, category: int) -> Tensor:
        codes = self._x.columns([self._categories[category]["flat_feature_index"]])
        return (codes.replaced(codes.is_nan(), -1).astype(np.int64) + 1).look_up(self._hashes)

    def _element(self, element: dict[str, Any]) -> Tensor:
        kind = element["combination_element"]
        if kind == "float_feature":
            return self._above(element["float_feature_index"], [element["border"]]).astype(np.int64)
        hashes = self._hash(element["cat_feature_index"])
        if kind == "cat_feature_value":
            return hashes
        return hashes.equals(element["value"]).astype(np.int64)

    def _statistic(self, statistic: dict[str, Any]) -> Tensor:
        key: Any = 0
        for element in statistic["elements"]:
            key = (self._element(element) * _HASH_FACTOR + key) * _HASH_FACTOR
        stored = self._counts[statistic["identifier"]]
        entries = np.array([*map(int, stored["hash_map"])], np.uint64)
        entries = entries.reshape(-1, stored["hash_stride"])
        entries = entries[entries[:, 0] != _EMPTY_BUCKET]
        counts = entries[:, 1:].astype(np.float32)
        if statistic["ctr_type"] == "Counter":
            favourable = counts[:, 0]
            total = np.full(len(counts), stored["counter_denominator"], np.float32)
        else:
            favourable = counts[:, statistic["target_border_idx"] + 1 :].sum(axis=1)
            total = counts.sum(axis=1)
        shares = (np.append(favourable, np.float32(0)) + statistic["prior_numerator"]) / (
            np.append(total, np.float32(0)) + statistic["prior_denomerator"]
        )
        values = (shares + statistic["shift"]) * statistic["scale"]
        keys = entries[:, 0].astype(np.int64)
        return key.mapped(keys, np.arange(len(keys)), len(keys)).look_up(values)
