"""Models that were saved on a GPU, or with autocast. Archives are edited to look like the first."""

import json
import zipfile

import numpy as np
import pytest
import torch
from torch import nn

from tests.harnesses.models.torch.networks import check, error, export, reference, sample
from tests.support.probe import probe


def edit(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    changed = {name: change(name, content) for name, content in members.items()}
    assert changed != members
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in changed.items():
            archive.writestr(name, content)
    return path


def script_on_gpu(name, content):
    if name.endswith(".py"):
        return content.replace(b'"cpu"', b'"cuda:0"').replace(b"torch.cpu(", b"torch.cuda(")
    if name.endswith(".pkl"):
        return content.replace(b"X\x03\0\0\0cpu", b"X\x06\0\0\0cuda:0")
    return content


def program_on_gpu(name, content):
    if not name.endswith(".json"):
        return content
    return json.dumps(json.loads(content)).replace('"cpu"', '"cuda"').encode()


class Placed(nn.Linear):
    def __init__(self):
        super().__init__(4, 3)
        self.device = torch.device("cpu")

    def forward(self, x):
        x = x.to("cpu", torch.float32).cpu() + torch.arange(4, device=x.device) * torch.ones(
            4, device=self.device
        )
        return nn.functional.linear(x, self.weight, self.bias)


@pytest.mark.parametrize("form", ["traced", "scripted", "pt2"])
def test_a_model_that_names_a_gpu_runs_on_the_cpu(form, tmp_path):
    network, inputs = Placed(), sample(4)
    on_gpu = program_on_gpu if form == "pt2" else script_on_gpu
    check(network, edit(export(network, inputs, form, tmp_path), on_gpu), inputs)


def test_a_trace_from_a_gpu_keeps_the_type_of_its_input(tmp_path):
    network = nn.Sequential(nn.Embedding(9, 2), nn.Flatten(), nn.Linear(8, 3))
    inputs = torch.randint(9, (3, 4))
    path = edit(export(network, inputs, "traced", tmp_path), script_on_gpu)
    result = probe(path, inputs.numpy(), raw=True)
    assert error(result.runtime, network(inputs).detach().numpy()) < 1e-5


class Mixed(nn.Module):
    def __init__(self, dtype):
        super().__init__()
        self.dtype = dtype
        self.first, self.second, self.third = nn.Linear(4, 8), nn.Linear(8, 8), nn.Linear(8, 3)

    def forward(self, x):
        with torch.autocast("cpu", self.dtype):
            x = self.first(x).relu()
            with torch.autocast("cpu", enabled=False):
                x = self.second(x.float())
            return self.third(x).float()


@pytest.mark.parametrize("form", ["pt2", "pt2-one"])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_autocast_rounds_as_in_pytorch(form, dtype, device, tmp_path):
    torch.manual_seed(0)
    network, inputs = Mixed(dtype), sample(4)
    path = export(network, inputs, form, tmp_path)
    result = probe(
        edit(path, program_on_gpu) if device == "cuda" else path, inputs.numpy(), raw=True
    )
    outputs, gradients = reference(network, inputs)
    np.testing.assert_array_equal(result.runtime, outputs)
    assert (result.black_box_reason, result.scored_by_runtime) == ("", True)
    assert error(result.gradients, gradients) < 0.02


class Exponential(nn.Linear):
    def forward(self, x):
        with torch.autocast("cpu", torch.float16):
            return nn.functional.linear(x, self.weight).exp()


def test_what_a_gpu_keeps_in_float32_does_not_overflow(tmp_path):
    def as_a_gpu_records_it(name, content):
        if not name.endswith("models/model.json"):
            return content
        file = json.loads(program_on_gpu(name, content))
        [block] = file["graph_module"]["graph"]["nodes"]
        block["inputs"][4]["arg"]["as_graph"]["graph"]["tensor_values"]["exp"]["dtype"] = 7
        return json.dumps(file).encode()

    network, inputs = Exponential(2, 2), torch.tensor([[12.0, 1.0], [1.0, 13.0]])
    nn.init.eye_(network.weight)
    path = edit(export(network, inputs, "pt2", tmp_path), as_a_gpu_records_it)
    np.testing.assert_allclose(probe(path, inputs.numpy(), raw=True).runtime, inputs.exp(), 1e-6)


def test_autocast_for_a_gpu_does_nothing_to_a_model_on_the_cpu(tmp_path):
    def for_a_gpu(name, content):
        if not name.endswith("models/model.json"):
            return content
        text = json.dumps(json.loads(content))
        return text.replace('"as_string": "cpu"', '"as_string": "cuda"').encode()

    network, inputs = Exponential(4, 3), sample(4)
    path = edit(export(network, inputs, "pt2", tmp_path), for_a_gpu)
    check(lambda x: nn.functional.linear(x, network.weight).exp(), path, inputs)
