"""What is to be logged, as plain data that crosses to the process that talks to MLflow."""

from dataclasses import dataclass, field
from typing import Any

KEY_TAG = "trialbook.key"  # identifies a run across processes and resumes, before it has an id
DESCRIPTION_TAG = "mlflow.note.content"
RECIPE_FILE = "run.json"


@dataclass
class RunData:
    params: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    curves: dict[str, dict[int, float]] = field(default_factory=dict)
    tags: dict[str, Any] = field(default_factory=dict)


@dataclass
class OpenRun:
    key: str
    name: str
    content: RunData
    dataset: dict[str, Any]  # name, digest, path, profile
    parent: str | None = None  # its key
    resumed: bool = False  # a run with this key may exist


@dataclass
class TrialRun:
    number: int
    name: str
    failed: bool
    started: float
    seconds: float
    content: RunData

    @property
    def status(self) -> str:
        return "FAILED" if self.failed else "FINISHED"

    @property
    def start(self) -> int:
        """In milliseconds since 1970, as `end` is."""
        return int(self.started * 1000)

    @property
    def end(self) -> int:
        return self.start + int(self.seconds * 1000)


@dataclass
class SavedModel:
    """A saved model, to be logged."""

    folder: str
    requirements: list[str]
    metadata: dict[str, Any]
    fingerprint: str  # a run that already has a model with this fingerprint keeps it
