"""Writes the encoder as ONNX, from the pretrained weights and the trained part.

A graph reads one text at a time, so no result can depend on what else was asked.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from decision_core.reviewers.embedded import pretrained
from decision_core.reviewers.embedded.pretrained import HEAD_WIDTH, NORM_EPSILON, ZERO_DISTANCE
from decision_core.reviewers.embedded.text import MAX_TOKENS

Array = NDArray[Any]

_CONTRIBUTED = "com.microsoft"
# Seven bits: with eight, AVX2's 16-bit sums saturate, and results would differ from one CPU to the next.
_WEIGHT_LIMIT = 63


def _product(left: Array, right: Array) -> Array:
    """In float32, the order of the sums shows in the result, and it varies with the CPU and its threads."""
    return np.asarray(left.astype(np.float64) @ right, np.float32)


class Weights:
    """The pretrained tensors with the trained part merged in."""

    def __init__(self, read: Callable[[str], Array], trained: Mapping[str, Array]) -> None:
        self._read = read
        self._trained = {name: value.astype(np.float32) for name, value in trained.items()}
        reach = slice(ZERO_DISTANCE - MAX_TOKENS + 1, ZERO_DISTANCE + MAX_TOKENS)
        self.positions = self.normalised(read(pretrained.POSITIONS)[reach], pretrained.POSITION_NORM)

    def normalised(self, rows: Array, norm: str) -> Array:
        unit = (rows - rows.mean(-1, keepdims=True)) / np.sqrt(rows.var(-1, keepdims=True) + NORM_EPSILON)
        return np.asarray(unit * self._read(f"{norm}.weight") + self._read(f"{norm}.bias"))

    def vector(self, layer: int, piece: str, kind: str) -> Array:
        trained = self._trained.get(f"layers.{layer}.{piece}.{kind}")
        return self._read(f"{pretrained.tensor_name(layer, piece)}.{kind}") if trained is None else trained

    def linear(self, layer: int, piece: str) -> tuple[Array, Array]:
        matrix = self._read(f"{pretrained.tensor_name(layer, piece)}.weight").T
        if (name := f"layers.{layer}.{piece}") + ".a" in self._trained:
            matrix = matrix + _product(self._trained[f"{name}.a"], self._trained[f"{name}.b"])
        return matrix, self.vector(layer, piece, "bias")

    def head(self, name: str) -> tuple[Array, Array]:
        return self._trained[f"{name}.weight"].T, self._trained[f"{name}.bias"]


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(
        self, operator: str, *inputs: str | Array | list[int], name: str = "", **options: Any
    ) -> str:
        name = name or f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, [*map(self._named, inputs)], [name], **options))
        return name

    def _named(self, value: str | Array | list[int]) -> str:
        if isinstance(value, str):
            return value
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(value), name))
        return name

    def linear(self, x: str, matrix: Array, bias: Array) -> str:
        """An 8-bit product. Each token is scaled on its own, or one large token would blur the others."""
        step = np.abs(matrix).max(0) / _WEIGHT_LIMIT
        size = self("ReduceMax", self("Abs", x), axes=[1])
        whole = np.rint(matrix / step).astype(np.int8)
        product = self("DynamicQuantizeMatMul", self("Div", x, size), whole, step, domain=_CONTRIBUTED)
        return self("Add", self("Mul", product, size), bias)


def serialised(weights: Weights, layers: range, head: str) -> bytes:
    """Some layers and a head. `distance` and `reach` say which relative positions the text needs."""
    graph, x = _Graph(), "input"
    for layer in layers:
        x = _layer(graph, weights, layer, x)
    graph("Identity", x, name="output")
    graph("Gemm", graph("ReduceMean", x, axes=[0]), *weights.head(head), name="logits")
    describe = helper.make_tensor_value_info
    inputs = [
        describe("input", TensorProto.FLOAT, ["tokens", "width"]),
        describe("distance", TensorProto.INT64, ["heads", "tokens", "tokens"]),
        describe("reach_from", TensorProto.INT64, [1]),
        describe("reach_to", TensorProto.INT64, [1]),
    ]
    outputs = [describe(name, TensorProto.FLOAT, None) for name in ("output", "logits")]
    model = helper.make_model(
        helper.make_graph(graph.nodes, head, inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIBUTED, 1)],
        ir_version=8,
    )
    return bytes(model.SerializeToString())


def _layer(graph: _Graph, weights: Weights, layer: int, x: str) -> str:
    def add_and_norm(x: str, change: str, piece: str) -> str:
        scale, shift = (weights.vector(layer, piece, kind) for kind in ("weight", "bias"))
        return graph("LayerNormalization", graph("Add", x, change), scale, shift, epsilon=NORM_EPSILON)

    mixed = graph.linear(_attention(graph, weights, layer, x), *weights.linear(layer, "mix"))
    x = add_and_norm(x, mixed, "mix_norm")
    wide = graph("Gelu", graph.linear(x, *weights.linear(layer, "up")), domain=_CONTRIBUTED)
    return add_and_norm(x, graph.linear(wide, *weights.linear(layer, "down")), "down_norm")


def _attention(graph: _Graph, weights: Weights, layer: int, x: str) -> str:
    """DeBERTa's: content against content, and each side's content against the other's relative position."""

    def against_positions(content: str, matrix: Array, bias: Array, distance: str) -> str:
        table = (
            (_product(weights.positions, matrix) + bias)
            .reshape(len(weights.positions), -1, HEAD_WIDTH)
            .transpose(1, 2, 0)
        )
        reached = graph("Slice", table.astype(np.float16), "reach_from", "reach_to", [2])
        scores = graph("MatMul", content, graph("Cast", reached, to=TensorProto.FLOAT))
        return graph("GatherElements", scores, distance, axis=2)

    scale = np.float32((3 * HEAD_WIDTH) ** -0.5)
    to_query = [array * scale for array in weights.linear(layer, "query")]
    to_key, to_value = weights.linear(layer, "key"), weights.linear(layer, "value")
    together = (np.concatenate(arrays, -1) for arrays in zip(to_query, to_key, to_value, strict=True))
    heads = graph("Reshape", graph.linear(x, *together), [0, 3, -1, HEAD_WIDTH])
    heads = graph("Transpose", heads, perm=(1, 2, 0, 3))
    query, key, value = (graph("Squeeze", graph("Gather", heads, [index]), [0]) for index in range(3))

    def flipped(x: str) -> str:
        return graph("Transpose", x, perm=(0, 2, 1))

    scores = graph(
        "Sum",
        graph("MatMul", query, flipped(key)),
        against_positions(query, to_key[0], to_key[1], "distance"),
        flipped(against_positions(key, to_query[0], to_query[1], flipped("distance"))),
    )
    mixed = graph("MatMul", graph("Softmax", scores, axis=-1), value)
    return graph("Reshape", graph("Transpose", mixed, perm=(1, 0, 2)), [0, -1])
