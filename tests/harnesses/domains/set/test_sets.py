"""Campaigns on sparse sets, judged again with dense vectors in ONNX Runtime."""

import itertools
from pathlib import Path

import numpy as np
import onnx
import pytest

from tests.harnesses.models.onnx.making import model, node
from tests.support import networks
from tests.support.cli import fuzz, mutants

KINDS = ["permission", "api_call", "intent", "url"]
NAMES = [f"{KINDS[i % 4]}::name {i}" for i in range(400)]


def network(path, seed, first):
    """Three ways to start: the first two are run sparsely, and the third cannot be."""
    shared, own = np.random.default_rng(0), np.random.default_rng(seed)
    weights = {
        name: np.float32(shared.normal(size=shape) + own.normal(size=shape) / 4) / 3
        for name, shape in (("w", (400, 12)), ("b", (12,)), ("v", (12, 2)))
    }
    starts = {
        "gemm": [node("Gemm", "x,t,b", "h", transB=1)],
        "matmul": [node("MatMul", "x,w", "h")],
        "other": [node("Tanh", "x", "s"), node("Gemm", "s,w,b", "h")],
    }
    nodes = [*starts[first], node("Relu", "h", "a"), node("MatMul", "a,v")]
    onnx.save(model(nodes, ["N", 400], weights | {"t": weights["w"].T}), path)
    return path


@pytest.fixture
def seeds():
    Path("names.txt").write_text("\n".join(NAMES))
    Path("apps").mkdir()
    rng = np.random.default_rng(1)
    sets = {f"app{i}": set(rng.choice(NAMES, 15)) for i in range(60)}
    for name, features in sets.items():
        Path("apps", name).write_text("\n".join(sorted(features)))
    return sets


def campaign(models, **flags):
    usual = {"harness": "drebin", "features": "names.txt", "artifact_prefix": "found/"}
    return fuzz("work", "apps", models=models, max_added=4, **(usual | flags))


@pytest.mark.parametrize(
    ("first", "strategy"), [("gemm", "auto"), ("matmul", "random"), ("other", "auto")]
)
def test_findings_only_add_manifest_features_and_hold(seeds, first, strategy):
    models = [network(f"{i}.onnx", i, first) for i in (1, 2)]
    for seed in (1, 2):
        run = campaign(models, strategy=strategy, runs=5000, seed=seed)
    assert run.stat("seeds_split") > 10
    assert "labelled 1 (malicious)" in run.text
    for finding in mutants():
        *lines, origin = Path("found", finding["artifact"]).read_text().splitlines()
        added = sorted(set(lines) - seeds[finding["seed"]])
        assert origin.startswith("#dxp ")
        assert set(lines) > seeds[finding["seed"]]
        assert len(added) <= 4
        assert all(name.startswith(("permission::", "intent::")) for name in added)
        assert sorted(finding["changes"]) == sorted(f"{name}: 0 → 1" for name in added)
        scores = [networks.run(one, [np.isin(NAMES, lines)])[0] for one in models]
        assert max(itertools.starmap(networks.margin, itertools.permutations(scores))) > 0.0999
    replay = fuzz(f"found/{finding['artifact']}", models=models, features="names.txt")
    assert replay.code == 77
    assert finding["changes"][0] in replay.text


@pytest.mark.parametrize("first", ["gemm", "matmul"])
def test_the_sparse_layer_gives_the_neurons_of_the_dense_one(seeds, first):
    models = [network("net.onnx", 1, first)]
    np.save("dense.npy", np.float32([np.isin(NAMES, list(one)) for one in seeds.values()]))
    sparse = campaign(models, runs=0, print_coverage=1)
    dense = fuzz(models=models, seed_inputs="dense.npy", runs=0, print_coverage=1)
    for criterion in ("nc", "kmnc"):
        assert sparse.coverage("net.onnx", criterion) == dense.coverage("net.onnx", criterion)


@pytest.mark.usefixtures("seeds")
def test_names_that_do_not_fit_are_refused():
    models = [network("net.onnx", 1, "gemm")]
    Path("names.txt").write_text("\n".join(NAMES[:-1]))
    campaign(models).assert_refused("names.txt", "399", "net.onnx", "400")
    Path("names.txt").write_text("\n".join([*NAMES[:-1], NAMES[4]]))
    campaign(models).assert_refused("names.txt:400", "line 5")
    fuzz("apps", models=models, harness="drebin").assert_refused("-features=FILE")
