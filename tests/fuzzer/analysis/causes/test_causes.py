"""-explain on twins whose faults are known."""

import json
import re
import shutil
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from onnxruntime.transformers.float16 import convert_float_to_float16
from PIL import Image

from scripts.quantize import quantize
from tests.harnesses.models.torch import networks as modules
from tests.support import faults, networks
from tests.support.cli import ORIGINAL, PRUNED, RETRAINED, fuzz, fuzz_digits, mutants, read_log
from tests.support.paths import MNIST, SHARED, needs_shared


def causes(run):
    """Without the nodes, which the tests of the verdict check."""
    assert run.code == 77, run.text
    return re.findall(r"^CAUSE: (.*?)(?: node .*)?$", run.text, re.M)


def explain(*models, **flags):
    return fuzz_digits(models=list(models), explain=1, **{"linf": 32, "runs": 30000} | flags)


@pytest.mark.parametrize("layer", ["conv1", "conv2", "fc1"])
@pytest.mark.parametrize("order", [1, -1])
def test_an_overflow_is_traced_to_its_neuron_whichever_model_comes_first(layer, order):
    neuron = faults.busiest(layer, 1)
    twin = faults.overflow("twin.onnx", layer, neuron, headroom=1.01)
    run = explain(*[ORIGINAL, twin][::order], max_findings=1, runs=300000)
    # The verdict speaks of the second model, since the first is the reference.
    named = {"twin.onnx", [ORIGINAL.name, "twin.onnx"][::order][1]}
    assert sorted(causes(run)) == [f"{model} {layer} neuron {neuron}" for model in sorted(named)]
    assert re.search(r"with that of \S+ removes (the finding|(\d+) of \2 findings)", run.text)


def test_two_faults_in_different_layers_give_two_causes():
    first, second = faults.busiest("conv2"), faults.busiest("fc1", 3)
    faults.overflow("one.onnx", "conv2", first)
    run = explain(ORIGINAL, faults.overflow("twin.onnx", "fc1", second, "one.onnx"), runs=60000)
    assert sorted(causes(run)) == [
        f"twin.onnx conv2 neuron {first}",
        f"twin.onnx fc1 neuron {second}",
    ]


def test_one_artifact_alone_names_the_node_that_gives_nan():
    tops = networks.values_after(ORIGINAL, "/Relu_2", faults.INPUTS).max(0)
    limits = np.where(np.arange(48) == tops.argmax(), 1.1 * tops, 1e9)
    models = [ORIGINAL, networks.nan_above(ORIGINAL, "twin.onnx", "/Relu_2", limits)]
    fuzz_digits(models=models, linf=32, runs=30000, max_findings=1)
    run = fuzz(shutil.copy(f"found/{mutants()[0]['artifact']}", "a.png"), models=models, explain=1)
    assert causes(run) == [f"twin.onnx fc1 neuron {tops.argmax()}"]
    assert "The first node to give NaN or Inf is root." in run.text


def test_wrong_weights_name_their_layer_and_a_wrong_row_its_neuron():
    flipped = faults.reweigh("flipped.onnx", {"conv2.weight": lambda w: w.swapaxes(2, 3)})
    assert causes(explain(ORIGINAL, flipped, runs=2000)) == ["flipped.onnx conv2"]
    neuron = faults.busiest("fc1")
    scale = np.where(np.arange(48) == neuron, 1.5, 1)[:, None]
    scaled = faults.reweigh("scaled.onnx", {"fc1.weight": lambda w: w * scale})
    run = explain(ORIGINAL, scaled, runs=3000, artifact_prefix="other/")
    assert causes(run) == [f"scaled.onnx fc1 neuron {neuron}"]


def test_a_neuron_that_was_cut_out_is_named():
    neuron = faults.busiest("fc1")
    cuts = {"fc1.weight": 0, "fc1.bias": 0, "fc2.weight": 1}
    changes = {name: lambda w, axis=axis: np.delete(w, neuron, axis) for name, axis in cuts.items()}
    run = explain(ORIGINAL, faults.reweigh("thin.onnx", changes), runs=3000)
    assert causes(run) == [f"thin.onnx fc1 neuron {neuron}"]


def test_other_preprocessing_is_blamed_on_the_input():
    shutil.copy(ORIGINAL, "a.onnx")
    shutil.copy(ORIGINAL, "b.onnx")
    Path("h.toml").write_text(
        '[[model]]\npath = "a.onnx"\n[[model]]\npath = "b.onnx"\nmean = 0.1\n'
    )
    run = explain("a.onnx", "b.onnx", harness="h.toml", runs=3000)
    assert causes(run) == ["b.onnx input"]


def test_a_branch_of_a_residual_network_is_found_across_formats():
    torch.manual_seed(1)
    network, example = modules.ready(modules.Residual()), modules.sample(3, 8, 8)
    torch.export.save(torch.export.export(network, (example[:1],)), "a.pt2")
    convolutions = [one for one in network.named_modules() if isinstance(one[1], torch.nn.Conv2d)]
    name, layer = convolutions[1]
    layer.weight.data = layer.weight.data.flip(3)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network, (example[:1],), "b.onnx", dynamo=False)
    np.save("seeds.npy", np.random.default_rng(0).standard_normal((30, 3, 8, 8), np.float32))
    flags = {"oracle": "regression", "tolerance": 0.01, "seed_inputs": "seeds.npy"}
    [cause] = causes(explain("a.pt2", "b.onnx", linf=1, runs=500, **flags))
    assert cause.replace("/", ".").split()[:2] == ["b.onnx", name]


def test_rescaled_channels_are_not_taken_for_the_fault():
    scales = np.float32([8, 0.1, 5, 0.2, 9, 4])
    changes = {
        "conv1.weight": lambda w: w * scales[:, None, None, None],
        "conv1.bias": lambda b: b * scales,
        "conv2.weight": lambda w: w / scales[:, None, None],
    }
    neuron = faults.busiest("fc1")
    twin = faults.overflow("twin.onnx", "fc1", neuron, faults.reweigh("even.onnx", changes))
    assert causes(explain(ORIGINAL, twin, max_findings=5)) == [f"twin.onnx fc1 neuron {neuron}"]


def test_unrelated_models_give_the_outvoted_one_and_the_parts_that_matter():
    run = explain(ORIGINAL, shutil.copy(ORIGINAL, "copy.onnx"), RETRAINED, runs=3000)
    assert causes(run) == ["retrained.onnx -"]
    assert "is outvoted" in run.text
    assert re.search(r"rows? \d+", run.text)


def test_pruning_is_not_blamed_on_the_original():
    assert {one.split()[0] for one in causes(explain(ORIGINAL, PRUNED, runs=3000))} == {PRUNED.name}


def test_half_precision_is_rounding():
    onnx.save(convert_float_to_float16(onnx.load(ORIGINAL), keep_io_types=True), "half.onnx")
    run = explain(ORIGINAL, "half.onnx", min_margin=0.0005, max_findings=25, runs=100000)
    assert "ordinary rounding" in run.text, run.text


def holding(reference, twin):
    images = [np.asarray(Image.open(f"found/{line['artifact']}")) for line in read_log()]
    inputs = np.stack(images)[:, None] / 255
    pairs = zip(networks.run(reference, inputs), networks.run(twin, inputs), strict=True)
    return sum(networks.margin(*pair) >= 0.1 for pair in pairs)


def test_to_quantise_again_with_the_named_nodes_in_float_ends_most_findings():
    quantize(ORIGINAL, "int8.onnx", faults.INPUTS, reduce_range=True)
    run = explain(ORIGINAL, "int8.onnx")
    keep = re.search(r"^KEEP_FLOAT: (.*)$", run.text, re.M)[1].split(",")
    quantize(ORIGINAL, "mended.onnx", faults.INPUTS, keep, reduce_range=True)
    assert len(keep) < 4
    assert 2 * holding(ORIGINAL, "mended.onnx") < holding(ORIGINAL, "int8.onnx")


def test_a_folder_is_explained_with_its_recorded_models_past_a_damaged_file():
    fuzz_digits()
    damaged = Path("found", read_log()[0]["artifact"])
    damaged.write_bytes(damaged.read_bytes()[:60])
    run = fuzz("found", explain=1)
    assert causes(run)
    assert re.search(rf"WARNING: .*{damaged.name}.* left out", run.text)
    fuzz(damaged, explain=1, models=[ORIGINAL, RETRAINED]).assert_refused(damaged)
    assert fuzz("found", explain=1, models=[ORIGINAL, ORIGINAL]).code == 0


@needs_shared
@pytest.mark.parametrize("name", ["dormant", "wrap", "nan"])
def test_each_planted_fault_is_one_cause(name):
    twin = SHARED / f"models/planted/lenet5-{name}.onnx"
    truth = json.loads(twin.with_name("truth.json").read_text())[twin.name]
    flags = {"seed_inputs": MNIST, "max_seeds": 1000, "runs": 50000}
    run = explain(SHARED / "models/paper/lenet5.onnx", twin, **flags)
    assert causes(run) == [f"{twin.name} {truth['layer']} neuron {truth['neuron']}"]
