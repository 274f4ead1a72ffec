"""What ONNX, TorchScript and .pt2 files say about their inputs and outputs."""

from pathlib import Path

import numpy as np
import pytest
import torch
import torch.ao.quantization.fx._decomposed
from onnx import TensorProto

from tests.harnesses.models.onnx.making import model, node, random, save, tensor
from tests.support.cli import fuzz

pytestmark = pytest.mark.filterwarnings("ignore")
QUANTISED = "scale 0.5, zero point -3"


def inspect(path):
    result = fuzz(inspect=1, models=[path])
    assert result.code == 0, result.text
    return result.text


def onnx_file(nodes, kind, **weights):
    return save(model(nodes, [tensor("x", [1, 4], kind)], weights), Path())


def torch_file(kind, module, example, name="model"):
    if kind == "pt2":
        torch.export.save(torch.export.export(module.eval(), (example,)), f"{name}.pt2")
    else:
        torch.jit.trace(module.eval(), example, strict=False).save(f"{name}.pt")
    return f"{name}.{kind}"


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def test_a_dequantised_input_has_its_scale_and_zero_point():
    nodes = [node("Flatten", "x", "flat"), node("DequantizeLinear", "flat,s,z")]
    assert QUANTISED in inspect(
        onnx_file(nodes, TensorProto.INT8, s=np.float32(0.5), z=np.int8(-3))
    )


def test_so_has_the_input_of_a_quantised_operator():
    nodes = [node("QLinearMatMul", "x,s,z,w,t,o,t,o", "q"), node("DequantizeLinear", "q,t,o")]
    grids = {"s": np.float32(0.5), "z": np.int8(-3), "t": np.float32(2), "o": np.int8(0)}
    path = onnx_file(nodes, TensorProto.INT8, w=np.eye(4, dtype=np.int8), **grids)
    assert QUANTISED in inspect(path)


def test_integers_that_are_only_cast_are_plain_numbers():
    nodes = [node("Gather", "x,pick", "some", axis=1), node("Cast", "some", to=TensorProto.FLOAT)]
    text = inspect(onnx_file(nodes, TensorProto.INT64, pick=[0, 2]))
    assert "zero point" not in text
    assert "token ids" not in text


def test_integers_that_index_a_table_are_token_ids():
    nodes = [node("Cast", "x", "ids", to=TensorProto.INT64), node("Gather", "table,ids")]
    assert "token ids" in inspect(onnx_file(nodes, TensorProto.INT32, table=random(300, 2)))


@pytest.mark.parametrize("kind", ["pt", "pt2"])
def test_pytorch_embeddings_take_token_ids(kind):
    network = torch.nn.Sequential(torch.nn.Embedding(300, 2), torch.nn.Flatten())
    ids = torch.ones(1, 4, dtype=torch.int64)
    assert "token ids" in inspect(torch_file(kind, network, ids))
    assert "token ids" not in inspect(torch_file(kind, Function(lambda x: x.float() * 2), ids))


@pytest.mark.parametrize("kind", ["pt", "pt2"])
def test_pytorch_inputs_have_their_scale_and_zero_point(kind):
    def dequantise(x):
        if kind == "pt":
            return torch._make_per_tensor_quantized_tensor(x, 0.5, -3).dequantize()
        operators = torch.ops.quantized_decomposed
        return operators.dequantize_per_tensor(x, 0.5, -3, -128, 127, torch.int8)

    example = torch.ones(1, 4, dtype=torch.int8)
    assert QUANTISED in inspect(torch_file(kind, Function(dequantise), example))


@pytest.mark.parametrize(("kind", "rows"), [("pt", 1), ("pt2", 1), ("pt2", 3)])
def test_every_output_of_a_pytorch_model_is_compared(kind, rows):
    def network(sign):
        return Function(lambda x: {"features": sign * x, "p": x[:, :2].softmax(1).half()})

    pair = [torch_file(kind, network(s), torch.ones(rows, 4), f"m{s}") for s in (1, -1)]
    assert "numbers in `features` (1x4)\n  output   2 probabilities in `p`" in inspect(pair[0])
    np.save("seeds.npy", random(5, 4))
    assert fuzz(models=pair, seed_inputs="seeds.npy", runs=0).stat("seeds_differing") == 5


def test_an_onnx_file_that_is_too_new_gets_the_limit_and_the_way_out():
    proto = model([node("Relu", "x")], [1, 4], opset=99)
    result = fuzz(inspect=1, models=[save(proto, Path())])
    result.assert_refused("model.onnx uses opset 99 of ai.onnx", "Export it with opset 25 or lower")
    proto = model([node("Relu", "x")], [1, 4])
    proto.ir_version = 99
    result = fuzz(inspect=1, models=[save(proto, Path())])
    result.assert_refused("model.onnx has IR version 99", "`model.ir_version = 13`")
    assert len(result.text) < 250
