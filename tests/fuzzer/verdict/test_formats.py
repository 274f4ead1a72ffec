"""Each kind of network in each number format: sound conversions pass, and spoilt ones do not."""

import contextlib
import copy
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnxruntime.quantization import QuantFormat
from torch import nn

from tests.harnesses.models.onnx.making import random
from tests.support import twins
from tests.support.cli import fuzz
from tests.support.networks import dense
from tests.support.twins import causes, verdict


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(2, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU6())
        self.depthwise = nn.Conv2d(8, 8, 3, padding=1, groups=8, bias=False)
        self.norm = nn.BatchNorm2d(8)
        self.gate = nn.Conv2d(8, 8, 1)
        self.inner = nn.Conv2d(8, 8, 1)
        self.head = nn.Linear(8, 5)
        for norm in (self.stem[1], self.norm):
            norm.running_mean.normal_(0, 0.2)
            norm.running_var.uniform_(0.3, 2)
            norm.weight.data.normal_(1, 0.5)

    def forward(self, x):
        x = self.stem(x)
        y = nn.functional.hardswish(self.norm(self.depthwise(x)))
        y = y * self.gate(y.mean((2, 3), keepdim=True)).sigmoid()
        return self.head((x + self.inner(y)).relu().mean((2, 3)))


class Recurrent(nn.Module):
    def __init__(self, cell):
        super().__init__()
        self.inner = nn.Linear(16, 16)
        self.cell = cell(16, 16, batch_first=True)
        self.head = nn.Linear(16, 5)

    def forward(self, x):
        return self.head(self.cell(self.inner(x).tanh())[0][:, -1])


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(50, 32)
        self.norm1, self.norm2 = nn.LayerNorm(32), nn.LayerNorm(32)
        self.query, self.key, self.value, self.out = (nn.Linear(32, 32) for _ in range(4))
        self.inner, self.back, self.head = nn.Linear(32, 64), nn.Linear(64, 32), nn.Linear(32, 5)
        self.temperature = 4.0

    def forward(self, ids):
        x = self.table(ids)
        y = self.norm1(x)
        heads = (one(y).unflatten(2, (2, 16)) for one in (self.query, self.key, self.value))
        query, key, value = (one.transpose(1, 2) for one in heads)
        attention = (query @ key.transpose(2, 3) / self.temperature).softmax(-1)
        x = x + self.out((attention @ value).transpose(1, 2).flatten(2))
        x = x + self.back(nn.functional.gelu(self.inner(self.norm2(x))))
        return self.head(x.mean(1))


@cache
def network(kind):
    torch.manual_seed(1)
    if kind == "transformer":
        return Transformer().eval(), torch.randint(50, (48, 8))
    if kind == "cnn":
        return Residual().eval(), torch.randn(48, 2, 10, 10)
    return Recurrent(nn.GRU if kind == "gru" else nn.LSTM).eval(), torch.randn(48, 6, 16)


def to_onnx(module, seeds, path):
    with warnings.catch_warnings(action="ignore"):
        names = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}}
        torch.onnx.export(module, (seeds[:1],), path, dynamo=False, opset_version=18, **names)
    return path


def to_pt2(module, seeds, path):
    with warnings.catch_warnings(action="ignore"):
        torch.export.save(torch.export.export(module, (seeds[:1],)), path)
    return path


def to_script(module, seeds, path):
    with warnings.catch_warnings(action="ignore"):
        torch.jit.trace(module, seeds[:1]).save(path)
    return path


def optimised(source):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = "twin.onnx"
    onnxruntime.InferenceSession(source, options)
    return "twin.onnx"


def convert(module, seeds, form):
    if form in ("bf16", "half"):
        narrow = torch.bfloat16 if form == "bf16" else torch.float16
        example = seeds.to(narrow) if seeds.is_floating_point() else seeds
        return to_script(copy.deepcopy(module).to(narrow), example, "twin.pt")
    plain = to_onnx(module, seeds, "plain.onnx")
    return {
        "onnx": lambda: plain,
        "optimised": lambda: optimised(plain),
        "qdq": lambda: twins.int8("twin.onnx", plain, seeds.numpy(), per_channel=True),
        "qoperator": lambda: twins.int8(
            "twin.onnx", plain, seeds.numpy(), quant_format=QuantFormat.QOperator
        ),
        "dynamic": lambda: twins.dynamic("twin.onnx", plain),
        "int8 weights": lambda: twins.weights_only("twin.onnx", plain, 8),
        "int4 weights": lambda: twins.weights_only("twin.onnx", plain, 4),
        "fp16": lambda: twins.fp16("twin.onnx", plain),
    }[form]()


def judge(kind, export, form, spoil=None):
    """The networks are untrained, so their answers change easily and are not counted."""
    module, seeds = network(kind)
    suffix = {to_onnx: "onnx", to_pt2: "pt2", to_script: "pt"}[export]
    reference = export(module, seeds, f"reference.{suffix}")
    twin = copy.deepcopy(module)
    if spoil:
        with torch.no_grad():
            spoil(twin)
    np.save("seeds.npy", seeds.numpy())
    models = [reference, convert(twin, seeds, form)]
    return fuzz(models=models, seed_inputs="seeds.npy", runs=400, max_changed="100%", threads=1)


PAIRS = [
    ("cnn", to_pt2, "onnx"),
    ("cnn", to_script, "qdq"),
    ("cnn", to_onnx, "qoperator"),
    ("cnn", to_onnx, "dynamic"),
    ("cnn", to_onnx, "fp16"),
    ("cnn", to_pt2, "bf16"),
    ("gru", to_script, "onnx"),
    ("gru", to_onnx, "fp16"),
    ("lstm", to_pt2, "dynamic"),
    ("lstm", to_script, "bf16"),
    ("transformer", to_pt2, "optimised"),
    ("transformer", to_onnx, "qdq"),
    ("transformer", to_onnx, "qoperator"),
    ("transformer", to_script, "dynamic"),
    ("transformer", to_onnx, "int8 weights"),
    ("transformer", to_pt2, "int4 weights"),
    ("transformer", to_onnx, "fp16"),
    ("transformer", to_script, "half"),
]


@pytest.mark.parametrize(("kind", "export", "form"), PAIRS)
def test_a_sound_conversion_is_healthy_and_one_wrong_scale_in_it_is_named(kind, export, form):
    run = judge(kind, export, form)
    assert (verdict(run), run.code) == ("healthy", 0), run.text

    run = judge_again(kind, export, form, lambda twin: twin.inner.weight[3].mul_(1.6))
    assert (verdict(run), run.code) == ("faulty", 77), run.text
    [cause] = causes(run)
    assert " inner neuron 3 node " in cause and "The scale of 1 neuron is wrong" in run.text


def judge_again(*arguments):
    Path("second").mkdir()
    with contextlib.chdir("second"):
        return judge(*arguments)


@pytest.mark.parametrize("form", ["onnx", "dynamic", "qdq"])
def test_a_wrong_temperature_of_attention_is_found_between_rounded_layers(form):
    run = judge("transformer", to_onnx, form, lambda twin: setattr(twin, "temperature", 3.0))
    assert verdict(run) == "faulty", run.text
    [cause] = causes(run)
    assert cause.endswith("node /Div") and "is 3, and 4 in the reference" in run.text


def test_a_gru_that_resets_at_another_step_is_blamed_and_not_the_next_layer():
    module, seeds = network("gru")
    proto = onnx.load(to_onnx(module, seeds, "reference.onnx"))
    [gru] = [node for node in proto.graph.node if node.op_type == "GRU"]
    next(one for one in gru.attribute if one.name == "linear_before_reset").i = 0
    onnx.save(proto, "twin.onnx")
    np.save("seeds.npy", seeds.numpy())
    for reference in ("reference.onnx", to_pt2(module, seeds, "reference.pt2")):
        run = fuzz(models=[reference, "twin.onnx"], seed_inputs="seeds.npy", runs=0)
        [cause] = causes(run)
        assert cause.startswith("twin.onnx cell node ") and "linear_before_reset" in run.text


@pytest.mark.parametrize(("kind", "layer"), [("cnn", "head"), ("lstm", "cell"), ("cnn", "")])
@pytest.mark.parametrize("form", ["onnx", "dynamic"])
def test_a_twin_that_was_trained_further_is_never_faulty(kind, layer, form):
    def train(twin):
        for weight in twin.get_submodule(layer).parameters():
            weight.add_(torch.randn_like(weight) * weight.abs().mean() * 0.3)

    run = judge(kind, to_onnx, form, train)
    assert verdict(run) in ("different", "agrees"), run.text
    assert not causes(run)


def test_a_dead_neuron_with_vanishing_weights_is_no_fault():
    first, second = random(6, 8), random(8, 3)
    first[:, 2] *= np.float32(1e-28)
    np.save("seeds.npy", random(20, 6))
    models = [dense(name, first, second) for name in ("a.onnx", "b.onnx")]
    assert verdict(fuzz(seed_inputs="seeds.npy", models=models, runs=0)) == "healthy"
