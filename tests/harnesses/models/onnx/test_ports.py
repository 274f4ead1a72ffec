"""The choice of input and output, their types, and the runtime's options."""

import numpy as np
import pytest
from onnx import TensorProto

from tests.harnesses.models.onnx.making import (
    assert_matches,
    model,
    node,
    random,
    refusal,
    save,
    tensor,
)
from tests.support.probe import probe

WEIGHT, INPUTS = random(4, 3), random(3, 4)
SLOPE = np.tile(WEIGHT[:, 0] - WEIGHT[:, 1], (3, 1))


@pytest.fixture
def several(tmp_path):
    nodes = [node("Add", "x,shift", "moved"), node("MatMul", "moved,w"), node("Neg", "y", "minus")]
    nodes.append(node("ArgMax", "y", "label", axis=1))
    inputs = [tensor("shift", ["n", 4]), tensor("x", ["n", 4])]
    outputs = [tensor("label", None, TensorProto.INT64), tensor("y"), tensor("minus")]
    return save(model(nodes, inputs, {"w": WEIGHT}, outputs), tmp_path)


def shift(*values):
    return {"shift": {"values": values, "shape": []}}


@pytest.mark.parametrize("values", [[2], [1, 2, 3, 4]])
@pytest.mark.parametrize(("output", "sign"), [("", 1), ("minus", -1), ("2", -1)])
def test_other_inputs_are_fixed_and_labels_are_passed_over(several, values, output, sign):
    result = probe(several, INPUTS, raw=True, fixed=shift(*values), output=output)
    assert_matches(result)
    np.testing.assert_allclose(result.runtime, sign * (INPUTS + values) @ WEIGHT, atol=1e-5)


def test_an_open_or_wrong_choice_lists_what_there_is(several):
    assert "has the inputs shift, x" in refusal(several)
    assert "Its inputs are shift, x" in refusal(several, input="z")
    assert "Its outputs are label, y, minus" in refusal(several, fixed=shift(0), output="z")
    assert "has 3 fixed value(s)" in refusal(several, fixed=shift(1, 2, 3))


@pytest.mark.parametrize("kind", ["UINT8", "INT8", "INT32", "INT64", "FLOAT16", "DOUBLE"])
def test_an_input_of_any_type_has_a_gradient(kind, tmp_path):
    nodes = [node("Cast", "x", "real", to=TensorProto.FLOAT), node("MatMul", "real,w")]
    proto = model(nodes, [tensor("x", [1, 4], getattr(TensorProto, kind))], {"w": WEIGHT})
    inputs = np.arange(12).reshape(3, 4) * 10
    result = probe(save(proto, tmp_path), inputs, raw=True)
    assert_matches(result)
    np.testing.assert_allclose(result.runtime, inputs @ WEIGHT, atol=1e-4)
    np.testing.assert_allclose(result.gradients, SLOPE, atol=1e-5)


def test_tokens_reach_an_embedding(tmp_path):
    nodes = [node("Gather", "w,x", "rows"), node("Flatten", "rows")]
    proto = model(nodes, [tensor("x", [1, 2], TensorProto.INT64)], {"w": WEIGHT})
    tokens = np.array([[0, 3], [2, 2], [1, 0]])
    result = probe(save(proto, tmp_path), tokens, raw=True)
    assert_matches(result)
    np.testing.assert_array_equal(result.runtime, WEIGHT[tokens].reshape(3, 6))


def test_a_file_for_a_larger_fixed_batch_takes_single_inputs(tmp_path):
    nodes = [node("Reshape", "x,s", "rows"), node("MatMul", "rows,w")]
    proto = model(nodes, [8, 2, 2], {"w": WEIGHT, "s": [8, 4]}, [tensor("y", [8, 3])])
    result = probe(save(proto, tmp_path), INPUTS.reshape(3, 2, 2), raw=True)
    assert_matches(result)
    np.testing.assert_allclose(result.runtime, INPUTS @ WEIGHT, atol=1e-5)
    np.testing.assert_allclose(result.gradients.reshape(3, 4), SLOPE, atol=1e-5)


def test_a_model_with_only_labels_or_a_string_input_is_refused(tmp_path):
    labels = [tensor("y", None, TensorProto.INT64)]
    proto = model([node("ArgMax", "x", axis=1)], [1, 4], outputs=labels)
    assert "only labels" in refusal(save(proto, tmp_path))
    words = [tensor("x", [1, 4], TensorProto.STRING)]
    assert "feeds no encoder" in refusal(save(model([node("Cast", "x", to=1)], words), tmp_path))


def test_an_unknown_option_lists_the_known_ones(several):
    for options in ({"opt": "fast"}, {"threads": "2"}):
        assert "opt=none|basic|extended|all" in refusal(several, fixed=shift(0), options=options)
