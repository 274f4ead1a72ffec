#!/usr/bin/env python3
"""Runs a model in OpenVINO for dxp-fuzz: an ONNX, TFLite or OpenVINO IR file.

    dxp-fuzz CORPUS SEEDS "-models=a.onnx,cmd:scripts/openvino_model.py a.onnx"

A quantised input or output is converted with the scale and zero point of the file, so dxp-fuzz
sees real values. It needs `pip install openvino`.
For another runtime, keep `serve` and replace `main`.
"""

import argparse
import io
import os
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

# Operations that pass their values on unchanged.
MOVES = {"Convert", "Reshape", "Squeeze", "Transpose", "Unsqueeze"}


def serve(example: Any, predict: Callable[[Any], Any]) -> None:
    """Sends an example batch of one input, then answers each batch until the input ends."""
    # Whatever a library prints from now on goes to stderr, not into the answers.
    with open(0, "rb") as requests, open(os.dup(1), "wb") as answers:
        os.dup2(2, 1)

        def send(array: Any) -> None:
            file = io.BytesIO()
            np.save(file, array)
            answers.write(file.getvalue())
            answers.flush()

        send(example)
        # Given a real file, NumPy would seek in it, which a pipe does not allow.
        stream: Any = SimpleNamespace(read=requests.read)
        while requests.peek(1):
            send(predict(np.lib.format.read_array(stream)))


@dataclass
class Quantization:
    """The real value of a whole number q is (q - zero_point) * scale."""

    scale: float
    zero_point: int

    def quantize(self, values: Any, dtype: Any) -> Any:
        limits = np.iinfo(dtype)
        whole = np.rint(values / np.float32(self.scale)) + self.zero_point
        return whole.clip(limits.min, limits.max).astype(dtype)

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


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model")
    parser.add_argument("--device", default="CPU")
    parser.add_argument("--precision", choices=["f32", "bf16", "f16"], help="default: the device's")
    arguments = parser.parse_args()

    import openvino

    core = openvino.Core()
    model = core.read_model(arguments.model)
    declared = model.input(0).partial_shape
    if any(size.is_dynamic for size in list(declared)[1:]):
        parser.error(f"{arguments.model} takes {declared}; only the batch may be dynamic.")
    shape = [1, *(size.get_length() for size in list(declared)[1:])]
    model.reshape(shape)
    taken, given = input_quantization(model.input(0)), output_quantization(model.output(0))
    if given is None and model.output(0).element_type.to_dtype() in (np.int8, np.uint8):
        parser.error(f"{arguments.model} gives 8-bit scores with no single scale. Dequantise them.")
    settings = {"INFERENCE_PRECISION_HINT": arguments.precision} if arguments.precision else {}
    compiled = core.compile_model(model, arguments.device, settings)
    dtype = compiled.input(0).element_type.to_dtype()

    def predict(batch: Any) -> Any:
        batch = taken.quantize(batch, dtype) if taken else batch
        # One input at a time, as in most deployments.
        scores = np.stack([compiled(row[None])[0].ravel() for row in batch])
        return given.dequantize(scores) if given else scores

    serve(np.zeros(shape, np.float32 if taken else dtype), predict)


if __name__ == "__main__":
    main()
