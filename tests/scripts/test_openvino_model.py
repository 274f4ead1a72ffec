"""The example of a cmd: model, on the real OpenVINO."""

import os
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import onnx
import pytest

from tests.harnesses.models.onnx.making import model, node, tensor
from tests.harnesses.models.torch.networks import Residual, error, export, ready, reference, sample
from tests.support.cli import fuzz
from tests.support.paths import ROOT, SHARED, needs_shared
from tests.support.probe import probe

REQUIREMENT = "openvino==2026.4.1"


@pytest.fixture
def openvino(monkeypatch):
    """Installs it once, beside the conda environments, and without its telemetry package."""
    folder = Path(sys.prefix).parent / REQUIREMENT.replace("==", "-")
    if not (folder / ".complete").exists():
        install = [sys.executable, "-m", "pip", "install", "--no-deps", "--upgrade", "--target"]
        if subprocess.run([*install, folder, REQUIREMENT], check=False).returncode != 0:
            pytest.skip(f"{REQUIREMENT} could not be installed")
        (folder / ".complete").touch()
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)


@pytest.mark.usefixtures("openvino")
def test_openvino_answers_like_pytorch(tmp_path):
    network, inputs = ready(Residual()), sample(3, 8, 8)
    path = export(network, inputs, "onnx", tmp_path)
    command = f"cmd:{sys.executable} {ROOT}/scripts/openvino_model.py {path} --precision f32"
    result = probe(command, inputs.numpy(), raw=True)
    assert result.black_box_reason == "it is an external program"
    assert error(result.runtime, reference(network, inputs)[0]) < 1e-4


@pytest.mark.usefixtures("openvino")
@pytest.mark.parametrize("zero_point", [np.int8(-3), np.uint8(125)])
def test_a_quantised_input_and_output_are_converted(zero_point):
    kind = onnx.helper.np_dtype_to_tensor_dtype(zero_point.dtype)
    nodes = [node("DequantizeLinear", "x,fine,zero", "real"), node("Neg", "real", "negated")]
    nodes.append(node("QuantizeLinear", "negated,coarse,zero"))
    weights = {"fine": np.float32(0.1), "coarse": np.float32(0.5), "zero": zero_point}
    ports = [tensor("x", ["N", 3], kind)], weights, [tensor("y", ["N", 3], kind)]
    onnx.save(model(nodes, *ports, opset=13), "a.onnx")
    command = f"cmd:{sys.executable} {ROOT}/scripts/openvino_model.py a.onnx --precision f32"
    result = probe(command, np.float32([[1.02, -2.6, 99]]), raw=True)
    # The last is clipped to 130 steps of 0.1.
    np.testing.assert_allclose(result.runtime, [[-1, 2.5, -13]], atol=1e-5)


@needs_shared
@pytest.mark.usefixtures("openvino")
def test_an_int8_tflite_file_agrees_with_its_float_model():
    with tarfile.open(SHARED / "data/imagenet/photos.tar") as archive:
        archive.extractall(filter="data")
    twin = (
        f"cmd:{sys.executable} {ROOT}/scripts/openvino_model.py {SHARED}/vision/vww_96_int8.tflite"
    )
    models = [SHARED / "models/zoo/vww_96_float.onnx", twin]
    run = fuzz("work", "photos", models=models, max_seeds=200, runs=0)
    assert (run.code, run.stat("seeds"), run.stat("seeds_differing")) == (0, 200, 0)
