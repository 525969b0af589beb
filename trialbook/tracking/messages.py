"""What is to be logged, as messages that cross to the process that talks to MLflow."""

from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from trialbook.errors import Notice

KEY_TAG = "trialbook.key"  # identifies a run across processes and resumes, before it has an id
KIND_TAG = "trialbook.kind"
MODEL_TAG = "trialbook.model_uri"
NOTE_TAG = "trialbook.note"
TEST_ROWS_TAG = "trialbook.test_rows"
DESCRIPTION_TAG = "mlflow.note.content"

Reply = TypeVar("Reply")


class Message(Generic[Reply]):
    """Something for the `Recorder` to do."""


@dataclass
class RunData:
    params: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    curves: dict[str, dict[int, float]] = field(default_factory=dict)
    tags: dict[str, Any] = field(default_factory=dict)


@dataclass
class Connect(Message[None]):
    experiment: str | None
    launched: str | None  # the run that `mlflow run` made for us
    nesting: str | None  # the user's open run


class Opened(NamedTuple):
    run_id: str
    experiment_id: str
    warnings: list[Notice]


@dataclass
class OpenRun(Message[Opened]):
    key: str
    name: str
    content: RunData
    dataset: dict[str, Any]  # name, digest, path, profile
    parent: str | None = None  # its key
    resumed: bool = False  # a run with this key may exist
    evaluates: str | None = None  # the id of a logged model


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
    params: dict[str, Any] = field(default_factory=dict)


@dataclass
class LogTrials(Message[None]):
    key: str
    trials: list[TrialRun]
    maybe_logged: bool


class Logged(NamedTuple):
    model_uri: str
    stale: list[str]  # the parameters that the run holds with an older value


@dataclass
class LogResult(Message[Logged]):
    key: str
    data: RunData
    model: SavedModel | None  # None where the run evaluates one that is logged already


@dataclass
class Register(Message[str]):
    """Its reply is the new version's URI."""

    key: str
    model_uri: str
    name: str  # NAME or NAME@ALIAS
    description: str


@dataclass
class CloseRun(Message[None]):
    key: str
    folder: str | None  # of its artifacts
    description: str
    status: str = "FINISHED"
    model_description: str | None = None


@dataclass
class Close(Message[None]):
    status: str | None  # for the runs that are still open
