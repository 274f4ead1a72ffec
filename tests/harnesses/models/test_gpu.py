"""The CUDA path, on the stand-in device of tests/tools/stand_in_gpu.cc."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from torchvision.models import mobilenet_v2

from tests.harnesses.models.onnx.making import model, node, random, save
from tests.harnesses.models.torch import networks
from tests.support import twins
from tests.support.cli import DEMO, ORIGINAL, RETRAINED, fuzz, fuzz_digits, mutants
from tests.support.networks import dense
from tests.support.paths import BUILD
from tests.support.probe import probe


@pytest.fixture(autouse=True)
def stand_in(monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", str(BUILD / "libstand-in-gpu.so"))
    monkeypatch.setenv("STAND_IN_LOG", "events")


def events():
    """What the device has seen since the last call."""
    lines = Path("events").read_text().splitlines()
    Path("events").unlink()
    return Counter(lines)


def waits(seen, kind=""):
    return sum(count for event, count in seen.items() if event.startswith(f"wait {kind}"))


def assert_like_cpu(path, inputs):
    on_cpu, on_gpu = (probe(path, inputs, raw=True, device=one) for one in ("cpu", "cuda"))
    assert (on_gpu.black_box_reason, on_gpu.warnings) == ("", [])
    for key in ("scores", "neurons", "gradients"):
        assert networks.error(getattr(on_gpu, key), getattr(on_cpu, key)) < 1e-3, key
    seen = events()
    assert waits(seen, "download") >= 2
    return seen


class Packed(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru, self.fc = nn.GRU(8, 6, 2, batch_first=True, dropout=0.5), nn.Linear(6, 5)

    def forward(self, x):
        lengths = torch.full((x.shape[0],), 4)
        rows = nn.utils.rnn.pack_padded_sequence(x.flatten(1, 2), lengths, batch_first=True)
        return self.fc(self.gru(rows)[1][-1])


@pytest.mark.parametrize(
    ("network", "form"),
    [
        (networks.Residual, "traced"),
        (networks.Mobile, "onnx"),
        (networks.Transformer, "pt2"),
        (networks.Transformer, "onnx"),
        (Packed, "traced"),
    ],
)
def test_a_network_gives_what_it_gives_on_the_cpu_and_no_convolution_is_loose(network, form):
    inputs = networks.sample(3, 8, 8)
    path = networks.export(networks.ready(network()), inputs, form, Path())
    assert "convolution loose" not in assert_like_cpu(path, inputs.numpy())


def test_a_product_with_a_list_of_whole_numbers_stays_on_one_device():
    nodes = [
        node("Cast", "x", "whole", to=7),
        node("MatMul", "whole,counts", "sums"),
        node("Cast", "sums", "real", to=1),
        node("Unsqueeze", "real,last", "column"),
        node("MatMul", "x,w", "product"),
        node("Add", "product,column"),
    ]
    weights = {"counts": np.int64([1, 2, 3, 4]), "last": np.int64([1]), "w": random(4, 3)}
    assert_like_cpu(save(model(nodes, ["N", 4], weights), Path()), 5 * random(3, 4))


def test_a_mobilenet_campaign_waits_twice_for_a_batch_and_each_thread_has_its_stream():
    torch.manual_seed(0)
    network = mobilenet_v2(num_classes=10, width_mult=0.25)
    for module in network.modules():
        module.momentum = 1
    network(torch.rand(16, 3, 32, 32))
    torch.onnx.export(network.eval(), (torch.rand(1, 3, 32, 32),), "a.onnx", dynamo=False)
    np.save("seeds.npy", np.random.default_rng(0).integers(0, 256, (8, 40, 40, 3), np.uint8))
    steps = 'resize = 36\ncrop = 32\nfilter = "bicubic"\nmean = [0.1, 0.2, 0.3]\nstd = 0.9'
    Path("pair.toml").write_text(f"[defaults]\n{steps}")
    settings = {"models": ["a.onnx", "a.onnx:opt=none"], "harness": "pair.toml", "batch": 8}

    def run(runs):
        done = fuzz(seed_inputs="seeds.npy", device="cuda", runs=runs, **settings)
        assert done.text.count("runs on cuda:0") == 2 and done.code == 0, done.text
        return events()

    loading, whole = run(0), run(300)
    search = whole - loading
    batches = search["convolution exact"] // 52
    assert batches > 20 and search["convolution backward"] > 52 * 10
    # The threads that load the models take streams too, in no fixed order.
    counts = [waits(whole, kind) - waits(loading, kind) for kind in ("upload", "download", "read")]
    assert counts == [batches, batches, 0]
    busy = [event for event, count in whole.items() if "download" in event and count > 15]
    assert len(busy) == 2 and "wait download stream 0" not in busy


@pytest.mark.parametrize("strategy", ["auto", "deepxplore", "topk-maxplore"])
def test_findings_hold_on_the_cpu(strategy):
    run = fuzz_digits(device="cuda", strategy=strategy, linf=48, runs=4000)
    assert run.code == 77 and "WARNING" not in run.text and mutants(), run.text
    artifact = Path("found", mutants()[0]["artifact"])
    assert fuzz(artifact, models=[ORIGINAL, RETRAINED], device="cpu").code == 77


def test_the_verdict_on_a_hidden_fault_is_that_of_the_cpu():
    models = [ORIGINAL, DEMO / "int8.onnx", DEMO / "int8-wrapping.onnx"]
    run = fuzz_digits(models=models, device="cuda", runs=20000)
    assert list(twins.verdicts(run).values()) == ["healthy", "faulty"], run.text


def test_a_gate_with_workers_keeps_its_gradients():
    Path("old").mkdir()
    run = fuzz_digits("work", gate="old", fork=2, threads=1, device="auto", linf=48)
    assert run.code == 77 and mutants(), run.text
    assert not re.search("Black box|stays on the CPU|forked", run.text)
    assert events()["convolution backward"] > 20


def test_a_batch_that_does_not_fit_is_halved(monkeypatch):
    monkeypatch.setenv("STAND_IN_MEMORY", "400000")
    run = fuzz_digits(device="cuda", batch=128, linf=48)
    assert run.code == 77 and "WARNING" not in run.text, run.text
    assert events()["out of memory"] > 0


def test_a_device_that_computes_wrongly_is_not_used(monkeypatch):
    monkeypatch.setenv("STAND_IN_ERROR", "0.01")
    run = fuzz_digits(device="cuda", linf=48)
    assert "original.onnx stays on the CPU. On cuda:0, its scores are 2.0e-02 off" in run.text
    assert run.code == 77 and events()["convolution backward"] == 4


def test_sets_wait_only_to_rank_their_features():
    names = [f"permission::{index}" for index in range(200)]
    Path("features.txt").write_text("\n".join(names))
    Path("seeds").mkdir()
    for index in range(32):
        Path(f"seeds/{index}.txt").write_text("\n".join(names[index::40]))
    first = random(200, 8)
    models = [
        dense(f"{i}.onnx", first, random(8, 2) + i * random(8, 2, seed=1) / 3) for i in (0, 1)
    ]
    run = fuzz("work", "seeds", models=models, features="features.txt", device="cuda", runs=2000)
    assert run.code == 77, run.text
    assert 0 < waits(events()) < run.stat("number_of_executed_units") / 4
