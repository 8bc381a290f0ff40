"""DINOv2-small's weights as a graph for ONNX Runtime, with 8-bit matrix products."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from skyseam.base.arrays import Array

ATTENTION_HEADS = 6
TAPPED_LAYERS = (4, 12)  # the early one knows where in a patch an edge lies, and the last what things are
LARGEST_WEIGHT = 63  # with all 8 bits, ONNX Runtime's sums saturate on x86 processors that lack VNNI
CONTRIB = "com.microsoft"


class Graph:
    """Each method adds its nodes, and returns the name of their result."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._weights = weights
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def serialised(self) -> bytes:
        matrix, bias = self._parameters("embeddings.patch_embeddings.projection")
        embedded = self._node("Add", self._node("MatMul", "patches", matrix.reshape(len(matrix), -1).T), bias)
        tokens = self._node("Concat", "class_token", self._node("Add", embedded, "positions"), axis=1)
        tapped = []
        for layer in range(max(TAPPED_LAYERS)):
            tokens = self._layer(tokens, f"encoder.layer.{layer}")
            if layer + 1 in TAPPED_LAYERS:
                tapped.append(self._normalised(tokens, "layernorm"))
        features = self._node("Concat", *tapped, axis=2)
        *inputs, output = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, None, None])
            for name in ("patches", "positions", "class_token", features)
        )
        graph = helper.make_graph(self._nodes, "dinov2", inputs, [output], self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB, 1)]
        return bytes(helper.make_model(graph, opset_imports=operators, ir_version=8).SerializeToString())

    def _layer(self, tokens: str, name: str) -> str:
        seen = self._normalised(tokens, f"{name}.norm1")
        parts = (self._linear(seen, f"{name}.attention.attention.{part}") for part in ("query", "key", "value"))
        attended = self._node("MultiHeadAttention", *parts, domain=CONTRIB, num_heads=ATTENTION_HEADS)
        change = self._linear(attended, f"{name}.attention.output.dense", f"{name}.layer_scale1.lambda1")
        tokens = self._node("Add", tokens, change)
        hidden = self._linear(self._normalised(tokens, f"{name}.norm2"), f"{name}.mlp.fc1")
        hidden = self._node("Gelu", hidden, domain=CONTRIB)
        return self._node("Add", tokens, self._linear(hidden, f"{name}.mlp.fc2", f"{name}.layer_scale2.lambda1"))

    def _normalised(self, tokens: str, name: str) -> str:
        return self._node("LayerNormalization", tokens, *self._parameters(name), epsilon=1e-6)

    def _linear(self, tokens: str, name: str, gain_name: str | None = None) -> str:
        matrix, bias = self._parameters(name)
        gain = self._weights[gain_name] if gain_name else np.float32(1)
        steps = np.maximum(abs(matrix).max(axis=1), 1e-12) / LARGEST_WEIGHT
        levels = np.rint(matrix / steps[:, None]).astype(np.int8).T
        return self._node("DynamicQuantizeMatMul", tokens, levels, steps * gain, "", bias * gain, domain=CONTRIB)

    def _parameters(self, name: str) -> tuple[Array, Array]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _node(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self._nodes.append(helper.make_node(operator, names, [result := f"node{len(self._nodes)}"], **attributes))
        return result

    def _constant(self, values: Array) -> str:
        self._constants.append(numpy_helper.from_array(values, name := f"constant{len(self._constants)}"))
        return name
