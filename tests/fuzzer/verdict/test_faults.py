"""Twins of the demo's network, each with one thing wrong, and what the verdict says of it."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.harnesses.models.onnx.making import model, node, random, save, tensor
from tests.support import faults, networks, twins
from tests.support.cli import DEMO, ORIGINAL, PRUNED, RETRAINED, fuzz, fuzz_digits, read_log
from tests.support.faults import INPUTS
from tests.support.twins import causes, verdict


def judge(twin, reference=ORIGINAL, **flags):
    return fuzz_digits(models=[reference, twin], **{"runs": 0} | flags)


def edited(path, change):
    proto = onnx.load(path)
    change(proto, {one.name: one for one in proto.graph.node})
    onnx.save(proto, "twin.onnx")
    return "twin.onnx"


def weight(name, path=ORIGINAL):
    return next(
        numpy_helper.to_array(w) for w in onnx.load(path).graph.initializer if w.name == name
    )


def assert_faulty(run, cause, words):
    assert (verdict(run), run.code, causes(run)) == ("faulty", 77, [cause]), run.text
    assert re.search(words, run.text), run.text


def test_a_dropped_bias_is_found_under_rounding_that_is_larger():
    dropped = faults.reweigh("dropped.onnx", {"fc1.bias": np.zeros_like})
    run = judge(twins.int8(source=dropped))
    assert_faulty(run, "int8.onnx fc1 node /fc1/Gemm", "Its bias is missing")


def test_one_wrong_weight_is_named_with_both_values():
    def flip(values):
        values[7, 100] = 0.9
        return values

    run = judge(twins.int8(source=faults.reweigh("flipped.onnx", {"fc1.weight": flip})))
    assert causes(run) == ["int8.onnx fc1 neuron 7 node /fc1/Gemm"]
    ours, theirs = re.search(r"100 of neuron 7 is (\S+), and (\S+) in the ref", run.text).groups()
    assert float(ours) == pytest.approx(0.9, rel=0.05)
    assert float(theirs) == pytest.approx(weight("fc1.weight")[7, 100], rel=1e-3)


def test_a_flipped_kernel_is_a_fault_and_no_training():
    twin = faults.reweigh("twin.onnx", {"conv2.weight": lambda w: w[..., ::-1, ::-1]})
    assert_faulty(judge(twin), "twin.onnx conv2 node /conv2/Conv", "in another order")


def test_a_zero_point_that_differs_between_the_two_halves_of_a_quantiser():
    def shift(proto, nodes):
        proto.graph.initializer.append(numpy_helper.from_array(np.uint8(3), "three"))
        nodes["/Relu_2_output_0_DequantizeLinear"].input[2] = "three"

    run = judge(edited(twins.int8(), shift))
    assert_faulty(run, "twin.onnx fc1 node /fc1/Gemm", "zero point 0, but .* dequantises with 3")


def test_a_pooling_with_other_settings_is_blamed_with_its_attribute():
    def dilate(proto, nodes):
        pool = nodes["/MaxPool_1"]
        for attribute in pool.attribute:
            if attribute.name in ("kernel_shape", "pads"):
                attribute.ints[:] = [3, 3] if attribute.name == "kernel_shape" else [0, 0, 1, 1]

    run = judge(edited(ORIGINAL, dilate))
    assert_faulty(run, "twin.onnx MaxPool_1 node /MaxPool_1", r"`pads` is \[0, 0, 1, 1\]")


@pytest.mark.parametrize(
    ("factor", "words"),
    [(0.5, "range 0 to 0.5, but the seeds give it 0 to 1. That clips"), (255, "use 0.39% of")],
)
def test_calibration_on_other_inputs_is_lossy_with_both_ranges(factor, words):
    run = judge(twins.int8(inputs=INPUTS * np.float32(factor)), explain=1, runs=300)
    assert (verdict(run), run.code) == ("lossy", 77)
    assert causes(run)[0] == "int8.onnx input node pixels_QuantizeLinear" and words in run.text
    assert "ordinary rounding" not in run.text and "Compare their preprocessing" not in run.text


def test_an_overflow_that_the_processor_hides_names_its_node():
    nodes = [
        node("MatMul", "x,w", "h"),
        node("Mul", "h,h", "square"),
        node("Add", "square,one", "s"),
    ]
    nodes += [node("Sqrt", "s", "root"), node("Div", "h,root")]
    for one in nodes:
        one.name = one.output[0]
    weights = {"w": 200 * random(6, 4), "one": np.float32(1)}
    onnx.save(model(nodes, ["N", 6], weights, [tensor("y", ["N", 4])], opset=17), "float.onnx")
    np.save("seeds.npy", random(20, 6))
    run = fuzz(
        models=["float.onnx", twins.fp16(source="float.onnx")], seed_inputs="seeds.npy", runs=0
    )
    assert run.stat("seeds_differing") == 0
    assert verdict(run) == "faulty" and causes(run)[0].endswith(" node square")
    assert "float16 ends at 65,504" in run.text


def test_a_hidden_fault_needs_the_search_and_leaves_a_finding_that_replays():
    models = [ORIGINAL, DEMO / "int8-wrapping.onnx"]
    assert verdict(fuzz_digits(models=models, runs=0)) == "healthy"
    run = fuzz_digits(models=models, runs=400, mutators="layer")
    assert verdict(run) == "faulty" and causes(run)[0].startswith("int8-wrapping.onnx fc1 neuron ")
    assert run.text.index("first verdict") < run.text.index("INITED")
    witness = re.search(r"Shown by +(\S+)", run.text)[1]
    assert fuzz(witness, models=models).code == 77


def test_a_fault_that_changes_no_answer_is_saved_as_kind_layer():
    cap = lambda given, result: [helper.make_node("Min", [given, "top"], [result], "cap")]  # noqa: E731
    top = 1.02 * networks.values_after(ORIGINAL, "/Relu_1", INPUTS).max()
    twin = networks.splice(ORIGINAL, "twin.onnx", "/Relu_1", cap, top=top)
    run = judge(twin, runs=600, linf=32, min_margin=5)
    assert (verdict(run), run.stat("findings"), run.stat("seeds_split")) == ("faulty", 0, 0)
    [line] = read_log()
    assert (line["kind"], line["layer"], line["node"]) == ("layer", "conv2", "cap")
    artifact = f"found/{line['artifact']}"
    assert fuzz(artifact, models=[ORIGINAL, twin]).code == 77
    assert fuzz(artifact, models=[ORIGINAL, ORIGINAL]).code == 0

    smaller = {"minimize_crash": 1, "exact_artifact_path": "small.png", "runs": 60}
    assert fuzz(artifact, models=[ORIGINAL, twin], **smaller).code == 0
    assert "at cap" in fuzz("small.png", models=[ORIGINAL, twin]).text


def test_equalised_channels_and_corrected_biases_are_healthy():
    gains = np.linspace(0.3, 3, 48)
    changes = {"fc1.weight": lambda w: w * gains[:, None], "fc1.bias": lambda b: b * gains}
    equalised = faults.reweigh("equalised.onnx", changes | {"fc2.weight": lambda w: w / gains})
    assert verdict(judge(equalised, runs=1000)) == "healthy"
    assert verdict(judge(faults.reweigh("half.onnx", changes))) == "faulty"

    rounded = weight("fc1.weight_quantized", twins.int8()).astype(np.float32)
    rounded = (rounded - weight("fc1.weight_zero_point", "int8.onnx")) * weight(
        "fc1.weight_scale", "int8.onnx"
    )
    shift = (weight("fc1.weight") - rounded) @ networks.values_after(
        ORIGINAL, "/Flatten", INPUTS
    ).mean(0)
    corrected = faults.reweigh("corrected.onnx", {"fc1.bias": lambda b: b + shift})
    assert verdict(judge(twins.int8("twin.onnx", corrected))) == "healthy"


def test_scaling_that_was_folded_into_the_first_layer_is_healthy():
    faults.reweigh("raw.onnx", {"conv1.weight": lambda w: w / 255})
    with open("harness.toml", "w") as file:
        file.write(f'[[model]]\npath = "{ORIGINAL}"\n[[model]]\npath = "raw.onnx"\nscale = 1\n')
    assert verdict(fuzz_digits(models=[ORIGINAL, "raw.onnx"], harness="harness.toml")) == "healthy"


def without_neurons(path):
    kept = np.arange(48) % 3 > 0
    changes = {"fc1.weight": lambda w: w[kept], "fc1.bias": lambda b: b[kept]}
    return faults.reweigh(path, changes | {"fc2.weight": lambda w: w[:, kept]})


def sparse(path):
    return faults.reweigh(path, {"fc1.weight": lambda w: w * (abs(w) > np.median(abs(w)))})


def masked(path):
    return faults.reweigh(
        path, {"conv2.weight": lambda w: w * (np.arange(12) > 2)[:, None, None, None]}
    )


@pytest.mark.parametrize(
    "make", [lambda _: PRUNED, lambda _: RETRAINED, without_neurons, sparse, masked]
)
@pytest.mark.parametrize("quantised", [False, True])
def test_a_pruned_or_retrained_twin_is_different(make, quantised):
    twin = make("twin.onnx")
    run = judge(twins.int8(source=twin) if quantised else twin, runs=2000, linf=32)
    assert (verdict(run), run.code, causes(run)) == ("different", 77, []), run.text


def test_a_second_output_is_checked_too():
    def two(axis):
        nodes = [node("MatMul", "x,w"), node("Reshape", "y,shape", "map")]
        nodes.append(helper.make_node("Softmax", ["map"], ["mask"], "norm", axis=axis))
        weights = {"w": random(6, 6), "shape": np.array([-1, 2, 3])}
        outputs = [tensor("y", ["N", 6]), tensor("mask", ["N", 2, 3], TensorProto.FLOAT)]
        return save(model(nodes, ["N", 6], weights, outputs), Path(), f"{axis}.onnx")

    np.save("seeds.npy", random(8, 6))
    run = fuzz(models=[two(1), two(2)], seed_inputs="seeds.npy", runs=0)
    assert causes(run)[0].endswith(" node norm") and "`axis` is 2, and 1 in the ref" in run.text
    assert verdict(fuzz(models=[two(1), two(-2)], seed_inputs="seeds.npy", runs=200)) == "healthy"


def test_a_twin_whose_scores_have_gone_flat_does_not_agree():
    flat = {"fc2.weight": lambda values: values * -1e-4, "fc2.bias": np.zeros_like}
    kept = int(
        re.search(r"Agreement +(\d+) of 200", judge(faults.reweigh("flat.onnx", flat)).text)[1]
    )
    best = np.sort(networks.run(ORIGINAL, INPUTS), axis=1)
    assert kept <= (best[:, -1] - best[:, -2] < 1).sum() < 20


def test_a_range_that_a_batch_shares_is_named():
    networks.dense("float.onnx", random(8, 16), random(16, 4))
    seeds = random(4, 8)
    seeds[0] *= 1e4
    np.save("seeds.npy", seeds)
    proto = onnx.load("float.onnx")
    proto.graph.node.append(node("Softmax", proto.graph.output[0].name, "probabilities"))
    proto.graph.output[0].name = "probabilities"
    onnx.save(proto, "float.onnx")
    twin = twins.dynamic("dynamic.onnx", "float.onnx")
    run = fuzz(models=["float.onnx", twin], seed_inputs="seeds.npy", runs=0)
    assert verdict(run) == "faulty"
    assert "one range for a whole batch" in run.text
