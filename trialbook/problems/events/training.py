"""A log becomes a table of entities at cut-offs, and its model keeps the way to make such rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.conform import conform
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.evaluation.prediction_tables import table_of_folds, table_of_test_rows
from trialbook.fitting.precedent import Precedent
from trialbook.models.model import Model
from trialbook.models.profile import Profile
from trialbook.problems.events.answers import as_written
from trialbook.problems.events.dataset import EventDataset, event_dataset
from trialbook.problems.events.intervals import later_intervals
from trialbook.problems.events.log import AS_OF
from trialbook.problems.interface import Training
from trialbook.problems.table.with_related import ModelOfTables
from trialbook.settings import Settings
from trialbook.tasks.out_of_fold import OutOfFold


class EventTraining(Training):
    def dataset(self, source: Any, settings: Settings, precedent: Precedent) -> EventDataset:
        return event_dataset(source, settings, precedent)

    def scored(self, evaluated: EvaluatedModel) -> EvaluatedModel:
        evaluated.metrics |= later_intervals(evaluated)
        return evaluated

    def test_table(self, evaluated: EvaluatedModel) -> pd.DataFrame:
        return _with_subjects(table_of_test_rows(evaluated), evaluated, evaluated.split.test)

    def folds_table(self, evaluated: EvaluatedModel, held: OutOfFold) -> pd.DataFrame:
        rows = np.concatenate([held_rows for _, held_rows in evaluated.dataset.folds.rows])
        return _with_subjects(table_of_folds(evaluated, held), evaluated, rows)

    def model_to_save(self, evaluated: EvaluatedModel) -> Model:
        dataset = evaluated.dataset
        assert isinstance(dataset, EventDataset)
        model = evaluated.logged_model
        memory = dataset.memory
        fitted = dataset.all_rows if evaluated.refitted else dataset.split.train
        last_cutoff = int(memory.design.clock.steps(dataset.table.rows[AS_OF][fitted].max()))
        names = [*(column.name for column in model.columns), *memory.baseline]
        mean_prediction = evaluated.test.predicted.mean() if dataset.predicts_amount else 0
        memory = replace(
            memory,
            design=memory.design.with_only(names),
            learned_until=memory.horizon.after(last_cutoff),
            tested_amount=float(mean_prediction),
        )
        return replace(
            model, profile=_profile_of_present(model, dataset), problem_state=memory.to_dict()
        )

    def estimator(self, evaluated: EvaluatedModel) -> ModelOfTables:
        return ModelOfTables(self.model_to_save(evaluated))


def _profile_of_present(model: Model, dataset: EventDataset) -> Profile:
    """Drift is measured from the log's end, and a reason from an entity that is typical then.

    The fitted rows would not do, since they reach back to when every history was short. But where
    only the active entities get a label, it is those that an answer is for.
    """
    assert model.profile
    assert dataset.present is not None
    if not dataset.memory.labels_everyone:
        return replace(model.profile, output_means=[])
    rows, _ = conform(dataset.present, model.columns)
    columns = tuple(replace(column, left_out=None) for column in model.columns)
    present = replace(dataset.table, frame=rows.to_frame(), columns=columns)
    means = model.raw_outputs(rows).mean(axis=0).tolist()
    profile = Profile.of(present, np.arange(len(rows)))
    return replace(profile, output_means=means, output_spreads=model.profile.output_spreads)


def _with_subjects(
    answers: pd.DataFrame, evaluated: EvaluatedModel, rows: np.ndarray
) -> pd.DataFrame:
    """Put each row's entity and cut-off first."""
    assert isinstance(evaluated.dataset, EventDataset)
    entity = evaluated.dataset.memory.design.layout.entity_key
    subjects = evaluated.table.frame[[entity, AS_OF]].take(rows).reset_index(drop=True)
    subjects = subjects.apply(as_written)
    if entity in answers:
        subjects = subjects.rename(columns={entity: "entity"})
    return pd.concat([subjects, answers], axis=1)


TRAINING = EventTraining()
