"""A `Graph` of ONNX nodes. A step that two members share is made once."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from trialbook.exporting.description.graph import Graph, Table, Tensor
from trialbook.exporting.description.trees import Trees
from trialbook.exporting.onnx_file.ensembles import tree_ensemble

# The oldest versions that have trees in double precision, which ONNX Runtime runs from 1.21 on.
_OPSETS = {"": 21, "ai.onnx.ml": 5}
_IR_VERSION = 10
_ML_OPERATORS = ("LabelEncoder", "TreeEnsemble")
ROWS = "rows"  # the name of every tensor's first dimension


class OnnxGraph(Graph):
    def __init__(self) -> None:
        self._inputs: list[onnx.ValueInfoProto] = []
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._made: dict[bytes, Tensor] = {}  # by a digest of the node or the constant

    def input(self, name: str, kind: str) -> Tensor:
        dtype = object if kind == "category" else np.float64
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
        if operator == "Cast":
            attributes["to"] = _element_type(dtype)
        domain = "ai.onnx.ml" if operator in _ML_OPERATORS else ""
        names = [operand.name for operand in operands]
        node = helper.make_node(operator, names, [], domain=domain, **attributes)
        tensor, is_new = self._tensor_for(node, dtype)
        if is_new:
            node.output.append(tensor.name)
            self._nodes.append(node)
        return tensor

    def by_column(self, keys: Tensor, tables: Sequence[Table]) -> Tensor:
        """One lookup serves all columns, once each key says which column it is of."""
        count = len(tables)
        marked = [table.keys * count + column for column, table in enumerate(tables)]
        ends = np.cumsum([len(table.values) for table in tables]) - 1
        of_keys = np.setdiff1d(np.arange(ends[-1]), ends)
        places = (keys * count + np.arange(count)).mapped(
            np.append(np.concatenate(marked), np.iinfo(np.int64).min), np.append(of_keys, -1), -1
        )  # the appended key is for a runtime's sake, which takes no empty list
        values = np.concatenate([table.values for table in tables])
        return places.replaced(places < 0, ends).look_up(values)

    def through_trees(self, trees: Trees, x: Tensor, width: int) -> Tensor:
        return tree_ensemble(trees, x, width)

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


def _element_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
