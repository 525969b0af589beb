"""Warnings about a log's times: rows without one, strays, a hole, and a related log that stops."""

from collections.abc import Iterator

import numpy as np

from trialbook.errors import Notice
from trialbook.io.cells import counted
from trialbook.problems.events.log import Log
from trialbook.sql.engine import quoted

_FEWEST_STEPS = 50  # with rows, that show a related log's pace


def log_warnings(log: Log) -> list[Notice]:
    return [*log.store.warnings, *_empty_cells(log), *_odd_times(log), *_stopped_logs(log)]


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
            "learned from or scored. If those rows were lost, bring them back."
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
