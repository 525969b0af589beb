"""One cell of a row as an SQL expression. NULL stands for NaN, and in a condition for false.

A cell is an `Expression`, or a plain Python value where it is the same for all rows.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Cell = Any
DOUBLE = "DOUBLE PRECISION"

_TERMS_AT_ONCE = 40  # of a sum, since a database limits how deep an expression may be
_BRANCHES = 16  # of a CASE that looks a number up


@dataclass(frozen=True, eq=False)
class Expression:
    parts: tuple[str | Expression, ...]  # SQL, and the expressions within it
    is_double: bool = True  # or else a condition, a text or a whole number
    needs_a_name: bool = False  # as a column of its own
    reads_table: bool = False  # the user's own columns


def sql(*parts: str | Expression, **traits: bool) -> Expression:
    return Expression(parts, **traits)


def condition(*parts: str | Expression) -> Expression:
    return Expression(("(", *parts, ")"), is_double=False)


def part(cell: Cell) -> str | Expression:
    """Give a cell as it stands in another expression. This is where a user's text is quoted."""
    if isinstance(cell, Expression):
        return cell
    if isinstance(cell, str):
        return "'" + cell.replace("'", "''") + "'"
    if isinstance(cell, bool | np.bool_):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, int | np.integer):
        return str(cell)
    if math.isnan(cell):
        return "NULL"
    digits = repr(float(cell)).removesuffix(".0")
    return digits if "e" in digits else f"{digits}e0"  # without which it would be a decimal


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def is_constant(cell: Cell, value: float | None = None) -> bool:
    return not isinstance(cell, Expression) and (value is None or cell == value)


def joined(separator: str, cells: Iterable[Cell]) -> list[str | Expression]:
    return [piece for cell in cells for piece in (separator, part(cell))][1:]


def case(branches: Sequence[tuple[Cell, Cell]], otherwise: Cell, is_double: bool = True) -> Cell:
    """Give the value of the first branch whose condition holds."""
    parts: list[str | Expression] = []
    for holds, value in branches:
        if is_constant(holds, True):
            otherwise = value
            break
        if not is_constant(holds):
            parts += [" WHEN ", holds, " THEN ", part(value)]
    if not parts:
        return otherwise
    if not is_constant(otherwise) and otherwise.parts[:2] == ("CASE", " WHEN "):
        return Expression(("CASE", *parts, *otherwise.parts[1:]), is_double)
    return Expression(("CASE", *parts, " ELSE ", part(otherwise), " END"), is_double)


def total(cells: Iterable[Cell], is_double: bool = True) -> Cell:
    terms = [cell for cell in cells if not is_constant(cell, 0)]
    if all(map(is_constant, terms)):
        return sum(terms, 0.0 if is_double else 0)
    if len(terms) == 1:
        return terms[0]
    if len(terms) == 2:
        return sql("(", *joined(" + ", terms), ")", is_double=is_double)
    sums = [
        sql("(", *joined("\n      + ", terms[at : at + _TERMS_AT_ONCE]), ")", needs_a_name=True)
        for at in range(0, len(terms), _TERMS_AT_ONCE)
    ]
    return total(sums)


def first_greatest(cells: Sequence[Cell], values: Sequence[Cell], is_double: bool) -> Cell:
    """Give the value at the place of the greatest cell. SQLite has no GREATEST."""
    branches = []
    for at, cell in enumerate(cells[:-1]):
        comparisons = [sql(part(cell), " >= ", part(other)) for other in cells[at + 1 :]]
        branches.append((condition(*joined(" AND ", comparisons)), values[at]))
    return case(branches, values[-1], is_double)


def looked_up(key: Cell, keys: np.ndarray, values: np.ndarray) -> Cell:
    """`keys` are sorted whole numbers, and the last of the `values` is for any other."""
    is_double = values.dtype.kind == "f"
    other = values[-1]
    differs = values[:-1] != other
    keys = keys[differs]
    values = values[:-1][differs]
    distinct = list(dict.fromkeys(values.tolist()))
    if len(distinct) <= _BRANCHES:
        branches = [(is_among(key, keys[values == value].tolist()), value) for value in distinct]
        return case(branches, other, is_double)
    branches = []
    for run in np.array_split(
        np.arange(len(keys)), min(_BRANCHES, math.ceil(len(keys) / _BRANCHES))
    ):
        within = looked_up(key, keys[run], np.append(values[run], np.array([other], values.dtype)))
        branches.append((condition(part(key), f" <= {keys[run[-1]]}"), within))
    return case(branches, other, is_double)


def is_among(cell: Cell, values: Sequence[Cell]) -> Cell:
    if is_constant(cell) or not values:
        return is_constant(cell) and cell in values
    if len(values) == 1:
        return condition(cell, " = ", part(values[0]))
    return condition(cell, " IN (", *joined(", ", values), ")")
