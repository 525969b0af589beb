"""The words and the page of a log's model, which are a table's but for the baseline."""

import math
import shlex
from collections.abc import Iterator

import numpy as np
import pandas as pd

from trialbook.errors import InputError
from trialbook.fitting.dataset import Dataset
from trialbook.logins import without_secrets
from trialbook.problems.events.dataset import EventDataset
from trialbook.problems.events.memory import Memory
from trialbook.problems.table.pages import TablePages
from trialbook.problems.table.with_related import related_in_command
from trialbook.reporting.artifact_plan import Item
from trialbook.reporting.run_report import RunReport
from trialbook.reporting.wording.classes import ClassWording
from trialbook.reporting.wording.numbers import NumberWording
from trialbook.reporting.wording.phrases import percent, quoted
from trialbook.reporting.wording.wording import Wording
from trialbook.tasks.task import Task

_CALLED = 0.1  # of the entities, on the call list that a verdict speaks of
_NOT_DRAWN = ("suspect_rows.csv", "missing_values.png")  # a log's labels and gaps are worked out


class _OfLog(Wording):
    without_skill = "The simple rule will do, unless other tables or a longer history tell more."

    @property
    def _memory(self) -> Memory:
        assert isinstance(self.evaluated.dataset, EventDataset)
        return self.evaluated.dataset.memory

    @property
    def rival(self) -> str:
        features = self._memory.design.features
        read = {features[name].statistic for name in self._memory.baseline}
        words = {"recency": "recency", "past_outcome": "the last period"}
        return f"going by {' and '.join(words[name] for name in words if name in read)}"

    @property
    def rival_in_full(self) -> str:
        return self.rival

    @property
    def baseline_label(self) -> str:
        return self.rival.removeprefix("going ").capitalize()

    def prediction(self) -> list[str]:
        entity = self._memory.design.layout.entity_key
        first, *others = super().prediction()  # type: ignore[safe-super]
        return [f"For each {entity}: {first[0].lower()}{first[1:]}", *others]


class LogClassWording(_OfLog, ClassWording):
    baseline_words = "by recency and the last period"

    def quality(self, rows: str = "that it never saw") -> list[str]:
        return [*super().quality(rows), *self._of_call_list()]

    def remedy(self) -> list[str]:
        if self.evaluated.task.costs or self.evaluated.test.positive is None:
            return super().remedy()
        return ["Use its chances to rank a list, with --top; or give --cost, for better answers."]

    def _of_call_list(self) -> list[str]:
        test = self.evaluated.test
        if test.positive is None:
            return []
        is_positive = test.labels == test.positive
        count = math.ceil(_CALLED * len(test))
        hits = [
            percent(is_positive[np.argsort(-one.outputs[:, test.positive])[:count]].mean())
            for one in (test, self.evaluated.baseline)
        ]
        label = quoted(self.evaluated.table.classes[test.positive])
        return [
            f"Of the tenth that it ranks first, {hits[0]} are {label}, against {hits[1]} when "
            f"{self.rival}, and {percent(is_positive.mean())} of all."
        ]


class LogNumberWording(_OfLog, NumberWording):
    baseline_words = "by the last period"


class EventPages(TablePages):
    def example_files(self, dataset: Dataset, of_table: str = "") -> str:
        assert isinstance(dataset, EventDataset)
        design = dataset.memory.design
        log = f"{design.layout.main.table}.csv"
        if dataset.table.path:
            log = without_secrets(str(dataset.source or dataset.table.name))
        return f"{shlex.quote(log)}{related_in_command(dataset.settings)}"

    def wording(self, task: Task) -> type[Wording]:
        return LogClassWording if task.classes else LogNumberWording

    def pictures(self, report: RunReport) -> Iterator[Item]:
        return (item for item in super().pictures(report) if item[0] not in _NOT_DRAWN)

    def suspect_rows(self, report: RunReport) -> pd.DataFrame:
        raise InputError("A log's labels are worked out from its rows, so none of them is suspect.")


PAGES = EventPages()
