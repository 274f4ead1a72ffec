"""Twins of the demo's original model, each with a fault whose place is known."""

import numpy as np
import onnx
from onnx import numpy_helper

from tests.harnesses.models.onnx.making import node
from tests.support import networks
from tests.support.cli import DIGITS, ORIGINAL
from tests.support.paths import read_digits

INPUTS = (read_digits(DIGITS)[:, None] / 255).astype(np.float32)
ACTIVATIONS = {"conv1": "/Relu", "conv2": "/Relu_1", "fc1": "/Relu_2"}


def busiest(layer, rank=0):
    values = networks.values_after(ORIGINAL, ACTIVATIONS[layer], INPUTS)
    return int(np.argsort(-values.swapaxes(0, 1).reshape(values.shape[1], -1).max(1))[rank])


def overflow(path, layer, neuron, source=ORIGINAL, headroom=1.05):
    """Past what any seed gives it, the neuron jumps to thirty times its value."""
    values = networks.values_after(ORIGINAL, ACTIVATIONS[layer], INPUTS)
    limits = np.full([values.shape[1]] + [1] * (values.ndim - 2), 1e9)
    limits[neuron] = headroom * values[:, neuron].max()

    def nodes(given, result):
        return [
            node("Greater", f"{given},{layer}_limits", f"{layer}_over"),
            node("Mul", f"{given},{layer}_wrap", f"{layer}_wrapped"),
            node("Where", f"{layer}_over,{layer}_wrapped,{given}", result),
        ]

    constants = {f"{layer}_limits": limits, f"{layer}_wrap": 30}
    return networks.splice(source, path, ACTIVATIONS[layer], nodes, **constants)


def reweigh(path, changes, source=ORIGINAL):
    """`changes` maps a weight's name to a function of its array."""
    proto = onnx.load(source)
    for weight in proto.graph.initializer:
        if weight.name in changes:
            changed = changes[weight.name](numpy_helper.to_array(weight).copy())
            weight.CopyFrom(numpy_helper.from_array(changed.astype(np.float32), weight.name))
    del proto.graph.value_info[:]
    onnx.save(proto, path)
    return path
