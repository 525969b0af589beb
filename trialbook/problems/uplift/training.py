"""A table with an outcome, beside a column that says which treatment each row was given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from trialbook.data.checks.audit import audit, few_test_rows
from trialbook.data.loading import find_column
from trialbook.data.table import Table
from trialbook.errors import InputError
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.families.parameters import Params
from trialbook.fitting.dataset import Dataset, dataset_of, read
from trialbook.fitting.precedent import Precedent
from trialbook.models.model import Model
from trialbook.problems.interface import UPLIFT
from trialbook.problems.table.second_label import without_hindsight, without_unlabelled
from trialbook.problems.table.training import TableTraining, refuse_writing
from trialbook.problems.uplift.afterwards import measured_afterwards
from trialbook.problems.uplift.assignment import Assignment, check_sizes, with_effects
from trialbook.problems.uplift.design import Arms, Outcome
from trialbook.problems.uplift.families import suited_settings
from trialbook.problems.uplift.labels import as_read
from trialbook.problems.uplift.task import Uplift
from trialbook.settings import OF_RELATED, Settings
from trialbook.tasks.regression.checks import extreme_targets
from trialbook.tasks.scorers import metric_of

_NOT_FOR_EFFECTS = ("threshold", "coverage", "quantile", "entity", "outcome", "horizon")
_MOST_BLANK = 0.2  # of the outcomes


@dataclass(frozen=True, eq=False, kw_only=True)
class TrialDataset(Dataset):
    assignment: Assignment

    @classmethod
    def of(cls, dataset: Dataset) -> TrialDataset:
        """Work out the effects that its rows show."""
        assert isinstance(dataset.task, Uplift)
        arms = dataset.task.arms
        table, assignment = with_effects(dataset.table, dataset.split, arms)
        parts = {field.name: getattr(dataset, field.name) for field in fields(Dataset)}
        parts |= {"table": table, "warnings": [*assignment.warnings(arms), *dataset.warnings]}
        parts["problem"] = UPLIFT
        return cls(**parts, assignment=assignment)

    @property
    def suited_settings(self) -> Mapping[str, Sequence[Params]]:
        return suited_settings(len(self.split.train))


class UpliftTraining(TableTraining):
    def dataset(self, source: Any, settings: Settings, precedent: Precedent) -> Dataset:
        _check_options(settings)
        dataset = dataset_of(_read(source, settings, precedent), settings, precedent)
        split = dataset.split
        task = dataset.task
        assert isinstance(task, Uplift)
        check_sizes(dataset.table.labels["arm"][split.train], task.arms)
        if task.n_outputs > 1 and settings.monotone:
            raise InputError("--monotone is for the effect of a single treatment. Leave it out.")

        table, of_leaks = without_hindsight(
            dataset.table, measured_afterwards(dataset.table, split)
        )
        warnings = [
            *dataset.warnings,
            *of_leaks,
            *audit(table, split),
            *extreme_targets(task.with_plain_labels(table), split.train),
            *few_test_rows(split, "A single row can move every score"),
        ]
        dataset = TrialDataset.of(replace(dataset, table=table, warnings=warnings))
        effects = dataset.table.labels["_effects"][split.train]
        task = replace(task, spread=float(np.sqrt(np.mean(effects**2))) or 1.0, chosen=None)
        return replace(dataset, task=replace(task, chosen=metric_of(settings.metric, task)))

    def estimator(self, evaluated: EvaluatedModel) -> Model:
        return evaluated.logged_model


def _check_options(settings: Settings) -> None:
    if settings.treatment is None:
        raise InputError("--control is one value of a column. Name that with --treatment.")
    refuse_writing(settings)
    settings.refuse((*_NOT_FOR_EFFECTS, *OF_RELATED), "does not go with --treatment")


def _read(source: Any, settings: Settings, precedent: Precedent) -> Table:
    table = read(source, replace(settings, target=settings.target or precedent.target))
    if len(table.classes) > 2 and table.label_type != "str":  # a count, or a score from 1 to 5
        amounts = np.array(table.classes, float)[table.labels]
        notices = [notice for notice in table.warnings if notice.code != "task_assumed"]
        table = replace(table, labels=amounts, classes=(), warnings=tuple(notices))
    _check_blanks(table)
    outcome = Outcome.of(table, settings.positive)
    outcomes = table.labels
    if outcome.classes:
        outcomes = table.labels == table.classes.index(outcome.classes[1])

    name = find_column(table, str(settings.treatment), "--treatment").name
    arms = Arms.of(name, table.frame[name], settings.control)
    numbers = arms.read(table.frame[name])
    opposite = "less" if outcome.aim > 0 else "more"
    notes = (
        f"The control is where {name} is {arms.control or 'blank'}.",
        f"The aim is {outcome.in_words(table.target)}. For the opposite: --positive {opposite}.",
    )
    table = replace(
        table,
        labels=as_read(outcomes.astype(float), numbers, len(arms.names)),
        classes=(),
        task=Uplift.name,
        target_spelling={"arms": arms, "outcome": outcome},
        notes=table.notes + notes,
    )
    return without_unlabelled(table, name, numbers >= 0)


def _check_blanks(table: Table) -> None:
    """If a blank is an amount of 0, the other rows show the effect on the buyers alone."""
    told = [(notice.code, notice.column) for notice in table.warnings]
    if table.classes or not table.labels.all() or ("unlabelled_rows", table.target) not in told:
        return
    blank = 1 - len(table) / (np.ptp(table.row_numbers) + 1)
    if blank > _MOST_BLANK:
        raise InputError(
            f"{table.target!r} is blank in {blank:.0%} of the rows, and never 0. If a blank means "
            "0, fill that in. If it means unknown, remove those rows."
        )


TRAINING = UpliftTraining()
