"""An ONNX file of common operators as a PyTorch module, whose weights can be trained and saved."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional

Attributes = dict[str, Any]


def padded(a: Attributes, x: Tensor, value: float = 0) -> tuple[Tensor, list[int]]:
    if a.get("auto_pad", b"NOTSET") not in (b"NOTSET", b"VALID") or a.get("ceil_mode"):
        raise NotImplementedError("auto_pad and ceil_mode are not supported")
    top, left, bottom, right = a.get("pads", [0] * 4)
    if (top, left) == (bottom, right):
        return x, [top, left]
    return functional.pad(x, (left, right, top, bottom), value=value), [0, 0]


def convolve(a: Attributes, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    x, pads = padded(a, x)
    return functional.conv2d(
        x, weight, bias, a.get("strides", 1), pads, a.get("dilations", 1), a.get("group", 1)
    )


def max_pool(a: Attributes, x: Tensor) -> Tensor:
    x, pads = padded(a, x, -torch.inf)
    return functional.max_pool2d(
        x, a["kernel_shape"], a.get("strides", 1), pads, a.get("dilations", 1)
    )


def average_pool(a: Attributes, x: Tensor) -> Tensor:
    x, pads = padded(a, x)
    counted = bool(a.get("count_include_pad"))
    return functional.avg_pool2d(x, a["kernel_shape"], a.get("strides", 1), pads, False, counted)


def gemm(a: Attributes, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if a.get("transA") or a.get("alpha", 1) != 1 or a.get("beta", 1) != 1:
        raise NotImplementedError("transA, alpha and beta are not supported")
    return functional.linear(x, weight if a.get("transB") else weight.T, bias)


def reshape(_: Attributes, x: Tensor, shape: Tensor) -> Tensor:
    """Exports often fix the batch at 1."""
    return x.reshape(len(x), *shape.tolist()[1:]) if x.dim() > 1 else x.reshape(shape.tolist())


OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Add": lambda a, x, y: x + y,
    "Atan": lambda a, x: x.atan(),
    "AveragePool": average_pool,
    "BatchNormalization": lambda a, x, scale, shift, mean, variance: functional.batch_norm(
        x, mean.detach(), variance.detach(), scale, shift, eps=a.get("epsilon", 1e-5)
    ),
    "Concat": lambda a, *parts: torch.cat(parts, a["axis"]),
    "Constant": lambda a: torch.tensor(
        numpy_helper.to_array(a["value"]) if "value" in a else a["value_ints"]
    ),
    "Conv": convolve,
    "Div": lambda a, x, y: x / y,
    "Flatten": lambda a, x: x.flatten(1),
    "Gemm": gemm,
    "GlobalAveragePool": lambda a, x: x.mean((2, 3), keepdim=True),
    "Identity": lambda a, x: x,
    "MatMul": lambda a, x, y: x @ y,
    "MaxPool": max_pool,
    "Mul": lambda a, x, y: x * y,
    "ReduceMean": lambda a, x, axes=None: x.mean(
        a.get("axes") or axes.tolist(), bool(a.get("keepdims", 1))
    ),
    "Relu": lambda a, x: x.relu(),
    "Reshape": reshape,
    "Shape": lambda a, x: torch.tensor(x.shape[a.get("start", 0) : a.get("end")]),
    "Sigmoid": lambda a, x: x.sigmoid(),
    "Softmax": lambda a, x: x.softmax(a.get("axis", -1)),
    "Squeeze": lambda a, x, axes=None: x.squeeze() if axes is None else x.squeeze(axes.tolist()),
    "Sub": lambda a, x, y: x - y,
    "Tanh": lambda a, x: x.tanh(),
    "Transpose": lambda a, x: x.permute(a["perm"]),
}


class OnnxModule(nn.Module):
    """It gives logits, since a final softmax is left out."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        graph = onnx.load(path).graph
        if unknown := sorted({node.op_type for node in graph.node} - OPERATORS.keys()):
            raise NotImplementedError(
                f"{path} has the operators {', '.join(unknown)}, which are not supported"
            )
        self.constants: dict[str, Tensor] = {}
        for stored in graph.initializer:
            value = torch.tensor(numpy_helper.to_array(stored))
            if value.dim() == 4:
                value = value.to(memory_format=torch.channels_last)
            trained = value.is_floating_point() and value.numel() > 1
            self.constants[stored.name] = nn.Parameter(value) if trained else value
        self.weights = nn.ParameterList(w for w in self.constants.values() if w.requires_grad)
        self.steps = [
            (
                n.op_type,
                {a.name: helper.get_attribute_value(a) for a in n.attribute},
                list(n.input),
                n.output[0],
            )
            for n in graph.node
        ]
        [self.input] = {one.name for one in graph.input} - self.constants.keys()
        self.output = graph.output[0].name
        if self.steps[-1][0] == "Softmax":
            self.output = self.steps.pop()[2][0]

    def trace(self, x: Tensor) -> dict[str, Tensor]:
        values = {**self.constants, self.input: x}
        for op, attributes, inputs, output in self.steps:
            values[output] = OPERATORS[op](attributes, *(values[name] for name in inputs if name))
        return values

    def forward(self, x: Tensor) -> Tensor:
        return self.trace(x)[self.output]

    def save(self, path: Path) -> None:
        proto = onnx.load(self.path)
        for stored in proto.graph.initializer:
            value = self.constants[stored.name].detach().contiguous().numpy()
            stored.CopyFrom(numpy_helper.from_array(value, stored.name))
        onnx.save(proto, path)
