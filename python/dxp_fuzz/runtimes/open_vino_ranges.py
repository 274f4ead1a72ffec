"""Reads the scale and zero point of a quantised input or output from an OpenVINO model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

# Operations that pass their values on unchanged.
MOVES = {"Convert", "Reshape", "Squeeze", "Transpose", "Unsqueeze"}


@dataclass
class Quantization:
    """The real value of a whole number q is (q - zero_point) * scale."""

    scale: float
    zero_point: int

    def dequantize(self, whole: Any) -> Any:
        return (whole.astype(np.float32) - self.zero_point) * np.float32(self.scale)


def constant(node: Any, index: int) -> Any:
    """An input of a node as a NumPy scalar of its stored type, or None unless it is one number."""
    source = node.input_value(index).get_node()
    if source.get_type_name() == "Convert":
        source = source.input_value(0).get_node()
    if source.get_type_name() != "Constant" or np.unique(source.get_data()).size != 1:
        return None
    return source.get_data().flat[0]


def read_fake_quantize(node: Any, whole_first: bool) -> Quantization | None:
    """OpenVINO keeps a scale and zero point as two ranges, one whole and one real."""
    ends = [constant(node, index) for index in range(1, 5)]
    if any(end is None for end in ends):
        return None
    least, most, low, high = map(float, ends if whole_first else ends[2:] + ends[:2])
    scale = (high - low) / (most - least)
    return Quantization(scale, round(least - low / scale))


def reader(node: Any) -> Any:
    """The first node that computes with this one's values, or the model's result."""
    while True:
        nodes = [target.get_node() for target in node.output(0).get_target_inputs()]
        node = min(nodes, key=lambda one: one.get_type_name() == "ShapeOf")
        if node.get_type_name() not in MOVES:
            return node


def input_quantization(port: Any) -> Quantization | None:
    if not port.element_type.is_integral_number():
        return None
    node = reader(port.get_node())
    if node.get_type_name() == "FakeQuantize":
        return read_fake_quantize(node, whole_first=True)
    # DequantizeLinear becomes a Subtract and a Multiply. Unlike the mean of a model that normalises
    # plain pixels, its zero point has the input's type.
    dtype = port.element_type.to_dtype()
    zero_point = np.int8(0) if dtype == np.int8 else None
    if node.get_type_name() == "Subtract":
        zero_point, node = constant(node, 1), reader(node)
    if zero_point is None or zero_point.dtype != dtype or node.get_type_name() != "Multiply":
        return None
    scale = constant(node, 1)
    return None if scale is None else Quantization(float(scale), int(zero_point))


def output_quantization(port: Any) -> Quantization | None:
    if not port.element_type.is_integral_number():
        return None
    node = port.get_node()
    while node.get_type_name() in MOVES | {"Result"}:
        node = node.input_value(0).get_node()
    if node.get_type_name() != "FakeQuantize":
        return None
    return read_fake_quantize(node, whole_first=False)
