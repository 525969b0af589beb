"""The time to an event, as a `Task`. Its labels are records of a duration and whether it ended."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from trialbook.data.table import Table, Target
from trialbook.data.unlabelled import report_unlabelled
from trialbook.errors import InputError
from trialbook.io.cells import as_text, folded, rows_named
from trialbook.io.grid import Grid
from trialbook.problems.survival.endings import Endings
from trialbook.problems.survival.families import FAMILIES, WHOLE
from trialbook.problems.survival.hazards import Hazards
from trialbook.problems.survival.metrics import BRIER, CONCORDANCE, Curves
from trialbook.problems.survival.timeline import Timeline, records, still_watched, surprises
from trialbook.problems.table.second_label import cells_named
from trialbook.settings import Settings
from trialbook.tasks.metric import Metric
from trialbook.tasks.regression.amounts import match_amounts
from trialbook.tasks.task import Decision, Task
from trialbook.tasks.unobserved import Unobserved

_STORED = "output_"  # before an interval's end, in the name of a stored column


@dataclass(frozen=True, eq=False, kw_only=True)
class Survival(Unobserved):
    name = "survival"
    fitted_as = "classification"
    loss = BRIER
    headline = everyday_metric = CONCORDANCE
    own_families = FAMILIES
    # Each is a slower way to Cox's answer, or a worse one.
    poor_families = ("logistic", "svm", "gd", "scorecard")
    decision_type = Decision
    target_type = Hazards

    spelling: dict[str, Any] = field(default_factory=dict)  # of the durations
    endings: Endings = field(default_factory=Endings)
    timeline: Timeline = field(default_factory=Timeline)
    at: tuple[float, ...] = ()

    @classmethod
    def of(cls, table: Table, settings: Settings) -> Self:
        """It gets its timeline once the training rows are known."""
        spelling = dict(table.target_spelling)
        return cls(endings=spelling.pop("endings"), spelling=spelling)

    def answering_at(self, times: tuple[float, ...]) -> Self:
        beyond = [time for time in times if time > self.timeline.horizon]
        if beyond:
            horizon = as_text(self.timeline.horizon)
            raise InputError(
                f"--at {as_text(beyond[0])} is beyond {horizon}, the longest duration among the "
                f"training rows, so the data cannot show it. Give times up to {horizon}."
            )
        return replace(self, at=tuple(sorted(set(times))))

    @property
    def n_outputs(self) -> int:
        return 1 + len(self.timeline.ends)

    @property
    def fitted_outputs(self) -> int:
        return 2

    @property
    def question(self) -> tuple[Any, ...]:
        return (folded(self.endings.column),)

    @property
    def further_targets(self) -> tuple[str, ...]:
        return (self.endings.column,)

    @property
    def margin_sign(self) -> int:
        return -1

    @property
    def ranked_by(self) -> str:
        return "the risk of ending soon"

    def output_in_words(self, output: int) -> str:
        return "predicted duration"

    def match_target(self, grid: Grid, target: str, source: str) -> Target:
        durations = match_amounts(grid, target, self.spelling, source)
        check_durations(target, durations.labels, grid.row_numbers)
        name = self.endings.column
        ended = self.endings.read(cells_named(grid, name, source, "which durations have ended"))
        report_unlabelled(grid, name, ~np.isnan(ended) | ~durations.known, set())
        known = durations.known & ~np.isnan(ended)
        if not known.any():
            raise InputError(f"{source} has no labels in {name!r}. Test rows need theirs.")
        return Target(self.name, records(durations.labels, ended == 1), known)

    def with_plain_labels(self, table: Table) -> Table:
        """The durations themselves would follow the date of joining, and pass for a trend."""
        return replace(table, labels=surprises(table.labels), task="regression")

    def strata(self, labels: np.ndarray) -> np.ndarray:
        is_long = labels["duration"] > np.median(labels["duration"])
        return np.unique_inverse(2 * labels["ended"] + is_long).inverse_indices

    def fit_target(self, labels: np.ndarray, how: str, weights: Any = None) -> Hazards:
        return Hazards(self.timeline, 0 if how == WHOLE else len(self.timeline.ends))

    def perfect_outputs(self, labels: np.ndarray) -> np.ndarray:
        """A row that has lasted stands for the censored ones too."""
        ends = np.array(self.timeline.ends)
        durations = labels["duration"][:, None]
        has_lasted = (durations > ends) | ((durations == ends) & ~labels["ended"][:, None])
        watched = still_watched(labels).just_before(ends)
        return self.timeline.outputs(has_lasted / watched.clip(1 / len(labels)))

    def own_labels(self, labels: np.ndarray) -> Any:
        return labels["duration"] if labels.dtype.names else labels

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return {metric.name: metric for metric in (BRIER, CONCORDANCE)}

    def mixing_terms(self, labels: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return self.predictions(labels, outputs, Decision()).errors

    def translated(
        self, other: Task, outputs: np.ndarray, predicted: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Beyond its own horizon, the other model's curve stays level."""
        assert isinstance(other, Survival)
        at_ends = other.timeline.curves(outputs, np.array(self.timeline.ends))
        outputs = self.timeline.outputs(at_ends)
        return outputs, outputs[:, 0]

    def stored_labels(self, labels: np.ndarray) -> dict[str, Any]:
        return {"true": labels["duration"], "ended": labels["ended"]}

    def stored_outputs(self, outputs: np.ndarray) -> dict[str, Any]:
        names = [f"{_STORED}{as_text(end)}" for end in self.timeline.ends]
        return dict(zip(names, outputs[:, 1:].T, strict=True))

    def read_predictions(self, frame: pd.DataFrame) -> Curves:
        """Another run's intervals may have other ends."""
        stored = frame.filter(regex=f"^{_STORED}")
        ends = tuple(float(name.removeprefix(_STORED)) for name in stored)
        theirs = replace(self.timeline, ends=ends)
        at_ends = theirs.curves(theirs.outputs(stored.to_numpy()), np.array(self.timeline.ends))
        labels = records(frame["true"].to_numpy(), frame["ended"].to_numpy())
        weights = frame["weight"].to_numpy() if "weight" in frame else None
        return self.predictions(labels, self.timeline.outputs(at_ends), Decision(), weights)

    def plain_decision(self) -> Decision:
        return Decision()

    def predictions(
        self,
        labels: np.ndarray,
        outputs: np.ndarray,
        decision: Decision,
        weights: np.ndarray | None = None,
        error_sizes: np.ndarray | None = None,
    ) -> Curves:
        return Curves(labels, outputs, outputs[:, 0], self.timeline, weights=weights)

    def output_columns(
        self, outputs: np.ndarray, decision: Decision, error_sizes: np.ndarray | None = None
    ) -> dict[str, Any]:
        curves = self.timeline.curves(outputs, np.array(self.at)).clip(0, 1)
        return {"prediction": outputs[:, 0]} | dict(zip(self.at_names, curves.T, strict=True))

    @property
    def at_names(self) -> list[str]:
        return [f"survival_{as_text(time)}" for time in self.at]

    def explained_output(self, outputs: np.ndarray, decision: Decision) -> np.ndarray:
        return np.zeros(len(outputs), int)

    def ranking_scores(self, outputs: np.ndarray, decision: Decision) -> np.ndarray:
        return -outputs[:, 0]


def check_durations(target: str, durations: np.ndarray, row_numbers: np.ndarray) -> None:
    negative = row_numbers[durations < 0]
    if len(negative):
        raise InputError(
            f"{target!r} is a duration, and is negative in {rows_named(negative)}. "
            "Correct those cells, or leave them blank."
        )


TASK = Survival
