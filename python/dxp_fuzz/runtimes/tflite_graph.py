"""The tensors of a TFLite file, as the values of an ONNX graph that is being written.

Quantised tensors become pairs of QuantizeLinear and DequantizeLinear, so every operator works on
real numbers. A feature map stays channels-first from one convolution to the next, as it would in
an ONNX export of the same network, so that their layers can be compared.
"""

from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from onnx import helper, numpy_helper

TO_FIRST, TO_LAST = [0, 3, 1, 2], [0, 2, 3, 1]
TYPES = {
    getattr(schema.TensorType, name.upper()): np.dtype(name)
    for name in ("float32", "float16", "int64", "int32", "int16", "int8", "uint8", "bool")
}


class Lacking(Exception):
    """Names what we cannot translate. The model then joins as a black box."""


@dataclass
class Value:
    name: str
    channels_first: bool = False  # Whether the axes of the file's NHWC have been moved.


class Graph:
    def __init__(self, path: str) -> None:
        self.file = Path(path).read_bytes()
        self.model = schema.ModelT.InitFromPackedBuf(self.file)
        self.main = self.model.subgraphs[0]
        self.nodes: list[Any] = []
        self.initializers: list[Any] = []
        self.values: dict[int, Value] = {}
        self.widened: dict[int, int] = {}  # A constant that stands for another, of fewer bits.
        self.numbers = count()
        self.names: set[str] = set()
        self.scope = ""  # Names the nodes of the operator that is being translated.
        for index in self.main.inputs:
            self.values[index] = Value(self.dequantize(self.name(index), index))

    def name(self, index: int) -> str:
        name: str = (self.main.tensors[index].name or b"").decode(errors="replace")
        return name or f"tensor_{index}"

    def shape(self, index: int) -> list[int]:
        shape = self.main.tensors[index].shape
        return [] if shape is None else [int(size) for size in shape]

    def dtype(self, index: int) -> Any:
        tensor = self.main.tensors[index]
        if tensor.type not in TYPES or tensor.sparsity or tensor.isVariable:
            raise Lacking(f"the type of the tensor {self.name(index)}")
        return TYPES[tensor.type]

    def stored(self, index: int) -> Any:
        """The array of a constant, or None."""
        index = self.widened.get(index, index)
        buffer = self.model.buffers[self.main.tensors[index].buffer]
        data = (
            self.file[buffer.offset : buffer.offset + buffer.size] if buffer.size else buffer.data
        )
        if data is None or (len(data) == 0 and 0 not in self.shape(index)):
            return None
        return np.frombuffer(bytes(data), self.dtype(index)).reshape(self.shape(index))

    def integers(self, index: int) -> list[int]:
        if (array := self.stored(index)) is None:
            raise Lacking(f"a way to know {self.name(index)} beforehand")
        return [int(number) for number in array.ravel()]

    def constant(self, array: Any, dtype: Any = None) -> str:
        name = f"constant_{next(self.numbers)}"
        self.initializers.append(numpy_helper.from_array(np.array(array, dtype, order="C"), name))
        return name

    def emit(self, op: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        # The first node that computes takes the operator's own name.
        only_moves = op in ("QuantizeLinear", "DequantizeLinear", "Transpose", "Cast", "Reshape")
        name = self.scope
        if only_moves or name in self.names or not name:
            name = f"{name}/{op}_{next(self.numbers)}".lstrip("/")
        self.names.add(name)
        output = output or f"value_{next(self.numbers)}"
        self.nodes.append(helper.make_node(op, inputs, [output], name, **attributes))
        return output

    def range_of(self, index: int) -> list[str]:
        """The scale and zero point of a quantised tensor, or nothing."""
        quantization, dtype = self.main.tensors[index].quantization, self.dtype(index)
        if quantization is None or quantization.scale is None or dtype.kind == "f":
            return []
        if quantization.detailsType:
            raise Lacking(f"the quantisation of {self.name(index)}")
        scale = np.squeeze(quantization.scale)
        zero_point = 0 if quantization.zeroPoint is None else np.squeeze(quantization.zeroPoint)
        zero_points = np.broadcast_to(zero_point, scale.shape)
        return (
            [self.constant(scale, np.float32), self.constant(zero_points, dtype)]
            if scale.size
            else []
        )

    def dequantize(self, name: str, index: int, axis: int = 0) -> str:
        scaling = self.range_of(index)
        return self.emit("DequantizeLinear", name, *scaling, axis=axis) if scaling else name

    def weights(self, index: int, order: list[int] | None = None) -> str:
        """A tensor's real values with its axes in this order, after any leading axes of size 1."""
        array = self.stored(index)
        if array is None:
            return self.emit("Transpose", self.get(index), perm=order) if order else self.get(index)
        index = self.widened.get(index, index)
        quantization = self.main.tensors[index].quantization
        axis = quantization.quantizedDimension if quantization and array.ndim > 1 else 0
        if order:
            added = len(order) - array.ndim
            array, axis = array[(None,) * added].transpose(order), order.index(axis + added)
        if array.dtype == np.float16:
            return self.emit("Cast", self.constant(array), to=onnx_type(np.float32))
        if array.dtype == np.int64 and quantization and quantization.scale is not None:
            return self.constant(
                array * quantization.scale, np.float32
            )  # The bias of a 16-bit layer.
        return self.dequantize(self.constant(array), index, axis)

    def is_channels_first(self, index: int) -> bool:
        return index in self.values and self.values[index].channels_first

    def get(self, index: int, channels_first: bool = False) -> str:
        """A tensor's real values. An optional input that is left out is ""."""
        if index < 0:
            return ""
        if self.stored(index) is not None:
            moves = channels_first and len(self.shape(index)) > 0
            return self.weights(index, TO_FIRST if moves else None)
        if index not in self.values:
            raise Lacking(f"the value of {self.name(index)}")
        value = self.values[index]
        if value.channels_first == channels_first:
            return value.name
        name, shape = value.name, self.shape(index)
        if len(shape) < 4:
            name = self.emit("Unsqueeze", name, self.constant(range(4 - len(shape)), np.int64))
        return self.emit("Transpose", name, perm=TO_FIRST if channels_first else TO_LAST)

    def put(self, index: int, value: Value) -> None:
        if scaling := self.range_of(index):
            whole = self.emit("QuantizeLinear", value.name, *scaling)
            value = Value(self.emit("DequantizeLinear", whole, *scaling), value.channels_first)
        self.values[index] = value

    def finish(self) -> bytes:
        """The model, with the inputs and outputs that the file has."""
        self.scope = ""
        for index in self.main.outputs:
            scaling = self.range_of(index)
            op = "QuantizeLinear" if scaling else "Identity"
            self.emit(op, self.get(index), *scaling, output=self.name(index))
        inputs, outputs = (
            [
                helper.make_tensor_value_info(self.name(i), onnx_type(self.dtype(i)), self.shape(i))
                for i in ports
            ]
            for ports in (self.main.inputs, self.main.outputs)
        )
        graph = helper.make_graph(self.nodes, "tflite", inputs, outputs, self.initializers)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
        return bytes(model.SerializeToString())


def onnx_type(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
