"""A run's data → MLflow's entities, within MLflow's limits."""

import hashlib
import math
import re
from typing import Any, NamedTuple

from mlflow.entities import Metric, Param, RunTag

from trialbook.tracking.messages import RunData

LONGEST_TEXT = 5000  # that every kind of store takes for a tag, a parameter or a description
_LONGEST_KEY = 250
_CURVE_POINTS = 1000


class Batch(NamedTuple):
    metrics: list[Metric]  # each name's steps are in order
    params: list[Param]
    tags: list[RunTag]


def as_batch(content: RunData, when: int, **link: str) -> Batch:
    """`when` is in milliseconds since 1970. `link` ties single values to a model and a table."""
    metrics = [
        Metric(_key(name), float(value), when, 0, **link) for name, value in content.metrics.items()
    ]
    for name, curve in content.curves.items():
        metrics += [Metric(_key(name), float(curve[step]), when, step) for step in _thinned(curve)]
    return Batch(
        [metric for metric in metrics if math.isfinite(metric.value)],
        [Param(name, value) for name, value in as_strings(content.params).items()],
        [RunTag(name, value) for name, value in as_strings(content.tags).items()],
    )


def as_strings(values: dict[str, Any]) -> dict[str, str]:
    return {_key(name): str(value)[:LONGEST_TEXT] for name, value in values.items()}


def _thinned(curve: dict[int, float]) -> list[int]:
    """Pick evenly spaced steps, the last among them."""
    stride = math.ceil(len(curve) / _CURVE_POINTS) or 1
    return sorted(sorted(curve, reverse=True)[::stride])


def _key(name: str) -> str:
    """One key outside MLflow's alphabet would lose its whole batch. Names that lose letters or
    their end get a hash, so that no two become one."""
    foreign = r"[^\w.\- ]|\.(?=\.)"
    if name.isascii() and len(name) <= _LONGEST_KEY:
        return re.sub(foreign, "_", name)
    key = re.sub(foreign, "_", name)[: _LONGEST_KEY - 10]
    if key == name:
        return key
    return f"{key}_{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:6]}"
