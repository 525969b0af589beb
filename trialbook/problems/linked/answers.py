"""A table's rows and its related tables → the rows, followed by a model's answers."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

import pandas as pd

from trialbook.data.table import Column, given_columns
from trialbook.errors import Notice
from trialbook.problems.linked.completion import completing, design_of, keys_of
from trialbook.problems.table.answers import Completion, TableAnswers
from trialbook.problems.table.schema import example_record
from trialbook.problems.table.with_related import (
    AnswersOfTables,
    example_tables,
    refuse_overwriting,
    schema_with_tables,
    tables_of_request,
)
from trialbook.related.design import Design
from trialbook.settings import Settings


class LinkedAnswers(AnswersOfTables, TableAnswers):
    @cached_property
    def _design(self) -> Design:
        return design_of(self.model)

    @property
    def columns(self) -> Sequence[Column]:
        own = [column for column in self.model.columns if column.name not in self._design.features]
        return given_columns([*own, *keys_of(self.model)])

    def schema(self) -> dict[str, Any]:
        return schema_with_tables(self.model, self._design, self.columns)

    def example_request(self) -> dict[str, Any]:
        record = example_record(self.model, self.columns)
        time = self._design.layout.main.time
        return example_tables(self._design, record.get(str(time), 0), record)

    def completing(
        self, source: Any, settings: Settings, warnings: list[Notice]
    ) -> AbstractContextManager[Completion]:
        refuse_overwriting(settings, [])
        return completing(self.model, source, settings, warnings)

    def of_request(
        self, rows: Any, params: Mapping[str, Any], may_be_csv: bool
    ) -> tuple[pd.DataFrame, list[Notice]]:
        rows, related = tables_of_request(rows, self._design)
        warnings: list[Notice] = []
        settings = Settings(related=related, as_of=params.get("as_of"))
        with self.completing(rows, settings, warnings) as complete:
            answers, further = super().of_request(complete(rows), params, may_be_csv)
        return answers, [*warnings, *further]


ANSWERS = LinkedAnswers
