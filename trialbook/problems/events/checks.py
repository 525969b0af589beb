"""Checks of a log's times: rows without one, strays, a hole, and related logs that do not fit."""

from collections.abc import Iterator

import numpy as np

from trialbook.errors import InputError, Notice
from trialbook.io.cells import counted
from trialbook.problems.events.log import Log
from trialbook.related.keys import Keys
from trialbook.related.layout import Link
from trialbook.related.parts import how_to_name_parts, share_most_columns
from trialbook.sql.engine import quoted

_NEARLY_ALL = 0.9
_FEWEST_STEPS = 50  # with rows, that show a related log's pace


def log_warnings(log: Log) -> list[Notice]:
    return [*log.store.warnings, *_empty_cells(log), *_odd_times(log), *_stopped_logs(log)]


def tables_like_the_log(log: Log) -> Iterator[str]:
    """Give a note on each related log with its columns. One that goes on from it is refused."""
    layout = log.design.layout
    remedy = f"If they are one log, {how_to_name_parts(log.name)}."
    for link in layout.main.links:
        is_by_id = link.start.table == log.name and link.start.column != layout.entity
        if is_by_id and _has_more_rows(log, link):
            raise InputError(
                f"{link.end.table} has most columns of {log.name}, so it may be more of its rows. "
                f"{remedy} If not, leave it out."
            )
    for history in layout.of_entity[1:]:
        header = layout.tables[history.log]
        if not share_most_columns(header, layout.tables[log.name]):
            continue
        rows = log.rows_by_step(history)
        if rows[rows.index >= log.extent.now].sum() > rows.sum() / 2:
            raise InputError(
                f"Most rows of {history.log} come after {log.name} ends, so nothing is learned "
                f"from them. {remedy} If not, leave it out."
            )
        if header.keys() == layout.tables[log.name].keys():
            yield f"--outcome reads {log.name}, and not {history.log}. {remedy}"


def _has_more_rows(log: Log, link: Link) -> bool:
    """An export that overlaps the log shares ids with it, and so looks like a lookup. The heads
    of orders, which their lines look up, have nearly all of those ids."""
    tables = log.design.layout.tables
    own, other = tables[log.name], tables[link.end.table]
    has_dates = any(column.kind == "date" for column in other.values())
    if not (has_dates and share_most_columns(own, other)):
        return False
    return own.keys() == other.keys() or Keys(log.store).match(link).share_of_values < _NEARLY_ALL


def _empty_cells(log: Log) -> Iterator[Notice]:
    layout = log.design.layout
    for name in (str(layout.entity), str(layout.main.time)):
        is_forgotten = log.as_of is not None and name not in layout.tables[log.name]
        source = layout.main.select([name])
        ((empty,),) = log.store.rows(f"SELECT count(*) - count({quoted(name)}) FROM {source}")
        if empty and not is_forgotten:
            message = (
                f"{name!r} is empty in {counted(empty, 'row')} of {log.name}, which nothing is "
                "learned from. Fill it in where it is known."
            )
            yield Notice("events_left_out", name, message)


def _odd_times(log: Log) -> Iterator[Notice]:
    extent = log.extent
    shown = log.design.clock.shown
    time = log.design.layout.main.time
    if extent.strays:
        message = (
            f"{log.name} is taken to run from {shown(extent.first)} to {shown(extent.end)}, "
            f"although it has {counted(extent.strays, 'row')} long before or after. Check those "
            "times, or set the end with --as-of."
        )
        yield Notice("events_left_out", time, message)
    if extent.hole:
        message = (
            f"{log.name} has no rows at all from {log.hole_in_words}, so no cut-off near that is "
            "learned from or scored. If those rows were lost, bring them back, since each answer "
            "rests on its entity's whole history."
        )
        yield Notice("events_missing", time, message)


def _stopped_logs(log: Log) -> Iterator[Notice]:
    for history in log.design.layout.of_entity[1:]:
        steps = log.rows_by_step(history).index
        if len(steps) < _FEWEST_STEPS:
            continue
        if log.extent.end - steps[-1] > max(2 * np.diff(steps).max(), log.horizon.steps / 3):
            message = (
                f"{history.log} ends on {log.design.clock.shown(steps[-1])}, long before "
                f"{log.name}, so every entity counts as having none since. Give a newer one."
            )
            yield Notice("events_missing", None, message)
