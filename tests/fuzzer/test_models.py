"""Campaigns on models as people ship them."""

import re
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper
from onnxruntime.quantization import quantize_dynamic

from tests.harnesses.models.onnx.making import node
from tests.support import networks
from tests.support.cli import DIGITS, ORIGINAL, RETRAINED, fuzz, fuzz_digits, mutants, read_log
from tests.support.paths import read_digits

INPUTS = read_digits(DIGITS)[:, None] / 255
UNITS = "/Relu_2"  # Those of fc1.


def after_units(path, *nodes, **constants):
    def make(given, result):
        return [node("Identity", given, "given"), *nodes, node("Identity", "result", result)]

    return networks.splice(RETRAINED, path, UNITS, make, **constants)


def black_box(source, path):
    """ONNX Runtime has this operator, and we do not."""

    def make(given, result):
        unknown = node("com.microsoft.MurmurHash3", given, "hashed")
        cast = node("Cast", "hashed", "real", to=onnx.TensorProto.FLOAT)
        nothing = node("Mul", "real,zero", "nothing")
        return [unknown, cast, nothing, node("Add", f"{given},nothing", result)]

    proto = onnx.load(networks.splice(source, path, UNITS, make, zero=0))
    proto.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    onnx.save(proto, path)
    return path


@pytest.mark.parametrize("rank", [0, 5, 10])
def test_seeds_and_models_alone_find_a_fault_beyond_a_neurons_range(rank):
    tops = networks.values_after(ORIGINAL, UNITS, INPUTS).max(0)
    neuron = np.argsort(-tops)[rank]
    limits = np.where(np.arange(len(tops)) == neuron, 1.15 * tops, 1e9)
    twin = networks.nan_above(ORIGINAL, "twin.onnx", UNITS, limits)
    run = fuzz_digits(models=[ORIGINAL, twin], linf=32, runs=30000, max_findings=1)
    [finding] = read_log()
    assert (run.code, finding["kind"], finding["node"]) == (77, "nan", "root")
    assert finding["bucket"].endswith(",nan:root")
    assert fuzz(f"found/{finding['artifact']}", models=[twin]).code == 77


def test_an_unknown_operator_is_named_and_the_other_model_gives_gradients():
    models = [ORIGINAL, black_box(RETRAINED, "odd.onnx")]
    run = fuzz_digits(models=models)
    assert run.code == 77
    assert re.search(r"odd.onnx has no neurons.*MurmurHash3", run.text)
    assert re.search(r"black box: .*MurmurHash3", fuzz(models=models, inspect=1).text)


def test_black_boxes_alone_are_searched_at_random():
    models = [black_box(ORIGINAL, "a.onnx"), black_box(RETRAINED, "b.onnx")]
    run = fuzz_digits(models=models, linf=40, runs=30000, max_findings=3)
    assert (run.code, len(mutants())) == (77, 3)
    assert re.findall(r"MUTATOR: (\w+)", run.text) == ["random"]


def test_a_noisy_model_is_caught_before_it_yields_anything():
    noise = node("RandomNormalLike", "given", "noise")
    noisy = after_units("noisy.onnx", noise, node("Add", "given,noise", "result"))
    fuzz_digits(models=[ORIGINAL, noisy]).assert_refused("noisy.onnx", "not deterministic")
    assert read_log() == []


def test_a_gradient_of_zero_is_reported():
    flat = after_units("flat.onnx", node("Sign", "given", "result"))
    assert "the gradient of flat.onnx is zero" in fuzz_digits(models=[ORIGINAL, flat], runs=0).text


def test_findings_of_a_dynamically_quantised_model_hold_alone():
    # With the full range, the sums saturate on a processor without VNNI.
    quantize_dynamic(ORIGINAL, "dynamic.onnx", ["Gemm", "MatMul"], reduce_range=True)
    models = [ORIGINAL, "dynamic.onnx"]
    run = fuzz_digits(models=models, linf=40, min_margin=0.01, runs=40000, max_findings=10)
    assert (run.code, "VERDICT: dynamic.onnx healthy" in run.text) == (0, True)
    files = [f"found/{finding['artifact']}" for finding in mutants()]
    assert "differ on 10 of 10" in fuzz(*files, models=models, min_margin=0.01).text


def test_one_file_under_two_sets_of_options_is_a_pair():
    run = fuzz_digits(models=[ORIGINAL, f"{ORIGINAL}:opt=none"])
    assert run.code == 0
    assert "original.onnx:opt=none takes" in run.text


def test_wrong_preprocessing_is_diagnosed_and_a_harness_file_mends_it():
    proto = onnx.load(RETRAINED)
    [weight] = [one for one in proto.graph.initializer if one.name == "conv1.weight"]
    weight.CopyFrom(
        onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weight) / 255, weight.name)
    )
    onnx.save(proto, "raw.onnx")
    models = [ORIGINAL, "raw.onnx"]
    wrong = fuzz_digits(models=models, runs=0)
    assert "If raw.onnx gets values 255 times as large" in wrong.text

    assert fuzz(models=models, init_harness="sub/pair.toml").code == 0
    fuzz(models=models, init_harness="sub/pair.toml").assert_refused("pair.toml", "exists")
    harness = Path("sub/pair.toml")
    names = f"classes = {[f'class {letter}' for letter in 'abcdefghij']}\n"
    harness.write_text(names + harness.read_text() + 'scale = 1\nlayers = ["fc*"]\n')
    right = fuzz(harness=harness, seed_inputs=DIGITS, runs=2000, print_coverage=1)
    assert right.stat("seeds_differing") == fuzz_digits(runs=0).stat("seeds_differing")
    assert right.coverage("raw.onnx", "nc")[1] == 48 + 10
    assert re.search(r"raw.onnx says \d \(class [a-j]\)", right.text)


def test_tensors_stay_in_their_range_and_budget():
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(6, 3))
    models = [networks.dense(f"{i}.onnx", weights + rng.normal(size=(6, 3)) / 3) for i in (0, 1)]
    seeds = rng.uniform(-1, 1, (40, 6)).astype(np.float32)
    np.savez_compressed("seeds.npz", x=seeds, y=np.arange(40))
    run = fuzz_digits("work", models=models, seed_inputs="seeds.npz", range=[-1, 1], linf=0.3)
    assert run.code == 77
    for finding in mutants():
        values = np.load(f"found/{finding['artifact']}")["input"]
        seed = seeds[int(finding["seed"].rpartition("#")[2])]
        assert np.abs(values).max() <= 1
        assert np.abs(values.astype(float) - seed).max() <= 0.3
        assert networks.margin(*(networks.run(m, values[None])[0] for m in models)) > 0.0999


CHILD = """
import io, sys
import numpy as np, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1])
class Pipe:
    read = sys.stdin.buffer.read
def send(array):
    np.save(out := io.BytesIO(), array)
    sys.stdout.buffer.write(out.getvalue())
    sys.stdout.flush()
send(np.zeros((1, 1, 28, 28), np.float32))
while sys.stdin.buffer.peek(1):
    batch = np.lib.format.read_array(Pipe())
    if len(sys.argv) > 2 and ((batch[:, 0, 0, 0] > 0) & (batch[:, 0, 0, 0] < 1)).any():
        exec(sys.argv[2])  # On mutants only: every seed's corner is black.
    send(session.run(None, {"pixels": batch})[0])
"""


def test_another_runtime_joins_as_a_program():
    Path("child.py").write_text(CHILD)
    program = f"cmd:{sys.executable} child.py {RETRAINED}"
    assert fuzz_digits(models=[ORIGINAL, program]).code == 77
    files = [f"found/{finding['artifact']}" for finding in mutants()]
    assert f"on {len(files)} of {len(files)}" in fuzz(*files, models=[ORIGINAL, RETRAINED]).text


def test_an_input_that_kills_a_runtime_is_a_finding_and_a_hang_is_a_timeout():
    Path("child.py").write_text(CHILD)
    program = f"cmd:{sys.executable} child.py {RETRAINED}"
    flags = {"strategy": "random", "max_seeds": 10, "max_findings": 1, "threads": 1}
    assert fuzz_digits(models=[ORIGINAL, f"{program} 'exit(3)'"], **flags).code == 77
    assert (mutants()[0]["kind"], mutants()[0]["labels"][1]) == ("error", -1)
    hanging = [ORIGINAL, f"{program} 'sys.stdin.read()'"]
    assert fuzz_digits(models=hanging, timeout=1, artifact_prefix="other/", **flags).code == 70
