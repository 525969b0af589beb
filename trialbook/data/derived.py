"""--derive: a column that is worked out from the others of its row."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.rows import Categories, TypedRows
from trialbook.data.table import Column, Kind
from trialbook.errors import InputError
from trialbook.io.cells import as_categories, folded
from trialbook.io.dates import DATE_TYPE
from trialbook.sql.engine import connect, quoted
from trialbook.sql.expression import Expression

DERIVE_REMEDY = "Give an expression of one row's columns, such as total / tenure."
SQL_TYPES = {"number": "DOUBLE", "date": "TIMESTAMP", "category": "VARCHAR", "text": "VARCHAR"}
_NUMBER_TYPES = ("INT", "DECIMAL", "DOUBLE", "FLOAT", "BOOLEAN")


def with_derived(
    frame: pd.DataFrame, columns: Sequence[Column], formulas: Mapping[str, str], target: str
) -> tuple[pd.DataFrame, tuple[Column, ...]]:
    """Add the columns in their order, so that each may read those before it."""
    by_name = {column.name: column for column in columns}
    for name, formula in formulas.items():
        check_name_is_free(name, [*by_name, target])
        expression = Expression(formula, "--derive")
        read = expression.columns_among({known: known for known in [*by_name, target]}).values()
        if target in read:
            raise expression.refusal(
                f"reads the target {target!r}, which new rows lack. Use the other columns."
            )
        inputs = tuple(as_input(by_name[known], frame[known]) for known in dict.fromkeys(read))
        kind, values = evaluated(expression, inputs, TypedRows.of(frame))
        frame = frame.assign(**TypedRows({name: values}, len(frame)).to_frame())
        missing = int(frame[name].isna().sum())
        by_name[name] = Column(name, kind, missing, formula=formula, inputs=inputs)
    return frame, tuple(by_name.values())


def check_name_is_free(name: str, taken: Sequence[str]) -> None:
    if folded(name) in map(folded, taken):
        raise InputError(f"--derive names {name!r}, which is a column already. Give a new name.")


def derived_values(column: Column, rows: TypedRows) -> Any:
    """Work out a derived column, from rows that have the columns that it is made of."""
    assert column.formula
    inputs = {
        part.name: derived_values(part, rows) if part.formula else rows[part.name]
        for part in column.inputs
    }
    expression = Expression(column.formula, "--derive")
    return evaluated(expression, column.inputs, TypedRows(inputs, len(rows)))[1]


def as_input(column: Column, cells: pd.Series) -> Column:
    """Mark a column of True and False, which SQL should see as conditions and not as text."""
    column = replace(column, left_out=None, reason=None)
    if column.kind != "category" or len(cells.cat.categories) > 2:
        return column
    is_condition = {level.lower() for level in cells.cat.categories} <= {"true", "false"}
    return replace(column, spelling=column.spelling | {"condition": is_condition})


def sql_type(column: Column) -> str:
    return "BOOLEAN" if column.spelling.get("condition") else SQL_TYPES[column.kind]


def kind_of_type(type_name: str, expression: Expression) -> Kind:
    """A condition counts as a number: 1 or 0."""
    is_one_value = not type_name.endswith("]") and not type_name.startswith(("STRUCT", "MAP"))
    if is_one_value and type_name.startswith(("VARCHAR", "ENUM")):
        return "category"
    if is_one_value and type_name.startswith(("DATE", "TIMESTAMP")):
        return "date"
    if is_one_value and any(word in type_name for word in _NUMBER_TYPES):
        return "number"
    raise expression.refusal(f"gives {type_name}. Make it a number, a condition, a text or a date.")


def as_kind(sql: str, type_name: str, kind: Kind) -> str:
    """Cast an expression's value. A span of time is in days, and 1 / 0 is missing."""
    if type_name == "INTERVAL":
        return f"epoch({sql}) / 86400"
    cast = f"CAST({sql} AS {SQL_TYPES[kind]})"
    return cast if kind == "category" else f"CASE WHEN isfinite({cast}) THEN {cast} END"


def evaluated(
    expression: Expression, inputs: Sequence[Column], rows: TypedRows, remedy: str = DERIVE_REMEDY
) -> tuple[Kind, Any]:
    if not inputs:
        raise expression.refusal(f"reads no column. {remedy}")
    by_name = {column.name: column for column in inputs}
    names = expression.columns_among({name: name for name in by_name})
    sql = expression.sql({name: quoted(column) for name, column in names.items()})
    cells = {f"c{at}": rows[column.name] for at, column in enumerate(inputs)}
    typed = [
        f"CAST(c{at} AS {sql_type(column)}) AS {quoted(column.name)}"
        for at, column in enumerate(inputs)
    ]
    with connect() as connection, expression.running(remedy):
        connection.register("cells", TypedRows(cells, len(rows)).to_frame())
        source = f"FROM (SELECT {', '.join(typed)} FROM cells)"
        connection.sql(f"SELECT 1 {source} WHERE {sql} IS NULL")  # which refuses an aggregate
        type_name = str(connection.sql(f"SELECT {sql} {source}").types[0])
        kind = kind_of_type(type_name, expression)
        values = connection.sql(f"SELECT {as_kind(sql, type_name, kind)} AS x {source}").df()["x"]
    if kind == "category":
        categorical = as_categories(values)[0]
        return kind, Categories(categorical.codes, categorical.categories)
    return kind, values.to_numpy(DATE_TYPE if kind == "date" else np.float64)
