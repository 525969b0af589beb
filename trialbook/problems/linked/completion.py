"""A table's rows → the features that its related tables give them, as of each row's own time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from trialbook.data.conform import conform, locate, row_numbers_of
from trialbook.data.moments import moments_of_parts
from trialbook.data.table import Column
from trialbook.errors import InputError, Notice
from trialbook.io.cells import rows_named
from trialbook.models.model import Model
from trialbook.problems.table.answers import Completion
from trialbook.related.design import Design
from trialbook.related.features import features_of
from trialbook.related.store import Store
from trialbook.settings import Settings
from trialbook.sql.engine import connect, quoted


def add_rows(
    store: Store, table: str, columns: list[Column], rows: pd.DataFrame, time: Any
) -> None:
    """Put typed rows into the store. Times such as 20240131 become dates there."""
    if time is not None and rows[time].dtype.kind == "f":
        dates = moments_of_parts([rows[time]])
        if dates is not None:
            rows = rows.assign(**{time: dates})
            columns = [Column(time, "date") if c.name == time else c for c in columns]
    store.add(table, columns, rows)


def features_of_rows(store: Store, design: Design) -> pd.DataFrame:
    """A row knows only earlier steps, since what else is dated on its day may have come later."""
    view = design.layout.subjects
    cutoff = design.clock.step_of(quoted(view.time)) if view.time else "NULL::BIGINT"
    store.keep("subjects", f"SELECT *, rowid AS row, {cutoff} AS cutoff FROM {quoted(view.table)}")
    columns = features_of(store, design, design.features)
    every_row = pd.RangeIndex(store.count(view.table))
    return pd.DataFrame({name: columns[name] for name in design.features}, every_row)


def keys_of(model: Model) -> list[Column]:
    """Give the table's own columns that lead to the related ones, as training read them."""
    assert model.problem_state
    return [Column.from_dict(column) for column in model.problem_state["keys"]]


def design_of(model: Model) -> Design:
    assert model.problem_state
    return Design.from_dict(model.problem_state["design"])


@contextmanager
def completing(
    model: Model, source: Any, settings: Settings, warnings: list[Notice]
) -> Iterator[Completion]:
    """Read the related tables once, for as many pieces of the rows as come."""
    settings.refuse(["as_of"], "is for a log; here each row is answered as of its own time")
    design = design_of(model)
    if not design.features:
        yield lambda cells: cells
        return
    keys = keys_of(model)
    view = design.layout.subjects

    def complete(cells: pd.DataFrame) -> pd.DataFrame:
        rows = conform(cells, keys)[0].to_frame()
        if view.time and rows[view.time].isna().any():
            numbers = row_numbers_of(cells)[rows[view.time].isna()]
            raise InputError(
                f"{view.time!r} is empty in {rows_named(numbers)}, so it is not known which "
                "related rows came before. Fill in the times."
            )
        is_first_piece = view.table not in store.columns
        add_rows(store, view.table, keys, rows, view.time)
        if is_first_piece:
            design.load(store, source, settings)
            warnings.extend(store.warnings)
        features = features_of_rows(store, design).set_axis(cells.index)
        stale = cells.columns[list(locate(cells.columns, list(features)).values())]
        completed = pd.concat([cells.drop(columns=stale), features], axis=1)
        completed.attrs = cells.attrs
        return completed

    with connect() as connection:
        store = Store(connection)
        yield complete
