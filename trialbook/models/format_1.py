"""`model.json` of format 1 → the same model in format 3's terms. Its files stay as they are."""

from dataclasses import asdict
from typing import Any

import numpy as np

from trialbook.data.conform import as_of_format_1
from trialbook.data.table import Column

_LARGEST = 1e37  # numbers were held within this, and not otherwise limited


def upgraded(old: dict[str, Any]) -> dict[str, Any]:
    members = old["members"]
    names = [column["name"] for column in old["columns"]]
    levels: dict[str, list[str]] = {}
    for member in members:
        levels |= member["preparation"]["levels"]
    columns = [
        as_of_format_1(Column(**saved), levels.get(saved["name"], ())) for saved in old["columns"]
    ]
    task = {
        "classes": old["classes"],
        "label_type": old["label_type"],
        "positive": old["decision"]["positive"],
    }
    return old | {
        "task": {"name": "classification", **task},
        "columns": [asdict(column) for column in columns],
        "preparations": [_preparation(member["preparation"], names) for member in members],
        "members": [
            member | {"preparation": at, "target": member["seen"]}
            for at, member in enumerate(members)
        ],
        "error_model": None,
        "profile": None,
    }


def _preparation(old: dict[str, Any], names: list[str]) -> dict[str, Any]:
    kind = old["encoding"]["kind"]
    count = len(old["numbers"])
    states = {}
    if count and kind in ("scaled", "native"):
        bounds = np.outer([-_LARGEST, _LARGEST], np.ones(count))
        states["numbers"] = {
            "numbers": old["numbers"],
            "scaled": kind == "scaled",
            "fences": bounds,
            "stand_ins": bounds,
            "medians": np.array(old["medians"] or [0.0] * count),
            "means": np.array(old["means"] or [0.0] * count),
            "scales": np.array(old["scales"] or [1.0] * count),
            "degree": old["encoding"]["degree"],
        }
    if old["levels"] and kind in ("scaled", "native"):
        states["categories"] = {
            "levels": old["levels"],
            "missing_level": old["missing_level"],
            "one_hot": kind == "scaled",
        }
    encoders = [
        {"kind": name, "state": {key: {"value": value} for key, value in state.items()}}
        for name, state in states.items()
    ]
    return {"encoding": old["encoding"], "encoders": encoders, "columns": names}
