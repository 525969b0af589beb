"""The rows that a model of a log learns from: entities at cut-offs, and what each did next."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from trialbook.io.cells import as_text, counted
from trialbook.problems.events.calendar import calendar_features
from trialbook.problems.events.log import AS_OF, Log
from trialbook.problems.events.memory import Memory
from trialbook.problems.events.schedule import Schedule, first_tested
from trialbook.related.catalogue import Catalogue, without_repeats
from trialbook.related.column_use import ColumnUse
from trialbook.related.features import Feature
from trialbook.related.traits import traits

_MOST_CELLS = 24_000_000  # subjects times features


@dataclass(frozen=True, eq=False)
class Snapshots:
    frame: pd.DataFrame  # the entity, `as_of` and the features
    labels: pd.Series
    present: pd.DataFrame  # the same columns, at the log's end
    memory: Memory
    test_size: float
    past_rates: tuple[str, ...]  # the features that an amount may be learned as a multiple of

    @property
    def description(self) -> str:
        entity = self.memory.design.layout.entity_key
        whose = f"{self.frame[entity].nunique():,} values of {entity!r}"
        if self.memory.share < 1:
            whose += f", drawn from {self.memory.entities:,},"
        cutoffs = self.frame[AS_OF]
        return (
            f"The rows are {whose} at {counted(cutoffs.nunique(), 'cut-off')} from "
            f"{as_text(cutoffs.min())} to {as_text(cutoffs.max())}, with "
            f"{counted(len(self.memory.design.features), 'feature')} of what came before each."
        )


def take_snapshots(log: Log, use: ColumnUse, test_size: float) -> Snapshots:
    schedule = Schedule.of(log)
    subjects = log.labelled(schedule.cutoffs, schedule.share)
    _check_outcomes(log, subjects["outcome"])
    test_from = first_tested(log, subjects["cutoff"], test_size)

    catalogue = Catalogue(log.store, log.design, test_from, use.allows)
    baseline = _named(log, _of_baseline(log, catalogue.may_use_outcome))
    is_amount = log.outcome_of_nothing == 0 and log.outcome_type != "BOOLEAN"
    rates = [Feature("rate", 0, "outcome", span=span) for span in (3 * log.horizon.steps, None)]
    past_rates = _named(log, rates if is_amount and catalogue.may_use_outcome else [])
    calendar = calendar_features(log.design.clock, log.horizon.steps, schedule.cutoffs)
    protected = traits(log.design, use.protected)
    features = past_rates | catalogue.features() | _named(log, calendar) | baseline | protected

    share = schedule.share * min(_MOST_CELLS / (len(subjects) * len(features)), 1)
    subjects = subjects[subjects["draw"] < share].reset_index(drop=True)
    present = log.subjects_at(np.array([log.extent.now]), share)
    frame = log.features(pd.concat([subjects, present], ignore_index=True), features)

    is_early = np.flatnonzero(subjects["cutoff"] <= test_from)  # and so made of no test row
    kept = [*baseline, *past_rates, *protected]
    names = without_repeats(frame[list(features)].take(is_early), kept)
    frame = frame[[*frame.columns[:2], *names]]
    memory = Memory(
        replace(log.design, features={name: features[name] for name in names}),
        log.horizon,
        baseline=list(baseline),
        traits={
            name: str(feature.column)
            for name, feature in features.items()
            if feature.statistic == "looked_up"
        },
        labels_everyone=log.outcome_of_nothing is not None,
        stride=schedule.stride,
        tested_cutoffs=int(np.count_nonzero(schedule.cutoffs >= test_from)),
        share=share,
        entities=len(log.entities),
        first=log.extent.first,
        now=log.extent.now,
        learned_until=log.extent.end,
    )
    return Snapshots(
        frame[: len(subjects)],
        labels_of(log, subjects["outcome"]),
        frame[len(subjects) :],
        memory,
        test_size=float(np.mean(subjects["cutoff"] >= test_from)),
        past_rates=tuple(past_rates),
    )


def labels_of(log: Log, outcomes: pd.Series) -> pd.Series:
    return outcomes.astype(bool) if log.outcome_type == "BOOLEAN" else outcomes


def _check_outcomes(log: Log, outcomes: pd.Series) -> None:
    if outcomes.nunique() > 1:
        return
    value = repr(as_text(labels_of(log, outcomes).iloc[0])) if len(outcomes) else "empty"
    raise log.design.outcome_expression.refusal(
        f"is {value} for every entity at every cut-off, so there is nothing to learn. Check its "
        "spelling against the rows, and that --entity and --horizon are the right ones."
    )


def _of_baseline(log: Log, may_use_outcome: bool) -> list[Feature]:
    """It reads the last period's outcome, and for classes, the recency too."""
    features = [Feature("past_outcome")] if may_use_outcome else []
    if log.outcome_type == "BOOLEAN" or not log.design.has_numeric_outcome or not features:
        features.append(Feature("recency", history=0))
    return features


def _named(log: Log, features: list[Feature]) -> dict[str, Feature]:
    return {feature.in_words(log.design): feature for feature in features}
