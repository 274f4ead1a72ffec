"""The example of a cmd: model, on the real OpenVINO."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harnesses.models.torch.networks import Residual, error, export, ready, reference, sample
from tests.support.paths import ROOT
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
