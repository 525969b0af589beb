"""A classifier's results in words."""

from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.table import Table
from trialbook.inspection.lift import lift_table
from trialbook.inspection.mistakes import class_report, class_scores
from trialbook.lists import joined
from trialbook.reporting.wording.phrases import Rows, counted, percent, quoted
from trialbook.reporting.wording.wording import Wording
from trialbook.tasks.classification.decision import ClassDecision
from trialbook.tasks.metric import Metric

_MOST_CLASSES_NAMED = 6  # in a sentence
_MOST_CLASSES_TABULATED = 12  # a wider confusion matrix does not fit a terminal


class ClassWording(Wording):
    doubt_in_words = "the probability that the model gives to the other classes"
    baseline_words = "the class shares"

    @staticmethod
    def target_rows(table: Table) -> Rows:
        counts = np.bincount(table.labels, minlength=len(table.classes))
        rows = [["class", "rows", "share"]]
        for label, count in zip(table.classes, counts, strict=True):
            rows.append([label, f"{count:,}", f"{count / len(table):.1%}"])
        return rows

    def prediction(self) -> list[str]:
        table = self.evaluated.table
        names = [quoted(label) for label in table.classes]
        if len(names) > _MOST_CLASSES_NAMED:
            names[2:] = [f"one of {len(names) - 2:,} others"]
        whether = f"Whether {table.target} is {joined(names, 'or')}, with the chance of each."
        return [whether, *self._costs()]

    def mistakes(self) -> list[str]:
        test = self.evaluated.test
        target = self.evaluated.table.target
        counts = test.counts
        errors = counts - np.diag(counts.diagonal())
        if not errors.any():
            return ["It is right on every one of those rows."]
        if test.positive is not None:
            positive = test.positive
            other = 1 - positive
            return [
                f"It misses {errors[positive].sum():,} of the "
                f"{counted(counts[positive].sum(), 'row')} where {target} is "
                f"{self._name(positive)}, and raises a false alarm on {errors[other].sum():,} of "
                f"the {counts[other].sum():,} where it is {self._name(other)}."
            ]
        commonest = np.argsort(-errors, axis=None, kind="stable")[:3]
        pairs = [
            pair for pair in zip(*np.divmod(commonest, len(errors)), strict=True) if errors[pair]
        ]
        mix_ups = [
            f"{errors[true, said]:,} of {counts[true].sum():,} {self._name(true)} for "
            f"{self._name(said)}"
            for true, said in pairs
        ]
        how = "It takes" if len(pairs) == np.count_nonzero(errors) else "Most often it takes"
        return [f"It is wrong on {counted(errors.sum(), 'row')}.", f"{how} {joined(mix_ups)}."]

    def outcome(self, output: int) -> str:
        return f"the chance that {self.evaluated.table.target} is {self._name(output)}"

    def output_text(self, value: float) -> str:
        return percent(value)

    def guess(self) -> str:
        return self._name(self.evaluated.baseline.predicted[0])

    def coverage(self) -> list[str]:
        test = self.evaluated.test
        if test.sizes is None or self._decision.coverage is None:
            return []
        return [
            "Each answer comes with a shortlist of the values that it cannot rule out, meant to "
            f"hold the true one {self._decision.coverage:.0%} of the time. "
            f"It did for {percent(test.mean(test.covered))} of these rows, and "
            f"{percent(test.mean(test.sizes == 1))} of the shortlists had a single value.",
        ]

    def remedy(self) -> list[str]:
        if self._decision.costs or self._decision.threshold is not None:
            return super().remedy()
        return [
            "Use its chances to rank rows, not its answers. Or train it again with what each kind "
            "of mistake costs, so that it answers accordingly."
        ]

    def method(self) -> list[str]:
        decision = self._decision
        sentences = []
        if decision.calibration and decision.calibration.sharpness != 1:
            sentences.append("Its probabilities are calibrated, since the folds showed a gain.")
        if decision.threshold is not None and decision.positive is not None:
            sentences.append(
                f"It predicts {self._name(decision.positive)} from a probability of "
                f"{decision.threshold:.3g}, {self._reason_for_threshold()}."
            )
        return sentences

    def class_scores(self) -> pd.DataFrame:
        return class_scores(self.evaluated)

    def lift(self) -> pd.DataFrame | None:
        return lift_table(self.evaluated.test)

    def files(self) -> dict[str, Any]:
        return {"classification_report.json": class_report(self.evaluated)}

    def test_tables(self) -> list[Rows]:
        test = self.evaluated.test
        classes = self.evaluated.table.classes
        if len(classes) > _MOST_CLASSES_TABULATED:
            return []
        confusion = [["true \\ predicted", *classes]]
        for label, counts in zip(classes, test.counts.tolist(), strict=True):
            confusion.append([label, *map(str, counts)])
        scores = test.class_scores()
        if test.positive is None and "coverage" not in scores:
            return [confusion]
        names = [name for name in scores if name not in ("f1", "test_rows")]
        by_class = [["class", *(name.replace("_", " ") for name in names)]]
        for position, label in enumerate(classes):
            by_class.append([label, *(f"{scores[name][position]:.3f}" for name in names)])
        return [confusion, by_class]

    @property
    def _decision(self) -> ClassDecision:
        decision = self.evaluated.model.decision
        assert isinstance(decision, ClassDecision)
        return decision

    def _name(self, position: int) -> str:
        return quoted(self.evaluated.table.classes[position])

    def _fitted_for(self) -> Metric:
        """A model that trades accuracy away on purpose is not judged by accuracy."""
        if self._decision.costs or self._decision.threshold is not None:
            return self.evaluated.task.plain_metric
        return self.evaluated.task.headline

    def _costs(self) -> list[str]:
        costs = self._decision.costs
        positive = self._decision.positive
        if not costs:
            return []
        if positive is not None:
            other = 1 - positive
            return [
                f"It aims at the lowest cost: missing a {self._name(positive)} costs "
                f"{costs[positive][other]:,g}, and a false alarm on a {self._name(other)} costs "
                f"{costs[other][positive]:,g}."
            ]
        true, said = divmod(int(np.argmax(costs)), len(costs))
        return [
            f"It aims at the lowest cost: the dearest mistake, taking a {self._name(true)} for a "
            f"{self._name(said)}, costs {costs[true][said]:,g}."
        ]

    def _reason_for_threshold(self) -> str:
        task = self.evaluated.task
        if self.evaluated.dataset.settings.threshold:
            return "as --threshold asks"
        if self._decision.costs:
            return "where that is expected to cost least"
        return f"the best threshold on the folds for {task.metric.title}"
