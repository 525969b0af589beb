"""Whether a model has earned an alias."""

from dataclasses import dataclass

from trialbook.evaluation.model_pair import ModelPair
from trialbook.rounding import shown
from trialbook.tasks.metric import Metric
from trialbook.verdicts.difference import CLOSE, Difference
from trialbook.verdicts.skill import Skill

_FINDINGS = {
    "b_better": "is really better than",
    "a_better": "is really worse than",
    "tied": "is tied with",
    "unclear": "is not clearly better than",
}


@dataclass(frozen=True)
class Evidence:
    """A challenger's score on new rows, beside the baseline's and that of the alias's holder."""

    metric: Metric
    rows: int
    left_out: int  # rows that either model was fitted on
    challenger: float
    baseline: float
    skill: Skill  # on these rows
    holder: float | None  # None where the alias has none
    difference: Difference | None  # the holder is A, and the challenger B
    skill_at_test: bool | None  # in the run that made it, if that is known

    @classmethod
    def of(cls, pair: ModelPair, skill_at_test: bool | None = None) -> "Evidence":
        metric = pair.dataset.task.metric
        challenger = pair.challenger()
        has_holder = len(pair.models) > 1
        return cls(
            metric,
            len(pair.b),
            pair.left_out,
            metric(pair.b),
            metric(challenger.baseline),
            challenger.skill.given(bool(skill_at_test)),
            metric(pair.a) if has_holder else None,
            pair.difference() if has_holder else None,
            skill_at_test,
        )

    @property
    def beats_baseline(self) -> bool:
        """A model of shuffled labels may happen to have weights that suit later rows a little.

        So one that showed no skill in its own run must now lead by more than a tie's margin.
        """
        if self.skill_at_test is None or self.skill_at_test:
            return self.skill.is_shown
        leads = [lead for lead in self.skill.leads if lead and lead.b_is_better()]
        far = [lead for lead in leads if -lead.gap.value > CLOSE * lead.metric.as_loss(lead.a)]
        return self.skill.is_shown and bool(far)

    @property
    def is_earned(self) -> bool:
        beats_holder = self.difference is not None and self.difference.b_is_better()
        return self.beats_baseline and (self.holder is None or beats_holder)

    @property
    def reason(self) -> str:
        """A sentence on why the alias is earned or not."""
        score = f"on {self.rows:,} new rows its {self.metric.title} is {shown(self.challenger, 3)}"
        beside_baseline = f"{score}, against {shown(self.baseline, 3)} with no model at all"
        if self.skill.is_shown and not self.beats_baseline:
            return (
                "The new model did not beat the baseline in its own run, and its lead now is "
                f"slight: {beside_baseline}. Check the labels that it was trained on."
            )
        if not self.beats_baseline:
            return f"The new model does not clearly beat the baseline: {beside_baseline}."
        if self.holder is None:
            return f"The new model beats the baseline: {beside_baseline}."
        finding = _FINDINGS[self.difference.verdict if self.difference else "unclear"]
        interval = f"; the difference is {in_words(self.difference)}" if self.difference else ""
        return (
            f"The new model {finding} the one in use: {score}, against "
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


def in_words(difference: Difference) -> str:
    def signed(value: float) -> str:
        return f"+{shown(value)}" if value > 0 else shown(value)

    better = "lower" if difference.metric.sign > 0 else "higher"
    return (
        f"{signed(difference.value)} (95% interval {signed(difference.low)} to "
        f"{signed(difference.high)}; {better} is better)"
    )
