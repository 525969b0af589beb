"""Whether a model has earned an alias."""

from dataclasses import dataclass, replace

from trialbook.evaluation.difference import Difference, on_rows
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.evaluation.model_pair import ModelPair
from trialbook.rounding import shown
from trialbook.tasks.intervals import Z
from trialbook.tasks.metric import Metric


@dataclass(frozen=True)
class Evidence:
    """A challenger's score on new rows, beside the baseline's and that of the alias's holder."""

    metric: Metric
    rows: int
    left_out: int  # rows that either model was fitted on
    challenger: float
    baseline: float
    beats_baseline: bool
    holder: float | None  # None where the alias has none
    difference: Difference | None  # the challenger's score less the holder's
    skill_at_test: bool = True  # on its own test rows

    @classmethod
    def of(cls, pair: ModelPair, skill_at_test: bool = True) -> "Evidence":
        metric = pair.dataset.task.metric
        challenger = pair.challenger()
        has_holder = len(pair.models) > 1
        return cls(
            metric,
            len(pair.b),
            pair.left_out,
            metric(pair.b),
            _score_by_chance(challenger),
            beats_baseline(challenger),
            metric(pair.a) if has_holder else None,
            pair.difference() if has_holder else None,
            skill_at_test,
        )

    @property
    def is_earned(self) -> bool:
        beats_holder = self.difference is not None and self.difference.verdict == "b_better"
        has_skill = self.beats_baseline and self.skill_at_test
        return has_skill and (self.holder is None or beats_holder)

    @property
    def reason(self) -> str:
        """A sentence on why the alias is earned or not."""
        score = f"on {self.rows:,} new rows its {self.metric.title} is {shown(self.challenger, 3)}"
        if self.beats_baseline and not self.skill_at_test:
            return (
                "The challenger did not beat the baseline on its own test rows, so it is probably "
                f"by luck that {score}, against {shown(self.baseline, 3)} with no model at all. "
                "Check the labels that it was trained on."
            )
        if not self.beats_baseline or self.holder is None:
            finding = "beats" if self.beats_baseline else "does not clearly beat"
            return (
                f"The challenger {finding} the baseline: {score}, against "
                f"{shown(self.baseline, 3)} with no model at all."
            )
        findings = {
            "b_better": "is really better than",
            "a_better": "is really worse than",
            "tied": "cannot be told from",
        }
        verdict = self.difference.verdict if self.difference else "tied"
        interval = f"; the difference is {in_words(self.difference)}" if self.difference else ""
        return (
            f"The challenger {findings[verdict]} the holder: {score}, against the holder's "
            f"{shown(self.holder, 3)}{interval}."
        )


@dataclass(frozen=True)
class Promotion:
    name: str
    alias: str
    version: str  # the challenger's number
    holder: str | None  # the number of the version that had the alias
    promoted: bool
    forced: bool  # it was promoted without having earned it
    reason: str
    evidence: Evidence | None  # None if it was forced with no rows to compare on

    @property
    def verdict(self) -> str:
        if self.forced:
            return "forced"
        return "promoted" if self.promoted else "refused"

    @property
    def outcome(self) -> str:
        alias = f"{self.name}@{self.alias}"
        if self.holder == self.version:
            return f"{alias} is with version {self.version} already."
        if self.promoted:
            how = "by --force" if self.forced else "on the evidence"
            former = f", and version {self.holder} is @previous" if self.holder else ""
            return f"{alias} has moved to version {self.version} {how}{former}."
        if self.holder:
            return f"{alias} stays with version {self.holder}, and {self.version} is registered."
        return f"Version {self.version} is registered, and does not get {alias}."

    @property
    def conclusion(self) -> str:
        return f"{self.outcome} {self.reason}".strip()


def beats_baseline(evaluated: EvaluatedModel, share_of_margin: float = 1.0) -> bool:
    """Say whether a model's test score is clearly better than one that needs no features."""
    metric = evaluated.task.metric
    split = evaluated.split
    lead = metric.sign * (_score_by_chance(evaluated) - metric(evaluated.test))
    if not lead > 0:  # nor where it is undefined, as ROC AUC is on rows of one class
        return False
    found = on_rows(metric, evaluated.baseline(metric), evaluated.test, *split.related(split.test))
    return found is not None and lead > share_of_margin * found.margin


def shows_skill(evaluated: EvaluatedModel) -> bool:
    """Say whether a model leads the baseline by a standard error, by its loss or its metric.

    A model of shuffled labels seldom does, though its weights may happen to suit later rows.
    """
    task = evaluated.task
    by_loss = replace(
        evaluated, dataset=replace(evaluated.dataset, task=replace(task, chosen=None))
    )
    return beats_baseline(by_loss, 1 / Z) or beats_baseline(evaluated, 1 / Z)


def in_words(found: Difference) -> str:
    def signed(value: float) -> str:
        return f"+{shown(value)}" if value > 0 else shown(value)

    better = "lower" if found.metric.sign > 0 else "higher"
    return (
        f"{signed(found.value)} (95% interval {signed(found.low)} to {signed(found.high)}; "
        f"{better} is better)"
    )


def _score_by_chance(evaluated: EvaluatedModel) -> float:
    metric = evaluated.task.metric
    return float((metric.of_guessing or metric)(evaluated.baseline(metric)))
