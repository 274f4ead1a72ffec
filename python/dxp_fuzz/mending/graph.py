"""An ONNX graph that is easy to edit. Its nodes are sorted and pruned only when it is written."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from graphlib import TopologicalSorter
from typing import Any, Self

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

Array = NDArray[Any]
Q, DQ = "QuantizeLinear", "DequantizeLinear"


def attributes(node: NodeProto) -> dict[str, Any]:
    return {one.name: helper.get_attribute_value(one) for one in node.attribute}


def set_attributes(node: NodeProto, values: Mapping[str, Any]) -> None:
    del node.attribute[:]
    node.attribute.extend(helper.make_attribute(*item) for item in values.items())


def inputs_of(node: NodeProto) -> Iterator[str]:
    """With what its branches and loop bodies read."""
    yield from filter(None, node.input)
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from inputs_of(inner)


def given(node: NodeProto, index: int) -> str:
    return node.input[index] if index < len(node.input) else ""


class Graph:
    def __init__(self, model: ModelProto) -> None:
        """It takes the model apart."""
        graph = model.graph
        self.constants: dict[str, TensorProto] = {one.name: one for one in graph.initializer}
        self.nodes: list[NodeProto] = []
        for node in graph.node:
            if node.op_type == "Constant" and node.attribute[0].name == "value":
                self.constants[node.output[0]] = node.attribute[0].t
            else:
                self.nodes.append(node)
        self.inputs = [one for one in graph.input if one.name not in self.constants]
        self.outputs = [one.name for one in graph.output]
        self.names = {*self.constants, *(one.name for one in self.inputs)}
        self.names |= {name for node in self.nodes for name in (node.name, *node.output)}
        for field in ("initializer", "node", "input", "value_info"):
            graph.ClearField(field)
        graph.input.extend(self.inputs)
        model.ir_version = max(model.ir_version, 4)  # Older files list their weights as inputs.
        self.shell = model
        # By layer: the biases before they were rounded, which a finer scale must start from.
        self.exact_biases: dict[str, Array] = {}

    @property
    def opset(self) -> int:
        return max(
            int(one.version) for one in self.shell.opset_import if one.domain in ("", "ai.onnx")
        )

    def copy(self) -> Self:
        other = copy.copy(self)
        other.constants, other.names = dict(self.constants), set(self.names)
        other.nodes, other.shell = copy.deepcopy(self.nodes), copy.deepcopy(self.shell)
        return other

    def fresh(self, stem: str) -> str:
        name = next(f"{stem}_{n}" for n in range(1 << 30) if f"{stem}_{n}" not in self.names)
        self.names.add(name)
        return name

    def put(self, values: Any, stem: str = "mended") -> str:
        """Always under a new name, since several nodes may share a constant."""
        name = self.fresh(stem)
        self.constants[name] = numpy_helper.from_array(np.asarray(values))
        return name

    def add(self, op: str, *inputs: str, name: str = "", **settings: Any) -> str:
        """Returns the new node's output."""
        output = self.fresh(f"mended_{op}")
        self.nodes.append(helper.make_node(op, inputs, [output], name or output, **settings))
        return output

    def maker(self, tensor: str) -> NodeProto | None:
        return next((node for node in self.nodes if tensor in node.output), None)

    def made_by(self, tensor: str, *ops: str) -> NodeProto | None:
        node = self.maker(tensor)
        return node if node and node.op_type in ops else None

    def makers(self) -> dict[str, NodeProto]:
        return {name: node for node in self.nodes for name in node.output if name}

    def readers(self, tensor: str) -> list[NodeProto]:
        return [node for node in self.nodes if tensor in node.input and node.op_type != "Shape"]

    def sole_reader(self, tensor: str, *ops: str) -> NodeProto | None:
        readers = self.readers(tensor)
        alone = len(readers) == 1 and tensor not in self.outputs
        return readers[0] if alone and readers[0].op_type in ops else None

    def value(self, tensor: str) -> Array | None:
        """A constant as a layer gets it: cast, reshaped or dequantised."""
        if tensor in self.constants:
            return numpy_helper.to_array(self.constants[tensor])
        node = self.made_by(tensor, "Identity", "Cast", "Reshape", DQ)
        values = None if node is None else self.value(node.input[0])
        if node is None or values is None or node.op_type == "Identity":
            return values
        if node.op_type == "Cast":
            return values.astype(helper.tensor_dtype_to_np_dtype(attributes(node)["to"]))
        second, zero = self.value(node.input[1]), self.value(given(node, 2))
        if second is None or attributes(node).get("block_size"):
            return None
        if node.op_type == "Reshape":
            return values.reshape(second) if second.all() else None
        axis = attributes(node).get("axis", 1)
        whole = values.astype(np.float32) - (0 if zero is None else along(zero, axis, values))
        return np.asarray(whole * along(second, axis, values), second.dtype)

    def known(self, tensor: str) -> Array:
        values = self.value(tensor)
        if values is None:
            raise ValueError(f"{tensor} is no constant")
        return values

    def redirect(self, swaps: Mapping[str, str]) -> None:
        """Whatever reads a key gets its value in its place."""

        def last(name: str) -> str:
            return last(swaps[name]) if name in swaps else name

        for node in self.nodes:
            node.input[:] = map(last, node.input)
        for output in swaps.keys() & self.outputs:
            self.set_output(output, last(output))

    def set_output(self, output: str, tensor: str) -> None:
        old = self.fresh(output)
        for node in self.nodes:
            for names in (node.input, node.output):
                names[:] = (old if name == output else name for name in names)
        self.nodes.append(helper.make_node("Identity", [tensor], [output], self.fresh(output)))

    def needed_for(self, tensors: Iterable[str]) -> list[NodeProto]:
        """In an order in which they can run."""
        places = {name: i for i, node in enumerate(self.nodes) for name in node.output}
        feeds: dict[int, list[int]] = {}
        waiting = [places[name] for name in tensors if name in places]
        while waiting:
            if (place := waiting.pop()) not in feeds:
                feeds[place] = [places[n] for n in inputs_of(self.nodes[place]) if n in places]
                waiting += feeds[place]
        order = TopologicalSorter(dict(sorted(feeds.items()))).static_order()
        return [self.nodes[place] for place in order]

    def prune(self) -> None:
        self.nodes = self.needed_for(self.outputs)

    def model(self, more_outputs: Iterable[str] = ()) -> ModelProto:
        model = copy.deepcopy(self.shell)
        graph = model.graph
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in more_outputs)
        wanted = [one.name for one in graph.output]
        graph.node.extend(self.needed_for(wanted))
        read = {name for node in graph.node for name in inputs_of(node)}.union(wanted)
        for name in sorted(read & self.constants.keys()):
            graph.initializer.append(self.constants[name])
            graph.initializer[-1].name = name
        return model


def along(parameter: Array, axis: int, values: Array) -> Array:
    """A scale or zero point, shaped to go with the values."""
    shape = [1] * values.ndim
    if parameter.size > 1:
        shape[axis] = -1
    return parameter.astype(np.float32).reshape(shape)
