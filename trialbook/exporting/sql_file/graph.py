"""A `Graph` whose tensors are arrays of SQL expressions, for one row."""

import math
import operator as python
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from trialbook.exporting.description.graph import Graph, Table, Tensor
from trialbook.exporting.description.trees import Trees
from trialbook.exporting.sql_file import reading
from trialbook.exporting.sql_file.expressions import (
    Cell,
    case,
    condition,
    first_greatest,
    is_constant,
    looked_up,
    part,
    sql,
    total,
)
from trialbook.exporting.sql_file.trees import sums_of_trees

_LARGEST_EXPONENT = 300.0  # PostgreSQL fails where a result is too large or too small for a double
_DAYS_BEFORE_1970 = 719_468  # from 1 March of the year 0
_FUNCTIONS = {"Abs": "abs", "Floor": "floor", "Log": "ln", "Round": "round", "Sqrt": "sqrt"}
_COMPARISONS = {
    "Less": ("<", python.lt),
    "LessOrEqual": ("<=", python.le),
    "Greater": (">", python.gt),
    "GreaterOrEqual": (">=", python.ge),
    "Equal": ("=", python.eq),
}


class SqlGraph(Graph):
    def __init__(self) -> None:
        self.readable: list[Cell] = []  # conditions, on which a row gets answers
        self._cells: dict[str, np.ndarray] = {}  # by the tensors' names

    def cells(self, tensor: Tensor) -> np.ndarray:
        return self._cells[tensor.name]

    def input(self, name: str, kind: str) -> Tensor:
        if kind == "category":
            return self._tensor([reading.read_category(name).value], object)
        value, is_readable = (reading.read_date if kind == "date" else reading.read_number)(name)
        self.readable.append(is_readable)
        if kind == "number":
            return self._tensor([value], float)
        year, month, day, seconds = (self._tensor([p], float) for p in reading.parts_of_date(value))
        return _days_since_1970(year, month, day) * 86_400 + seconds

    def constant(self, values: np.ndarray) -> Tensor:
        return self._tensor(values, values.dtype)

    def node(
        self, operator: str, operands: Sequence[Tensor], dtype: Any, **attributes: Any
    ) -> Tensor:
        arrays = list(map(self.cells, operands))
        is_double = np.dtype(dtype).kind == "f"
        cells: Any
        if operator == "Cast" and np.dtype(operands[0].dtype) != bool:
            cells = arrays[0]  # single precision matters only to trees, which allow for it
        elif operator == "Gather" and "axis" not in attributes:
            table = Table.by_position(arrays[0].astype(dtype))
            cells = [_values_of(key, table) for key in arrays[1].flat]
            cells = np.array(cells, object).reshape(arrays[1].shape + table.values.shape[1:])
        elif operator == "LabelEncoder":
            keys, places, (other,) = attributes.values()
            cells = [reading.place_of_text(arrays[0][0], keys, places, other)]
        elif operator in _OF_ARRAYS:
            cells = _OF_ARRAYS[operator](*arrays, **attributes)
        else:
            of_cells = partial(_of_cells, operator, is_double)
            cells = np.frompyfunc(of_cells, len(arrays), 1)(*arrays)
        return self._tensor(cells, dtype)

    def by_column(self, keys: Tensor, tables: Sequence[Table]) -> Tensor:
        cells = list(map(_values_of, self.cells(keys)[0], tables, strict=True))
        return self._tensor([cells], tables[0].values.dtype)

    def through_trees(self, trees: Trees, x: Tensor, width: int) -> Tensor:
        return self._tensor([sums_of_trees(trees, self.cells(x)[0])], x.dtype)

    def _tensor(self, cells: Any, dtype: Any) -> Tensor:
        name = str(len(self._cells))
        self._cells[name] = np.array(cells, object)
        return Tensor(self, name, dtype)


def _days_since_1970(year: Tensor, month: Tensor, day: Tensor) -> Tensor:
    """By Howard Hinnant's `days_from_civil`, whose years begin in March."""
    year = year - (month < 3)
    day_of_year = (153 * ((month + 9) % 12) + 2) // 5 + day - 1
    leap_days = year // 4 - year // 100 + year // 400
    return 365 * year + leap_days + day_of_year - _DAYS_BEFORE_1970


def _values_of(key: Cell, table: Table) -> Cell:
    if table.values.ndim == 1:
        return looked_up(key, *table)
    return [looked_up(key, table.keys, values) for values in table.values.T]


def _of_cells(operator: str, is_double: bool, first: Cell, *others: Cell) -> Cell:
    """Apply an operator that takes one cell of each operand."""
    if operator in _COMPARISONS:
        return _compared(operator, first, *others)
    if operator in _FUNCTIONS:
        return sql(f"{_FUNCTIONS[operator]}(", part(first), ")")
    match operator, others:
        case "Add", (second,):
            return total([first, second], is_double)
        case "Sub", (second,):
            return total([first, _times(-1, second, is_double)], is_double)
        case "Neg", ():
            return _times(-1, first, is_double)
        case "Mul", (second,):
            return _times(first, second, is_double)
        case "Div", (second,):
            return _divided(first, second)
        case "Exp", ():
            return _exp(first)
        case "IsNaN", ():
            return math.isnan(first) if is_constant(first) else condition(first, " IS NULL")
        case "Or", (second,):
            return condition(part(first), " OR ", part(second))
        case "Where", (value, otherwise):
            is_idle = is_constant(value) and is_constant(otherwise, value)
            return otherwise if is_idle else case([(first, value)], otherwise, is_double)
        case "Cast", ():  # of a condition
            return case([(first, 1.0)], 0.0) if is_double else case([(first, 1)], 0, False)
    raise NotImplementedError(operator)


def _compared(operator: str, first: Cell, second: Cell) -> Cell:
    sign, compare = _COMPARISONS[operator]
    if is_constant(first) and is_constant(second):
        return bool(compare(first, second))
    if is_constant(second) and not math.isfinite(second):  # which no cell ever is
        return condition(first, " IS NOT NULL") if compare(0, second) else False
    return condition(part(first), f" {sign} ", part(second))


def _times(first: Cell, second: Cell, is_double: bool = True) -> Cell:
    if is_constant(first) and is_constant(second):
        return first * second
    for factor, other in ((first, second), (second, first)):
        if is_constant(factor, 0):
            return factor
        if is_constant(factor, 1):
            return other
    return sql("(", part(first), " * ", part(second), ")", is_double=is_double)


def _divided(first: Cell, second: Cell) -> Cell:
    if is_constant(second, 1):
        return first
    divisor = part(second) if is_constant(second) else sql("nullif(", second, ", 0)")
    return sql("(", part(first), " / ", divisor, ")")


def _exp(cell: Cell) -> Cell:
    limits = [
        (_compared("Less", cell, -_LARGEST_EXPONENT), -_LARGEST_EXPONENT),
        (_compared("Greater", cell, _LARGEST_EXPONENT), _LARGEST_EXPONENT),
    ]
    return sql("exp(", part(case(limits, cell)), ")")


def _greatest(cells: Sequence[Cell]) -> Cell:
    return first_greatest(cells, cells, is_double=True)


def _softmax(scores: np.ndarray, axis: int) -> list[list[Cell]]:
    (cells,) = scores
    shift = _times(-1, _greatest(cells))
    powers = [_exp(total([cell, shift])) for cell in cells]
    whole = total(powers)
    return [[_divided(power, whole) for power in powers]]


def _matrix_product(x: np.ndarray, weights: np.ndarray) -> list[list[Cell]]:
    return [[total(map(_times, x[0], column, strict=True)) for column in weights.T]]


def _reduced(
    function: Callable[[Sequence[Cell]], Cell], cells: np.ndarray, axes: np.ndarray, keepdims: int
) -> np.ndarray:
    (axis,) = axes
    lines = np.moveaxis(cells, axis, -1)
    results = np.array([function(line) for line in lines.reshape(-1, lines.shape[-1])], object)
    results = results.reshape(lines.shape[:-1])
    return np.expand_dims(results, axis) if keepdims else results


def _arg_max(cells: np.ndarray, axis: int) -> list[list[Cell]]:
    return [[first_greatest(cells[0], range(len(cells[0])), is_double=False)]]


_OF_ARRAYS: dict[str, Callable[..., Any]] = {
    "ArgMax": _arg_max,
    "Concat": lambda *blocks, axis: np.concatenate(blocks, axis),
    "Gather": lambda cells, positions, axis: cells.take(positions.astype(int), axis),
    "MatMul": _matrix_product,
    "ReduceMax": partial(_reduced, _greatest),
    "ReduceProd": partial(_reduced, partial(reduce, _times)),
    "ReduceSum": partial(_reduced, total),
    "Reshape": lambda cells, shape: cells.reshape(shape.astype(int)),
    "Softmax": _softmax,
}
