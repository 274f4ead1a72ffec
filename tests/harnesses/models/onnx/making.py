"""Builds small ONNX models, and runs them in ONNX Runtime's Python package."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.support.probe import Refused, probe


def random(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def node(op, inputs, outputs="y", **attributes):
    """`op` may start with its domain. Names are separated by commas; an empty one is left out."""
    domain, _, name = op.rpartition(".")
    inputs = inputs.split(",") if inputs else []
    return helper.make_node(name, inputs, outputs.split(","), domain=domain, **attributes)


def tensor(name, shape=None, kind=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, kind, shape)


def model(nodes, inputs, weights=None, outputs=None, opset=21, functions=()):
    """`inputs` is a list of declarations, or the shape of a float input x. The output is y."""
    if inputs and not isinstance(inputs[0], onnx.ValueInfoProto):
        inputs = [tensor("x", inputs)]
    constants = [numpy_helper.from_array(np.asarray(v), k) for k, v in (weights or {}).items()]
    graph = helper.make_graph(nodes, "test", inputs, outputs or [tensor("y")], constants)
    versions = {one.domain: 1 for one in nodes} | {"": opset}
    opsets = [helper.make_opsetid(*pair) for pair in versions.items()]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10, functions=functions)


def save(proto, folder, name="model.onnx"):
    (folder / name).write_bytes(proto.SerializeToString())
    return folder / name


def run_runtime(proto, **inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(proto.SerializeToString(), options).run(None, inputs)


def assert_matches(result, bound=1e-4):
    """A probe's model is white-box, and within `bound` of the largest output or of 1."""
    assert (result.black_box_reason, result.warnings) == ("", [])
    largest = max(1, np.abs(result.runtime).max())
    assert np.abs(result.scores - result.runtime).max() <= bound * largest


def sizes(result):
    return [size for _, size in result.layers]


def refusal(path, **settings):
    """The one line, which names the file, with which a model of four inputs is refused."""
    with pytest.raises(Refused) as caught:
        probe(path, random(3, 4), **settings)
    message = str(caught.value)
    assert str(path) in message
    assert message.count("\n") == 1
    return message
