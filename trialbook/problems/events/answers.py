"""A log and its related tables → an answer for each entity, at one cut-off."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.table import Column
from trialbook.errors import Notice
from trialbook.inspection.answering import Answering
from trialbook.io.dialect import DIALECT, Dialect
from trialbook.problems.events.checks import log_warnings
from trialbook.problems.events.log import AS_OF, Log
from trialbook.problems.events.memory import Memory
from trialbook.problems.table.answers import refuse_forecast_options
from trialbook.problems.table.with_related import (
    AnswersOfTables,
    example_tables,
    refuse_overwriting,
    schema_with_tables,
    tables_of_request,
)
from trialbook.related.features import Feature
from trialbook.related.traits import looked_up_trait, totals
from trialbook.settings import Settings
from trialbook.sql.expression import Expression

_ENTITIES_AT_ONCE = 250_000


class EventAnswers(AnswersOfTables):
    @cached_property
    def _memory(self) -> Memory:
        return Memory.of(self.model)

    @property
    def columns(self) -> Sequence[Column]:
        design = self._memory.design
        return design.needed[design.layout.main.table]

    def schema(self) -> dict[str, Any]:
        design = self._memory.design
        layout = design.layout
        schema = schema_with_tables(self.model, design, self.columns)
        entity = layout.main.columns[str(layout.entity)]
        of_numbers = "integer" if entity.spelling.get("whole") else "number"
        keys = [
            {
                "name": layout.entity_key,
                "type": of_numbers if entity.kind == "number" else "string",
            },
            {"name": AS_OF, "type": "integer" if design.clock.counts else "datetime"},
        ]
        schema["params"]["as_of"] = "the time from which on it predicts (the end of the log)"
        return schema | {"outputs": [*keys, *schema["outputs"]]}

    def example_request(self) -> dict[str, Any]:
        memory = self._memory
        return example_tables(memory.design, memory.design.clock.times([memory.now - 1])[0])

    def of_table(
        self, source: Any, settings: Settings, warnings: list[Notice], in_pieces: bool
    ) -> Iterator[pd.DataFrame]:
        refuse_forecast_options(settings)
        refuse_overwriting(settings, [source])
        if isinstance(source, Mapping):
            source, related = tables_of_request(source, self._memory.design)
            settings = replace(settings, related=related)
        yield self._answers(source, settings, warnings)

    def of_request(
        self, rows: Any, params: Mapping[str, Any], may_be_csv: bool
    ) -> tuple[pd.DataFrame, list[Notice]]:
        log, related = tables_of_request(rows, self._memory.design)
        warnings: list[Notice] = []
        settings = replace(Settings.of(params, "predict"), related=related)
        return self._answers(log, settings, warnings), warnings

    def _answers(self, source: Any, settings: Settings, warnings: list[Notice]) -> pd.DataFrame:
        answering = Answering(self.model, settings.explain, settings.top, settings.rank_by)
        features = self._memory.design.with_only(c.name for c in self.model.columns).features
        features |= self._features_at_stake(settings.rank_by)
        with self._memory.with_features(features).opened(source, settings) as log:
            cutoff = self._cutoff(log, warnings)
            subjects = log.subjects_at(np.array([cutoff]))
            starts = range(0, len(subjects), _ENTITIES_AT_ONCE)
            pieces = [
                log.features(subjects[at : at + _ENTITIES_AT_ONCE], features) for at in starts
            ]
            warnings += log_warnings(log)
        frame = pd.concat(pieces, ignore_index=True)
        scored = answering.read(frame)
        keys = frame[[log.design.layout.entity_key, AS_OF]].apply(as_written)
        if log.as_of is not None and not log.design.clock.counts:
            keys[AS_OF] = log.as_of
        if answering.is_ranked:
            kept = answering.likeliest(answering.ranking_scores(scored, frame))
            keys = keys.take(kept).reset_index(drop=True)
            scored = scored.take(kept)
        warnings += answering.warnings()
        answers = pd.concat([keys, pd.DataFrame(answering.answers(scored))], axis=1)
        answers.attrs[DIALECT] = log.store.dialects.get(log.design.layout.main.table, Dialect())
        return answers

    def _features_at_stake(self, rank_by: str | None) -> dict[str, Feature]:
        """Give what --rank-by reads of an entity: its looked-up columns, and its log's totals."""
        if rank_by is None:
            return {}
        design = self._memory.design
        looked_up = {
            name: looked_up_trait(design, name) for name in design.layout.subjects.known_names
        }
        offered = {name: trait for name, trait in looked_up.items() if trait}
        offered |= totals(design) | design.features
        answers = [output["name"] for output in self.schema()["outputs"]]
        known = {name: name for name in (*answers, *offered)}
        read = Expression(rank_by, "--rank-by").columns_among(known).values()
        return {name: offered[name] for name in read if name not in answers}

    def _cutoff(self, log: Log, warnings: list[Notice]) -> int:
        """The last row of a few entities does not say what day it is."""
        memory = self._memory
        shown = log.design.clock.shown
        extent = log.extent
        if log.as_of is None and memory.has_few_of(log):
            cutoff = max(extent.now, memory.now)
            message = (
                f"These few entities' rows do not show the present time, so the answers are as of "
                f"{shown(cutoff)}. Give --as-of, or in a request, the parameter as_of."
            )
            warnings.append(Notice("as_of_assumed", None, message))
            return cutoff
        if extent.now < memory.learned_until:
            message = (
                f"The model has learned what happened until {shown(memory.learned_until)}, so "
                "these answers know their future. For a backtest, train it with this --as-of."
            )
            warnings.append(Notice("fitted_rows", None, message))
        silence = extent.now - extent.end - log.design.settling
        is_stale = silence > max(memory.horizon.steps / 3, 2 * extent.pace)
        if is_stale and not memory.has_few_of(log):
            message = (
                f"{log.name} has no rows from {shown(extent.end)} until --as-of, so every entity "
                "counts as quiet since then. If the file is old, give a newer one."
            )
            warnings.append(Notice("as_of_assumed", None, message))
        return extent.now


def as_written(keys: pd.Series) -> pd.Series:
    """Give whole numbers as such, and categories as plain text."""
    if isinstance(keys.dtype, pd.CategoricalDtype):
        return keys.astype("str")
    return keys.astype(np.int64) if keys.dtype.kind == "f" and not (keys % 1).any() else keys


ANSWERS = EventAnswers
