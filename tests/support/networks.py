"""Small ONNX networks whose answers can be worked out by hand, and faulty twins of others."""

import math

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from tests.harnesses.models.onnx.making import model, node, random


def dense(path, *weights):
    """Layers without bias, each inputs x units, with a ReLU after all but the last."""
    nodes, named, value = [], {}, "x"
    for index, weight in enumerate(weights):
        last = index == len(weights) - 1
        named[f"w{index}"] = np.array(weight, np.float32)
        nodes.append(node("MatMul", f"{value},w{index}", "y" if last else f"h{index}"))
        nodes[-1].name = f"fc{index + 1}"
        if not last:
            nodes.append(node("Relu", f"h{index}", value := f"a{index}"))
    onnx.save(model(nodes, ["N", len(weights[0])], named), path)
    return path


def unrelated(path, weight):
    """The function of one dense layer in a network that is no twin of it, so only answers count."""
    weight = np.array(weight)
    same = np.eye(len(weight))
    return dense(path, np.hstack([same, -same]), np.vstack([weight, -weight]))


def linear_twins(shape, outputs):
    """Two linear models whose weights differ by a tenth."""
    size = math.prod(shape)
    for index in (1, 2):
        weights = random(size, outputs) + random(size, outputs, seed=index) / 10
        nodes = [node("Flatten", "x", "f"), node("MatMul", "f,w")]
        weights = {"w": (weights - weights.mean(0)) / np.float32(size**0.5)}
        onnx.save(model(nodes, ["N", *shape], weights), f"{index}.onnx")
    return ["1.onnx", "2.onnx"]


def run(proto_or_path, inputs):
    source = proto_or_path
    source = source.SerializeToString() if isinstance(source, onnx.ModelProto) else str(source)
    session = onnxruntime.InferenceSession(source)
    return session.run(None, {session.get_inputs()[0].name: np.asarray(inputs, np.float32)})[0]


def splice(source, path, after, make_nodes, **constants):
    """Copies a model, with `make_nodes(input, output)` put behind the node named `after`."""
    proto = onnx.load(source)
    nodes = list(proto.graph.node)
    place = [one.name for one in nodes].index(after)
    output, nodes[place].output[0] = nodes[place].output[0], f"spliced{place}"
    for offset, extra in enumerate(make_nodes(f"spliced{place}", output)):
        proto.graph.node.insert(place + 1 + offset, extra)
    for name, value in constants.items():
        proto.graph.initializer.append(numpy_helper.from_array(np.float32(value), name))
    onnx.save(proto, path)
    return path


def values_after(source, name, inputs):
    proto = onnx.load(source)
    [output] = [one.output[0] for one in proto.graph.node if one.name == name]
    proto.graph.output[0].CopyFrom(helper.make_empty_tensor_value_info(output))
    return run(proto, inputs)


def nan_above(source, path, after, limits):
    """A twin that gives NaN, in the node `root`, once a value passes its limit."""

    def nodes(given, result):
        return [
            node("Sub", f"limits,{given}", "room"),
            helper.make_node("Sqrt", ["room"], ["rooted"], "root"),
            node("Mul", "rooted,zero", "nothing"),
            node("Add", f"{given},nothing", result),
        ]

    return splice(source, path, after, nodes, limits=np.asarray(limits), zero=0)


def margin(first, second):
    return min(first.max() - first[second.argmax()], second.max() - second[first.argmax()])
