"""Later rows have been watched for less long, so the model's own test is cut to the same time."""

from dataclasses import replace
from typing import Any

import numpy as np

from trialbook.evaluation.evaluated_model import scores_with_intervals
from trialbook.evaluation.known_model import KnownModel
from trialbook.evaluation.prediction_tables import related_rows
from trialbook.problems.survival.metrics import Curves
from trialbook.problems.survival.timeline import records
from trialbook.problems.table.judging import TableJudging
from trialbook.reporting.later_rows import LaterScores
from trialbook.rounding import shown
from trialbook.settings import Settings
from trialbook.verdicts.change import samples_of

_NEARLY = 0.9  # of the time that the model's test covered


class SurvivalJudging(TableJudging):
    def on_later_rows(self, known: KnownModel, source: Any, settings: Settings) -> LaterScores:
        later = super().on_later_rows(known, source, settings)
        if not later.evaluated or not later.then:
            return later
        now: Curves = later.evaluated.test
        if now.scored_until >= _NEARLY * now.timeline.scored_until:
            return later
        remark = f"These rows show only the time up to {shown(now.scored_until, 3)}"
        stored = known.run.test if known.run else None
        if stored is None:
            remark += ", and the model's run is not at hand to score that time of its test."
            scores, samples = {}, {}
        else:
            remark += ", so its test is scored up to there too."
            if now.weights is None:
                stored = stored.drop(columns="weight", errors="ignore")
            task = later.evaluated.task
            then = _cut_short(task.read_predictions(stored), now.scored_until)
            scores = scores_with_intervals(task, then, *related_rows(stored))
            samples = samples_of(task, then, related_rows(stored))
        findings = replace(later.findings, then=scores, remarks=[*later.findings.remarks, remark])
        return replace(later, findings=findings, then=samples)


def _cut_short(curves: Any, until: float) -> Curves:
    durations = curves.labels["duration"]
    labels = records(np.minimum(durations, until), curves.labels["ended"] & (durations <= until))
    return replace(curves, labels=labels)


JUDGING = SurvivalJudging()
