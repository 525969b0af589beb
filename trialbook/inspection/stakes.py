"""--rank-by: what is at stake in each row, worked out from its columns and its answers."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.conform import row_numbers_of
from trialbook.data.derived import as_input, evaluated
from trialbook.data.kinds import type_columns
from trialbook.data.rows import TypedRows, as_floats
from trialbook.errors import Notice
from trialbook.io.grid import Grid
from trialbook.io.options import ReadOptions
from trialbook.sql.expression import Expression

_REMEDY = "Give a number for each row, such as probability_True * spend."


def stakes(
    text: str, answers: Mapping[str, Any], rows: TypedRows, cells: pd.DataFrame
) -> tuple[np.ndarray, list[Notice]]:
    """`rows` are the model's columns as it read them, and `cells` all columns as written.

    An answer hides a column of its name, such as an earlier model's.
    """
    expression = Expression(text, "--rank-by")
    typed = rows.to_frame().assign(**answers)
    every = {str(name): column for name, column in cells.reset_index(drop=True).items()}
    every |= dict(typed.items())
    names = list(dict.fromkeys(expression.columns_among({name: name for name in every}).values()))

    spelling = cells.attrs.get("spelling", {})
    grid = Grid(
        names,
        [every[name] for name in names],
        row_numbers_of(cells),
        separator=spelling.get("separator"),
    )
    options = ReadOptions(decimal=spelling.get("decimal"), date_order=spelling.get("order"))
    categories = [name for name in names if name in typed and typed[name].dtype.kind in "Ob"]
    options = replace(options, kind=dict.fromkeys(categories, "category"))
    frame, columns = type_columns(grid, options, ())
    inputs = [as_input(column, frame[column.name]) for column in columns]
    kind, values = evaluated(expression, inputs, TypedRows.of(frame), _REMEDY)
    if kind == "category":
        raise expression.refusal(f"gives text. {_REMEDY}")
    return as_floats(values), grid.warnings
