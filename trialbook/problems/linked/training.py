"""A table gets columns from its related tables, and is then learned from as any other."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.loading import find_column
from trialbook.data.table import Column, LeftOut, Table
from trialbook.errors import InputError, Notice
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.fitting.dataset import Dataset, prepare_dataset, read
from trialbook.fitting.precedent import Precedent
from trialbook.io.cells import folded
from trialbook.models.model import Model
from trialbook.options.span import STEPS
from trialbook.problems.interface import LINKED
from trialbook.problems.linked.completion import add_rows, features_of_rows
from trialbook.problems.table.training import TableTraining, refuse_writing
from trialbook.problems.table.with_related import ModelOfTables
from trialbook.related.catalogue import Catalogue, without_repeats
from trialbook.related.clock import Clock, has_time_of_day
from trialbook.related.column_use import ColumnUse
from trialbook.related.design import Design
from trialbook.related.hindsight import columns_with_hindsight
from trialbook.related.layout import Layout
from trialbook.related.linking import Linker
from trialbook.related.naming import sources_for
from trialbook.related.store import Store
from trialbook.settings import Settings
from trialbook.sql.engine import connect, quoted

_USUAL_SPANS = {"days": (1, 7, 30, 90, 365), "hours": (1, 6, 24)}  # in steps
_SPANS_IN_HISTORY = 10
_SHORT_HISTORY = 60  # days, below which the steps are hours if the times have such


@dataclass(frozen=True, eq=False, kw_only=True)
class LinkedDataset(Dataset):
    design: Design
    source: Any

    @property
    def worked_out(self) -> dict[str, Any]:
        return {"headers": self.design.headers}


class LinkedTraining(TableTraining):
    def dataset(self, source: Any, settings: Settings, precedent: Precedent) -> LinkedDataset:
        refuse_writing(settings)
        settings.refuse(["as_of"], "is for a log; here each row knows what came before its --time")
        settings.refuse(
            ["test_data"], "does not go with --related; --time tests on the latest rows"
        )
        table = read(
            source,
            replace(
                precedent.for_reading(settings),
                features=(),
                drop=(),
                reading=_of_own_columns(settings),
            ),
        )
        time = None if settings.time is None else find_column(table, settings.time, "--time").name
        with connect() as connection:
            store = Store(connection)
            main, *related = sources_for(
                source, settings, "rows", precedent.of_problem.get("headers")
            )
            add_rows(store, main.name, list(table.columns), table.frame, time)
            for other in related:
                store.load(other, time)
            linker = Linker(store, settings.join)
            layout = linker.of_table(time)
            design, times = _with_clock(store, layout)
            hindsight = columns_with_hindsight(store, layout, design.clock)
            use = ColumnUse.of(settings, layout, hindsight, is_strict=precedent.command is None)
            test_from = int(np.quantile(times, 1 - settings.test_size))
            catalogue = Catalogue(store, design, test_from, use.allows)
            named = catalogue.features().items()
            design = replace(design, features={n: f for n, f in named if n not in table.header})
            features = features_of_rows(store, design)
        design = design.with_only(without_repeats(features[times <= test_from]))
        table = _with_features(table, features, design, use)
        warnings = (*table.warnings, *store.warnings, *linker.warnings, *use.warnings)
        table = replace(table, notes=(*table.notes, *linker.notes), warnings=warnings)

        plain = replace(settings, features=(), drop=(), derive={})
        plain = replace(plain, reading=replace(plain.reading, kind={}))
        dataset = _without_leaks(prepare_dataset(table, plain, precedent), design)
        as_asked = {name: settings[name] for name in ("features", "drop", "derive")}
        parts: dict[str, Any] = {
            field.name: getattr(dataset, field.name) for field in fields(dataset)
        } | {
            "settings": replace(
                dataset.settings,
                reading=replace(dataset.settings.reading, kind=settings.reading.kind),
                **as_asked,
            ),
            "problem": LINKED,
            "candidates": frozenset(design.features),
        }
        return LinkedDataset(**parts, design=design, source=source)

    def model_to_save(self, evaluated: EvaluatedModel) -> Model:
        dataset = evaluated.dataset
        assert isinstance(dataset, LinkedDataset)
        model = super().model_to_save(evaluated)
        design = dataset.design.with_only(column.name for column in model.columns)
        needed = {column.name for column in design.needed.get(design.layout.main.table, ())}
        keys = [
            replace(column, left_out=None, reason=None).to_dict()
            for column in dataset.table.columns
            if column.name in needed
        ]
        return replace(model, problem_state={"design": design.to_dict(), "keys": keys})

    def estimator(self, evaluated: EvaluatedModel) -> ModelOfTables:
        return ModelOfTables(self.model_to_save(evaluated))


def _of_own_columns(settings: Settings) -> Any:
    """A related table's column is named `table.column` in --kind."""
    kinds = {name: kind for name, kind in settings.reading.kind.items() if "." not in str(name)}
    return replace(settings.reading, kind=kinds)


def _with_clock(store: Store, layout: Layout) -> tuple[Design, np.ndarray]:
    """Give a design whose spans suit the table's history, and each row's time in steps."""
    view = layout.main
    if not view.time:
        return Design(layout, Clock(STEPS), 1), np.zeros(store.count(view.table))
    times = store.frame(f"SELECT {quoted(view.time)} AS x FROM {quoted(view.table)}")["x"].dropna()
    if times.dtype.kind not in "fM" or len(times) < store.count(view.table):
        raise InputError(f"--time {view.time!r} needs a date or a number in every row. Fill it in.")
    clock = Clock(STEPS if times.dtype.kind == "f" else "days")
    is_short = not clock.counts and np.ptp(clock.steps(times)) < _SHORT_HISTORY
    places = [log.places[str(log.time)] for log in (view, *layout.logs.values())]
    if is_short and all(has_time_of_day(store, place) for place in places):
        clock = Clock("hours")
    steps = clock.steps(times)
    span = max(np.ptp(steps) / _SPANS_IN_HISTORY, 1)
    usual = _USUAL_SPANS.get(clock.unit, [round(span)])
    return Design(layout, clock, min(usual, key=lambda one: abs(np.log(one / span)))), steps


def _with_features(table: Table, features: pd.DataFrame, design: Design, use: ColumnUse) -> Table:
    """Add the features, and apply --features and --drop to the table's own columns."""
    own = []
    for column in table.columns:
        names = {folded(column.name), folded(f"{design.layout.main.table}.{column.name}")}
        if names & use.dropped:
            column = column.without(LeftOut.DROPPED)
        elif use.requested and not names & use.requested:
            column = column.without(LeftOut.NOT_REQUESTED)
        own.append(column)
    added = [
        Column(
            name,
            "number" if features[name].dtype.kind == "f" else "category",
            int(features[name].isna().sum()),
            is_time=feature.history is not None and not feature.is_watched(design.horizon),
        )
        for name, feature in design.features.items()
    ]
    frame = pd.concat([table.frame, features[list(design.features)]], axis=1)
    return replace(table, frame=frame, columns=(*own, *added))


def _without_leaks(dataset: Dataset, design: Design) -> Dataset:
    """A looked-up column that gives the target away was written after the target was known.

    Warnings about the features' own cells go too, since the user has no such cells to mend.
    """
    features = design.features
    leaks = [
        name
        for name in dataset.suspected_leaks
        if name in features and features[name].statistic == "looked_up"
    ]
    columns = [
        column.without(LeftOut.RESERVED, "it gives the target away")
        if column.name in leaks
        else column
        for column in dataset.table.columns
    ]
    warnings = [notice for notice in dataset.warnings if notice.column not in features]
    for name in leaks:
        message = (
            f"{name!r} is left out, since it gives the target away, and its table was written "
            "after the target was known. If it never changes, add it to the table itself."
        )
        warnings.append(Notice("knows_the_future", name, message))
    return replace(dataset, table=replace(dataset.table, columns=tuple(columns)), warnings=warnings)


TRAINING = LinkedTraining()
