"""A finished run, as it comes back from the store."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(frozen=True, eq=False)
class LoggedRun:
    """What a run has stored. Format 1 has no predictions, and only the folds' log losses."""

    run_id: str
    name: str
    recipe: dict[str, Any]
    metrics: dict[str, float]
    test: pd.DataFrame | None = None
    folds: pd.DataFrame | None = None
    tags: dict[str, str] = field(default_factory=dict)
    artifact_uri: str = ""
