"""A table gets columns from its related tables, and is then learned from as any other."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.loading import find_column
from trialbook.data.table import Column, Kind, LeftOut, Table
from trialbook.errors import InputError, Notice
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.fitting.dataset import Dataset, dataset_of, read
from trialbook.fitting.precedent import Precedent
from trialbook.io.cells import folded, listed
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
from trialbook.related.sources import NamedSource, header_of
from trialbook.related.store import Store
from trialbook.related.traits import traits
from trialbook.settings import Settings
from trialbook.sql.engine import connect, quoted

_USUAL_SPANS = {"days": (1, 7, 30, 90, 365), "hours": (1, 6, 24)}  # in steps
_AS_OF_TODAY = "Looked-up columns are as they are today. --drop any that has changed since a row."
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
        headers = precedent.of_problem.get("headers")
        main, *related = sources_for(source, settings, "rows", headers)
        if main.parts:
            raise InputError(
                f"{listed([part.shown for part in main.parts])} look like parts of one table, and "
                "--related adds no rows to a table with a target. Put them in one file."
            )
        table = read(source, _of_own_columns(main, precedent.for_reading(settings)), is_whole=False)
        table, design = _with_related(table, main, related, settings, precedent)
        dataset = _without_leaks(dataset_of(table, settings, precedent), design, settings)
        parts = {field.name: getattr(dataset, field.name) for field in fields(dataset)}
        parts["settings"] = replace(dataset.settings, reading=settings.reading)
        parts |= {"problem": LINKED, "candidates": frozenset(design.features)}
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


def _of_own_columns(main: NamedSource, settings: Settings) -> Settings:
    """Keep of --features, --drop and --kind what names the table's own columns."""
    kinds = settings.reading.kind
    if not (settings.features or settings.drop or kinds):
        return settings
    header = main.source.header if isinstance(main.source, Table) else header_of(main)
    own = {folded(name): name for name in (*header, *settings.derive)}
    own |= {folded(f"{main.name}.{name}"): name for name in own.values()}

    def among(names: Iterable[str]) -> dict[str, str]:
        return {name: own[folded(name)] for name in names if folded(name) in own}

    return replace(
        settings,
        features=tuple(among(settings.features).values()),
        drop=tuple(among(settings.drop).values()),
        reading=replace(
            settings.reading, kind={name: kinds[given] for given, name in among(kinds).items()}
        ),
    )


def _with_related(
    table: Table,
    main: NamedSource,
    related: Sequence[NamedSource],
    settings: Settings,
    precedent: Precedent,
) -> tuple[Table, Design]:
    time = None if settings.time is None else find_column(table, settings.time, "--time").name
    with connect() as connection:
        store = Store(connection)
        add_rows(store, main.name, list(table.columns), table.frame, time)
        for source in related:
            store.load(source, time)
        linker = Linker(store, settings.join, settings.drop)
        design, times = _with_clock(store, linker.of_table(time))
        hindsight = columns_with_hindsight(store, design)
        use = ColumnUse.of(settings, design.layout, hindsight, is_strict=not precedent.command)
        test_from = int(np.quantile(times, 1 - settings.test_size))
        named = Catalogue(store, design, test_from, use.allows).features()
        own_names = set(map(folded, table.frame))
        protected = traits(design, [n for n in settings.protected if folded(n) not in own_names])
        named |= protected
        design = replace(design, features=named).with_only(named.keys() - set(table.frame))
        features = features_of_rows(store, design)
    design = design.with_only(without_repeats(features[times <= test_from], kept=protected))

    own = table.columns
    if settings.features and not table.requested:  # it names only related columns
        own = tuple(column.without(LeftOut.NOT_REQUESTED) for column in own)
    added = [_as_column(name, features[name], design) for name in design.features]
    table = replace(
        table,
        frame=pd.concat([table.frame, features[list(design.features)]], axis=1),
        columns=(*own, *added),
        notes=(*table.notes, *linker.notes, *([_AS_OF_TODAY] if design.layout.main.links else [])),
        warnings=(*table.warnings, *store.warnings, *linker.warnings, *use.warnings),
    )
    return table, design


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


def _as_column(name: str, values: pd.Series, design: Design) -> Column:
    feature = design.features[name]
    kinds: dict[str, Kind] = {"f": "number", "M": "date"}
    kind = kinds.get(values.dtype.kind, "category")
    is_trait = feature.column is not None and name == feature.column
    is_watched = is_trait or feature.is_watched(design.horizon)
    return Column(name, kind, int(values.isna().sum()), is_time=not is_watched)


def _without_leaks(dataset: Dataset, design: Design, settings: Settings) -> Dataset:
    """A looked-up column that gives the target away was written after the target was known.

    Other warnings about the features go too, since the user has no such cells to mend.
    """
    features = design.features
    leaks = [
        name
        for name in dataset.suspected_leaks
        if name in features and features[name].statistic == "looked_up" and not settings.features
    ]
    columns = [
        column.without(LeftOut.RESERVED, "it gives the target away")
        if column.name in leaks
        else column
        for column in dataset.table.columns
    ]
    warnings = [
        notice
        for notice in dataset.warnings
        if notice.column not in features
        or (notice.code == "target_leak" and notice.column not in leaks)
    ]
    for name in leaks:
        message = (
            f"{name!r} is left out, since it gives the target away, and its table was written "
            "after the target was known. If it never changes, name it in --features."
        )
        warnings.append(Notice("knows_the_future", name, message))
    return replace(dataset, table=replace(dataset.table, columns=tuple(columns)), warnings=warnings)


TRAINING = LinkedTraining()
