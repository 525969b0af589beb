"""The words and the page of a model of durations."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from trialbook.data.table import Table
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.io.cells import as_text
from trialbook.lists import joined
from trialbook.problems.survival.risk_groups import RiskGroup, as_table, risk_groups
from trialbook.problems.survival.task import Survival
from trialbook.problems.survival.timeline import kaplan_meier
from trialbook.problems.table.pages import UnobservedPages
from trialbook.problems.table.second_label import left_out_for_hindsight
from trialbook.reporting.artifact_plan import Item
from trialbook.reporting.page import Drawn, Opening, Section
from trialbook.reporting.pages.sections import Sections
from trialbook.reporting.run_report import RunReport
from trialbook.reporting.wording.phrases import Rows, percent
from trialbook.reporting.wording.wording import Wording
from trialbook.rounding import shown
from trialbook.tasks.task import Task


class DurationWording(Wording):
    baseline_words = "one curve for every row, Kaplan and Meier's"

    @staticmethod
    def target_rows(table: Table) -> Rows:
        labels = table.labels
        curve = kaplan_meier(labels, table.weights)
        halved = curve.times[curve.values <= 0.5]
        counts = [f"{count:,}" for count in (labels["ended"].sum(), (~labels["ended"]).sum())]
        median = shown(halved[0]) if len(halved) else "not reached"
        return [
            ["ended", "going on", "half have ended by", "longest"],
            [*counts, median, shown(labels["duration"].max())],
        ]

    @property
    def rival(self) -> str:
        return "one curve for all rows"

    @property
    def rival_in_full(self) -> str:
        return self.rival

    @property
    def baseline_label(self) -> str:
        return "One curve for all"

    def prediction(self) -> list[str]:
        task = self.evaluated.task
        table = self.evaluated.table
        assert isinstance(task, Survival)
        going_on = percent(1 - table.labels["ended"].mean())
        sentences = [
            f"The mean of {table.target}, the time until {task.endings.in_words}. That is counted "
            f"up to {shown(task.timeline.horizon, 3)}, as the training rows show nothing beyond.",
            f"It allows for the {going_on} of the rows that have not ended yet.",
        ]
        if task.at:
            times = joined([as_text(time) for time in task.at])
            sentences.append(f"It also gives the chance of lasting beyond {times}.")
        leaks = left_out_for_hindsight(table, self.evaluated.dataset.warnings)
        if leaks:
            sentences.append(f"It does without {joined(leaks)}, which a new row cannot have yet.")
        return sentences

    def quality(self, rows: str = "that it never saw") -> list[str]:
        sentences = super().quality(rows)
        if len(self._groups) > 1:
            first, *_, last = self._groups
            step = (min(len(first.times), len(last.times)) - 1) // 2
            sentences.append(
                f"By {self._time(first, step)}, {percent(1 - first.observed[step])} of its group "
                f"of {first.name} had ended, and {percent(1 - last.observed[step])} of that of "
                f"{last.name}."
            )
        return sentences

    def mistakes(self) -> list[str]:
        worst = max(self._groups, key=lambda group: np.abs(group.predicted - group.observed).max())
        step = int(np.abs(worst.predicted - worst.observed).argmax())
        return [
            f"Its curve is furthest off at {self._time(worst, step)}, for the {worst.rows:,} rows "
            f"of {worst.name}: it has {percent(worst.predicted[step])} still there, and "
            f"{percent(worst.observed[step])} were."
        ]

    def method(self) -> list[str]:
        test = self.evaluated.test
        return [
            f"The Brier score covers {self.evaluated.table.target} up to "
            f"{shown(test.scored_until, 3)}, weighted for the rows that were not watched so long."
        ]

    def outcome(self, output: int) -> str:
        return f"the predicted {self.evaluated.table.target}"

    def output_text(self, value: float) -> str:
        return shown(value, 3)

    @cached_property
    def _groups(self) -> list[RiskGroup]:
        return risk_groups(self.evaluated.test)

    def _time(self, group: RiskGroup, step: int) -> str:
        return f"{self.evaluated.table.target} = {shown(group.times[step], 2)}"


class SurvivalPages(UnobservedPages):
    def wording(self, task: Task) -> type[Wording]:
        return DurationWording

    def opening(self, report: RunReport, drawn: Drawn) -> Opening:
        """A comparison prints the answer `what`, and a mean cannot be read without its horizon."""
        opening = super().opening(report, drawn)
        answers = [
            replace(answer, key="what") if answer.key == "predicts" else answer
            for answer in opening.answers
        ]
        return replace(opening, answers=answers)

    def own_pictures(self, report: RunReport) -> Iterator[Item]:
        from trialbook.problems.survival.pictures import survival_curves

        evaluated = report.evaluated
        groups = risk_groups(evaluated.test)
        yield "survival_curves.png", lambda: survival_curves(groups, evaluated.table.target)
        yield "survival_curves.csv", lambda: as_table(groups)

    def own_sections(self, shared: Sections) -> list[Section]:
        picture = shared.drawn.pictures.get("survival_curves")
        return [Section("curves", "Do its curves come true?", [picture])]

    def result_fields(self, evaluated: EvaluatedModel) -> dict[str, Any]:
        assert isinstance(evaluated.task, Survival)
        return {"horizon": evaluated.task.timeline.horizon}


PAGES = SurvivalPages()
