"""Convolutions and dense layers in any number format: their weights, biases and counterparts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import NodeProto

from .graph import DQ, Array, Graph, Q, along, attributes, given, set_attributes

ON_INTEGERS = {"ConvInteger": "Conv", "MatMulInteger": "MatMul"}
USUAL_WINDOW = {"pads": 0, "strides": 1, "dilations": 1, "group": 1, "auto_pad": b"NOTSET"}


@dataclass
class Slot:
    node: NodeProto
    index: int

    @property
    def name(self) -> str:
        return given(self.node, self.index)

    def set(self, tensor: str) -> None:
        self.node.input.extend([""] * (self.index + 1 - len(self.node.input)))
        self.node.input[self.index] = tensor


def constant_side(graph: Graph, node: NodeProto | None) -> Slot | None:
    sides = (Slot(node, index) for index in (1, 0)) if node else ()
    return next((slot for slot in sides if graph.value(slot.name) is not None), None)


def past_rounding(graph: Graph, tensor: str) -> str:
    quantiser = graph.sole_reader(tensor, Q)
    readers = graph.readers(quantiser.output[0]) if quantiser else []
    return readers[0].output[0] if readers and readers[0].op_type == DQ else tensor


class Layer:
    """It raises ValueError for a node without constant weights."""

    def __init__(self, graph: Graph, node: NodeProto) -> None:
        self.graph, self.node, self.name = graph, node, node.name or node.output[0]
        self.op = ON_INTEGERS.get(node.op_type, node.op_type)
        self.dynamic = node.op_type in ON_INTEGERS
        self.axis = 0 if self.op == "Conv" or attributes(node).get("transB") else 1
        self.product = node.output[0]  # In real units, and perhaps without the bias.
        self.rounded: tuple[Slot, Slot, Slot] | None = None  # Values, scale and zero point.
        if self.dynamic:
            self.find_dynamic_scale()
        elif source := graph.made_by(node.input[1], DQ):
            self.rounded = Slot(source, 0), Slot(source, 1), Slot(source, 2)
        if self.op != "Conv" and self.weights().ndim != 2:
            raise ValueError("its weights are no matrix")
        self.size = self.weights().size
        self.dtype = np.dtype(np.float32) if self.dynamic else graph.known(node.input[1]).dtype
        self.end: str = self.product
        self.bias: Slot | None = Slot(node, 2) if node.op_type in ("Conv", "Gemm") else None
        if not self.bias or not self.bias.name:
            added = constant_side(graph, graph.sole_reader(past_rounding(graph, self.end), "Add"))
            if added and graph.known(added.name).size == len(self.weights()):
                self.bias, self.end = added, added.node.output[0]

    def find_dynamic_scale(self) -> None:
        graph = self.graph
        cast = graph.sole_reader(self.node.output[0], "Cast")
        product = graph.sole_reader(cast.output[0], "Mul") if cast else None
        factors = (graph.made_by(name, "Mul") for name in product.input) if product else ()
        scale = next(filter(None, (constant_side(graph, one) for one in factors)), None)
        if not product or not scale:
            raise ValueError("its scale cannot be found")
        self.product = product.output[0]
        self.rounded = Slot(self.node, 1), scale, Slot(self.node, 3)

    @property
    def operand(self) -> Slot:
        """Where real values enter."""
        quantiser = self.graph.made_by(self.node.input[0], "DynamicQuantizeLinear")
        return Slot(quantiser if self.dynamic and quantiser else self.node, 0)

    def weights(self) -> Array:
        """As float32, with the units on the first axis."""
        values = self.graph.known(self.node.input[1])
        if self.dynamic and self.rounded:
            _, scale, zero = (self.graph.value(slot.name) for slot in self.rounded)
            assert scale is not None
            centred = values - (np.float32(0) if zero is None else along(zero, self.axis, values))
            values = centred * along(scale, self.axis, values)
        return np.moveaxis(values.astype(np.float32), self.axis, 0)

    def steps(self) -> Array:
        """One for all units or for each; 0 if the weights are not rounded to whole numbers."""
        return self.graph.known(self.rounded[1].name).ravel() if self.rounded else np.zeros(1)

    def whole_type(self) -> np.dtype[Any] | None:
        """Of weights that we can round anew."""
        dtype = self.graph.known(self.rounded[0].name).dtype if self.rounded else None
        return dtype if dtype in (np.int8, np.uint8) else None

    def biases(self) -> Array:
        if not self.bias or not self.bias.name:
            return np.zeros(1, np.float32)
        return self.graph.known(self.bias.name).astype(np.float32).ravel()

    def window(self) -> dict[str, Any]:
        """The attributes that differ from their defaults."""
        settings = attributes(self.node).items()
        return {k: v for k, v in settings if np.any(np.asarray(v) != USUAL_WINDOW.get(k, v))}

    def set_weights(self, weights: Array, by_unit: bool = False, bits: int = 0) -> None:
        """In the layer's format, but with a scale for each unit or fewer bits if asked."""
        graph, whole = self.graph, self.whole_type()
        stored = np.moveaxis(weights, 0, self.axis)
        if not self.rounded or whole is None:
            cast = graph.made_by(self.node.input[1], "Cast")
            slot = Slot(cast, 0) if cast else Slot(self.node, 1)
            slot.set(graph.put(stored.astype(graph.known(slot.name).dtype)))
            return
        values, scale, zero = self.rounded
        by_unit |= self.steps().size > 1
        bits = bits or (7 if np.ptp(graph.known(values.name).astype(int)) <= 128 else 8)
        largest = np.abs(weights).reshape(len(weights) if by_unit else 1, -1).max(1)
        # A unit that is as good as dead must not get a scale that its bias overflows.
        steps = np.maximum(largest, largest.max() * 1e-4 + 1e-12) / (2 ** (bits - 1) - 1)
        middle = 128 if whole == np.uint8 else 0
        numbers = np.round(stored / along(steps, self.axis, stored)) + middle
        shape: tuple[int, ...] = (-1,) if by_unit else ()
        zeros = np.full(len(steps), middle, whole).reshape(shape)
        if self.node.op_type == "ConvInteger" and by_unit:
            shape, zeros = (-1, *[1] * (weights.ndim - 2)), zeros[0]
        if by_unit and not self.dynamic:
            set_attributes(values.node, {"axis": self.axis})
        scale.set(graph.put(steps.astype(graph.known(scale.name).dtype).reshape(shape)))
        values.set(graph.put(numbers.astype(whole)))
        zero.set(graph.put(zeros))

    def set_biases(self, biases: Array) -> None:
        """As real numbers. `settle_biases` rounds them again."""
        self.graph.exact_biases[self.name] = biases
        if self.bias:
            shape = self.graph.known(self.bias.name).shape if self.bias.name else (-1,)
            values = np.broadcast_to(biases, len(self.weights())).astype(self.dtype)
            self.bias.set(self.graph.put(values.reshape(shape if np.prod(shape) > 1 else -1)))

    def with_float_operand(self) -> str:
        """For a dynamic layer: adds its product of the same weights and an unrounded operand."""
        assert self.rounded
        graph = self.graph
        values, scale, zero = (slot.name for slot in self.rounded)
        steps = graph.known(scale).squeeze()
        zeros = [graph.put(np.broadcast_to(graph.known(zero), steps.shape))] if zero else []
        where: dict[str, Any] = {"axis": self.axis} if steps.ndim else {}
        weights = graph.add(DQ, values, graph.put(steps), *zeros, **where)
        name = graph.fresh(self.name)
        return graph.add(self.op, self.operand.name, weights, name=name, **attributes(self.node))


def find_layers(graph: Graph) -> list[Layer]:
    layers = []
    for node in graph.needed_for(graph.outputs):
        try:
            if node.op_type in ("Conv", "Gemm", "MatMul", *ON_INTEGERS):
                layers.append(Layer(graph, node))
        except ValueError:
            continue
    return layers


def settle_biases(graph: Graph) -> None:
    """Integer kernels take a bias in steps of the operand's scale times the weights'."""
    for layer in find_layers(graph):
        bias, operand = layer.bias, graph.made_by(layer.node.input[0], DQ)
        if not bias or not bias.name or bias.node is not layer.node:
            continue
        stored = graph.made_by(bias.name, DQ)
        scale = graph.value(operand.input[1]) if operand and layer.rounded else None
        exact = graph.exact_biases.get(layer.name)
        if scale is None or scale.size > 1:
            if stored and exact is not None:
                layer.set_biases(exact)
            continue
        steps = (scale * layer.steps()).astype(scale.dtype)
        old = graph.known(stored.input[1]).ravel() if stored else np.zeros(1)
        if old.shape == steps.shape and np.allclose(old, steps, 1e-5, 0):
            continue
        biases = layer.biases() if exact is None else np.broadcast_to(exact, len(layer.weights()))
        numbers = np.round(biases / steps.astype(float)).clip(-(2**31), 2**31 - 1)
        parts = numbers.astype(np.int32), steps.squeeze(), np.zeros_like(steps.squeeze(), np.int32)
        where: dict[str, Any] = {"axis": 0} if steps.size > 1 else {}
        bias.set(graph.add(DQ, *map(graph.put, parts), **where))


@dataclass
class Pair:
    reference: Layer
    twin: Layer

    def wrong_weights(self) -> int:
        """How many units have a weight that rounding does not explain."""
        wanted, own = (layer.weights() for layer in (self.reference, self.twin))
        allowed = along(self.twin.steps(), 0, own) + self.precision() * np.abs(wanted) + 1e-7
        return int((~(np.abs(own - wanted) <= allowed)).reshape(len(own), -1).any(1).sum())

    def wrong_biases(self) -> int:
        wanted, own = (layer.biases() for layer in (self.reference, self.twin))
        graph, slot = self.twin.graph, self.twin.bias
        stored = graph.made_by(slot.name, DQ) if slot else None
        step = graph.known(stored.input[1]).ravel() if stored else 0
        return int(
            (~(np.abs(own - wanted) <= step + self.precision() * np.abs(wanted) + 1e-6)).sum()
        )

    def precision(self) -> float:
        graph = self.twin.graph
        halves = self.twin.dtype.itemsize == 2 or graph.made_by(self.twin.node.input[1], "Cast")
        return 2e-3 if halves else 2e-5


def pair_layers(reference: Graph, twin: Graph) -> list[Pair]:
    """By the signs of their weights, and else in their order. The twin's order is kept."""

    def sketch(layer: Layer) -> tuple[tuple[int, ...], Array]:
        weights = layer.weights()
        return weights.shape, np.sign(np.nan_to_num(weights[:48].reshape(-1)[:8192]))

    theirs, ours = find_layers(reference), find_layers(twin)
    sketches = [sketch(layer) for layer in theirs]
    ranked = []
    for j, (shape, signs) in enumerate(map(sketch, ours)):
        for i, (other_shape, other) in enumerate(sketches):
            if shape == other_shape:
                likeness = signs @ other / (np.linalg.norm(signs) * np.linalg.norm(other) + 1e-9)
                ranked.append((-likeness if likeness > 0.5 else 0, i, j))
    partners: dict[int, int] = {}
    for _, i, j in sorted(ranked):
        if j not in partners and i not in partners.values():
            partners[j] = i
    return [Pair(theirs[i], ours[j]) for j, i in sorted(partners.items())]
