"""A log and its related tables, read for the first time."""

from dataclasses import replace
from typing import Any, NamedTuple

from trialbook.data.table import Table
from trialbook.errors import InputError, Notice
from trialbook.fitting.precedent import Precedent
from trialbook.lists import joined
from trialbook.problems.events.checks import tables_like_the_log
from trialbook.problems.events.log import Log
from trialbook.problems.events.timing import Horizon
from trialbook.problems.table.training import refuse_writing
from trialbook.related.clock import has_time_of_day
from trialbook.related.column_use import ColumnUse
from trialbook.related.design import Design
from trialbook.related.hindsight import columns_with_hindsight
from trialbook.related.late_columns import steps_to_settle
from trialbook.related.linking import Linker
from trialbook.related.naming import sources_for
from trialbook.related.store import Store
from trialbook.settings import Settings
from trialbook.sql.engine import Connection
from trialbook.sql.expression import Expression

_NEEDED = {"entity": "COLUMN", "outcome": '"count(*) = 0"', "horizon": "90d"}


class OpenLog(NamedTuple):
    log: Log
    use: ColumnUse
    notes: list[str]
    warnings: list[Notice]


def open_log(
    connection: Connection, source: Any, settings: Settings, precedent: Precedent
) -> OpenLog:
    _check_options(source, settings)
    assert settings.entity is not None
    assert settings.outcome is not None
    Expression(settings.outcome, "--outcome").check()  # before a large log is read
    store = Store(connection)
    headers = precedent.of_problem.get("headers")
    for table in sources_for(source, settings, "events", headers):
        store.load(table, settings.time, settings.entity)
    linker = Linker(store, settings.join, settings.drop)
    layout = linker.of_log(settings.entity, settings.time, settings.derive)

    time = layout.main.places[str(layout.main.time)]
    horizon = Horizon.of(
        settings.horizon, layout.main.columns[str(layout.main.time)], has_time_of_day(store, time)
    )
    design = Design(layout, horizon.clock, horizon.steps, " ".join(settings.outcome.split()))
    log = Log.until(store, design, horizon, settings.as_of)
    linker.notes += tables_like_the_log(log)
    is_numeric = not log.outcome_type.startswith(("VARCHAR", "ENUM"))
    settling = steps_to_settle(store, layout.main, design.outcome_columns, horizon.clock)
    log = replace(log, design=replace(design, has_numeric_outcome=is_numeric, settling=settling))
    if settling:
        linker.notes.append(
            f"The outcome is filled in later, so the rows of the last "
            f"{horizon.clock.span_in_words(settling)} give no labels yet."
        )

    hindsight = columns_with_hindsight(store, log.design)
    use = ColumnUse.of(settings, layout, hindsight, is_strict=precedent.command is None)
    return OpenLog(log, use, linker.notes, [*linker.warnings, *use.warnings])


def _check_options(source: Any, settings: Settings) -> None:
    absent = [f"--{name} {example}" for name, example in _NEEDED.items() if settings[name] is None]
    if absent:
        other = " For the next steps of a series, use `forecast`." if len(absent) > 1 else ""
        raise InputError(f"A question about a log also needs {joined(absent)}.{other}")
    if source is None or isinstance(source, Table):
        raise InputError("--entity needs a log. Give its file or its DataFrame.")
    refuse_writing(settings)
    settings.refuse(["target"], "names a column to predict, and a log's --outcome does that")
    settings.refuse(["id", "group"], "is for a plain table; a log's rows go by --entity")
    settings.refuse(["weight"], "is for a plain table; in a log, each entity counts alike")
    settings.refuse(["test_data"], "is for a plain table; a log is tested on its latest cut-offs")
    if settings.split == "random":
        raise InputError(
            "--split random would test a log on outcomes that overlap fitted ones. Leave it out."
        )
