"""Parameters with a value for each of the user's columns → a value for each column of the matrix.

They are given by name, as {"price": 1} or price:1, or by position among the features in the
table's order.
"""

import ast
import json
import re
from typing import Any

import numpy as np

from trialbook.data.loading import resolve
from trialbook.errors import InputError
from trialbook.families.fold_data import FoldData
from trialbook.families.parameters import from_text
from trialbook.io.cells import listed

PER_COLUMN = ("monotone_constraints", "interaction_constraints", "feature_weights")


def parse_per_column(name: str, given: Any) -> Any:
    """As a list or a dict of JSON values."""
    value = given
    if isinstance(given, str):
        try:
            value = ast.literal_eval(given.strip())
        except (ValueError, SyntaxError):
            parts = [
                re.fullmatch(r"(.+)[:=]([^:=]+)", part) for part in given.strip("{} ").split(",")
            ]
            value = (
                {p[1].strip(): from_text(p[2].strip()) for p in parts if p} if all(parts) else None
            )
    value = [value] if isinstance(value, int) else value
    try:
        value = json.loads(json.dumps(value, default=lambda each: each.tolist()))
    except (AttributeError, TypeError):
        value = None
    if not isinstance(value, list if name == "interaction_constraints" else list | dict):
        form = '[["a", "b"], ["c"]]' if name == "interaction_constraints" else "column:1,other:-1"
        raise InputError(f"{name}={given} is not understood. Write it as {form}.")
    return value


def for_matrix(name: str, given: Any, data: FoldData) -> list[Any]:
    columns = [column.name for column in data.columns]
    features = data.preparation.features
    if name == "interaction_constraints":
        groups = [
            {_column(name, each, columns) for each in np.array(group, object).ravel()}
            for group in given
        ]
        return [
            [at for at, each in enumerate(features) if group.issuperset(each.columns)]
            for group in groups
        ]
    if isinstance(given, list):
        if len(given) > len(columns) or (name == "feature_weights" and len(given) < len(columns)):
            raise InputError(
                f"{name} has {len(given)} values for the {len(columns)} features "
                f"{listed(columns, 10)}. Give them by name, as column:1."
            )
        given = dict(zip(columns, given, strict=False))
    values = {_column(name, column, columns): value for column, value in given.items()}
    if name == "feature_weights":
        if not all(isinstance(value, int | float) and value >= 0 for value in values.values()):
            raise InputError("feature_weights must be numbers of at least 0.")
        return [values.get(feature.columns[0], 1) for feature in features]
    for column in data.columns:
        if (value := values.get(column.name, 0)) not in (-1, 0, 1):
            raise InputError(f"{name} has {value!r} for {column.name!r}. Give 1, -1 or 0.")
        if value and column.kind != "number":
            raise InputError(
                f"{name} constrains {column.name!r}, which is a {column.kind}; only a number can "
                "be. Give the constraints by name, as column:1."
            )
    return [int(values.get(feature.columns[0], 0)) for feature in features]


def _column(parameter: str, given: Any, columns: list[str]) -> str:
    if isinstance(given, int) and 0 <= given < len(columns):
        return columns[given]
    return resolve(str(given), columns, parameter)
