"""Saved models on a later log, whose labels are the outcomes of windows that none has learned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.rows import TypedRows
from trialbook.data.table import Column, LeftOut
from trialbook.errors import Notice
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.evaluation.known_model import KnownModel
from trialbook.evaluation.model_pair import FEWEST_ROWS, TooSoon
from trialbook.fitting.dataset import Dataset
from trialbook.fitting.later_data import LaterData, read_later_data
from trialbook.io.cells import listed
from trialbook.models.model import Model
from trialbook.problems.events.checks import log_warnings
from trialbook.problems.events.dataset import ONLY_BASELINE, EventDataset, names_of_subjects
from trialbook.problems.events.log import AS_OF, Log
from trialbook.problems.events.memory import Memory
from trialbook.problems.events.schedule import MOST_SUBJECTS
from trialbook.problems.events.snapshots import labels_of
from trialbook.problems.table.judging import TableJudging, knowing_most_classes
from trialbook.problems.table.unseen_rows import UnseenRows
from trialbook.related.traits import traits
from trialbook.reporting.later_rows import LaterScores
from trialbook.settings import Settings
from trialbook.tasks.task import Task

_NOTABLE_GROWTH = 1.1


@dataclass(frozen=True, eq=False)
class _LaterLog(LaterData):
    snapshots: dict[Model, pd.DataFrame]  # the same subjects, with each model's own features

    def read_by(self, model: Model) -> tuple[TypedRows, list[Notice]]:
        return model.read(self.snapshots[model])

    def dataset(self, model: Model, task: Task, rows: TypedRows, kept: np.ndarray) -> Dataset:
        """Add the features that only the baseline reads."""
        dataset = super().dataset(model, task, rows, kept)
        table = dataset.table
        memory = Memory.of(model)
        added = self.snapshots[model][[name for name in memory.baseline if name not in table.frame]]
        columns = [
            Column(name, "number" if cells.dtype.kind == "f" else "category").without(
                LeftOut.RESERVED, ONLY_BASELINE
            )
            for name, cells in added.items()
        ]
        frame = pd.concat([table.frame, added.take(kept).reset_index(drop=True)], axis=1)
        table = replace(table, frame=frame, columns=(*table.columns, *columns))
        ids = names_of_subjects(table, memory.design.layout.entity_key)
        return EventDataset(
            table,
            dataset.split,
            task,
            dataset.settings,
            dataset.warnings,
            ids,
            model.problem,
            memory=memory,
        )


class EventJudging(TableJudging):
    def on_later_rows(self, known: KnownModel, source: Any, settings: Settings) -> LaterScores:
        """Errors grow with the amounts, so a peak that the model foresaw does not make it worse."""
        later = super().on_later_rows(known, source, settings)
        tested_amount = Memory.of(known.model).tested_amount
        if not later.evaluated or tested_amount <= 0:
            return later
        growth = float(later.evaluated.test.predicted.mean()) / tested_amount
        if growth < _NOTABLE_GROWTH:
            return later
        scaled = {
            metric.name: later.then[metric.name].times(growth)
            for metric in later.evaluated.task.watched_metrics
            if metric.in_target_units and metric.name in later.then
        }
        remark = (
            f"It now expects {growth:.1f} times as much as at its test, so that test's errors are "
            "given multiplied by as much."
        )
        findings = replace(later.findings, remarks=[remark, *later.findings.remarks])
        return replace(later, then={**later.then, **scaled}, findings=findings)

    def later_data(
        self,
        models: Sequence[KnownModel],
        source: Any,
        settings: Settings,
        as_tested: Mapping[str, Any],
    ) -> LaterData:
        settings.refuse(["labels", "id", "group", "weight"], "is for a plain table, and no log")
        *others, last = (known.model for known in models)
        memory = Memory.of(last).with_traits(settings.by)
        protected = settings.protected or as_tested.get("protected", ())
        memory = memory.with_features(traits(memory.design, protected))
        learned_until = max(Memory.of(model).learned_until for model in (*others, last))
        with memory.opened(source, settings) as log:
            subjects = _new_subjects(log, memory, learned_until)
            snapshots = {last: log.features(subjects, memory.design.features)}
            labels = labels_of(log, subjects["outcome"])
            warnings = log_warnings(log)
        for model in others:
            snapshots[model] = _features_for(model, subjects, source, settings)

        reader = knowing_most_classes(models)
        frame = snapshots[last].assign(**{reader.target: labels})
        as_tested = dict(as_tested, split_plan={"time": [AS_OF], "entity": [frame.columns[0]]})
        later = read_later_data(
            reader, frame, replace(settings, reading=Settings().reading), as_tested
        )
        later.grid.warnings += warnings
        shown = log.design.clock.shown
        later.grid.notes = [
            f"The rows are the entities at cut-offs from {shown(subjects['cutoff'].min())} to "
            f"{shown(subjects['cutoff'].max())}, and the labels are what they did next."
        ]
        return _LaterLog(
            source, later.grid, later.target, later.settings, later.plan, None, snapshots
        )

    def unseen(
        self, later: LaterData, models: Sequence[KnownModel], rows: Sequence[TypedRows]
    ) -> UnseenRows:
        """Only new windows were made into rows."""
        return UnseenRows(later.labelled, later.labelled[:0], 0, [])

    def on_test_rows_of(self, tested: EvaluatedModel, rival: KnownModel) -> pd.DataFrame:
        dataset = tested.dataset
        assert isinstance(dataset, EventDataset)
        design = dataset.memory.design
        keys = dataset.table.frame.take(dataset.split.test).reset_index(drop=True)
        subjects = pd.DataFrame(
            {
                "entity": np.asarray(keys[design.layout.entity_key]),
                "cutoff": design.clock.steps(keys[AS_OF]).astype(int),
            }
        )
        subjects = subjects[subjects["cutoff"] >= Memory.of(rival.model).learned_until]
        if subjects.empty:
            return pd.DataFrame()
        features = _features_for(rival.model, subjects, dataset.source, dataset.settings)
        rows, _ = rival.model.read(features)
        answers = rival.model.output_columns(rows, rival.model.outputs(rows))
        return pd.DataFrame(answers, index=subjects.index)


def _new_subjects(log: Log, memory: Memory, learned_until: int) -> pd.DataFrame:
    """Take no more cut-offs than the test had, so that old months do not hide a recent change."""
    horizon = log.horizon
    cutoffs = horizon.cutoffs(learned_until, log.extent, memory.stride)
    cutoffs = cutoffs[-memory.tested_cutoffs :]
    subjects = pd.DataFrame()
    if len(cutoffs):
        most = MOST_SUBJECTS / (len(cutoffs) * max(log.labels_a_cutoff(cutoffs), 1))
        subjects = log.labelled(cutoffs, min(most, 1.0))
        if subjects.empty and log.design.outcome_columns:
            raise log.design.outcome_expression.refusal(
                f"has no value in any new window. Fill in {listed(log.design.outcome_columns)}."
            )
    if len(subjects) < FEWEST_ROWS:
        shown = log.design.clock.shown
        raise TooSoon(
            f"Too few rows are new: outcomes up to {shown(learned_until)} were learned from, and "
            f"the log is complete up to {shown(log.extent.end)}. Give one that goes past "
            f"{shown(horizon.after(learned_until))}, with at least {FEWEST_ROWS} entities."
        )
    return subjects


def _features_for(
    model: Model, subjects: pd.DataFrame, source: Any, settings: Settings
) -> pd.DataFrame:
    memory = Memory.of(model)
    with memory.opened(source, replace(settings, join=())) as log:
        return log.features(subjects, memory.design.features)


JUDGING = EventJudging()
