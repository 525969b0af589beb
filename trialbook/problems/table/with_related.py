"""What the models of a log and of a table with related ones share: they take several tables."""

import os
import shlex
from collections.abc import Mapping, Sequence
from typing import Any
from warnings import warn

import numpy as np
import pandas as pd

from trialbook.data.loading import identify
from trialbook.data.table import Column
from trialbook.errors import InputError, Notice
from trialbook.io.cells import as_text, folded, listed
from trialbook.io.dialect import DIALECT
from trialbook.io.records import as_frame
from trialbook.logins import without_secrets
from trialbook.models.model import Member, Model
from trialbook.problems.interface import Answers
from trialbook.problems.table.schema import schema_of
from trialbook.related.design import Design
from trialbook.settings import Settings


class AnswersOfTables(Answers):
    @property
    def libraries(self) -> Sequence[str]:
        return ["duckdb", "pyarrow"]

    def check_export(self) -> None:
        raise InputError(
            "An export cannot carry the joins by which this model works out its features. Use "
            "`predict`, or serve it with `mlflow models serve`."
        )


class ModelOfTables:
    """`result.model`: it takes raw tables, and works out its own features."""

    def __init__(self, model: Model) -> None:
        self._model = model

    @property
    def members(self) -> tuple[Member, ...]:
        return self._model.members

    def predict(self, table: Any, **options: Any) -> pd.DataFrame:
        """Answer as `trialbook.predict` does, with its `related`, `as_of`, `top` and `explain`."""
        warnings: list[Notice] = []
        settings = Settings.of(options, "predict")
        settings.refuse(["output"], "is for `trialbook.predict`")
        (answers,) = self._model.answers().of_table(as_frame(table), settings, warnings, False)
        answers.attrs.pop(DIALECT, None)
        for notice in warnings:
            warn(f"[{notice.code}] {notice.message}", stacklevel=2)
        return answers

    def __repr__(self) -> str:
        return repr(self._model)


def tables_of_request(request: Any, design: Design) -> tuple[pd.DataFrame, dict[str, Any] | None]:
    """A request is the main table's rows, or a mapping from each table's name to its rows."""
    main = design.layout.main.table
    own_columns = set(map(folded, design.layout.tables[main]))
    if not isinstance(request, Mapping) or set(map(folded, request)) & own_columns - {folded(main)}:
        return _as_table(request, main), None
    tables = {str(name): _as_table(rows, name) for name, rows in request.items()}
    named = [name for name in tables if folded(name) == folded(main)]
    others = [name for name in tables if folded(name) not in map(folded, design.headers)]
    if not named and len(others) != 1:
        raise InputError(
            f"The request has {listed(tables, 12)}, and lacks {main!r}. Give each table's rows "
            f"under its name: {listed(design.needed, 12)}."
        )
    return tables.pop((named or others)[0]), tables


def _as_table(rows: Any, name: str) -> pd.DataFrame:
    rows = as_frame(rows)
    try:
        return pd.DataFrame(rows.tolist() if isinstance(rows, np.ndarray) else rows)
    except ValueError, TypeError:
        raise InputError(f"The rows of {name!r} are no table. Give a list of records.") from None


def schema_with_tables(model: Model, design: Design, own: Sequence[Column]) -> dict[str, Any]:
    """`columns` are the main table's, and `related` has those of each other."""
    related = {
        table: [{"name": column.name, "kind": column.kind, "required": True} for column in columns]
        for table, columns in design.needed.items()
        if table != design.layout.main.table
    }
    of_tables = {"table": design.layout.main.table, "related": related}
    return schema_of(model, own) | of_tables | {"features": [c.name for c in model.columns]}


def example_tables(
    design: Design, time: Any, record: dict[str, Any] | None = None
) -> dict[str, Any]:
    """Make up a request with one row of each table. `record` is the main table's, if known."""
    layout = design.layout
    if isinstance(time, np.datetime64):
        time = as_text(pd.Timestamp(time))
    times = {log.places[str(log.time)] for log in layout.logs.values()}

    def cell(table: str, column: Column) -> Any:
        if (table, column.name) in times:
            return time
        if column.kind == "date":
            return "2024-01-01"
        return True if column.spelling.get("condition") else 1 if column.kind == "number" else "1"

    tables = {
        table: [{column.name: cell(table, column) for column in columns}]
        for table, columns in design.needed.items()
    }
    if record:
        tables[layout.main.table] = [record]
    if len(tables) == 1:
        return {"dataframe_records": tables[layout.main.table]}
    return {"inputs": tables}


def refuse_overwriting(settings: Settings, sources: Sequence[Any]) -> None:
    """The answers do not hold these tables' rows, which would be lost."""
    if not (settings.output and os.path.exists(settings.output)):
        return
    related = settings.related or []
    for table in [*sources, *(related.values() if isinstance(related, Mapping) else related)]:
        path = identify(table)[1]
        if path and os.path.exists(path) and os.path.samefile(path, settings.output):
            raise InputError(f"--output would overwrite {identify(table)[0]}. Name another file.")


def related_in_command(settings: Settings) -> str:
    """Write --related as it was given, with a file's name in place of each DataFrame."""
    related = settings.related or {}
    if not isinstance(related, Mapping):
        related = {f"table_{number}": table for number, table in enumerate(related, 1)}
    files = [
        without_secrets(os.fspath(table)) if identify(table)[1] else f"{name}.csv"
        for name, table in related.items()
    ]
    return f" --related {shlex.join(files)}" if files else ""
