"""Models on which other tools are known to go wrong."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from tests.harnesses.models.onnx.making import (
    assert_matches,
    model,
    node,
    random,
    run_runtime,
    save,
    sizes,
    tensor,
)
from tests.support.probe import probe

WEIGHT, INPUTS = random(4, 3), random(3, 4)
GRID = {"step": np.float32(0.5), "zero": np.int8(0)}


def rounded(source, target):
    quantise = node("QuantizeLinear", f"{source},step,zero", f"{source}_steps")
    return [quantise, node("DequantizeLinear", f"{source}_steps,step,zero", target)]


def test_a_gradient_passes_through_rounding_but_not_through_saturation(tmp_path):
    proto = model([*rounded("x", "r"), node("MatMul", "r,w")], ["n", 4], GRID | {"w": WEIGHT})
    inputs = np.float32([[0.1, -0.3, 63.6, 70]])
    result = probe(save(proto, tmp_path), inputs, raw=True)
    np.testing.assert_allclose(result.runtime, [[0, -0.5, 63.5, 63.5]] @ WEIGHT, atol=1e-4)
    np.testing.assert_allclose(result.gradients[0], (WEIGHT[:, 0] - WEIGHT[:, 1]) * [1, 1, 1, 0])
    assert result.scored_by_runtime


def test_an_unknown_operator_is_named_and_the_runtime_answers(tmp_path):
    nodes = [node("Reshape", "x,s", "m"), node("Det", "m", "d"), node("Mul", "x,d")]
    result = probe(save(model(nodes, [1, 4], {"s": [2, 2]}), tmp_path), INPUTS, raw=True)
    assert result.black_box_reason == "we lack the operator Det"
    expected = INPUTS * np.linalg.det(INPUTS.reshape(3, 2, 2))[:, None]
    np.testing.assert_allclose(result.runtime, expected, atol=1e-5)


def test_an_unknown_operator_off_the_way_to_the_scores_does_no_harm(tmp_path):
    nodes = [node("Relu", "x"), node("Reshape", "x,s", "m"), node("Det", "m", "d")]
    proto = model(nodes, [1, 4], {"s": [2, 2]}, [tensor("y"), tensor("d")])
    assert_matches(probe(save(proto, tmp_path), INPUTS, raw=True))


def test_a_dynamically_quantised_answer_does_not_depend_on_its_batch_mates(tmp_path):
    nodes = [node("DynamicQuantizeLinear", "x", "q,s,z"), node("MatMulInteger", "q,w,z", "sums")]
    nodes += [node("Cast", "sums", "real", to=TensorProto.FLOAT), node("Mul", "real,s")]
    proto = model(nodes, ["n", 4], {"w": np.int8(WEIGHT * 20)})
    inputs = INPUTS * np.float32([[1], [1000], [1]])
    alone = np.concatenate([run_runtime(proto, x=row[None])[0] for row in inputs])
    assert np.abs(run_runtime(proto, x=inputs)[0] - alone).max() > 1
    result = probe(save(proto, tmp_path), inputs, raw=True)
    np.testing.assert_allclose([result.runtime, result.scores], [alone, alone], rtol=1e-5)
    assert result.batches


def test_the_verdict_is_the_fused_runtimes_and_options_undo_the_fusion(tmp_path):
    """The optimiser merges two roundings in a row into one, on a grid of its own."""
    fine = [
        node("QuantizeLinear", "r,fine,zero", "q"),
        node("DequantizeLinear", "q,fine,zero", "f"),
    ]
    nodes = [node("Neg", "x", "n"), *rounded("n", "r"), *fine, node("Neg", "f")]
    proto = model(nodes, [1, 4], GRID | {"fine": np.float32(0.01)})
    path, inputs = save(proto, tmp_path), np.float32([[0.2, 0.3, -0.7, 1.1]])
    fused = probe(path, inputs, raw=True)
    np.testing.assert_array_equal(fused.runtime, run_runtime(proto, x=inputs)[0])
    np.testing.assert_allclose(fused.runtime, inputs, atol=0.01)
    for options in ({"opt": "none"}, {"session.disable_double_qdq_remover": "1"}):
        plain = probe(path, inputs, raw=True, options=options)
        np.testing.assert_allclose(plain.runtime, [[0, 0.5, -0.5, 1]], atol=1e-6)


def test_an_overflow_of_fp16_is_traced_to_its_node(tmp_path):
    nodes = [node("Relu", "x", "r"), node("Exp", "r", "e", name="grow"), node("Div", "e,e")]
    ports = [[tensor(name, [1, 4], TensorProto.FLOAT16)] for name in "xy"]
    path = save(model(nodes, ports[0], outputs=ports[1]), tmp_path)
    # The largest half is 65,504, between e^11 and e^12.
    result = probe(path, np.float32([[0, 1, 2, 11], [0, 1, 2, 12]]), raw=True)
    assert result.first_non_finite == ["", "grow"]


@pytest.mark.parametrize(
    ("noise", "cause"),
    [
        ([node("Dropout", "x,half,on")], "Dropout with training mode"),
        ([node("RandomNormalLike", "x", "n"), node("Add", "x,n")], "RandomNormalLike"),
    ],
)
def test_noise_is_kept_so_that_it_can_be_seen(noise, cause, tmp_path):
    proto = model(noise, [1, 64], {"half": np.float32(0.5), "on": True})
    result = probe(save(proto, tmp_path), np.ones((2, 64)), raw=True)
    assert cause in result.black_box_reason
    assert not np.array_equal(*result.runtime)


def test_an_int8_output_is_dequantised(tmp_path):
    nodes = [node("QuantizeLinear", "x,step,zero", "q"), node("Flatten", "q")]
    outputs = [tensor("y", None, TensorProto.INT8)]
    proto = model(nodes, [1, 4], GRID | {"zero": np.int8(-100)}, outputs)
    result = probe(save(proto, tmp_path), np.float32([[0.9, 1.1, -3, 50]]), raw=True)
    assert result.runtime.tolist() == result.scores.tolist() == [[1, 1, -3, 50]]


def test_reshapes_dropout_and_layout_leave_the_neurons_alone(tmp_path):
    weights, images = {"k": random(5, 3, 2, 2), "w": random(5, 3)}, random(3, 3, 4, 4)
    head = [node("GlobalAveragePool", "r", "p"), node("Flatten", "p", "f"), node("MatMul", "f,w")]
    plain = [node("Conv", "x,k", "c"), node("Relu", "c", "r"), *head]
    wordy = [
        node("Transpose", "x", "first", perm=[0, 3, 1, 2]),
        node("Conv", "first,k", "c"),
        node("Transpose", "c", "last", perm=[0, 2, 3, 1]),
        node("Relu", "last", "r"),
        node("Dropout", "r", "kept"),
        node("ReduceMean", "kept,axes", "p"),
        node("Reshape", "p,row", "f"),
        node("MatMul", "f,w"),
    ]
    first = probe(save(model(plain, [1, 3, 4, 4], weights), tmp_path), images)
    proto = model(wordy, [1, 4, 4, 3], weights | {"axes": [1, 2], "row": [1, 5]})
    last = probe(save(proto, tmp_path), images.transpose(0, 2, 3, 1))
    assert (sizes(first), sizes(last), last.batches) == ([5, 5, 3], [5, 5, 3], True)
    np.testing.assert_allclose(last.neurons, first.neurons, atol=1e-5)


def test_each_input_of_a_batch_takes_its_own_branch(tmp_path):
    def branch(op):
        return helper.make_graph([node(op, "x", op)], op, [], [tensor(op)])

    nodes = [node("ReduceMax", "x", "top", keepdims=0), node("Greater", "top,limit", "high")]
    nodes.append(node("If", "high", then_branch=branch("Neg"), else_branch=branch("Abs")))
    inputs = np.float32([[1, 2], [3, 4], [5, 6], [20, 30]])
    proto = model(nodes, ["n", 2], {"limit": np.float32(10)})
    result = probe(save(proto, tmp_path), inputs, raw=True)
    assert result.scores.tolist() == [[1, 2], [3, 4], [5, 6], [-20, -30]]
    assert result.gradients.tolist() == [[1, -1]] * 3 + [[-1, 1]]
