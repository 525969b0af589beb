"""The words, pictures and page of a table's model."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import pandas as pd

from trialbook.errors import InputError
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.fitting.dataset import Dataset
from trialbook.inspection.points import Card
from trialbook.inspection.segments import WeakSegment, weak_segments
from trialbook.inspection.suspects import suspect_rows
from trialbook.io.cells import as_text
from trialbook.problems.interface import Pages
from trialbook.reporting.artifact_plan import Item
from trialbook.reporting.page import Drawn, Opening, Section
from trialbook.reporting.pages.later import later_opening
from trialbook.reporting.pages.opening import opening_of
from trialbook.reporting.pages.sections import Sections
from trialbook.reporting.pages.tables import segments_grid
from trialbook.reporting.run_report import RunReport
from trialbook.reporting.wording import wording_of
from trialbook.reporting.wording.classes import ClassWording
from trialbook.reporting.wording.numbers import NumberWording
from trialbook.reporting.wording.wording import Wording
from trialbook.tasks.task import Task

_WORDINGS: dict[str, type[Wording]] = {"classification": ClassWording, "regression": NumberWording}
_OF_MISTAKES = ("mistakes", "suspects")  # sections


class TablePages(Pages):
    def wording(self, task: Task) -> type[Wording]:
        return _WORDINGS[task.fitted_as]

    def pictures(self, report: RunReport) -> Iterator[Item]:
        from trialbook.problems.table.pictures import pictures_of

        return pictures_of(report)

    def opening(self, report: RunReport, drawn: Drawn) -> Opening:
        if not report.later:
            return opening_of(report)
        return later_opening(report.later, report.evaluated, drawn.pictures.get("column_shifts"))

    def sections(self, shared: Sections) -> list[Section]:
        return shared.of_later_rows() if shared.report.later else shared.of_new_model()

    def tested_period(self, dataset: Dataset) -> list[str]:
        split = dataset.split
        if split.times is None or not split.plan.time:
            return []
        dated = split.test[split.times[split.test] >= 0]
        if not len(dated):
            return []
        ends = dated[[split.times[dated].argmin(), split.times[dated].argmax()]]
        rows = dataset.table.frame[list(split.plan.time)].iloc[ends].to_dict("records")
        if len(split.plan.time) == 1:
            return [as_text(value) for row in rows for value in row.values()]
        return [", ".join(f"{name} {as_text(row[name])}" for name in row) for row in rows]

    def weak_segments(self, evaluated: EvaluatedModel) -> list[WeakSegment]:
        return weak_segments(evaluated)

    def files(self, evaluated: EvaluatedModel) -> dict[str, Any]:
        card = Card.of(evaluated.logged_model)
        return wording_of(evaluated).files() | ({"scorecard.csv": card.table} if card else {})

    def result_tables(self, evaluated: EvaluatedModel) -> dict[str, pd.DataFrame | None]:
        card = Card.of(evaluated.logged_model)
        return {"scorecard": card.table} if card else {}

    def suspect_rows(self, report: RunReport) -> pd.DataFrame:
        return suspect_rows(report.evaluated, report.insights.held).reset_index(drop=True)


class UnobservedPages(TablePages):
    """No row shows the right answer, so there are no mistakes to list and no labels to doubt."""

    @abstractmethod
    def own_pictures(self, report: RunReport) -> Iterator[Item]: ...

    @abstractmethod
    def own_sections(self, shared: Sections) -> list[Section]: ...

    def pictures(self, report: RunReport) -> Iterator[Item]:
        from trialbook.problems.table.pictures import pictures_of_any_task

        yield from self.own_pictures(report)
        yield from pictures_of_any_task(report)

    def sections(self, shared: Sections) -> list[Section]:
        of_any_task = [part for part in super().sections(shared) if part.key not in _OF_MISTAKES]
        segments = Section("segments", "How good is it by segment?", [segments_grid(shared.report)])
        return [*self.own_sections(shared), segments, *of_any_task]

    def weak_segments(self, evaluated: EvaluatedModel) -> list[WeakSegment]:
        return []

    def suspect_rows(self, report: RunReport) -> pd.DataFrame:
        raise InputError("No single row shows this model's answer, so no label can look wrong.")


PAGES = TablePages()
