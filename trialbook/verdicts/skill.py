"""Whether a model beats the baseline. Every headline, guard and warning asks this module."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trialbook.tasks.metric import Metric
from trialbook.tasks.predictions import Predictions
from trialbook.verdicts.difference import Difference
from trialbook.verdicts.estimate import LEVEL
from trialbook.verdicts.rows import Related, difference_on_rows, score_on_rows


@dataclass(frozen=True)
class Skill:
    is_shown: bool
    # On the test rows, where the baseline is A and the model B: by the chosen metric, and then by
    # the plain one if it is another. None stands for a metric that these rows leave undefined.
    leads: Sequence[Difference | None]

    @classmethod
    def of(cls, leads: Sequence[Difference | None], on_folds: bool = False) -> Skill:
        """The folds and the test rows may each show it, and each errs in 2.5% of cases at most."""
        on_test_rows = any(lead.b_is_better(LEVEL / len(leads)) for lead in leads if lead)
        return cls(on_folds or on_test_rows, leads)

    @property
    def is_ahead(self) -> bool:
        """Whether the model scores better on the test rows, be it by chance."""
        return any(lead.b_leads for lead in self.leads if lead)

    @property
    def is_confirmed(self) -> bool:
        return self.is_shown and self.is_ahead

    def given(self, was_shown: bool) -> Skill:
        """What a model's own run has shown, later rows need only confirm."""
        return replace(self, is_shown=self.is_shown or (was_shown and self.is_ahead))


def lead_on_rows(
    metric: Metric, baseline: Predictions, model: Predictions, related: Related
) -> Difference | None:
    """Compare a model with the baseline, or with guessing at random where that scores better."""
    if metric.is_gain:
        gain = score_on_rows(metric, model, related)
        return gain and Difference(metric, 0, gain.value, gain.times(-1), "test_rows", len(model))
    lead = difference_on_rows(metric, baseline, model, related)
    if lead is None or metric.of_guessing is None:
        return lead
    guessing = metric.of_guessing(baseline)
    return replace(lead, a=guessing, gap=lead.gap._replace(value=metric.sign * (lead.b - guessing)))


def gains_on_both(
    metric: Metric,
    test: tuple[Predictions, Related],
    held: tuple[Predictions, Related],
    overlap: float,
) -> bool:
    """Test a gain on the test rows and the folds' held rows together, as it is too noisy on either.

    Folds share their fitted rows, which multiplies the variance on the held ones by `overlap`.
    """
    on_test = score_on_rows(metric, *test)
    on_folds = score_on_rows(metric, *held)
    if not (on_test and on_folds):
        return False
    on_folds = on_folds._replace(variance=overlap * on_folds.variance)
    test_weight = len(test[0])
    folds_weight = len(held[0]) / overlap
    together = on_test.times(test_weight).plus(on_folds.times(folds_weight))
    return together.is_above_zero()


def skilled_on_folds(leads: Mapping[str, Difference | None], trials: int) -> set[str]:
    """Name the models that beat the baseline, which is A in each lead.

    Each is the best of many `trials`, so the level is shared among all of those (Bonferroni). A
    model that is ahead of one that beats the baseline does so too.
    """
    defined = {name: lead for name, lead in leads.items() if lead}
    losses = {name: lead.metric.sign * lead.b for name, lead in defined.items()}
    level = LEVEL / max(trials, len(leads))
    shown = [losses[name] for name, lead in defined.items() if lead.b_is_better(level)]
    return {name for name, loss in losses.items() if loss <= max(shown, default=-np.inf)}
