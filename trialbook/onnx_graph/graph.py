"""An ONNX graph that is written as NumPy code is. A step that two members share is made once."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

# The oldest versions that have trees in double precision, which ONNX Runtime runs from 1.21 on.
_OPSETS = {"": 21, "ai.onnx.ml": 5}
_IR_VERSION = 10
_ML_OPERATORS = ("LabelEncoder", "TreeEnsemble")
ROWS = "rows"  # the name of every tensor's first dimension


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph. A number or array that meets it becomes a constant of its type."""

    graph: "Graph"
    name: str
    dtype: Any
    __array_ufunc__ = None  # so that `array * tensor` comes here too

    def apply(self, operator: str, *others: Any, **attributes: Any) -> "Tensor":
        """Apply an operator whose operands and result all have this tensor's type."""
        operands = [self, *map(self._alike, others)]
        return self.graph.node(operator, operands, self.dtype, **attributes)

    def __add__(self, other: Any) -> "Tensor":
        return self if _is_just(other, 0) else self.apply("Add", other)

    def __sub__(self, other: Any) -> "Tensor":
        return self if _is_just(other, 0) else self.apply("Sub", other)

    def __mul__(self, other: Any) -> "Tensor":
        return self if _is_just(other, 1) else self.apply("Mul", other)

    def __truediv__(self, other: Any) -> "Tensor":
        return self if _is_just(other, 1) else self.apply("Div", other)

    def __floordiv__(self, other: Any) -> "Tensor":
        return (self / other).apply("Floor")

    def __mod__(self, other: Any) -> "Tensor":
        return self - self // other * other

    def __matmul__(self, other: Any) -> "Tensor":
        return self.apply("MatMul", other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: Any) -> "Tensor":
        return self._alike(other).apply("Sub", self)

    def __rtruediv__(self, other: Any) -> "Tensor":
        return self._alike(other).apply("Div", self)

    def __neg__(self) -> "Tensor":
        return self.apply("Neg")

    def __lt__(self, other: Any) -> "Tensor":
        return self._compared("Less", other)

    def __le__(self, other: Any) -> "Tensor":
        return self._compared("LessOrEqual", other)

    def __gt__(self, other: Any) -> "Tensor":
        return self._compared("Greater", other)

    def __ge__(self, other: Any) -> "Tensor":
        return self._compared("GreaterOrEqual", other)

    def equals(self, other: Any) -> "Tensor":
        return self._compared("Equal", other)

    def is_nan(self) -> "Tensor":
        return self.graph.node("IsNaN", [self], bool)

    def exp(self) -> "Tensor":
        return self.apply("Exp")

    def log(self) -> "Tensor":
        return self.apply("Log")

    def softmax(self) -> "Tensor":
        return self.apply("Softmax", axis=1)

    def maximum(self, other: Any) -> "Tensor":
        """Here and in `minimum` NaN stays NaN, which the operator `Max` does not promise."""
        return self.replaced(self < other, other)

    def minimum(self, other: Any) -> "Tensor":
        return self.replaced(self > other, other)

    def clip(self, low: Any, high: Any) -> "Tensor":
        return self.maximum(low).minimum(high)

    def replaced(self, where: "Tensor", value: Any) -> "Tensor":
        return self.graph.node("Where", [where, self._alike(value), self], self.dtype)

    def astype(self, dtype: Any) -> "Tensor":
        if np.dtype(dtype) == np.dtype(self.dtype):
            return self
        return self.graph.node("Cast", [self], dtype, to=_element_type(dtype))

    def columns(self, positions: Any) -> "Tensor":
        """Give `self[:, positions]`."""
        return self.graph.node("Gather", [self, self._whole(positions)], self.dtype, axis=1)

    def look_up(self, table: np.ndarray) -> "Tensor":
        """Give `table[self]`."""
        return self.graph.node("Gather", [self.graph.constant(table), self], table.dtype)

    def mapped(self, keys: np.ndarray, values: np.ndarray, default: Any) -> "Tensor":
        """Give each key's value, as a dictionary would."""
        return self.graph.node(
            "LabelEncoder",
            [self],
            values.dtype,
            keys_tensor=keys,
            values_tensor=values,
            default_tensor=np.array([default], values.dtype),
        )

    def reshaped(self, *row_shape: int) -> "Tensor":
        """Give each row this shape; with none, the result is a vector."""
        return self.graph.node("Reshape", [self, self._whole([-1, *row_shape])], self.dtype)

    def reduced(self, operator: str, axis: int = 1, keep: bool = True) -> "Tensor":
        """`operator` is `Sum`, `Mean`, `Min`, `Max` or `Prod`."""
        operands = [self, self._whole([axis])]
        return self.graph.node(f"Reduce{operator}", operands, self.dtype, keepdims=int(keep))

    def argmax(self) -> "Tensor":
        """Give a column with each row's first greatest position."""
        return self.graph.node("ArgMax", [self], np.int64, axis=1)

    def _compared(self, operator: str, other: Any) -> "Tensor":
        return self.graph.node(operator, [self, self._alike(other)], bool)

    def _alike(self, other: Any) -> "Tensor":
        if isinstance(other, Tensor):
            return other.astype(self.dtype)
        return self.graph.constant(np.asarray(other, self.dtype))

    def _whole(self, numbers: Any) -> "Tensor":
        return self.graph.constant(np.asarray(numbers, np.int64))


class Graph:
    def __init__(self) -> None:
        self._inputs: list[onnx.ValueInfoProto] = []
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._made: dict[bytes, Tensor] = {}  # by a digest of the node or the constant

    def input(self, name: str, dtype: Any) -> Tensor:
        self._inputs.append(helper.make_tensor_value_info(name, _element_type(dtype), [ROWS]))
        return Tensor(self, name, dtype)

    def constant(self, values: np.ndarray) -> Tensor:
        constant = numpy_helper.from_array(values)
        tensor, is_new = self._tensor_for(constant, values.dtype)
        if is_new:
            constant.name = tensor.name
            self._constants.append(constant)
        return tensor

    def node(
        self, operator: str, operands: Sequence[Tensor], dtype: Any, **attributes: Any
    ) -> Tensor:
        for name, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[name] = numpy_helper.from_array(value)
        domain = "ai.onnx.ml" if operator in _ML_OPERATORS else ""
        names = [operand.name for operand in operands]
        node = helper.make_node(operator, names, [], domain=domain, **attributes)
        tensor, is_new = self._tensor_for(node, dtype)
        if is_new:
            node.output.append(tensor.name)
            self._nodes.append(node)
        return tensor

    def as_model(
        self, outputs: Mapping[str, tuple[Tensor, list[int]]], metadata: Mapping[str, str]
    ) -> onnx.ModelProto:
        """Each output comes with the shape of one of its rows."""
        nodes = list(self._nodes)
        declared = []
        for name, (tensor, row_shape) in outputs.items():
            nodes.append(helper.make_node("Identity", [tensor.name], [name]))
            element_type = _element_type(tensor.dtype)
            declared.append(helper.make_tensor_value_info(name, element_type, [ROWS, *row_shape]))
        needed = set(outputs)
        for node in reversed(nodes):
            if node.output[0] in needed:
                needed.update(node.input)
        nodes = [node for node in nodes if node.output[0] in needed]
        constants = [constant for constant in self._constants if constant.name in needed]
        model = helper.make_model(
            helper.make_graph(nodes, "trialbook", self._inputs, declared, constants),
            opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
            ir_version=_IR_VERSION,
            producer_name="trialbook",
        )
        helper.set_model_props(model, dict(metadata))
        return model

    def _tensor_for(self, message: Any, dtype: Any) -> tuple[Tensor, bool]:
        digest = hashlib.sha256(message.SerializeToString()).digest()
        is_new = digest not in self._made
        if is_new:  # a column's name never begins with a space, so this can be no input's
            self._made[digest] = Tensor(self, f" {len(self._made)}", dtype)
        return self._made[digest], is_new


def side_by_side(blocks: Sequence[Tensor]) -> Tensor:
    first, *others = blocks
    return first.apply("Concat", *others, axis=1) if others else first


def _element_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _is_just(value: Any, number: int) -> bool:
    return isinstance(value, int | float) and value == number
