"""Parameters with a value for each of the user's columns → a value for each column of the matrix.

They are given by name, as {"price": 1} or price:1, or by position among the features in the
table's order.
"""

import ast
import json
import re
from contextlib import suppress
from typing import Any

import numpy as np

from trialbook.data.loading import resolve
from trialbook.errors import InputError
from trialbook.families.fold_data import FoldData
from trialbook.families.parameters import from_text
from trialbook.io.cells import listed

PER_COLUMN = ("monotone_constraints", "interaction_constraints", "feature_weights")


def parse_per_column(name: str, given: Any) -> Any:
    """Give the value as a list or a dict of JSON values."""
    value = _from_words(given) if isinstance(given, str) else given
    if isinstance(value, int):
        value = [value]
    try:
        value = json.loads(json.dumps(value, default=lambda array: array.tolist()))
    except AttributeError, TypeError:
        value = None
    if name == "interaction_constraints" and not isinstance(value, list):
        raise InputError(f'{name}={given} is not understood. Write it as [["a", "b"], ["c"]].')
    if not isinstance(value, list | dict):
        raise InputError(f"{name}={given} is not understood. Write it as column:1,other:-1.")
    return value


def for_matrix(name: str, given: Any, data: FoldData) -> list[Any]:
    if name == "interaction_constraints":
        return _interactions(given, data)
    values = _by_column(name, given, [column.name for column in data.columns])
    if name == "feature_weights":
        return _feature_weights(values, data)
    return _directions(values, data)


def _from_words(given: str) -> Any:
    """Read a Python literal, or `column:1,other:-1`. Anything else gives None."""
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(given.strip())
    values = {}
    for part in given.strip("{} ").split(","):
        pair = re.fullmatch(r"(.+)[:=]([^:=]+)", part)
        if not pair:
            return None
        values[pair[1].strip()] = from_text(pair[2].strip())
    return values


def _interactions(groups: list[Any], data: FoldData) -> list[list[int]]:
    columns = [column.name for column in data.columns]
    features = data.preparation.features
    found = []
    for group in groups:
        members = np.array(group, object).ravel()
        names = {_column("interaction_constraints", member, columns) for member in members}
        found.append(
            [at for at, feature in enumerate(features) if names.issuperset(feature.columns)]
        )
    return found


def _by_column(name: str, given: Any, columns: list[str]) -> dict[str, Any]:
    if isinstance(given, list):
        is_short = name == "feature_weights" and len(given) < len(columns)
        if is_short or len(given) > len(columns):
            raise InputError(
                f"{name} has {len(given)} values for the {len(columns)} features "
                f"{listed(columns, 10)}. Give them by name, as column:1."
            )
        given = dict(zip(columns, given, strict=False))
    return {_column(name, column, columns): value for column, value in given.items()}


def _feature_weights(values: dict[str, Any], data: FoldData) -> list[float]:
    if not all(isinstance(value, int | float) and value >= 0 for value in values.values()):
        raise InputError("feature_weights must be numbers of at least 0.")
    return [values.get(feature.columns[0], 1) for feature in data.preparation.features]


def _directions(values: dict[str, Any], data: FoldData) -> list[int]:
    for column in data.columns:
        value = values.get(column.name, 0)
        if value not in (-1, 0, 1):
            raise InputError(
                f"monotone_constraints has {value!r} for {column.name!r}. Give 1, -1 or 0."
            )
        if value and column.kind != "number":
            raise InputError(
                f"monotone_constraints constrains {column.name!r}, which is a {column.kind}; only "
                "a number can be. Give the constraints by name, as column:1."
            )
    if any(values.values()) and data.preparation.encoding.generated != "none":
        raise InputError("Generated columns would evade monotone_constraints. Use --monotone.")
    return [int(values.get(feature.columns[0], 0)) for feature in data.preparation.features]


def _column(parameter: str, given: Any, columns: list[str]) -> str:
    if isinstance(given, int) and 0 <= given < len(columns):
        return columns[given]
    return resolve(str(given), columns, parameter)
