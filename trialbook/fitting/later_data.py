"""Later rows for saved models, with their labels if there are any, as a `Dataset`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.conform import ColumnReader, locate
from trialbook.data.keys import identifiers
from trialbook.data.kinds import type_columns
from trialbook.data.loading import frame_of, identify, read_new_rows, resolve
from trialbook.data.rows import TypedRows
from trialbook.data.split import Split
from trialbook.data.split_plan import SplitPlan
from trialbook.data.table import Column, LeftOut, Table, Target
from trialbook.data.weights import drop_weightless_cells
from trialbook.errors import InputError, Notice
from trialbook.fitting.dataset import Dataset, row_weights
from trialbook.fitting.later_labels import join_labels
from trialbook.io.cells import distinct, is_gap
from trialbook.io.grid import Grid
from trialbook.models.model import Model
from trialbook.settings import Settings
from trialbook.tasks.task import Task

_FLAGS = ("id", "group", "weight")  # that name a column


@dataclass(frozen=True, eq=False)
class LaterData:
    """A table's cells, read once for all the models that are to be scored on it."""

    source: Any
    grid: Grid
    target: Target | None  # None if no row has a label
    settings: Settings  # with columns under their names in the grid
    plan: SplitPlan  # which rows belong together, likewise
    absent_weight: str | None  # the column that weighed the model's test, if these rows lack it

    @property
    def labelled(self) -> np.ndarray:
        """The positions of the rows that have a label."""
        return np.flatnonzero(self.target.known if self.target else [])

    def read_by(self, model: Model) -> tuple[TypedRows, list[Notice]]:
        return model.read(frame_of(self.grid))

    def typed_as(self, columns: Sequence[Column]) -> TypedRows | None:
        """Read columns that no model uses, such as identifiers, if the table has them all."""
        places = locate(self.grid.names, [column.name for column in columns])
        if not columns or len(places) < len(columns):
            return None
        reader = ColumnReader(self.grid.row_numbers, self.grid.spelling, {})
        typed = {
            column.name: reader.read(self.grid.cells[places[column.name]], column, strict=False)
            for column in columns
        }
        return TypedRows(typed, len(self.grid.row_numbers))

    def dataset(self, model: Model, task: Task, rows: TypedRows, kept: np.ndarray) -> Dataset:
        """Make the `kept` ones of the model's `rows` a dataset in which all are test rows."""
        features = locate(self.grid.names, [column.name for column in model.columns])
        as_feature = {self.grid.names[place]: name for name, place in features.items()}
        settings = _renamed(self.settings, as_feature)
        plan = _renamed_plan(self.plan, as_feature)
        named = [settings.id, settings.weight, *plan.columns, *plan.entity, *settings.by]
        named += settings.protected
        further = [name for name in dict.fromkeys(named) if name and name not in features]
        table = self._table(model, task, rows, further, kept)
        if settings.weight:
            table = replace(table, weights=row_weights(table, settings.weight))
        every = np.arange(len(table))
        what = "1 later row" if len(table) == 1 else f"{len(table):,} later rows"
        if self.target:
            what += " with labels"
        groups = plan.groups(table)
        entities = plan.entities(table)
        split = Split(every, every, what, groups, plan.times(table), plan=plan, entities=entities)
        ids = identifiers(table, settings.id) if settings.id else None
        return Dataset(table, split, task, settings, list(self.grid.warnings), ids, model.problem)

    def _table(
        self, model: Model, task: Task, rows: TypedRows, further: list[str], kept: np.ndarray
    ) -> Table:
        grid = self.grid
        cells = [grid.cells[grid.names.index(name)] for name in further]
        extra = replace(grid, names=further, cells=cells, notes=[], warnings=[])
        frame, columns = type_columns(extra, replace(self.settings.reading, kind={}), further)
        frame = pd.concat([rows.to_frame(), frame], axis=1).take(kept).reset_index(drop=True)
        unused = [
            column.without(LeftOut.RESERVED, "the model does not use it") for column in columns
        ]
        gaps = frame.isna().sum()
        counted = [
            replace(column, missing=int(gaps[column.name])) for column in (*model.columns, *unused)
        ]
        return Table(
            frame,
            tuple(counted),
            model.target,
            self.target.labels[kept] if self.target else np.zeros(len(kept), int),
            task.classes,
            getattr(task, "label_type", "float"),
            grid.row_numbers[kept],
            *identify(self.source),
            notes=tuple(grid.notes),
            header=model.header,
            task=task.name,
        )


def read_later_data(
    model: Model, source: Any, settings: Settings, as_tested: Mapping[str, Any]
) -> LaterData:
    """`as_tested` has the `weight`, `group`, `split_plan` and `protected` of the model's test. They
    hold here too, unless the settings name others."""
    options = settings.reading
    (grid,) = read_new_rows(source, options, model.header, model.target)
    plan = _plan_of(settings, as_tested)
    weight = settings.weight or as_tested.get("weight")
    wanted = [name for name in (weight, *plan.columns, *plan.entity) if name is not None]
    protected = settings.protected or as_tested.get("protected", ())
    wanted += protected
    labels_from = source
    if settings.labels is not None:
        if settings.id is None:
            raise InputError(
                "--labels needs --id, the column that says which row each label belongs to."
            )
        labels_from = settings.labels
        key = resolve(settings.id, grid.names, "--id")
        further = [str(name) for name in (*wanted, *settings.by)]
        targets = [model.target, *model.task.further_targets]
        join_labels(grid, labels_from, key, targets, further, options)

    in_grid = _names_in(grid, settings, wanted)
    settings = _renamed(replace(settings, protected=_present(protected, in_grid, grid)), in_grid)
    target_name = _target_name(grid, model.target)
    if not target_name:
        return LaterData(source, grid, None, replace(settings, weight=None), SplitPlan(), None)
    absent_weight = None
    if weight in in_grid:
        settings = replace(settings, weight=in_grid[weight])
        drop_weightless_cells(grid, in_grid[weight], options)
    else:
        absent_weight = weight
    target = model.task.match_target(grid, target_name, identify(labels_from)[0])
    plan = _renamed_plan(_within(plan, in_grid, grid), in_grid)
    return LaterData(source, grid, target, settings, plan, absent_weight)


def _names_in(grid: Grid, settings: Settings, wanted: Sequence[str]) -> dict[Any, str]:
    """Find columns in the grid. Those that the settings name must be there."""
    found = {name: resolve(name, grid.names, "--by") for name in settings.by}
    found |= {name: resolve(name, grid.names, "--protected") for name in settings.protected}
    for flag in _FLAGS:
        if settings[flag] is not None:
            found[settings[flag]] = resolve(settings[flag], grid.names, f"--{flag}")
    places = locate(grid.names, [name for name in wanted if name not in found])
    return found | {name: grid.names[place] for name, place in places.items()}


def _present(protected: Sequence[str], in_grid: Mapping[str, str], grid: Grid) -> tuple[str, ...]:
    for name in protected:
        if name not in in_grid:
            message = (
                f"The rows have no column {name!r}, which is protected, so its groups are not "
                "compared. Add it to the table or to --labels."
            )
            grid.warn("column_absent", name, message)
    return tuple(name for name in protected if name in in_grid)


def _plan_of(settings: Settings, as_tested: Mapping[str, Any]) -> SplitPlan:
    stored = as_tested.get("split_plan") or {"group": as_tested.get("group")}
    time = stored.get("time")
    plan = SplitPlan(
        stored.get("group"),
        stored.get("part"),
        None if time is None else tuple(time),
        stored.get("copies"),
        entity=tuple(stored.get("entity", ())),
    )
    return plan if settings.group is None else replace(plan, group=settings.group, part=None)


def _within(plan: SplitPlan, in_grid: Mapping[str, str], grid: Grid) -> SplitPlan:
    """Leave out of the plan what the grid has no columns for."""
    if plan.group is not None and plan.group not in in_grid:
        message = (
            f"The rows have no column {plan.group!r}, whose groups the model's test allowed for. "
            "They count as independent, so the intervals may be too narrow. Add it."
        )
        grid.warn("column_absent", plan.group, message)
        plan = replace(plan, group=None, part=None)
    if not in_grid.keys() >= set(plan.time or ()):
        plan = replace(plan, time=None)
    if not in_grid.keys() >= set(plan.entity):
        plan = replace(plan, entity=())
    return plan


def _target_name(grid: Grid, target: str) -> str | None:
    """Give the target's name in the grid, unless it is absent or empty."""
    place = locate(grid.names, [target]).get(target)
    if place is None or all(map(is_gap, distinct(grid.cells[place])[1])):
        return None
    return grid.names[place]


def _renamed(settings: Settings, names: Mapping[str, str]) -> Settings:
    renamed: dict[str, Any] = {flag: names.get(settings[flag], settings[flag]) for flag in _FLAGS}
    for flag in ("by", "protected"):
        renamed[flag] = tuple(names.get(name, name) for name in settings[flag])
    return replace(settings, **renamed)


def _renamed_plan(plan: SplitPlan, names: Mapping[str, str]) -> SplitPlan:
    if plan.group is not None:
        plan = replace(plan, group=names.get(plan.group, plan.group))
    if plan.time:
        plan = replace(plan, time=tuple(names.get(name, name) for name in plan.time))
    return replace(plan, entity=tuple(names.get(name, name) for name in plan.entity))
