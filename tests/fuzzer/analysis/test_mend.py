"""-mend on twins whose faults are known. ONNX Runtime in Python checks what it writes."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import QuantFormat, QuantType
from onnxruntime.transformers import float16

from tests.support import faults, networks, twins
from tests.support.cli import DEMO, DIGITS, ORIGINAL, RETRAINED, Run, command, fuzz, fuzz_digits
from tests.support.faults import INPUTS
from tests.support.twins import verdict


def mend(twin, reference=ORIGINAL, **flags):
    usual = {"models": [reference, twin], "seed_inputs": DIGITS, "mend": "mended.onnx", "runs": 0}
    return fuzz(**usual | flags)


def error(path, reference=ORIGINAL):
    expected = networks.run(reference, INPUTS)
    return np.linalg.norm(networks.run(path, INPUTS) - expected) / np.linalg.norm(expected)


def share_in_bytes(path):
    sizes = [(one.data_type, np.prod(one.dims)) for one in onnx.load(path).graph.initializer]
    whole = sum(size for kind, size in sizes if kind in (TensorProto.INT8, TensorProto.UINT8))
    return whole / sum(size for _, size in sizes)


def assert_mended(run, *words):
    assert (run.code, verdict(run)) == (0, "healthy"), run.text
    assert all(word in run.text for word in ("MENDED: mended.onnx", *words)), run.text


CONVERSIONS = {
    "float": lambda source: source,
    "fp16": lambda source: twins.fp16(source=source),
    "qdq": lambda source: twins.int8(source=source),
    "qoperator": lambda source: twins.int8(source=source, quant_format=QuantFormat.QOperator),
    "dynamic": lambda source: twins.dynamic("dynamic.onnx", source),
}


@pytest.mark.parametrize("form", CONVERSIONS)
def test_a_wrong_weight_and_bias_are_restored_in_the_twins_format(form):
    def doubled(values):
        values[3] = 2 * values[3] + 0.05
        return values

    source = faults.reweigh("wrong.onnx", {"conv2.weight": doubled, "conv2.bias": np.zeros_like})
    twin = CONVERSIONS[form](source)
    assert_mended(mend(twin), "The weights of /conv2/Conv are restored", "Before         faulty")
    assert error("mended.onnx") < {"float": 1e-6, "fp16": 2e-3}.get(form, 0.03) < error(twin)
    assert os.path.getsize("mended.onnx") < 1.2 * os.path.getsize(twin)


@pytest.mark.parametrize("factor", [0.3, 100])
def test_ranges_from_other_inputs_are_calibrated_again(factor):
    twin = twins.int8(inputs=factor * INPUTS)
    assert_mended(mend(twin), "ranges are calibrated again", "Before         lossy")
    assert error("mended.onnx") < 0.03 < error(twin)
    assert share_in_bytes("mended.onnx") > 0.95


def test_a_hidden_fault_is_searched_for_and_removed():
    run = mend(DEMO / "int8-wrapping.onnx", runs=-1, max_total_time=36, linf=32)
    assert_mended(run, "The nodes after /fc1/Gemm are the reference's", "Before         faulty")
    assert "Where" not in {node.op_type for node in onnx.load("mended.onnx").graph.node}
    assert share_in_bytes("mended.onnx") > 0.95


def test_the_witness_of_an_earlier_campaign_spares_the_search():
    twin = faults.overflow("wraps.onnx", "fc1", faults.busiest("fc1"))
    assert "with no change" in mend(twin).text
    assert verdict(fuzz_digits(models=[ORIGINAL, twin], linf=32, runs=30000)) == "faulty"
    assert_mended(mend(twin, artifact_prefix="found/"), "The nodes after /fc1/Gemm")
    assert fuzz(*Path("found").glob("crash-*"), models=[ORIGINAL, "mended.onnx"]).code == 0


def uneven():
    """The same function, with one channel of conv1 400 times as large as it was."""
    gains = np.ones(len(networks.values_after(ORIGINAL, "/Relu", INPUTS[:1])[0]))
    gains[faults.busiest("conv1")] = 400
    changes = {
        "conv1.weight": lambda values: values * gains[:, None, None, None],
        "conv1.bias": lambda values: values * gains,
        "conv2.weight": lambda values: values / gains[:, None, None],
    }
    return faults.reweigh("uneven.onnx", changes)


def test_only_the_roundings_that_cost_most_are_dropped():
    reference = uneven()
    twin = twins.int8(source=reference)
    run = mend(twin, reference)
    assert_mended(run, "have a scale for each unit")
    left, all_ = map(int, re.search(r"still rounds (\d+) of (\d+) activ", run.text).groups())
    assert all_ / 2 <= left < all_
    assert error("mended.onnx") < error(twin) / 3
    assert share_in_bytes("mended.onnx") > 0.75


def test_a_value_beyond_half_precision_is_kept_in_float():
    changes = {"fc1.weight": lambda w: w * 1e4, "fc1.bias": lambda b: b * 1e4}
    reference = faults.reweigh("large.onnx", changes | {"fc2.weight": lambda w: w / 1e4})
    assert_mended(mend(twins.fp16(source=reference), reference), "as the reference does, in float")
    assert error("mended.onnx") < 2e-3


@pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="needs qemu-user")
def test_weights_whose_sums_saturate_are_narrowed():
    twin = twins.int8(weight_type=QuantType.QInt8, per_channel=True)
    flags = {"seed_inputs": DIGITS, "max_seeds": 8, "runs": 0, "threads": 1, "max_total_time": 600}
    words = command(models=[ORIGINAL, twin], mend="mended.onnx", **flags)
    done = subprocess.run(
        ["qemu-x86_64", "-cpu", "Haswell", *words], capture_output=True, text=True
    )
    assert_mended(Run(done.returncode, done.stderr), "have 7 bits")
    stored = map(numpy_helper.to_array, onnx.load("mended.onnx").graph.initializer)
    assert max(np.abs(one).max() for one in stored if one.dtype == np.int8 and one.ndim > 1) == 63


def test_a_twin_that_cannot_be_mended_is_still_written_and_fails():
    run = mend(RETRAINED, runs=-1, max_total_time=24)
    assert (run.code, verdict(run)) == (77, "different"), run.text
    assert "NOT MENDED: mended.onnx" in run.text
    assert error("mended.onnx", RETRAINED) == 0


def test_only_its_own_earlier_file_is_replaced():
    twin = twins.int8()
    assert_mended(mend(twin), "with no change")
    assert_mended(mend(twin))
    Path("mended.onnx").write_text("mine")
    mend(twin).assert_refused("mended.onnx", "left as it is")
    mend(twin, mend=twin).assert_refused(twin, "this run reads")
    assert Path("mended.onnx").read_text() == "mine"
    assert sorted(os.listdir()) == [".dxp-outputs", "int8.onnx", "mended.onnx"]


def test_what_it_needs_is_named():
    mend(ORIGINAL, models=[ORIGINAL]).assert_refused("two models")
    mend(ORIGINAL, max_seeds=1).assert_refused("two different seeds")
    mend(ORIGINAL, explain=1).assert_refused("-explain")


def test_the_advice_to_keep_nodes_in_float_holds_when_the_model_is_converted_again():
    size = len(networks.values_after(ORIGINAL, "/Relu_1", INPUTS[:1])[0])
    gains = np.where(np.arange(size) == faults.busiest("conv2"), 600.0, 1.0)
    changes = {
        "conv2.weight": lambda w: w * gains[:, None, None, None],
        "conv2.bias": gains.__mul__,
    }
    proto = onnx.load(faults.reweigh("wide.onnx", changes))
    facts = {
        "scale": np.ones(size),
        "shift": np.zeros(size),
        "mean": np.zeros(size),
        "var": gains**2,
    }
    proto.graph.initializer.extend(
        numpy_helper.from_array(value.astype(np.float32), name) for name, value in facts.items()
    )
    proto.graph.node[4].input[0] = "normal"
    inputs = [proto.graph.node[3].output[0], *facts]
    proto.graph.node.insert(4, helper.make_node("BatchNormalization", inputs, ["normal"], "norm"))
    onnx.save(proto, "reference.onnx")

    def convert(keep):
        settings = {"keep_io_types": True, "node_block_list": keep, "max_finite_val": 65504}
        model = float16.convert_float_to_float16(onnx.load("reference.onnx"), **settings)
        onnx.save(model, "fp16.onnx")
        return error("fp16.onnx", "reference.onnx")

    assert convert(["/conv2/Conv"]) > 0.05 < convert([])
    run = fuzz_digits(models=["reference.onnx", "fp16.onnx"], explain=1)
    assert "Checked in ONNX Runtime" in run.text
    assert convert(re.search(r"^KEEP_FLOAT: (.*)$", run.text, re.M)[1].split(",")) < 2e-3
