"""Later rows for a saved model, with their labels if there are any, as a `Dataset`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.conform import locate
from trialbook.data.keys import identifiers
from trialbook.data.kinds import type_columns
from trialbook.data.loading import frame_of, identify, read_new_rows, resolve
from trialbook.data.rows import TypedRows
from trialbook.data.split import Split
from trialbook.data.table import LeftOut, Table, Target
from trialbook.data.units import group_numbers
from trialbook.errors import InputError
from trialbook.fitting.dataset import Dataset, row_weights
from trialbook.io.cells import as_text, distinct, is_gap, listed
from trialbook.io.formats import read_grid
from trialbook.io.grid import Expectation, Grid
from trialbook.io.options import ReadOptions
from trialbook.models.model import Model
from trialbook.settings import Settings
from trialbook.tasks.scorers import metric_of


@dataclass(frozen=True, eq=False)
class LaterData:
    dataset: Dataset  # of the labelled rows, which are all test rows; of all, if none has a label
    rows: TypedRows  # all of them
    labelled: np.ndarray  # (rows,)


def read_later_data(
    model: Model, source: Any, labels: Any, settings: Settings, as_tested: Mapping[str, Any]
) -> LaterData:
    """`as_tested` has the `metric`, `group` and `weight` of the model's test. They hold here."""
    options = settings.reading
    (name, path) = identify(source)
    (grid,) = read_new_rows(source, options, model.header, model.target)
    rows, doubts = model.read(frame_of(grid, options))
    usable = {
        flag: value
        for flag, value in as_tested.items()
        if getattr(settings, flag) is None and (flag == "metric" or value in grid.names)
    }
    settings = replace(settings, **usable)
    named: dict[str, Any] = {
        flag: resolve(given, grid.names, f"--{flag}")
        for flag in ("id", "group", "weight")
        if (given := getattr(settings, flag)) is not None
    }
    by = tuple(resolve(given, grid.names, "--by") for given in settings.by)
    found = _labels(model, grid, labels, named.get("id"), name, options)
    labelled = found.known if found else np.zeros(len(rows), bool)
    kept = np.flatnonzero(labelled) if found else np.arange(len(rows))

    own = {
        grid.names[at]: column
        for column, at in locate(grid.names, [c.name for c in model.columns]).items()
    }
    further = [each for each in dict.fromkeys([*named.values(), *by]) if each not in own]
    extra = replace(
        grid,
        names=further,
        cells=[grid.cells[grid.names.index(each)] for each in further],
        warnings=[],
    )
    frame, columns = type_columns(extra, replace(options, kind={}), further)
    frame = pd.concat([rows.to_frame(), frame], axis=1).take(kept).reset_index(drop=True)
    gaps = frame.isna().sum()
    columns = tuple(
        replace(each, missing=int(gaps[each.name]))
        for each in (
            *model.columns,
            *(c.without(LeftOut.RESERVED, "the model does not use it") for c in columns),
        )
    )
    task = model.task
    table = Table(
        frame,
        columns,
        model.target,
        found.labels[kept] if found else np.zeros(len(kept), int),
        task.classes,
        task.label_type,
        grid.row_numbers[kept],
        name,
        path,
        notes=tuple(grid.notes),
        header=model.header,
        task=task.name,
    )
    named = {flag: own.get(each, each) for flag, each in named.items()}
    if "weight" in named:
        table = replace(table, weights=row_weights(table, named["weight"]))
    groups = group_numbers(frame[named["group"]]) if "group" in named else None
    every = np.arange(len(table))
    split = Split(every, every, f"{len(table):,} later rows{' with labels' * bool(found)}", groups)
    if settings.metric is not None:
        task = replace(task, chosen=metric_of(settings.metric, task))
    settings = replace(
        settings, **named, target=model.target, by=tuple(own.get(each, each) for each in by)
    )
    ids = identifiers(table, named["id"]) if "id" in named else None
    return LaterData(
        Dataset(table, split, task, settings, [*grid.warnings, *doubts], ids), rows, labelled
    )


def _labels(
    model: Model, grid: Grid, source: Any, key: str | None, name: str, options: ReadOptions
) -> Target | None:
    if source is None:
        at = locate(grid.names, [model.target]).get(model.target)
        empty = at is None or all(map(is_gap, distinct(grid.cells[at])[1]))
        return None if at is None or empty else model.task.match_target(grid, grid.names[at], name)
    if key is None:
        raise InputError(
            "--labels needs --id, the column that says which row each label belongs to."
        )
    name = identify(source)[0]
    other = read_grid(
        source,
        replace(options.for_other_file(), sheet=None),
        Expectation(model.target, (key, model.target), verbatim=True),
    )
    places = locate(other.names, [key, model.target])
    if key not in places or (model.target not in places and len(other.names) != 2):
        raise InputError(
            f"{name} needs the columns {key!r} and {model.target!r}; it has "
            f"{listed(other.names, 10)}."
        )
    theirs, ours = (
        pd.Index(_keys(each.cells[at]))
        for each, at in ((other, places[key]), (grid, grid.names.index(key)))
    )
    cells = other.cells[places.get(model.target, 1 - places[key])].astype(object)
    pairs = (
        pd.DataFrame({"key": theirs, "label": cells.map(as_text).to_numpy()})
        .drop_duplicates()
        .query("key != ''")
    )
    if (twice := pairs["key"].duplicated()).any():
        raise InputError(
            f"{name} gives {listed(pairs['key'][twice])} of {key!r} two labels. Keep one."
        )
    matches = pd.Index(pairs["key"]).get_indexer(ours)
    if (matches < 0).all():
        raise InputError(
            f"No {key!r} in {name}, such as {listed(theirs[:2])}, is among the table's, such as "
            f"{listed(ours[:2])}. Spell them alike."
        )
    joined = pd.Series(
        np.where(matches < 0, None, cells.to_numpy()[pairs.index[matches]]), dtype=object
    )
    return model.task.match_target(
        replace(grid, names=[model.target], cells=[joined]), model.target, name
    )


def _keys(cells: pd.Series) -> list[str]:
    """A whole number is the same identifier as 7 and as 7.0."""
    return [re.sub(r"^(\d+)\.0+$", r"\1", as_text(cell)) for cell in cells.tolist()]
