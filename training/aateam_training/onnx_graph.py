"""Builds ONNX graphs by hand, for several networks side by side.

Values are shaped [rows, networks, width], so one elementwise node serves every network. Each network's
weights stay a 2-D constant, because only those does onnxruntime pack ahead of time.
"""

import itertools
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import ArrayLike, DTypeLike, NDArray
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from aateam_core.arrays import Floats

Precision = Literal["fp32", "int8"]
Side = Literal["ih", "hh"]
Affine = tuple[Floats, Floats]
"""A weight [outputs, inputs] and a bias [outputs]."""

# Without VNNI, x86 adds two u8 x s8 products in 16 bits, and 2 * 255 * 64 is the most that fits.
WEIGHT_LIMIT = 64


def array(tensor: torch.Tensor) -> Floats:
    return tensor.detach().cpu().numpy()


def affine(layer: torch.nn.Linear) -> Affine:
    return array(layer.weight), array(layer.bias)


def gru_affine(gru: torch.nn.GRU, side: Side, layer: int) -> Affine:
    """Return what a layer applies to its input (ih) or to its hidden state (hh)."""
    return array(getattr(gru, f"weight_{side}_l{layer}")), array(getattr(gru, f"bias_{side}_l{layer}"))


def chain(first: Affine, second: Affine) -> Affine:
    """Return the one map that applies both."""
    return second[0] @ first[0], second[0] @ first[1] + second[1]


class GraphBuilder:
    """Collects nodes. Values are known by name, and an operand that is not a name becomes a constant."""

    def __init__(self, name: str, precision: Precision = "fp32") -> None:
        self._name = name
        self._precision = precision
        self._names = (f"{name}/{number}" for number in itertools.count())
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: list[ValueInfoProto] = []

    def input(self, name: str, *row_shape: int, dtype: DTypeLike = np.float32) -> str:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs.append(helper.make_tensor_value_info(name, kind, ["rows", *row_shape]))
        return name

    def scalar_input(self, name: str) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, []))
        return name

    def op(self, kind: str, *operands: str | ArrayLike, **attributes: Any) -> str:
        return self._node(kind, operands, 1, attributes)[0]

    def split(self, value: str, parts: int | Sequence[int], axis: int) -> list[str]:
        """Cut `value` into a number of equal parts, or into parts of these sizes."""
        if not isinstance(parts, int):
            return self._node("Split", [value, parts], len(parts), {"axis": axis})
        if parts == 1:
            return [value]
        return self._node("Split", [value], parts, {"axis": axis, "num_outputs": parts})

    def join(self, networks: Sequence[str]) -> str:
        return self.op("Concat", *networks, axis=1) if len(networks) > 1 else networks[0]

    def linear(self, value: str, maps: Sequence[Affine], bounded: bool = False) -> str:
        """Apply one map to each network's part of `value`.

        An int8 graph quantises the products whose input is `bounded` by 1. That scale is fixed, so a row
        does not depend on its batch.
        """
        quantise = bounded and self._precision == "int8"
        if quantise:
            value = self.op("QuantizeLinear", value, 1 / 127, np.uint8(128))
        products = [
            self._int8_product(part, weight, bias) if quantise else self.op("MatMul", part, weight.T)
            for part, (weight, bias) in zip(self.split(value, len(maps), 1), maps, strict=True)
        ]
        joined = self.join(products)
        return joined if quantise else self.op("Add", joined, np.stack([bias for _, bias in maps]))

    def rectified_linear(self, value: str, maps: Sequence[Affine]) -> str:
        """Apply `linear` to the ReLU of `value`. It has no bound, so each row is scaled by its own peak."""
        value = self.op("Relu", value)
        if self._precision == "fp32":
            return self.linear(value, maps)
        peak = self.op("Max", self.op("ReduceMax", value, [-1]), 1e-6)
        unbiased = [(weight, np.zeros_like(bias)) for weight, bias in maps]
        product = self.linear(self.op("Div", value, peak), unbiased, bounded=True)
        return self.op("Add", self.op("Mul", product, peak), np.stack([bias for _, bias in maps]))

    def gru_cell(self, product: str, carry: str, hidden: str) -> str:
        """Return torch's new hidden state, from a layer's products with its input and with `hidden`."""
        reset_in, update_in, new_in = self.split(product, 3, -1)
        reset_carry, update_carry, new_carry = self.split(carry, 3, -1)
        reset = self.op("Sigmoid", self.op("Add", reset_in, reset_carry))
        update = self.op("Sigmoid", self.op("Add", update_in, update_carry))
        new = self.op("Tanh", self.op("Add", new_in, self.op("Mul", reset, new_carry)))
        return self.lerp(new, hidden, update)

    def lerp(self, start: str, end: str, share: str) -> str:
        return self.op("Add", start, self.op("Mul", share, self.op("Sub", end, start)))

    def last_action(self, actions: int) -> str:
        """Return that input as one-hot rows. NO_ACTION is -1, which gathers a last row of zeros."""
        return self.op("Gather", np.eye(actions + 1, actions), self.input("last_action", dtype=np.int64))

    def serialize(self, outputs: dict[str, str]) -> bytes:
        """Return the model whose float outputs are these values, in this order and under these names."""
        renames = [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()]
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self._nodes + renames, self._name, self._inputs, results, self._constants)
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
        model: bytes = helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()
        return model

    def _int8_product(self, value: str, weight: Floats, bias: Floats) -> str:
        scale = np.maximum(np.abs(weight).max(axis=1), 1e-12) / WEIGHT_LIMIT
        levels = np.rint(weight.T / scale).astype(np.int8)
        operands = value, levels, 1 / 127, scale, np.uint8(128), "", bias
        return self.op("MatMulIntegerToFloat", *operands, domain="com.microsoft")

    def _node(
        self, kind: str, operands: Sequence[str | ArrayLike], results: int, attributes: dict[str, Any]
    ) -> list[str]:
        inputs = [each if isinstance(each, str) else self._constant(np.asarray(each)) for each in operands]
        outputs = [next(self._names) for _ in range(results)]
        self._nodes.append(helper.make_node(kind, inputs, outputs, **attributes))
        return outputs

    def _constant(self, values: NDArray[Any]) -> str:
        name = next(self._names)
        values = values.astype(np.float32) if values.dtype.kind == "f" else values
        self._constants.append(numpy_helper.from_array(values, name))
        return name
