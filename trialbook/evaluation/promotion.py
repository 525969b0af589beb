"""Whether a model has earned an alias. It must beat the baseline, and then the alias's holder.

`promote` asks for a real lead. `--register` is how a model is renewed, so there a new one may also
be as good: not really worse, and behind by no more than a tie's margin. With no holder to
displace, it need only be ahead of the baseline.
"""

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

    pair: ModelPair
    skill: Skill  # on these rows
    difference: Difference | None  # the holder is A, and the challenger B
    must_lead: bool

    @classmethod
    def of(cls, pair: ModelPair, must_lead: bool = True) -> Evidence:
        pair.dataset.problem.judging.check_replacement(pair)
        skill = pair.challenger.skill.given(bool(pair.models[-1].skill_at_test))
        return cls(pair, skill, pair.difference() if len(pair.models) > 1 else None, must_lead)

    @property
    def metric(self) -> Metric:
        return self.pair.dataset.task.metric

    @property
    def baseline(self) -> float:
        return self.metric(self.pair.challenger.baseline)

    @property
    def holder(self) -> float | None:
        """The holder's score, if the alias has one."""
        return self.metric(self.pair.a) if len(self.pair.models) > 1 else None

    @property
    def beats_baseline(self) -> bool:
        if self.must_lead and self.pair.models[-1].skill_at_test is False:
            return self._leads_baseline_by_far
        if self.must_lead or self.holder is not None:
            return self.skill.is_confirmed
        lead = self.skill.leads[0]
        return self.skill.is_shown or (lead is not None and lead.b_leads)

    @property
    def _leads_baseline_by_far(self) -> bool:
        """A model of shuffled labels may happen to have weights that suit later rows a little.

        So one that showed no skill in its own run must now lead by more than a tie's margin.
        """
        leads = [lead for lead in self.skill.leads if lead and lead.b_is_better()]
        far = [lead for lead in leads if -lead.gap.value > CLOSE * lead.metric.size(lead.a)]
        return self.skill.is_shown and bool(far)

    @property
    def beats_holder(self) -> bool:
        difference = self.difference
        if difference is None:
            return False
        if self.must_lead:
            return difference.b_is_better()
        return not (difference.a_is_better() or difference.exceeds_margin)

    @property
    def is_earned(self) -> bool:
        return self.beats_baseline and (self.holder is None or self.beats_holder)

    @property
    def reason(self) -> str:
        """A sentence on why the alias is earned or not."""
        count = len(self.pair.b)
        rows = (
            f"{count:,} of its run's test rows"
            if self.pair.are_test_rows
            else f"{count:,} new rows"
        )
        score = f"on {rows} its {self.metric.title} is {shown(self.metric(self.pair.b), 3)}"
        is_constant = self.pair.dataset.has_constant_baseline
        without = "with no model at all" if is_constant else "by the baseline's simple rule"
        beside_baseline = f"{score}, against {shown(self.baseline, 3)} {without}"
        if self.skill.is_confirmed and not self.beats_baseline:
            return (
                "The new model did not beat the baseline in its own run, and its lead now is "
                f"slight: {beside_baseline}. Check the labels that it was trained on."
            )
        if not self.beats_baseline:
            return f"The new model does not clearly beat the baseline: {beside_baseline}."
        if self.holder is None:
            lead = "beats" if self.skill.is_shown else "is ahead of"
            return f"The new model {lead} the baseline: {beside_baseline}."
        verdict = self.difference.verdict if self.difference else "unclear"
        finding = _FINDINGS[verdict]
        if verdict == "unclear" and not self.must_lead:
            finding = "looks as good as" if self.beats_holder else "may well be worse than"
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
    evidence: Evidence | None  # None if nothing could be compared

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
