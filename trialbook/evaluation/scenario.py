"""A model's score under another question than its test's."""

import math
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Scenario:
    kind: str  # random_rows, new_groups, later_rows or without_columns
    columns: list[str]
    metric: str
    value: float
    low: float
    high: float
    words: str  # a sentence with this score and the test score

    def to_dict(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name != "words"}
        unbounded = [name for name in ("low", "high") if not math.isfinite(fields[name])]
        return fields | dict.fromkeys(unbounded)
