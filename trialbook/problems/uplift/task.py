"""The effects of treatments, as a `Task`. Its outputs are the effect of each beside the control."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from trialbook.data.table import Table, Target
from trialbook.data.unlabelled import report_unlabelled
from trialbook.errors import InputError
from trialbook.io.cells import folded
from trialbook.io.grid import Grid
from trialbook.problems.table.second_label import cells_named
from trialbook.problems.uplift.design import Arms, Outcome, prices_of
from trialbook.problems.uplift.families import CentredEffects, LargeLeaves
from trialbook.problems.uplift.labels import as_read, records
from trialbook.problems.uplift.metrics import EFFECT_ERROR, Effects, Policy, gain_metrics
from trialbook.settings import Settings
from trialbook.tasks.classification.labels import match_labels
from trialbook.tasks.metric import Metric
from trialbook.tasks.regression.amounts import match_amounts
from trialbook.tasks.unobserved import Unobserved


@dataclass(frozen=True, eq=False, kw_only=True)
class Uplift(Unobserved):
    name = "uplift"
    fitted_as = "regression"
    loss = EFFECT_ERROR
    own_families = {"forest": LargeLeaves()}
    poor_families = ("mlp", "svm", "gd", "scorecard")  # so much noise leaves them nothing to add
    decision_type = Policy
    target_type = CentredEffects

    arms: Arms = field(default_factory=Arms)
    outcome: Outcome = field(default_factory=Outcome)
    prices: tuple[float, ...] = ()  # of each treatment, in the outcome's units
    spread: float = 1.0  # of the training rows' observed effects

    @classmethod
    def of(cls, table: Table, settings: Settings) -> Self:
        arms = table.target_spelling["arms"]
        outcome = table.target_spelling["outcome"]
        return cls(arms=arms, outcome=outcome, prices=prices_of(settings.cost, arms, outcome))

    @property
    def n_outputs(self) -> int:
        return len(self.arms.treatments)

    @property
    def fitted_outputs(self) -> int:
        return 1

    @property
    def question(self) -> tuple[Any, ...]:
        aim = "more" if self.outcome.aim > 0 else "less"
        return (*map(folded, (*self.arms.names, *self.outcome.classes[1:])), aim)

    @property
    def further_targets(self) -> tuple[str, ...]:
        return (self.arms.column,)

    @property
    def main_output(self) -> int | None:
        return 0 if self.n_outputs == 1 else None

    def output_names(self, target: str) -> tuple[str, ...]:
        return ("effect",) if self.n_outputs == 1 else self.arms.treatments

    def output_in_words(self, output: int) -> str:
        return "effect" if self.n_outputs == 1 else f"effect of {self.arms.treatments[output]!r}"

    def prediction_in_words(self, target: str) -> str:
        return f"effect on {target}"

    @property
    def ranked_by(self) -> str:
        return "what treating them is worth"

    def match_target(self, grid: Grid, target: str, source: str) -> Target:
        if self.outcome.classes:
            outcomes = match_labels(grid, target, self.outcome.classes, source)
        else:
            outcomes = match_amounts(grid, target, self.outcome.spelling, source)
        name = self.arms.column
        arms = self.arms.read(cells_named(grid, name, source, "what each row was given"))
        report_unlabelled(grid, name, (arms >= 0) | ~outcomes.known, set())
        known = outcomes.known & (arms >= 0)
        if not known.any():
            raise InputError(f"{source} has no labels in {name!r}. Test rows need theirs.")
        return Target(self.name, as_read(outcomes.labels, arms, len(self.arms.names)), known)

    def with_plain_labels(self, table: Table) -> Table:
        outcomes = table.labels["outcome"]
        if not self.outcome.classes:
            return replace(table, labels=outcomes, task="regression")
        classes = self.outcome.classes
        return replace(table, labels=outcomes.astype(int), classes=classes, task="classification")

    def strata(self, labels: np.ndarray) -> np.ndarray:
        is_high = labels["outcome"] > labels["outcome"].mean()
        return np.unique_inverse(2 * labels["arm"] + is_high).inverse_indices

    def fit_target(self, labels: np.ndarray, how: str, weights: Any = None) -> CentredEffects:
        if how in ("log", "positive"):
            raise InputError("An effect may be negative, so it has no logarithm and is no count.")
        return CentredEffects.fit(labels, weights)

    def perfect_outputs(self, labels: np.ndarray) -> np.ndarray:
        return labels["_effects"]

    def own_labels(self, labels: np.ndarray) -> Any:
        if not labels.dtype.names:
            return labels
        if not self.outcome.classes:
            return labels["outcome"]
        return np.array(self.outcome.classes, object)[labels["outcome"].astype(int)]

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return {metric.name: metric for metric in (*gain_metrics(self.spread), EFFECT_ERROR)}

    @property
    def headline(self) -> Metric:  # type: ignore[override]
        return self.metrics["qini"]

    @property
    def everyday_metric(self) -> Metric:  # type: ignore[override]
        return self.metrics["policy_gain"]

    @property
    def skill_metrics(self) -> list[Metric]:
        """A model may know who responds most, and still be of no use if all should be treated."""
        return [self.everyday_metric]

    @property
    def watched_metrics(self) -> list[Metric]:
        """The loss moves with the arms' shares, whatever the model does."""
        return [self.everyday_metric, self.headline]

    @property
    def baseline_params(self) -> dict[str, Any]:
        return {"strategy": "mean"}

    def mixing_terms(self, labels: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return self.predictions(labels, outputs, None).errors

    def stored_labels(self, labels: np.ndarray) -> dict[str, Any]:
        columns = {"true": self.own_labels(labels)}
        columns["given"] = np.array(self.arms.names, object)[labels["arm"]]
        columns |= self._by_treatment("observed_effect", labels["_effects"])
        return columns | self._by_treatment("observed_precision", labels["_precisions"])

    def stored_outputs(self, outputs: np.ndarray) -> dict[str, Any]:
        return self._by_treatment("output", outputs)

    def read_predictions(self, frame: pd.DataFrame) -> Effects:
        """The scores need only the observed effects, so the outcomes and arms stay unread."""
        effects, precisions, outputs = (
            frame.filter(regex=f"^{prefix}_").to_numpy()
            for prefix in ("observed_effect", "observed_precision", "output")
        )
        unread = np.zeros(len(frame))
        weights = frame["weight"].to_numpy() if "weight" in frame else None
        return self.predictions(
            records(unread, unread, effects, precisions), outputs, None, weights
        )

    def plain_decision(self) -> Policy:
        return Policy(self.prices, self.outcome.aim)

    def predictions(
        self,
        labels: np.ndarray,
        outputs: np.ndarray,
        decision: Any,
        weights: np.ndarray | None = None,
        error_sizes: np.ndarray | None = None,
    ) -> Effects:
        policy = self.plain_decision()
        return Effects(labels, outputs, policy.labels(outputs), policy, weights=weights)

    def output_columns(
        self, outputs: np.ndarray, decision: Policy, error_sizes: np.ndarray | None = None
    ) -> dict[str, Any]:
        """With one free treatment that is to raise the outcome, the effect's sign says it all."""
        columns = {"prediction": decision.labels(outputs)}
        if decision != Policy((0.0,), 1):
            columns["treatment"] = np.array(self.arms.names, object)[decision.arms(outputs)]
        return columns | (self._by_treatment("effect", outputs) if self.n_outputs > 1 else {})

    def bound_answers(self, outputs: np.ndarray, columns: dict[str, Any]) -> dict[str, np.ndarray]:
        return {"prediction": columns["prediction"]}

    def explained_output(self, outputs: np.ndarray, decision: Policy) -> np.ndarray:
        return decision.best(outputs)

    def ranking_scores(self, outputs: np.ndarray, decision: Policy) -> np.ndarray:
        return decision.benefits(outputs).max(axis=1)

    def _by_treatment(self, prefix: str, values: np.ndarray) -> dict[str, Any]:
        names = [f"{prefix}_{name}" for name in self.arms.treatments]
        return dict(zip(names, values.T, strict=True))


TASK = Uplift
