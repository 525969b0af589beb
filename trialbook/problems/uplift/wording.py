"""A trial's results in words: whether it worked, for whom, and what targeting is worth."""

from functools import cached_property

import numpy as np

from trialbook.data.table import Table
from trialbook.errors import Notice
from trialbook.lists import joined
from trialbook.problems.table.second_label import left_out_for_hindsight
from trialbook.problems.uplift.assignment import Assignment
from trialbook.problems.uplift.findings import Findings
from trialbook.problems.uplift.task import Uplift
from trialbook.problems.uplift.training import TrialDataset
from trialbook.reporting.wording.phrases import Rows, counted, percent, quoted
from trialbook.reporting.wording.wording import Wording
from trialbook.rounding import shown
from trialbook.tasks.classification.positive import says_yes

_NOTABLE = 0.01  # of the rows


class EffectWording(Wording):
    baseline_words = "the average effect, and so treats everyone or nobody"
    without_skill = "Go by the average effect, and not by the model."

    @staticmethod
    def target_rows(table: Table) -> Rows:
        arms = table.target_spelling["arms"]
        classes = table.target_spelling["outcome"].classes
        rows = [[arms.column, "rows", f"share of {classes[1]}" if classes else "mean"]]
        for number, name in enumerate(arms.names):
            outcomes = table.labels["outcome"][table.labels["arm"] == number]
            rows.append([name, f"{len(outcomes):,}", shown(outcomes.mean())])
        return rows

    @property
    def task(self) -> Uplift:
        return self.findings.task

    @cached_property
    def findings(self) -> Findings:
        return Findings(self.evaluated)

    @property
    def is_random(self) -> bool:
        return self._assignment.is_random

    @property
    def rival(self) -> str:
        return "treating everyone or nobody"

    @property
    def rival_in_full(self) -> str:
        arm = self.evaluated.test.best_for_all
        if self.task.n_outputs == 1 or not arm:
            return "treating everyone" if arm else "treating nobody"
        return f"giving everyone {quoted(self.task.arms.names[arm])}"

    @property
    def subject(self) -> str:
        """What the treatments are to move."""
        target = self.evaluated.table.target
        classes = self.task.outcome.classes
        return f"the chance that {target} is {classes[1]}" if classes else target

    def average_effects(self) -> list[str]:
        sentences = []
        for row in self.findings.average_effects().to_dict("records"):
            name = self._treatment(row["treatment"])
            effect = self.estimate(row["effect"], row["low"], row["high"])
            if row["low"] <= 0 <= row["high"]:
                sentences.append(f"{name} is not shown to move {self.subject}: {effect}.")
            else:
                verb = "raises" if row["effect"] > 0 else "lowers"
                sentences.append(f"{name} {verb} {self.subject} on average: {effect}.")
        return sentences

    def caveats(self) -> list[str]:
        """Say what the average effects rest on, beyond a random trial."""
        dataset = self.evaluated.dataset
        sentences = [] if self.is_random else ["This was no random trial, so it may not be causal."]
        later = left_out_for_hindsight(dataset.table, dataset.warnings)
        if later:
            sentences.append(
                f"That holds only if {joined(later)} came after the treatment, and had no part in "
                "who got it."
            )
        return sentences

    def prediction(self) -> list[str]:
        task = self.task
        better = "More" if task.outcome.aim > 0 else "Less"
        sentences = [
            f"How far a treatment moves {self.subject} for each row, beside the control. {better} "
            "is taken to be better."
        ]
        if any(task.prices):
            prices = [self.output_text(price).removeprefix("+") for price in task.prices]
            price = joined(list(dict.fromkeys(prices)), "or")
            sentences.append(f"A row is treated where that is worth more than the price, {price}.")
        return sentences + self.assignment()

    def assignment(self) -> list[str]:
        assignment = self._assignment
        if assignment.is_random:
            return ["None of its columns tells who was treated, as in a random trial."]
        differences = self.findings.average_effects()["plain_difference"]
        plain = joined([self.output_text(difference) for difference in differences])
        sentences = [
            f"Who was treated can be told from {assignment.in_words}. That is allowed for, and the "
            f"plain difference would be {plain}. But something that no column shows may account "
            "for the effect, so it may not be causal."
        ]
        if assignment.without_peers >= _NOTABLE:
            share = percent(assignment.without_peers)
            sentences.append(f"For {share} of the rows, hardly any like them got the other choice.")
        return sentences

    def quality(self, rows: str = "that it never saw") -> list[str]:
        evaluated = self.evaluated
        test = evaluated.test
        tested = f"On {counted(len(test), 'row')} {rows}"
        if (test.arms == test.best_for_all).all():
            sentences = [f"{tested}, its advice comes to {self.rival_in_full}."]
        else:
            after_prices = ", after the price" if any(self.task.prices) else ""
            sentences = [
                f"{tested}, it would {self._advice()}. Beside {self.rival_in_full}, that gains "
                f"{self._score('policy_gain')} a row{after_prices}."
            ]
        if evaluated.skill.is_confirmed and not evaluated.is_plainly_better:
            sentences.append("These rows alone could be luck, but the training rows agree.")
        if not evaluated.skill.is_shown and evaluated.metrics.get("test_qini_low", 0) > 0:
            sentences.append(
                "It does know who responds most, which helps if only some can be treated."
            )
        return sentences

    def responding_groups(self) -> list[str]:
        groups = self.findings.responding_groups()
        confirmed = [] if groups is None else groups[groups["is_confirmed"]].to_dict("records")
        sentences = []
        for row in confirmed:
            effect = self.estimate(row["effect"], row["low"], row["high"])
            whose = "" if self.task.n_outputs == 1 else f" of {quoted(row['treatment'])}"
            sentences.append(
                f"Where {row['column']} is {row['value']}, the effect{whose} is {effect}, against "
                f"{self.output_text(row['elsewhere'])} elsewhere."
            )
        return sentences or ["No value of a single column is shown to respond more than others."]

    def mistakes(self) -> list[str]:
        return []

    def overfitting(self) -> list[Notice]:
        """A flexible model always ranks the noise of its own rows."""
        return []

    def outcome(self, output: int) -> str:
        return f"the predicted {self.task.output_in_words(output)}"

    def output_text(self, value: float) -> str:
        return self._number(value) + (" points" if self.task.outcome.classes else "")

    def estimate(self, value: float, low: float, high: float) -> str:
        return f"{self.output_text(value)} (likely {self._number(low)} to {self._number(high)})"

    @property
    def _assignment(self) -> Assignment:
        assert isinstance(self.evaluated.dataset, TrialDataset)
        return self.evaluated.dataset.assignment

    def _number(self, value: float) -> str:
        text = shown(100 * value, 2) if self.task.outcome.classes else shown(value, 3)
        return f"+{text}" if value > 0 else text

    def _score(self, name: str) -> str:
        scores = self.evaluated.metrics
        low = scores.get(f"test_{name}_low", -np.inf)
        return self.estimate(scores[f"test_{name}"], low, scores.get(f"test_{name}_high", np.inf))

    def _treatment(self, name: str) -> str:
        column = self.task.arms.column
        return quoted(column if says_yes(name) else name)

    def _advice(self) -> str:
        test = self.evaluated.test
        shares = np.bincount(test.arms, test.shares, len(self.task.arms.names))
        if self.task.n_outputs == 1:
            return f"treat {percent(shares[1])}" if shares[0] else "treat all"
        given = zip(["nothing", *map(quoted, self.task.arms.treatments)], shares, strict=True)
        parts = [f"{name} to {percent(share)}" for name, share in given if share]
        return f"give {joined(parts)}"
