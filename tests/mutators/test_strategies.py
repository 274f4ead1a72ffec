"""The published methods, against PyTorch and against answers worked out by hand."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from PIL import Image
from scipy.optimize import linprog
from torch import nn

from scripts.onnx_module import OnnxModule
from tests.harnesses.models.onnx.making import node
from tests.support import faults, networks
from tests.support.cli import DIGITS, ORIGINAL, RETRAINED, fuzz, fuzz_digits, inputs, mutants
from tests.support.paths import read_digits

NAMES = ["deepxplore", "one-maxplore", "topk-maxplore", "multi-topk-maxplore", "tensorfuzz", "tree"]


def entries(pattern="*.png"):
    files = sorted(Path("work").glob(pattern))
    return [np.asarray(Image.open(f)) if f.suffix == ".png" else np.load(f)["input"] for f in files]


def off_the_kernels(source, path):
    """The same network, with a node that sends it down the ATen path."""
    return networks.splice(
        source, path, "/Relu", lambda given, result: [node("Abs", given, result)]
    )


@pytest.mark.parametrize("strategy", NAMES)
def test_each_repeats_keeps_to_the_budget_and_finds_only_what_is_real(strategy):
    # The papers' steps for these two are too small to find much in a short run.
    flags = {"step": 60} if strategy in ("one-maxplore", "tensorfuzz") else {}
    flags |= {"strategy": strategy, "linf": 64, "runs": 4000}
    for name in ("b", "."):
        fuzz_digits(f"{name}/work", **flags, artifact_prefix=f"{name}/found/")
    assert inputs("work") == inputs("b/work") != {}
    assert mutants() == mutants("b/found") != []
    for line in mutants():
        pixels = np.asarray(Image.open(f"found/{line['artifact']}"))
        seed = read_digits(DIGITS)[int(line["seed"].rpartition("#")[2])]
        assert abs(pixels.astype(int) - seed).max() <= 64
        scores = [networks.run(one, pixels[None, None] / 255)[0] for one in (ORIGINAL, RETRAINED)]
        assert networks.margin(*scores) >= 0.1 - 1e-5


@pytest.mark.parametrize("kernels", [True, False])
def test_a_step_of_deepxplore_is_the_papers(kernels):
    models = [one if kernels else off_the_kernels(one, one.name) for one in (ORIGINAL, RETRAINED)]
    seed = torch.tensor(read_digits(DIGITS, 1)[None]).float().requires_grad_()
    first, second = (
        OnnxModule(one)(seed / 255).double().softmax(1)[0] for one in (ORIGINAL, RETRAINED)
    )
    (first[first.argmax()] - 3 * second[first.argmax()]).backward()
    expected = (seed + 5 * seed.grad / seed.grad.square().mean().sqrt()).clamp(0, 255).detach()
    flags = {"lambda1": 3, "lambda2": 0, "step": 5, "steps": 1, "target_model": "retrained.onnx"}
    fuzz_digits(
        "work", models=models, strategy="deepxplore", max_seeds=1, linf=255, runs=40, **flags
    )
    [entry] = entries()
    assert abs(entry - expected[0, 0].numpy()).max() <= 0.51


@pytest.mark.parametrize("kernels", [True, False])
def test_a_step_of_topk_follows_the_largest_positions(kernels):
    weights = {
        w.name: torch.tensor(onnx.numpy_helper.to_array(w))
        for w in onnx.load(ORIGINAL).graph.initializer
    }
    seed = (torch.tensor(read_digits(DIGITS, 1)[None]) / 255).requires_grad_()
    maps = nn.functional.conv2d(seed, weights["conv1.weight"], weights["conv1.bias"])
    maps.flatten().topk(6).values.sum().backward()
    expected = (255 * (seed + 0.05 * seed.grad)).clamp(0, 255).detach()
    model = ORIGINAL if kernels else off_the_kernels(ORIGINAL, "plain.onnx")
    flags = {
        "strategy": "topk-maxplore",
        "target_layer": "conv1",
        "steps": 1,
        "neurons": "positions",
    }
    run = fuzz_digits(
        "work", models=[model], max_seeds=1, linf=255, runs=20, print_coverage=1, **flags
    )
    [entry] = entries()
    assert abs(entry - expected[0, 0].numpy()).max() <= 0.51
    assert re.search(rf"LAYER: \S+ conv1 snac [1-9]\d*/{6 * 24 * 24}", run.text)


def test_deepxplore_stops_at_the_wanted_coverage():
    flags = {
        "models": [ORIGINAL],
        "max_seeds": 2,
        "linf": 255,
        "print_coverage": 1,
        "coverage": "nc",
    }
    start, total = fuzz_digits(runs=0, **flags).coverage("original.onnx", "nc")
    wanted = f"{100 * (start + 2.5) / total}%"
    run = fuzz_digits(
        strategy="deepxplore", lambda2=1, stop_on_coverage=wanted, runs=10**6, **flags
    )
    assert "-stop_on_coverage reached" in run.text
    assert run.coverage("original.onnx", "nc")[0] >= start + 3


def test_ann_keeps_what_lies_beyond_the_distance_from_all_that_came_before():
    points = np.random.default_rng(0).uniform(0, 6, (400, 3)).astype(np.float32)
    kept = points[:1]
    for point in points:
        if np.linalg.norm(kept - point, axis=1).min() > 0.8:
            kept = np.vstack([kept, point])
    np.save("points.npy", points)
    flags = {"seed_inputs": "points.npy", "coverage": "ann", "ann_threshold": 0.8, "runs": 0}
    run = fuzz(models=[networks.dense("same.onnx", np.eye(3))], print_coverage=1, **flags)
    assert run.coverage("same.onnx", "ann")[0] == len(kept)


def test_concolic_finds_the_nearest_flip_that_keeps_the_first_layers_signs():
    first = np.float32([[1, 1, -1], [1, -2, 0.5], [0.5, 1, 1]])
    second = np.float32([[1, -1], [1, 2.5], [1, 0.1]])
    seed = np.float32([2, 1, 2])
    assert (seed @ first > 0).all() and (seed @ first @ second)[1] > 0
    second[:, 1] *= -1
    np.save("seed.npy", seed[None])
    model = networks.dense("net.onnx", first, second, [[1, 0], [0, 1]])
    flags = {"strategy": "concolic", "range": "-9,9", "linf": 2, "coverage": "nc,snac", "runs": 50}
    run = fuzz("work", models=[model], seed_inputs="seed.npy", **flags)
    assert "5 of the 5 ReLU positions" in run.text
    rows = np.vstack([first.T, (first @ second)[:, 1]])
    within = np.block([[np.eye(3), -np.ones((3, 1))], [-np.eye(3), -np.ones((3, 1))]])
    limits = np.vstack([np.hstack([-rows, np.zeros((4, 1))]), within])
    best = linprog([0, 0, 0, 1], limits, [*(rows @ seed), *[0] * 6], bounds=(None, None)).fun
    [entry] = entries("*.npz")
    assert (rows @ entry > -1e-3).all()
    assert abs(entry - seed).max() == pytest.approx(best, abs=0.01)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("pool", [nn.MaxPool2d(2), nn.AvgPool2d(2)])
def test_concolic_wakes_relus_behind_convolutions_and_pooling(pool):
    torch.manual_seed(0)
    layers = [nn.Conv2d(1, 3, 3), nn.ReLU(), pool, nn.BatchNorm2d(3), nn.Conv2d(3, 4, 2), nn.ReLU()]
    network = nn.Sequential(*layers, nn.Flatten(), nn.Linear(16, 3)).eval()
    torch.onnx.export(network, (torch.zeros(1, 1, 8, 8),), "net.onnx", dynamo=False)
    np.save("seed.npy", np.random.default_rng(0).integers(60, 200, (1, 8, 8), np.uint8))
    flags = {"models": "net.onnx", "seed_inputs": "seed.npy", "linf": 200, "nc_threshold": 0}
    flags |= {"neurons": "positions", "coverage": "nc", "print_coverage": 1}
    before = fuzz(runs=0, **flags).coverage("net.onnx", "nc")[0]
    assert fuzz(strategy="concolic", runs=300, **flags).coverage("net.onnx", "nc")[0] > 1.3 * before


def test_the_tree_finds_the_protected_columns_that_matter():
    rules = "".join(f"c{i},fixed,0,1,yes,0,9\n" for i in range(6))
    Path("f.csv").write_text(
        "name,change,mean,std,protected,min,max\n" + rules + "one,fixed,0,1,no,1,1\n"
    )
    Path("rows.csv").write_text("c0,c1,c2,c3,c4,c5,one\n1,1,1,1,1,1,1\n")
    model = networks.dense("net.onnx", [[0, weight] for weight in (0, 1, 0, 1, 0, 1, -26.5)])
    flags = {
        "features": "f.csv",
        "seed_inputs": "rows.csv",
        "oracle": "fairness",
        "artifact_prefix": "found/",
    }
    assert fuzz(models=[model], strategy="tree", runs=200, **flags).code == 77
    assert {"c1: 1 → 9", "c3: 1 → 9", "c5: 1 → 9"} <= set(mutants()[0]["changes"])


def test_mutators_chooses_among_the_parts_of_auto():
    run = fuzz_digits(mutators="neuron,random")
    assert re.findall(r"MUTATOR: (\w+)", run.text) == ["neuron", "random"]


def test_what_a_method_cannot_do_is_refused():
    wrapped = faults.overflow("wrapped.onnx", "fc1", 0)
    fuzz_digits(models=[wrapped], strategy="concolic").assert_refused(
        "concolic", "wrapped.onnx", "ReLU"
    )
    fuzz_digits(strategy="concolic", constraint="light").assert_refused("-constraint=linf")
    fuzz_digits(strategy="deepxplore", target_model="x").assert_refused("original.onnx")
    fuzz_digits(strategy="one-maxplore", target_layer="x").assert_refused("-inspect")
    fuzz_digits(lambda1=2).assert_refused("-strategy=deepxplore")
    fuzz_digits(coverage="none", stop_on_coverage="50%").assert_refused("-coverage=nc")
