"""ONNX files that are damaged, or that ask for more than the limits allow."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from tests.harnesses.models.onnx.making import model, node, random, refusal, save, tensor
from tests.support.probe import Refused, probe

HUGE = np.int64([1 << 20, 1 << 20])


def dense():
    return model([node("MatMul", "x,w")], [1, 4], {"w": random(4, 3)})


def with_weight(**fields):
    proto = dense()
    proto.graph.initializer[0].CopyFrom(TensorProto(name="w", data_type=1, **fields))
    return proto


def adding(*nodes, **weights):
    """x plus the sum of the value c, which `nodes` make."""
    nodes = [*nodes, node("ReduceSum", "c", "sum", keepdims=0), node("Add", "x,sum")]
    return model(nodes, [1, 4], weights)


def calling(depth, calls):
    """Each function calls the next one `calls` times, and the last one calls the first."""
    opsets, functions = [helper.make_opsetid("", 21), helper.make_opsetid("own", 1)], []
    for i in range(depth):
        inner = "Relu" if calls > 1 and i + 1 == depth else f"own.f{(i + 1) % depth}"
        nodes = [node(inner, f"v{k}", f"v{k + 1}") for k in range(calls)]
        functions.append(helper.make_function("own", f"f{i}", ["v0"], [f"v{calls}"], nodes, opsets))
    return model([node("own.f0", "x")], [1, 4], functions=functions)


def nested(depth):
    inner = node("Relu", "x", "v0")
    for i in range(depth):
        deep = helper.make_graph([inner], "deep", [], [tensor(f"v{i}")])
        flat = helper.make_graph([node("Neg", "x", "minus")], "flat", [], [tensor("minus")])
        inner = node("If", "yes", f"v{i + 1}", then_branch=deep, else_branch=flat)
    return model([inner, node("Relu", f"v{depth}")], [1, 4], {"yes": True})


def endless(start, step="Neg", operands="old"):
    flags = [tensor(name, [], TensorProto.BOOL) for name in ("go", "on")]
    inputs = [tensor("turn", [], TensorProto.INT64), flags[0], tensor("old")]
    steps = [node("Identity", "go", "on"), node(step, operands, "new")]
    body = helper.make_graph(steps, "body", inputs, [flags[1], tensor("new")])
    return adding(node("Loop", f",yes,{start}", "c", body=body), yes=True, one=np.float32(1))


def hoarding():
    proto = endless("none", "SequenceInsert", "old,one")
    proto.graph.node.insert(0, node("SequenceEmpty", "", "none"))
    return proto


def sized_by_input():
    """Nothing in the file is large, but the input's shape is multiplied into a size."""
    nodes = [node("Shape", "x", "s"), node("Mul", "s,big", "t"), node("ConstantOfShape", "t", "c")]
    return adding(*nodes, big=HUGE)


DAMAGED = {
    "has a cycle": lambda: model([node("Add", "x,z"), node("Relu", "y", "z")], [1, 4]),
    "'w', which nothing makes": lambda: model([node("MatMul", "x,w")], [1, 4]),
    "makes the value 'y' twice": lambda: model([node("Relu", "x"), node("Neg", "x")], [1, 4]),
    "holds 8 bytes for the tensor 'w'": lambda: with_weight(dims=[1 << 40, 3], raw_data=bytes(8)),
    "holds 0 bytes for the tensor 'w'": lambda: with_weight(dims=[1 << 62, 1 << 62]),
    "impossible shape": lambda: with_weight(dims=[-4, 3]),
    "attribute alpha of the wrong type": lambda: model([node("Elu", "x", alpha="one")], [1, 4]),
    "size of 0 in the window": lambda: model([node("MaxPool", "x", kernel_shape=[0])], [1, 1, 4]),
    "a function that calls itself": lambda: calling(2, 1),
    "over 200000 nodes": lambda: calling(20, 10),
    "over 24 deep": lambda: nested(26),
    "sequence of over 10000": hoarding,
    "axis 0 is not in valid range": lambda: adding(
        node("QuantizeLinear", "a,b", "q", axis=0),
        node("Cast", "q", "c", to=TensorProto.FLOAT),
        a=np.float32(1),
        b=random(3),
    ),
    "ONNX Runtime refuses": lambda: model([node("Conv", "x")], [1, 4]),
    "no input left": lambda: model([node("Relu", "w")], [], {"w": random(3)}),
}
ABSURD = {
    "input": lambda: model([node("Relu", "x")], [1, 1 << 40]),
    "fill": lambda: adding(node("ConstantOfShape", "n", "c"), n=HUGE),
    "expand": lambda: adding(node("Expand", "x,n", "c"), n=np.int64([1 << 40, 4])),
    "tile": lambda: adding(node("Tile", "x,n", "c"), n=HUGE),
    "pad": lambda: adding(node("Pad", "x,n", "c"), n=np.int64([0, 0, *HUGE])),
    "crop": lambda: adding(
        node("Pad", "x,n", "c", mode="reflect"), n=np.int64([0, -(1 << 63), 0, 0])
    ),
    "range": lambda: adding(node("Range", "a,b,a", "c"), a=np.float32(1), b=np.float32(1e12)),
    "resize": lambda: adding(node("Resize", "x,,,n", "c"), n=HUGE),
    "broadcast": lambda: adding(node("Mul", "a,b", "c"), a=random(10**5, 1), b=random(10**5)),
    "product": lambda: adding(node("MatMul", "a,b", "c"), a=random(10**5, 1), b=random(1, 10**5)),
    "computed": sized_by_input,
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_a_damaged_graph_is_refused_with_its_cause(cause, tmp_path):
    assert cause in refusal(save(DAMAGED[cause](), tmp_path))


@pytest.mark.parametrize("kind", ABSURD)
def test_an_absurd_size_is_refused_before_it_is_allocated(kind, tmp_path):
    assert "the limit is 268435456" in refusal(save(ABSURD[kind](), tmp_path))


@pytest.mark.parametrize("start", ["one", "x"])
def test_an_endless_loop_is_refused(start, tmp_path):
    assert "loop of over 100000 turns" in refusal(save(endless(start), tmp_path))


def test_an_endless_loop_that_only_the_runtime_meets_is_stopped(tmp_path):
    proto = endless("noise")
    proto.graph.node.insert(0, node("RandomUniformLike", "x", "noise"))
    assert "did not end in 1 s" in refusal(save(proto, tmp_path), options={"timeout": "1"})


def test_an_empty_or_missing_file_or_a_folder_is_refused(tmp_path):
    (tmp_path / "empty.onnx").touch()
    assert "is empty" in refusal(tmp_path / "empty.onnx")
    assert "No such file" in refusal(tmp_path / "missing.onnx")
    assert "is a folder" in refusal(tmp_path)


def test_a_file_that_is_cut_anywhere_or_is_text_is_refused(tmp_path):
    whole = dense().SerializeToString()
    for data in [*(whole[:length] for length in range(1, len(whole), 23)), b"hello, world\n"]:
        (tmp_path / "cut.onnx").write_bytes(data)
        assert "truncated" in refusal(tmp_path / "cut.onnx")


def test_a_changed_byte_gives_a_refusal_or_a_model_but_no_crash(tmp_path):
    nodes = [node("Conv", "x,w", "c", pads=[1, 1]), node("Reshape", "c,s", "r"), node("Relu", "r")]
    whole = model(nodes, [1, 1, 4], {"w": random(1, 1, 2), "s": [1, 5]}).SerializeToString()
    rng, refused = np.random.default_rng(0), 0
    for _ in range(8):
        data = bytearray(whole)
        data[rng.integers(len(data))] ^= 1 << rng.integers(8)
        (tmp_path / "changed.onnx").write_bytes(data)
        try:
            probe(tmp_path / "changed.onnx", random(3, 4))
        except Refused as error:
            assert str(error).count("\n") == 1
            refused += 1
    assert refused > 0


def test_names_from_the_file_cannot_steer_the_terminal(tmp_path):
    for bad in (node("MatMul", "x,\x1b[2J\nw"), node("\x1b[2JRelu", "x")):
        assert "\x1b" not in refusal(save(model([bad], [1, 4]), tmp_path))
