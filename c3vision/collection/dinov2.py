"""DINOv2-small (Oquab et al. 2023) as an ONNX graph, built from its weights."""

from typing import Any

import cv2
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from c3vision.collection.embedding import WIDTH
from c3vision.utils.arrays import Floats

PATCH = 14
_BLOCKS = 12
_HEADS = 6
_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32) * 255


class _Builder:
    """Collects nodes; arrays among their inputs become constants."""

    def __init__(self, weights: dict[str, Floats]) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        output = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], output, **attributes))
        return output

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self.constants)}"
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def linear(self, x: str, name: str, scale: Floats | float = 1.0) -> str:
        product = self.op("MatMul", x, self.weights[f"{name}.weight"].T * scale)
        return self.op("Add", product, self.weights[f"{name}.bias"] * scale)

    def norm(self, x: str, name: str) -> str:
        gain, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.op("LayerNormalization", x, gain, bias, epsilon=1e-6)

    def embed_patches(self, pixels: str, size: int) -> str:
        side = size // PATCH
        x = self.op("Cast", pixels, to=TensorProto.FLOAT)
        x = self.op("Div", self.op("Sub", x, _MEAN), _DEVIATION)
        x = self.op(
            "Conv",
            self.op("Transpose", x, perm=[0, 3, 1, 2]),
            self.weights["embeddings.patch_embeddings.projection.weight"],
            self.weights["embeddings.patch_embeddings.projection.bias"],
            strides=[PATCH, PATCH],
        )
        x = self.op("Transpose", self.op("Reshape", x, [0, WIDTH, -1]), perm=[0, 2, 1])
        table = self.weights["embeddings.position_embeddings"][0]
        grid = table[1:].reshape(37, 37, WIDTH)
        resized = [
            cv2.resize(grid[..., at], (side, side), interpolation=cv2.INTER_CUBIC)
            for at in range(WIDTH)
        ]
        class_token = self.weights["embeddings.cls_token"][0] + table[0]
        positions = np.vstack([class_token, np.reshape(resized, (WIDTH, -1)).T])
        return self.op("Add", self.op("Pad", x, [0, 1, 0, 0, 0, 0]), positions)

    def block(self, x: str, name: str) -> str:
        def heads(x: str, role: str, perm: list[int], scale: float = 1.0) -> str:
            x = self.linear(x, f"{name}.attention.attention.{role}", scale)
            x = self.op("Reshape", x, [0, 0, _HEADS, -1])
            return self.op("Transpose", x, perm=perm)

        normed = self.norm(x, f"{name}.norm1")
        query = heads(normed, "query", [0, 2, 1, 3], (WIDTH / _HEADS) ** -0.5)
        key = heads(normed, "key", [0, 2, 3, 1])
        attention = self.op("Softmax", self.op("MatMul", query, key))
        y = self.op("MatMul", attention, heads(normed, "value", [0, 2, 1, 3]))
        y = self.op("Reshape", self.op("Transpose", y, perm=[0, 2, 1, 3]), [0, 0, -1])
        scale = self.weights[f"{name}.layer_scale1.lambda1"]
        x = self.op("Add", x, self.linear(y, f"{name}.attention.output.dense", scale))
        y = self.op(
            "Gelu", self.linear(self.norm(x, f"{name}.norm2"), f"{name}.mlp.fc1")
        )
        scale = self.weights[f"{name}.layer_scale2.lambda1"]
        return self.op("Add", x, self.linear(y, f"{name}.mlp.fc2", scale))


def build_network(weights: dict[str, Floats], size: int) -> onnx.ModelProto:
    """Build the network from ``(n, size, size, 3)`` RGB bytes to its tokens.

    The class token comes first, and then the patches, row by row.
    """
    builder = _Builder(weights)
    x = builder.embed_patches("pixels", size)
    for block in range(_BLOCKS):
        x = builder.block(x, f"encoder.layer.{block}")
    output = builder.norm(x, "layernorm")
    graph = helper.make_graph(
        builder.nodes,
        "dinov2-small",
        [
            helper.make_tensor_value_info(
                "pixels", TensorProto.UINT8, ["n", size, size, 3]
            )
        ],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, ["n", "t", WIDTH])],
        builder.constants,
    )
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9
    )
