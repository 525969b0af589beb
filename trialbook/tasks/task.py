"""The one interface behind which classification and regression differ.

A model's *outputs* are (rows, outputs): each class's probability, or the one predicted number.
A task holds the mathematics alone. Its words are in `reporting.wording`, and its saved form, which
is its fields, in `tasks.stored`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from trialbook.data.split import Split
from trialbook.data.table import LabelType, Table, Target
from trialbook.errors import Notice
from trialbook.io.grid import Grid
from trialbook.settings import Settings
from trialbook.tasks.failure import Failure
from trialbook.tasks.group_measure import GroupMeasure
from trialbook.tasks.metric import Metric
from trialbook.tasks.out_of_fold import OutOfFold, Pooled
from trialbook.tasks.predictions import Predictions


class TargetTransform(ABC):
    """Labels → what a family is fitted to, and that family's outputs → the task's."""

    n_outputs: int  # that the family gives
    is_constant: bool  # the rows leave nothing to fit
    loss_unit: float | None  # turns a family's own loss into the task's, where a factor does
    # A family answers one question about a row. Where a task has several, such as one for each
    # interval of time, the row is repeated in so many layers, and further columns say which.
    layers: int = 0
    has_slopes_by_layer: ClassVar[bool] = False  # in a linear family

    @abstractmethod
    def encode(self, labels: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def decode(self, outputs: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def as_outputs(self, y: np.ndarray) -> np.ndarray:
        """Give the outputs that are exactly right for encoded labels."""

    def supervision(self, labels: np.ndarray) -> np.ndarray:
        """Give the (rows, numbers) by which an encoder learns what a category or a word tells."""
        return self.as_outputs(self.encode(labels))

    def layer_weights(self, labels: np.ndarray) -> np.ndarray:
        """Say how much each of (rows, layers) counts. `encode` then has that shape too."""
        return np.ones((len(labels), self.layers))

    def can_score(self, y: np.ndarray) -> np.ndarray:
        """Mark the encoded labels that a family's loss is defined for."""
        return np.ones(len(y), bool)

    def fitted_to(
        self, y: np.ndarray, predict: Callable[[np.ndarray], np.ndarray], weights: np.ndarray | None
    ) -> TargetTransform:
        """Complete the transform, where that takes the family's outputs on some of its own rows."""
        return self


@dataclass(frozen=True)
class Decision:
    """What follows a fit. Each task has its own, chosen on the folds and saved with the model."""

    coverage: float | None = field(default=None, kw_only=True)
    cut: float | None = field(default=None, kw_only=True)  # the conformal score at that coverage

    def calibrate(self, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def labels(self, outputs: np.ndarray) -> np.ndarray:
        """Give what is predicted, from calibrated outputs."""
        return outputs[:, 0]

    @property
    def metrics(self) -> dict[str, float]:
        return {}


@dataclass(frozen=True, eq=False, kw_only=True)
class Task(ABC):
    name: ClassVar[str]
    loss: ClassVar[Metric]  # what the families minimise, and the default metric
    headline: ClassVar[Metric]  # the score that is best known, and runs up to 1
    everyday_metric: ClassVar[Metric]  # the score that needs no statistics to be understood
    stratifies: ClassVar[bool]  # whether a split keeps the shares of `strata`
    estimator_type: ClassVar[str]  # in scikit-learn's tags
    # Where the held rows share their errors, as a forecast's do, they count as at most so many
    # independent ones. So few cannot rank good models, and a blend's weights lean to equal ones.
    independent_rows: ClassVar[int | None] = None
    fitted_as: ClassVar[str]  # classification or regression: whose families serve it
    own_families: ClassVar[Mapping[str, Any]] = {}  # by name, besides those or in their place
    poor_families: ClassVar[tuple[str, ...]] = ()  # that a comparison takes only if asked to
    takes_scorers: ClassVar[bool] = True  # scikit-learn's or a user's, beside its own metrics
    decision_type: ClassVar[type[Decision]]
    target_type: ClassVar[type[TargetTransform]]

    classes: tuple[str, ...] = ()
    label_type: LabelType = "float"  # what a prediction is given back as
    costs: list[list[float]] | None = None  # of mistakes, by true class and then predicted class
    positive: int | None = None  # of two classes, the position of the one that matters
    chosen: Metric | None = None
    coverage: float | None = None
    quantile: float | None = None  # of a number: the share of outcomes below the prediction

    @property
    def n_outputs(self) -> int:
        return len(self.classes) or 1

    @property
    def fitted_outputs(self) -> int:
        """How many outputs a family gives."""
        return self.n_outputs

    @property
    def question(self) -> tuple[Any, ...]:
        """What two models of one target must also share to be compared."""
        return ()

    @property
    def further_targets(self) -> tuple[str, ...]:
        """The columns that belong to a label, beside the target."""
        return ()

    @property
    def positive_class(self) -> str | None:
        return None if self.positive is None else self.classes[self.positive]

    @property
    def main_output(self) -> int | None:
        """The position of the one output that matters. Among many classes, none does."""
        return 0

    def output_names(self, target: str) -> tuple[str, ...]:
        return (target,)

    def output_in_words(self, output: int) -> str:
        return "prediction"

    def prediction_in_words(self, target: str) -> str:
        return f"predicted {target}"

    @property
    def ranked_by(self) -> str:
        """The output that reasons and --top are about, in words."""
        return "the predicted number"

    @property
    def margin_sign(self) -> int:
        """Whether the main output rises (1) or falls (-1) with a family's margin."""
        return 1

    # The target

    @classmethod
    @abstractmethod
    def of(cls, table: Table, settings: Settings) -> Self:
        """Make the table's task, without the chosen metric. Senseless options are refused."""

    @abstractmethod
    def match_target(self, grid: Grid, target: str, source: str) -> Target:
        """Read a second table's labels as the first one's were."""

    def with_plain_labels(self, table: Table) -> Table:
        """Give the table with one number or class a row, from which its split is planned."""
        return table

    @abstractmethod
    def strata(self, labels: np.ndarray) -> np.ndarray:
        """Sort the labels into a few classes, for splitting, checking and ranking features."""

    @abstractmethod
    def check(self, table: Table, split: Split) -> list[Notice]: ...

    @abstractmethod
    def fit_target(
        self, labels: np.ndarray, how: str, weights: np.ndarray | None = None
    ) -> TargetTransform:
        """`how` is `standard`, `log`, `positive` for counts, or `raw` for own estimators."""

    def mean_layers(self, labels: np.ndarray) -> float:
        """Say how often a row is repeated for a family, on average."""
        return 1

    def perfect_outputs(self, labels: np.ndarray) -> np.ndarray:
        """Give each row's outputs with hindsight. Their mean is the best answer for all rows."""
        target = self.fit_target(labels, "raw")
        return target.decode(target.as_outputs(target.encode(labels)).astype(float))

    def class_counts(self, labels: np.ndarray) -> dict[str, int]:
        """Count the rows of each class that has any."""
        return {}

    def suits_logarithm(self, labels: np.ndarray) -> bool:
        return False

    def has_many_zeros(self, labels: np.ndarray) -> bool:
        return False

    @abstractmethod
    def own_labels(self, labels: np.ndarray) -> Any:
        """Give the labels as the user's table has them."""

    # Scores

    @property
    @abstractmethod
    def metrics(self) -> dict[str, Metric]:
        """All the metrics that are measured on the test rows."""

    @property
    def metric(self) -> Metric:
        """The metric that a search optimises."""
        return self.chosen or self.default_metric

    @property
    def default_metric(self) -> Metric:
        return self.loss

    @property
    def fitted_quantile(self) -> float | None:
        """The quantile that families fit instead of the mean."""
        return self.quantile or self.metric.quantile

    @property
    def plain_metric(self) -> Metric:
        """The measure that verdicts speak in: the user's own, or else the everyday one."""
        if self.metric.name != self.loss.name:
            return self.metric
        return self.metrics.get("cost", self.everyday_metric)

    @property
    def skill_metrics(self) -> list[Metric]:
        """Those by which a model may show that it beats the baseline; on the folds, the first."""
        return [self.metric, self.plain_metric]

    @property
    def refit_metric(self) -> Metric:
        """The score of a variant that is fitted only to be set beside the model."""
        return self.plain_metric

    @property
    def watched_metrics(self) -> list[Metric]:
        """The metrics by which later rows are compared with the test rows."""
        return [self.metric, self.plain_metric, self.loss, self.everyday_metric]

    def loss_of(
        self, labels: np.ndarray, outputs: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        return self.loss(self.predictions(labels, outputs, self.plain_decision(), weights))

    @abstractmethod
    def mixing_terms(self, labels: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """Give each row a number or several, where a blend's are that blend of its members'."""

    @abstractmethod
    def mixing_loss(self, terms: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """Give the mean negative log likelihood of the rows, and its gradient in those numbers."""

    def mixing_trust(self, terms: np.ndarray) -> np.ndarray:
        """Say how much each row of (rows, members) may sway a blend's weights, from 0 to 1."""
        return np.ones(len(terms))

    def fold_predictions(self, folds: OutOfFold) -> list[Predictions]:
        predictions = []
        for fold in range(len(folds.labels)):
            labels, outputs, weights = folds.pooled([fold])
            decision = self._decision_for_fold(folds, fold)
            predictions.append(self.predictions(labels, outputs, decision, weights))
        return predictions

    def _decision_for_fold(self, folds: OutOfFold, fold: int) -> Decision:
        return self.plain_decision()

    def fold_scores(self, folds: OutOfFold) -> dict[str, list[float]]:
        """Give each fold's loss, headline score and chosen metric."""
        predictions = self.fold_predictions(folds)
        metrics = {metric.name: metric for metric in (self.loss, self.headline, self.metric)}
        return {name: list(map(metric, predictions)) for name, metric in metrics.items()}

    def further_scores(self, predictions: Any) -> dict[str, float]:
        """Give the scores that a segment has beside the metrics."""
        return {}

    def group_measures(self, predictions: Any) -> list[GroupMeasure]:
        """List what the groups of a --protected column are compared by."""
        outputs = predictions.outputs
        explained = self.explained_output(outputs, self.plain_decision())
        answers = outputs[np.arange(len(outputs)), explained]
        return [GroupMeasure("mean_prediction", "mean prediction", answers, needs_labels=False)]

    @abstractmethod
    def failures(self, predictions: Any, target: str) -> list[Failure]:
        """List the ways to fail on a row, for the search of weak segments."""

    def translated(
        self, other: Task, outputs: np.ndarray, predicted: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give another model's outputs and answers in this task's terms."""
        return outputs, predicted

    def stored_labels(self, labels: np.ndarray) -> dict[str, Any]:
        """Give the columns in which a run stores the labels beside its answers."""
        return {"true": self.own_labels(labels)}

    def stored_outputs(self, outputs: np.ndarray) -> dict[str, Any]:
        """Give a column `output_…` for each output that `output_columns` does not show."""
        return {}

    @abstractmethod
    def read_predictions(self, frame: pd.DataFrame) -> Predictions:
        """Read `true`, `weight` and the output columns, as a run stores them."""

    @property
    def baseline_params(self) -> dict[str, Any]:
        return {}

    @property
    def baseline_quantile(self) -> float | None:
        """The quantile of the labels that the baseline predicts, unless that is their mean."""
        return None

    @property
    def for_baseline(self) -> Self:
        """The task under which the baseline decides: one with no rule that is set by hand."""
        return self

    def baseline_decision(self, training: Pooled) -> Decision:
        """Choose the baseline's one answer, from its outputs on the training rows."""
        return self.plain_decision()

    @abstractmethod
    def example_predictions(self) -> tuple[Predictions, Predictions]:
        """Give perfect predictions and poor ones, on made-up rows, to try a user's metric on."""

    @abstractmethod
    def as_estimator(self, predictions: Any, own_labels: bool) -> tuple[Any, np.ndarray]:
        """Make an estimator that gives these predictions, and the labels to score it against."""

    # What follows a fit

    @property
    def needs_folds(self) -> bool:
        """Whether even a single setting must be cross-validated, for its `Decision`."""
        return bool(self.coverage or self.quantile)

    @abstractmethod
    def plain_decision(self) -> Decision:
        """Give the decision that holds where there are no folds to choose one on."""

    @abstractmethod
    def choose_decision(self, folds: OutOfFold, error_sizes: np.ndarray | None = None) -> Decision:
        """`error_sizes` are the pooled rows' predicted errors, if `errors_to_predict` gave any."""

    def for_mean_of_models(self, decision: Decision, singles: Callable[[], np.ndarray]) -> Decision:
        """Suit a decision that was chosen for single models to their mean.

        `singles` gives their outputs on some new rows, as (models, rows, outputs).
        """
        return decision

    def errors_to_predict(self, folds: OutOfFold) -> np.ndarray | None:
        """Give the pooled rows' errors, if answers need a second model to predict their size."""
        return None

    @abstractmethod
    def predictions(
        self,
        labels: np.ndarray,
        outputs: np.ndarray,
        decision: Any,
        weights: np.ndarray | None = None,
        error_sizes: np.ndarray | None = None,
    ) -> Predictions:
        """`outputs` are calibrated already, here and below."""

    @abstractmethod
    def output_columns(
        self, outputs: np.ndarray, decision: Any, error_sizes: np.ndarray | None = None
    ) -> dict[str, Any]:
        """Give the columns that a model answers with, `prediction` first."""

    def bound_answers(self, outputs: np.ndarray, columns: dict[str, Any]) -> dict[str, np.ndarray]:
        """Pick the answers that must obey --monotone, from the outputs and their `columns`."""
        return columns

    @abstractmethod
    def explained_output(self, outputs: np.ndarray, decision: Any) -> np.ndarray:
        """Give for each row the position of the output that reasons and --top are about."""

    def answer_direction(self, outputs: np.ndarray, decision: Any) -> np.ndarray | None:
        """Say for each row whether its answer calls for a high (1) or a low (-1) explained output.

        A number has no such sides, and gives None.
        """
        return None

    def ranking_scores(self, outputs: np.ndarray, decision: Any) -> np.ndarray:
        """Score the rows for --top, which keeps the highest."""
        return outputs[np.arange(len(outputs)), self.explained_output(outputs, decision)]
