"""The wheel stands alone, and uses the user's own PyTorch and ONNX Runtime."""

import os
import re
import subprocess
import sys
from pathlib import Path

import dxp_fuzz
import numpy as np
import onnx
import onnxruntime
import torch
from dxp_fuzz import check_gpu

from tests.harnesses.models.onnx.making import model, node, random
from tests.support import cli
from tests.support.paths import BUILD, ROOT


def test_it_is_small_typed_and_holds_no_path_of_the_build():
    assert Path(os.environ["DXP_WHEEL"]).stat().st_size < 40e6
    package = Path(dxp_fuzz.__file__).parent
    assert (package / "py.typed").exists() and not package.is_relative_to(ROOT)
    assert str(ROOT).encode() not in next(package.glob("_native*.so")).read_bytes()


def test_the_demo_runs_on_the_users_libraries_and_on_none_of_conda():
    command = [cli.PROGRAM, "-demo=d", "-runs=20000", "-seed=1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env={}) as process:
        text = cli.read_until(process, "INITED")
        mapped = re.findall(r" (/\S+\.so\S*)$", Path(f"/proc/{process.pid}/maps").read_text(), re.M)
        text += process.stderr.read()
    assert process.returncode == 77
    assert "VERDICT: int8.onnx healthy" in text and "VERDICT: int8-wrapping.onnx faulty" in text
    assert f"confirmed by ONNX Runtime {onnxruntime.__version__}." in text
    assert "Replay it      dxp-fuzz d/findings/crash-" in text
    assert any("site-packages/torch/lib/libtorch_cpu" in path for path in mapped)
    assert not [path for path in mapped if re.search(r"/cpu-\w{10}/", path)]


def test_a_file_as_the_newest_onnx_writes_it_is_a_white_box():
    usual = model([node("MatMul", "x,w", "h"), node("Tanh", "h")], ["N", 4], {"w": random(4, 3)})
    # ONNX Runtime follows onnx's newest opset a little later.
    opset = onnx.helper.make_opsetid("", onnx.defs.onnx_opset_version() - 1)
    newest = onnx.helper.make_model(usual.graph, opset_imports=[opset])
    assert newest.ir_version > 13 and opset.version > 25
    result = dxp_fuzz.compare(usual, newest, seeds=random(20, 4), runs=200)
    assert result.verdict == "healthy"


def test_workers_and_a_restart_after_a_timeout_work_inside_python():
    run = cli.fuzz_digits("work", fork=2, threads=1, linf=48)
    assert run.code == 77 and cli.mutants(), run.text
    Path("slow.py").write_text(
        "import time, numpy, dxp_fuzz\n"
        "def predict(batch):\n"
        "    time.sleep(60 * (batch[..., 0, 0].max() > 0.05 and batch.mean() < 0.3))\n"
        "    return batch.reshape(len(batch), -1)[:, 400:410]\n"
        "dxp_fuzz.serve(numpy.zeros((1, 1, 28, 28), 'float32'), predict)"
    )
    models = [cli.ORIGINAL, f"cmd:{sys.executable} slow.py"]
    run = cli.fuzz_digits(models=models, timeout=1, artifact_prefix="slow/", batch=2, threads=1)
    assert run.code == 70 and "VERDICT: cmd:slow.py faulty" in run.text, run.text


def test_the_gpu_check_tells_a_sound_device_from_a_wrong_one(monkeypatch, capsys):
    monkeypatch.setattr(cli, "PROGRAM", BUILD / "dxp-fuzz")
    monkeypatch.setenv("LD_PRELOAD", str(BUILD / "libstand-in-gpu.so"))
    assert check_gpu.report_agreement(cli.fuzz_digits(device="cuda", runs=0).text)
    monkeypatch.setenv("STAND_IN_ERROR", "0.01")
    assert not check_gpu.report_agreement(cli.fuzz_digits(device="cuda", runs=0).text)
    assert "scores are 2.0e-02 off" in capsys.readouterr().out


def test_the_gpu_check_races_its_network_and_does_not_pass_without_a_gpu(monkeypatch, capsys):
    images = torch.rand(2, 3, 32, 32)
    assert sum(np.prod(one.shape) for one in check_gpu.resnet50(images).parameters()) == 25_559_032
    # Its first layers stand in for it, since the whole takes a minute on the CPU.
    small = torch.nn.Sequential(check_gpu.Bottleneck(3, 2, 2), torch.nn.Flatten()).eval()
    monkeypatch.setattr(check_gpu, "resnet50", lambda _: small.requires_grad_(False))
    monkeypatch.setattr(sys, "argv", ["", "--device=cpu", "--seconds=1", "--seeds=8", "--side=4"])
    assert check_gpu.main() == 1
    text = capsys.readouterr().out
    assert "no GPU agreed" in text and re.search(r"dxp-fuzz splits \d+ .*\n.*PGD splits \d+", text)
