"""What a model family is. A new one subclasses `Family` and is named in `registry`."""

import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from trialbook.errors import InputError, Notice, choices_for
from trialbook.families.fold_data import FoldData
from trialbook.families.parameters import AUTO, Parameter, Params, Range, Windows
from trialbook.families.resources import Resources
from trialbook.features.preparation import Encoding, Matrix
from trialbook.tasks.classification.probabilities import fit_sharpness, row_losses, softmax

# A predictor's saved form. Each value is an array, bytes, or a plain JSON value.
State = dict[str, Any]


@dataclass(frozen=True)
class Shape:
    """All that a family's search space may depend on."""

    rows: int
    columns: int
    classes: int
    categories: int = 0  # of the columns


class Predictor(ABC):
    """A fitted model on prepared rows."""

    @abstractmethod
    def probabilities(self, x: Matrix) -> np.ndarray:
        """(rows, classes), each row summing to 1."""

    def state(self) -> State:
        """The keyword arguments that make this predictor again."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


class ScorePredictor(Predictor):
    """One whose probabilities are softmax(sharpness · scores)."""

    sharpness: float
    typical_sharpness: ClassVar[float] = 1

    @abstractmethod
    def scores(self, x: Matrix) -> np.ndarray:
        """(rows, classes)."""

    def probabilities(self, x: Matrix) -> np.ndarray:
        return softmax(self.sharpness * self.scores(x))


@dataclass
class Fit:
    predictor: Predictor
    curves: dict[str, dict[int, float]] = field(default_factory=dict)  # train_loss, eval_loss
    sub_model_losses: np.ndarray | None = None  # (steps, sub-models), on the training rows
    warnings: list[Notice] = field(default_factory=list)
    settled: Params = field(default_factory=dict)  # parameters whose value the fit decided


class Family(ABC):
    name: str
    parameters: Mapping[str, Parameter]
    predictor: type[Predictor]
    complexity: int  # of two tied families, the one with the lower number is recommended
    requires: tuple[str, ...] = ()  # what its saved model needs beyond NumPy and scikit-learn
    runs_on_gpu = False
    threaded_cells = 3000  # on a smaller table, threads take longer over turns than they save
    threads_within_fit = False  # it is faster to fit its folds one by one, on all threads
    scores_training_rows = False  # its trials also measure their training loss

    def parse(self, given: Mapping[str, Any]) -> Params:
        """The given parameters, checked and typed."""
        for name in given:
            if name not in self.parameters:
                remedy = choices_for(name, self.parameters)
                raise InputError(f"{self.name} has no parameter {name!r}. {remedy}")
        return {name: self.parameters[name].parse(name, value) for name, value in given.items()}

    def complete(self, given: Params) -> Params:
        """The given parameters, with defaults for the rest."""
        return {name: each.default for name, each in self.parameters.items()} | given

    def check(self, params: Params, data: FoldData) -> None:  # noqa: B027
        """Refuse a combination of parameters that cannot work on these rows."""

    def check_device(self, device: str) -> None:
        if device != "cpu":
            raise InputError(f"{self.name} cannot run on {device}. Leave out --device.")

    def encoding(self, params: Params) -> Encoding:
        return Encoding("scaled", params.get("degree", 1))

    def space(self, shape: Shape, fixed: Params) -> dict[str, Range]:
        return {}

    def search_defaults(self, shape: Shape, fixed: Params) -> Params:
        """What a search uses, in place of the default, for a parameter that it does not vary."""
        return {}

    def first_trials(self, shape: Shape) -> list[Params]:
        """Known good settings, which a search tries first."""
        return []

    def windows(self, best: Params | None) -> Windows:
        """Where a search's early trials are worth their time, given its best one on all rows."""
        return {}

    @abstractmethod
    def fit(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Fit:
        """Fit on `data.x`. With `watch`, also record loss curves, which must steer nothing."""

    def cross_validation(self, params: Params, resources: Resources) -> "CrossValidation":
        return CrossValidation(self, params, resources)


class CrossValidation:
    """One setting of a family's parameters, cross-validated a few folds at a time."""

    def __init__(self, family: Family, params: Params, resources: Resources) -> None:
        self.family, self.params, self.resources = family, params, resources
        self.folds: list[FoldData] = []
        self.settled: Params = {}  # the values chosen for AUTO parameters, one for all folds
        self.training_losses: list[float] = []
        self.predict_seconds: list[float] = []
        self._held: list[np.ndarray] = []
        self._typical_sharpness = 1.0

    def extend(self, folds: Sequence[FoldData], to_beat: float | None) -> list[np.ndarray]:
        """Fit more folds, and give the held rows' probabilities for all folds so far.

        An iterative family may give up early once it cannot reach the log loss `to_beat`.
        """
        self._held += self.resources.map(self._fit_fold, folds)
        self.folds += folds
        if self.params.get("sharpness") != AUTO:
            return list(self._held)
        self.settled = {"sharpness": self._sharpness()}
        return [softmax(self.settled["sharpness"] * scores) for scores in self._held]

    def _fit_fold(self, fold: FoldData) -> np.ndarray:
        """The held rows' probabilities, or their scores while the sharpness is still open."""
        self.resources.check_time()
        open_sharpness = self.params.get("sharpness") == AUTO
        params = self.params | ({"sharpness": 1.0} if open_sharpness else {})
        predictor = self.family.fit(fold, params, self.resources, watch=False).predictor
        self.resources.check_time()
        if self.family.scores_training_rows:
            fitted = predictor.probabilities(fold.x[:1000])
            self.training_losses.append(float(row_losses(fold.y[:1000], fitted).mean()))
        started = time.monotonic()
        if open_sharpness and isinstance(predictor, ScorePredictor):
            self._typical_sharpness = predictor.typical_sharpness
            held = predictor.scores(fold.held_x)
        else:
            held = predictor.probabilities(fold.held_x)
        self.predict_seconds.append(time.monotonic() - started)
        return held

    def _sharpness(self) -> float:
        # A fold that lacks a rare class has fewer columns; the filler is a score that never wins.
        width = max(scores.shape[1] for scores in self._held)
        scores = np.vstack(
            [np.pad(s, [(0, 0), (0, width - s.shape[1])], constant_values=-1e6) for s in self._held]
        )
        labels = np.concatenate([fold.held_y for fold in self.folds])
        known, first = labels >= 0, self.folds[0]
        distinct = min(len(labels), len(first.y) + len(first.held_y))
        return fit_sharpness(scores[known], labels[known], distinct, self._typical_sharpness)
