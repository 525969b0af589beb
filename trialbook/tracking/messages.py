"""What is to be logged or looked up, as messages to the process that talks to MLflow.

That process may run on the launcher's Python, so messages and replies hold plain values only, and
the modules that handle them need nothing but Python 3.10, MLflow and psutil.
"""

from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from trialbook.errors import Notice

KEY_TAG = "trialbook.key"  # identifies a run across processes and resumes, before it has an id
KIND_TAG = "trialbook.kind"
MODEL_TAG = "trialbook.model_uri"
NOTE_TAG = "trialbook.note"
TEST_ROWS_TAG = "trialbook.test_rows"
PARENT_TAG = "mlflow.parentRunId"
BETTER_TAG = "trialbook.better"  # followed by a metric's name: whether `lower` or `higher` is
DESCRIPTION_TAG = "mlflow.note.content"

Reply = TypeVar("Reply")


class Message(Generic[Reply]):
    """Something for the `Recorder` to do."""


class Query(Message[Reply]):
    """A question to the store, which changes nothing there."""


class StoreError(Exception):
    """A call to the store failed. It holds the reason, and whether the store may be away."""


@dataclass
class RunData:
    params: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    curves: dict[str, dict[int, float]] = field(default_factory=dict)
    tags: dict[str, Any] = field(default_factory=dict)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """It is pickled without NumPy's types or the user's, which the other side may lack."""
        params = {name: str(value) for name, value in self.params.items()}
        metrics = {name: float(value) for name, value in self.metrics.items()}
        curves = {
            name: {int(step): float(value) for step, value in curve.items()}
            for name, curve in self.curves.items()
        }
        tags = {name: str(value) for name, value in self.tags.items()}
        return RunData, (params, metrics, curves, tags)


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
    params: dict[str, str]
    outputs: dict[str, str]  # the answers' columns, with their types in JSON's terms
    python: str  # the version that fitted it
    name: str  # on MLflow's page of models
    request_params: list[str]  # that a request may have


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
    model: SavedModel | None  # None where the run evaluates or shares one that is logged already
    model_of: str | None = None  # the key of the run whose model it shares


class Version(NamedTuple):
    """A version of a registered model."""

    name: str
    number: str

    @property
    def uri(self) -> str:
        return f"models:/{self.name}/{self.number}"


@dataclass
class Register(Message[Version]):
    """Add a model to the registry, unless it is there under this name already."""

    name: str
    source: str  # a logged model's URI, or where a model's files are
    run_id: str | None  # that made the model
    description: str | None  # None takes the logged model's own


@dataclass
class MoveAlias(Message[bool]):
    """Move an alias if it is still with `holder`. The reply says whether it was."""

    alias: str
    version: Version
    holder: Version | None


@dataclass
class ReviewVersions(Message[None]):
    versions: list[Version]
    tags: dict[str, str]
    review: str  # a paragraph of Markdown, which replaces the last one atop each description


@dataclass
class CloseRun(Message[None]):
    key: str
    folder: str | None  # of its artifacts
    description: str
    status: str = "FINISHED"
    model_description: str | None = None
    tags: dict[str, str] = field(default_factory=dict)


@dataclass
class Close(Message[None]):
    status: str | None  # for the runs that are still open


@dataclass
class FindHolder(Query[Version | None]):
    name: str
    alias: str


class FoundModel(NamedTuple):
    folder: str  # on this machine
    location: str  # as the store records it
    version: Version | None  # if the URI named one


@dataclass
class FindModel(Query[FoundModel]):
    uri: str
    scratch: str  # a folder for a download


class ModelRecord(NamedTuple):
    """What this store knows of a model."""

    model_id: str | None  # None if it was logged elsewhere, or deleted
    versions: list[Version]


@dataclass
class FindModelRecord(Query[ModelRecord]):
    model_id: str | None
    run_id: str | None


class FoundRun(NamedTuple):
    run_id: str
    name: str
    tags: dict[str, str]
    metrics: dict[str, float]
    artifact_uri: str
    folder: str  # on this machine


@dataclass
class FindRun(Query[FoundRun]):
    given: str  # an id, its first characters, or a name
    files: list[str]  # to download, where the artifacts are not on this machine
    scratch: str


@dataclass
class FindChildRuns(Query[list[str]]):
    """The reply has the ids of those that have finished with a model."""

    run_id: str


@dataclass
class MetricHistory(Query[list[float]]):
    """The reply has the latest value of each step, in the steps' order."""

    run_id: str
    metric: str


@dataclass
class ListRuns(Query[list[dict[str, Any]]]):
    """The latest runs come first, or with `sort` the best."""

    experiment: str | None
    sort: str | None
    tags: dict[str, str]
    most: int
