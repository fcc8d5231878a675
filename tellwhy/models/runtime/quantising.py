"""Rewriting a graph to compute in int8, with a scale for each token.

ONNX Runtime's own quantiser takes one scale from the whole batch. That ties a row to its
neighbours, and one token's large values flatten all the others', which spoils DeBERTa.
"""

from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

_RUNTIME = "com.microsoft"  # its product scales as it goes, where the standard one takes two passes
_LEVELS = 127
_WEIGHT_LEVELS = 63  # a CPU without VNNI adds two products in 16 bits, which more would overflow


def quantise(source: Path, to: Path, partly: bool = False) -> None:
    """Products with weights are taken in int8, and tables of embeddings are stored in it.

    `partly` leaves out those that narrow, whose inputs have the largest outliers.
    """
    model = onnx.load(source)
    rewriter = _Rewriter(model.graph, partly)
    for node in model.graph.node:
        rewriter.add(node)
    used = {name for node in rewriter.nodes for name in node.input}
    graph = helper.make_graph(
        rewriter.nodes,
        model.graph.name,
        model.graph.input,
        model.graph.output,
        [tensor for name, tensor in rewriter.constants.items() if name in used],
    )
    operators = [*model.opset_import, helper.make_opsetid(_RUNTIME, 1)]
    onnx.save(helper.make_model(graph, opset_imports=operators, ir_version=model.ir_version), to)


class _Rewriter:
    def __init__(self, graph: Any, partly: bool) -> None:
        self._partly = partly
        self.nodes: list[Any] = []
        self.constants = {tensor.name: tensor for tensor in graph.initializer}
        self._matrices = {tensor.name for tensor in graph.initializer if len(tensor.dims) == 2}
        self._names = (f"int8_{number}" for number in count())
        self._step, self._zero = self._constant(1 / _LEVELS), self._constant(128, np.uint8)
        self._last, self._least = self._constant([-1], np.int64), self._constant(1e-12)
        # Queries, keys and values share their input, and layers may share their weights.
        self._tokens, self._weights = cache(self._tokens_in_int8), cache(self._weights_in_int8)

    def add(self, node: Any) -> None:
        if node.op_type == "MatMul" and self._is_to_quantise(node.input[1]):
            self._product(*node.input)
        elif node.op_type == "Gather" and node.input[0] in self._matrices and _is_by_row(node):
            self._lookup(*node.input)
        else:
            self.nodes.append(node)
            return
        self.nodes[-1].output[0] = node.output[0]

    def _is_to_quantise(self, name: str) -> bool:
        if name not in self._matrices:
            return False
        inputs, outputs = self.constants[name].dims
        return not (self._partly and inputs > outputs)

    def _product(self, states: str, matrix: str) -> None:
        tokens, sizes = self._tokens(states)
        weights, scales = self._weights(matrix, 0, _WEIGHT_LEVELS)
        given = tokens, weights, self._step, scales, self._zero
        self._op("Mul", self._op("MatMulIntegerToFloat", *given, domain=_RUNTIME), sizes)

    def _lookup(self, table: str, ids: str) -> None:
        rows, scales = self._weights(table, 1, _LEVELS)
        found = self._op("Cast", self._op("Gather", rows, ids), to=TensorProto.FLOAT)
        self._op("Mul", found, self._op("Gather", scales, ids))

    def _tokens_in_int8(self, states: str) -> tuple[str, str]:
        largest = self._op("ReduceMax", self._op("Abs", states), self._last)
        sizes = self._op("Max", largest, self._least)
        scaled = self._op("Div", states, sizes)
        return self._op("QuantizeLinear", scaled, self._step, self._zero), sizes

    def _weights_in_int8(self, name: str, axis: int, levels: int) -> tuple[str, str]:
        weights = numpy_helper.to_array(self.constants[name])
        scales = np.abs(weights).max(axis, keepdims=bool(axis)).clip(1e-12) / levels
        return self._constant(np.rint(weights / scales), np.int8), self._constant(scales)

    def _op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(kind, inputs, [name := next(self._names)], **attributes))
        return name

    def _constant(self, values: ArrayLike, kind: type = np.float32) -> str:
        name = next(self._names)
        self.constants[name] = numpy_helper.from_array(np.asarray(values, kind), name)
        return name


def _is_by_row(gather: Any) -> bool:
    return not any(attribute.i for attribute in gather.attribute)
