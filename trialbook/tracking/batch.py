"""A run's data → MLflow's entities, within MLflow's limits."""

import hashlib
import math
import re
from typing import Any, NamedTuple

from mlflow.entities import Metric, Param, RunTag

from trialbook.tracking.messages import RunData

_CURVE_POINTS = 1000


class Batch(NamedTuple):
    metrics: list[Metric]  # each name's steps are in order
    params: list[Param]
    tags: list[RunTag]


def as_batch(content: RunData, when: int, **link: str) -> Batch:
    """`when` is in milliseconds since 1970. `link` ties single values to a model and a table."""
    points = [(name, 0, value) for name, value in content.metrics.items()]
    for name, curve in content.curves.items():
        steps = sorted(curve)
        stride = math.ceil(len(steps) / _CURVE_POINTS) or 1
        points += [(name, step, curve[step]) for step in steps[::-1][::stride][::-1]]
    return Batch(
        [
            Metric(_key(k), float(v), when, step, **link if k in content.metrics else {})
            for k, step, v in points
            if math.isfinite(v)
        ],
        [Param(name, value) for name, value in as_strings(content.params).items()],
        [RunTag(name, value) for name, value in as_strings(content.tags).items()],
    )


def as_strings(values: dict[str, Any]) -> dict[str, str]:
    return {_key(name): str(value)[:5000] for name, value in values.items()}


def _key(name: str) -> str:
    """One key outside MLflow's alphabet would lose its whole batch. Names that lose letters or
    their end get a hash, so that no two become one."""
    key = re.sub(r"[^\w.\- ]|\.(?=\.)", "_", name, flags=re.ASCII)
    if name.isascii() and len(key) <= 250:
        return key
    key = re.sub(r"[^\w.\- ]|\.(?=\.)", "_", name)[:240]
    return (
        key
        if key == name
        else f"{key}_{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:6]}"
    )
