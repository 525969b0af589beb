"""What a model family is. A new one subclasses `Family` and is named in `registry`."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from trialbook.errors import InputError, Notice, choices_for
from trialbook.families.fold_data import FoldData
from trialbook.families.parameters import AUTO, COUNT_LOSSES, Parameter, Params, Range, Windows
from trialbook.families.resources import Resources
from trialbook.features.arithmetic import LEADING_NUMBERS
from trialbook.features.encoder import Encoding, Matrix
from trialbook.features.preparation import MANY_LEVELS, Preparation
from trialbook.features.target_means import MOST_PAIRED
from trialbook.tasks.classification.probabilities import fit_sharpness, softmax
from trialbook.tasks.task import TargetTransform

# A predictor's saved form. Each value is an array, bytes, or a plain JSON value.
State = dict[str, Any]

MANY_CLASSES = 10

_SHORT_TABLE_ROWS = 3000
_NUMBERS_A_TEXT = 25  # in its compact form
_OF_ONE_TASK = ("class_weight", "strategy", "sharpness", "target_transform", "loss")


@dataclass(frozen=True)
class Shape:
    """All that a family's search space may depend on."""

    rows: int
    columns: int
    classes: int  # 1 for a numeric target
    categories: int = 0  # of the columns
    levels: int = 0  # of the category that has most
    all_levels: int = 0  # of the categories together
    texts: int = 0  # columns that are read as words
    skewed: bool = False  # the target may be better fitted as its logarithm
    many_zeros: bool = False  # it is never negative, and often 0
    quantile: float | None = None  # that the metric calls for, where that is not the mean
    bound: bool = False  # by --monotone
    offsets: tuple[str, ...] = ()  # columns that a model may add to, the likeliest first
    ratio_to: tuple[str, ...] = ()  # columns that trees give a multiple of, likewise
    layers: float = 1  # in which a row is repeated, on average: see `TargetTransform`
    is_plain: bool = True  # its labels are classes or numbers, and are learned as they are
    is_timed: bool = False  # it is scored on later rows, which may lie beyond those that it saw
    in_comparison: bool = False  # where some families take cheaper defaults

    @property
    def width(self) -> int:
        """About how many numbers a row becomes, with categories as codes."""
        return self.columns + _NUMBERS_A_TEXT * self.texts

    @property
    def is_short(self) -> bool:
        """Whether it is a comparison's table, plain and of few rows."""
        return self.in_comparison and self.is_plain and self.rows < _SHORT_TABLE_ROWS


class Predictor(ABC):
    """A fitted model on prepared rows."""

    @abstractmethod
    def outputs(self, x: Matrix) -> np.ndarray:
        """Give (rows, outputs): probabilities that sum to 1, or one number."""

    @property
    def native(self) -> Any:
        """The library's own object, or else this one, whose attributes are plain arrays."""
        return self

    def state(self) -> State:
        """Give the keyword arguments that make this predictor again."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


class ScorePredictor(Predictor):
    """A predictor whose probabilities are softmax(sharpness · scores)."""

    sharpness: float
    typical_sharpness: ClassVar[float] = 1

    @abstractmethod
    def scores(self, x: Matrix) -> np.ndarray:
        """Give a score for each row and class."""

    def outputs(self, x: Matrix) -> np.ndarray:
        return softmax(self.sharpness * self.scores(x))


class AdditivePredictor(Predictor):
    """A predictor whose outputs follow from margins that it splits exactly among its features."""

    is_centred: ClassVar[bool] = True  # its contributions are measured from a typical row

    @abstractmethod
    def contributions(self, x: Matrix, groups: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """Shapley values (rows, margins, groups), and what they are added to (rows, margins).

        `groups` is (features, groups): each feature's share in each of the user's columns.
        """

    @abstractmethod
    def link(self, margins: np.ndarray) -> np.ndarray:
        """Turn (rows, margins) into outputs."""

    @property
    def leaves(self) -> float:
        """What `contributions` costs for a row; infinite where it has none that are exact."""
        return 0


def grouped(values: np.ndarray, groups: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """`contributions`, from a library's (rows, margins, features + 1), whose last is the base."""
    rows, margins, _ = values.shape
    summed = values[..., :-1].reshape(rows * margins, -1).astype(float) @ groups
    return summed.reshape(rows, margins, -1), values[..., -1].astype(float)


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
    options: Mapping[str, Parameter] = {}  # further parameters, logged only where they are set
    predictor: type[Predictor]
    complexity: int  # of two tied families, the one with the lower number is recommended
    requires: tuple[str, ...] = ()  # what its saved model needs beyond NumPy and scikit-learn
    encoding_of_rows = Encoding()
    averages_folds = False  # its trials keep their folds' models, whose mean can replace a refit
    blends_several = False  # its settings give models so unlike that a blend takes more than one
    varies_by_seed = True  # another seed, or any small change, leads its fit to another model
    has_local_minima = False  # and its seed decides which of them a fit ends in
    most_columns = math.inf  # of a table on which a comparison tries it unasked
    runs_on_gpu = False
    takes_layers = True  # where the task has any; else it gets each row once
    can_be_bound = False  # it obeys `FoldData.directions`
    threaded_cells = 3000  # on a smaller table, threads take longer over turns than they save
    threads_within_fit = False  # it is faster to fit its folds one by one, on all threads
    large_fits_use_threads = True  # and so it is on a large table, unless NumPy does most work
    holds_the_gil = False  # for most of a fit, so that more folds at once than cores are slower
    scores_training_rows = False  # its trials also measure their training loss

    def renamed(self, given: Mapping[str, Any]) -> Params:
        """Put the given parameters under the family's own names."""
        return dict(given)

    def parse(self, given: Mapping[str, Any]) -> Params:
        """Check the given parameters, and give them in their own types."""
        known = {**self.parameters, **self.options}
        parsed = {}
        for name, value in given.items():
            if name in ("offset", "ratio_to"):  # a column's name, which a problem's search gives
                parsed[name] = value
            elif name in known:
                parsed[name] = known[name].parse(name, value)
            else:
                where = " for this task" if name in _OF_ONE_TASK else ""
                raise InputError(
                    f"{self.name} has no parameter {name!r}{where}. {choices_for(name, known)}"
                )
        return parsed

    def complete(self, given: Params) -> Params:
        """Add the defaults of the parameters that are not given."""
        return {name: parameter.default for name, parameter in self.parameters.items()} | given

    def check(self, params: Params, data: FoldData) -> None:
        """Refuse a combination of parameters that cannot work on these rows."""

    def encoding(self, params: Params) -> Encoding:
        own = self.encoding_of_rows
        target = own.target
        if params.get("loss") in COUNT_LOSSES:
            target = "positive"
        elif params.get("target_transform") == "log":
            target = "log"
        return replace(
            own,
            degree=params.get("degree", 1),
            numbers=params.get("number_encoding", own.numbers),
            categories=params.get("category_encoding", own.categories),
            generated=params.get("generated_columns", own.generated),
            target=target,
            offset=params.get("offset"),
            ratio_to=params.get("ratio_to"),
            named=tuple(params.get("only_columns", own.named)),  # as a problem's baseline has
        )

    def encodings(self, shape: Shape) -> dict[str, Range]:
        """Give the ways to prepare this table that are worth a trial, the likeliest first."""
        has_many_levels = shape.levels > MANY_LEVELS * 5
        ranges = {
            "target_transform": Range(choices=("log", "none"), usual=shape.skewed),
            "category_encoding": Range(choices=_category_encodings(shape), usual=has_many_levels),
            "number_encoding": Range(choices=("robust", "piecewise"), usual=False),
        }
        ranges = {name: ranges[name] for name in ranges if name in self.options}
        if "loss" in self.options:
            losses = [loss for loss in _losses(shape) if loss in self.options["loss"].words]
            ranges["loss"] = Range(choices=tuple(losses), usual=len(losses) > 1)
        if shape.offsets:
            ranges["offset"] = Range(choices=shape.offsets)
        if shape.ratio_to and self.encoding_of_rows.kind == "native":
            ranges["ratio_to"] = Range(choices=shape.ratio_to)
        return ranges

    def check_device(self, device: str) -> None:
        if device != "cpu":
            raise InputError(f"{self.name} cannot run on {device}. Leave out --device.")

    def space(self, shape: Shape, fixed: Params) -> dict[str, Range]:
        return {}

    def search_defaults(self, shape: Shape, fixed: Params) -> Params:
        """What a search uses, in place of the default, for a parameter that it does not vary."""
        return {}

    def first_trials(self, shape: Shape) -> list[Params]:
        """List known good settings, which a search tries first."""
        return []

    def work(self, shape: Shape, params: Params, rows: int) -> float:
        """Estimate one fit on so many rows, with its predictions, in seconds of one core.

        It sizes first trials and shares out a comparison's work, so a factor of two is near
        enough. Each family's constants were fitted to the clock on the shared tables.
        """
        return 0.005 + 3e-7 * rows * shape.width * shape.classes

    def rows_fitted(self, shape: Shape, rows: int) -> int:
        """Count the rows that it gets of so many of the table's."""
        return round(rows * shape.layers) if self.takes_layers else rows

    def opening_weight(self, shape: Shape) -> float:
        """Say how large a part of a comparison its first trial gets, beside another family's."""
        return 1.0

    def affordable_steps(self, shape: Shape, params: Params, rows: int, work: float) -> float:
        """Count the rounds or epochs that so much work pays for, where the family has any."""
        return math.inf

    def prepared_width(self, shape: Shape, params: Params) -> int:
        """Estimate how many columns these parameters' encoding makes, with categories as codes."""
        encoding = self.encoding(params)
        width = shape.width
        if encoding.categories == "pairs":
            width += min(shape.categories, MOST_PAIRED) ** 2
        if encoding.generated == "arithmetic":
            numbers = min(shape.columns - shape.categories, LEADING_NUMBERS)
            width += 2 * numbers * (numbers - 1)
        return width

    def refined(self, params: Params, effort: float) -> Params:
        """Give a better form of a trial's setting, for `effort` times its work, if there is one."""
        return params

    def windows(self, best: Params | None) -> Windows:
        """Where a search's early trials are worth their time, given its best one on all rows."""
        return {}

    @abstractmethod
    def fit(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Fit:
        """Fit on `data.x`. With `watch`, also record loss curves, which must steer nothing."""

    def cross_validation(self, params: Params, resources: Resources) -> CrossValidation:
        return CrossValidation(self, params, resources)


def _category_encodings(shape: Shape) -> tuple[str, ...]:
    if shape.categories < 2:
        return "target", "plain"
    mostly = shape.categories > 0.7 * shape.columns and not shape.texts
    return ("pairs", "target", "plain") if mostly else ("target", "pairs", "plain")


def _losses(shape: Shape) -> tuple[str, ...]:
    if shape.quantile and not shape.bound:
        return "quantile", "squared"
    return ("tweedie", "squared", "poisson") if shape.many_zeros else ("squared",)


class FoldModel(NamedTuple):
    preparation: Preparation
    predictor: Predictor
    target: TargetTransform


class CrossValidation:
    """One setting of a family's parameters, cross-validated a few folds at a time."""

    def __init__(self, family: Family, params: Params, resources: Resources) -> None:
        self.family = family
        self.params = params
        self.resources = resources
        self.folds: list[FoldData] = []
        self.settled: Params = {}  # the values chosen for AUTO parameters, one for all folds
        self.training_outputs: list[np.ndarray] = []  # on each fold's first rows, if asked for
        self.predict_seconds: list[float] = []
        self._held: list[np.ndarray] = []
        self._typical_sharpness = 1.0

    def extend(
        self, folds: Sequence[FoldData], to_beat: float | None, share: float = 1
    ) -> list[np.ndarray]:
        """Fit more folds, and give the task's outputs on the held rows of all folds so far.

        An iterative family may give up early once it cannot reach the loss `to_beat`, and
        stop early so as to keep to this `share` of the time that is left.
        """
        for held, training in self.resources.map(self._fit_fold, folds):
            self._held.append(held)
            if training is not None:
                self.training_outputs.append(training)
        self.folds += folds
        if self.params.get("sharpness") != AUTO:
            return list(self._held)
        sharpness = self._sharpness()
        self.settled = {"sharpness": sharpness}
        pairs = zip(self.folds, self._held, strict=True)
        return [fold.target.decode(softmax(sharpness * scores)) for fold, scores in pairs]

    def models(self, count: int) -> list[FoldModel]:
        """Give the models of the first folds, where they have been kept."""
        return []

    def _fit_fold(self, fold: FoldData) -> tuple[np.ndarray, np.ndarray | None]:
        """Give the held rows' outputs, or their scores while the sharpness is still open."""
        self.resources.check_time()
        open_sharpness = self.params.get("sharpness") == AUTO
        params = self.params | ({"sharpness": 1.0} if open_sharpness else {})
        predictor = self.family.fit(fold, params, self.resources, watch=False).predictor
        self.resources.check_time()
        target = fold.fitted_target(predictor.outputs)
        training = None
        if self.family.scores_training_rows and target.layers < 2:
            training = target.decode(predictor.outputs(fold.x[:1000]))
        started = time.monotonic()
        if open_sharpness and isinstance(predictor, ScorePredictor):
            self._typical_sharpness = predictor.typical_sharpness
            held = predictor.scores(fold.held_x)
        else:
            held = target.decode(predictor.outputs(fold.held_x))
        self.predict_seconds.append(time.monotonic() - started)
        return held, training

    def _sharpness(self) -> float:
        # A fold that lacks a rare class has fewer columns; the filler is a score that never wins.
        width = max(scores.shape[1] for scores in self._held)
        padded = []
        for held in self._held:
            lacking = width - held.shape[1]
            padded.append(np.pad(held, [(0, 0), (0, lacking)], constant_values=-1e6))
        scores = np.vstack(padded)
        labels = np.concatenate([fold.held_y for fold in self.folds])
        weights = np.concatenate(
            [
                np.ones(len(fold.held_y)) if fold.held_weights is None else fold.held_weights
                for fold in self.folds
            ]
        )
        known = labels >= 0
        first = self.folds[0]
        distinct = min(len(labels), len(first.y) + len(first.held_y))
        return fit_sharpness(
            scores[known], labels[known], distinct, self._typical_sharpness, weights[known]
        )
