"""A graph of steps that is written as NumPy code is, whatever the format that it ends in."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from trialbook.exporting.description.trees import Trees


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph. A number or array that meets it becomes a constant of its type."""

    graph: Graph
    name: str
    dtype: Any
    __array_ufunc__ = None  # so that `array * tensor` comes here too

    def apply(self, operator: str, *others: Any, **attributes: Any) -> Tensor:
        """Apply an operator whose operands and result all have this tensor's type."""
        operands = [self, *map(self._alike, others)]
        return self.graph.node(operator, operands, self.dtype, **attributes)

    def __add__(self, other: Any) -> Tensor:
        return self if _is_just(other, 0) else self.apply("Add", other)

    def __sub__(self, other: Any) -> Tensor:
        return self if _is_just(other, 0) else self.apply("Sub", other)

    def __mul__(self, other: Any) -> Tensor:
        return self if _is_just(other, 1) else self.apply("Mul", other)

    def __truediv__(self, other: Any) -> Tensor:
        return self if _is_just(other, 1) else self.apply("Div", other)

    def __floordiv__(self, other: Any) -> Tensor:
        return (self / other).apply("Floor")

    def __mod__(self, other: Any) -> Tensor:
        return self - self // other * other

    def __matmul__(self, other: Any) -> Tensor:
        return self.apply("MatMul", other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: Any) -> Tensor:
        return self._alike(other).apply("Sub", self)

    def __rtruediv__(self, other: Any) -> Tensor:
        return self._alike(other).apply("Div", self)

    def __neg__(self) -> Tensor:
        return self.apply("Neg")

    def __lt__(self, other: Any) -> Tensor:
        return self._compared("Less", other)

    def __le__(self, other: Any) -> Tensor:
        return self._compared("LessOrEqual", other)

    def __gt__(self, other: Any) -> Tensor:
        return self._compared("Greater", other)

    def __ge__(self, other: Any) -> Tensor:
        return self._compared("GreaterOrEqual", other)

    def equals(self, other: Any) -> Tensor:
        return self._compared("Equal", other)

    def is_nan(self) -> Tensor:
        return self.graph.node("IsNaN", [self], bool)

    def exp(self) -> Tensor:
        return self.apply("Exp")

    def log(self) -> Tensor:
        return self.apply("Log")

    def softmax(self) -> Tensor:
        return self.apply("Softmax", axis=1)

    def maximum(self, other: Any) -> Tensor:
        """Here and in `minimum` NaN stays NaN, which the operator `Max` does not promise."""
        return self.replaced(self < other, other)

    def minimum(self, other: Any) -> Tensor:
        return self.replaced(self > other, other)

    def clip(self, low: Any, high: Any) -> Tensor:
        return self.maximum(low).minimum(high)

    def replaced(self, where: Tensor, value: Any) -> Tensor:
        return self.graph.node("Where", [where, self._alike(value), self], self.dtype)

    def astype(self, dtype: Any) -> Tensor:
        if np.dtype(dtype) == np.dtype(self.dtype):
            return self
        return self.graph.node("Cast", [self], dtype)

    def columns(self, positions: Any) -> Tensor:
        """Give `self[:, positions]`."""
        return self.graph.node("Gather", [self, self._whole(positions)], self.dtype, axis=1)

    def look_up(self, table: np.ndarray) -> Tensor:
        """Give `table[self]`."""
        return self.graph.node("Gather", [self.graph.constant(table), self], table.dtype)

    def mapped(self, keys: np.ndarray, values: np.ndarray, default: Any) -> Tensor:
        """Give each key's value, as a dictionary would."""
        return self.graph.node(
            "LabelEncoder",
            [self],
            values.dtype,
            keys_tensor=keys,
            values_tensor=values,
            default_tensor=np.array([default], values.dtype),
        )

    def reshaped(self, *row_shape: int) -> Tensor:
        """Give each row this shape; with none, the result is a vector."""
        return self.graph.node("Reshape", [self, self._whole([-1, *row_shape])], self.dtype)

    def reduced(self, operator: str, axis: int = 1, keep: bool = True) -> Tensor:
        """`operator` is `Sum`, `Mean`, `Min`, `Max` or `Prod`."""
        operands = [self, self._whole([axis])]
        return self.graph.node(f"Reduce{operator}", operands, self.dtype, keepdims=int(keep))

    def argmax(self) -> Tensor:
        """Give a column with each row's first greatest position."""
        return self.graph.node("ArgMax", [self], np.int64, axis=1)

    def _compared(self, operator: str, other: Any) -> Tensor:
        return self.graph.node(operator, [self, self._alike(other)], bool)

    def _alike(self, other: Any) -> Tensor:
        if isinstance(other, Tensor):
            return other.astype(self.dtype)
        return self.graph.constant(np.asarray(other, self.dtype))

    def _whole(self, numbers: Any) -> Tensor:
        return self.graph.constant(np.asarray(numbers, np.int64))


class Table(NamedTuple):
    """Values by whole numbers."""

    keys: np.ndarray  # sorted
    values: np.ndarray  # one for each key, and a last one for any other

    @classmethod
    def by_position(cls, values: np.ndarray) -> Table:
        return cls(np.arange(len(values) - 1), values)


class Graph(ABC):
    """What a format must be able to write. A tensor's first dimension is the rows."""

    @abstractmethod
    def input(self, name: str, kind: str) -> Tensor:
        """Give a vector: a category's texts, numbers, or a date's seconds since 1970."""

    @abstractmethod
    def constant(self, values: np.ndarray) -> Tensor: ...

    @abstractmethod
    def node(
        self, operator: str, operands: Sequence[Tensor], dtype: Any, **attributes: Any
    ) -> Tensor:
        """Apply an operator, which has the name and the meaning that ONNX gives it."""

    @abstractmethod
    def by_column(self, keys: Tensor, tables: Sequence[Table]) -> Tensor:
        """Look up each column of whole numbers in a table of its own."""

    @abstractmethod
    def through_trees(self, trees: Trees, x: Tensor, width: int) -> Tensor:
        """Give (rows, outputs). `x` has `width` columns, of values in single precision."""


def side_by_side(blocks: Sequence[Tensor]) -> Tensor:
    first, *others = blocks
    return first.apply("Concat", *others, axis=1) if others else first


def _is_just(value: Any, number: int) -> bool:
    return isinstance(value, int | float) and value == number
