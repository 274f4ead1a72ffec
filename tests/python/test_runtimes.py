"""The user's own runtimes, from the command line."""

import sys
import tarfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from tests.harnesses.models.onnx.making import model, node, tensor
from tests.python import digits
from tests.support import twins
from tests.support.cli import ORIGINAL, fuzz, fuzz_digits
from tests.support.paths import SHARED, needs_shared

sys.modules["openvino_telemetry"] = None
import openvino  # noqa: E402


def judge(twin, **flags):
    return fuzz_digits(models=[ORIGINAL, twin], **{"runs": 1000, "max_seeds": 40} | flags)


def starting_with(code, monkeypatch):
    """Each Python process first runs this code."""
    Path("sitecustomize.py").write_text(code)
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()))


@pytest.mark.parametrize(
    ("options", "runtime"),
    [
        ("runtime=openvino", "OpenVINO"),
        ("runtime=OpenVINO:precision=bf16", "OpenVINO"),
        ("provider=cpu:opt=basic", f"ONNX Runtime {onnxruntime.__version__} (CPU)"),
        ("runtime=onnxruntime", f"ONNX Runtime {onnxruntime.__version__}."),
    ],
)
def test_a_file_in_another_runtime_gets_a_verdict_by_layers(options, runtime):
    run = judge(f"{ORIGINAL}:{options}")
    assert (twins.verdict(run), run.code) == ("healthy", 0), run.text
    assert run.text.count("94 neurons; confirmed by") == 2 and runtime in run.text


def test_no_runtime_starts_its_telemetry(monkeypatch, temporary):
    Path("openvino_telemetry.py").write_text("open('imported', 'w')")
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()))
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    monkeypatch.setenv("HOME", str(temporary))
    others = [f"{ORIGINAL}:runtime=openvino", f"{ORIGINAL}:provider=CPU"]
    assert fuzz_digits(models=[ORIGINAL, *others], runs=0).code == 0
    # ONNX Runtime's telemetry begins by storing a name for the machine and the session.
    assert not Path("imported").exists() and list(temporary.iterdir()) == []


WRONG_RELU = """
import sys
if "-c" in sys.orig_argv:
    import onnx, onnxruntime
    real = onnxruntime.InferenceSession
    def wrong(source, *rest):
        model = onnx.load(source) if isinstance(source, str) else onnx.load_from_string(source)
        for node in [one for one in model.graph.node if one.op_type == "Relu"][1:2]:
            node.op_type = "Abs"
        return real(model.SerializeToString(), *rest)
    onnxruntime.InferenceSession = wrong
"""


def test_a_runtime_that_computes_a_node_wrongly_is_faulty_at_that_node(monkeypatch):
    starting_with(WRONG_RELU, monkeypatch)
    run = judge(f"{ORIGINAL}:provider=CPU", runs=0)
    second = [one.name for one in onnx.load(ORIGINAL).graph.node if one.op_type == "Relu"][1]
    assert (twins.verdict(run), run.code) == ("faulty", 77), run.text
    assert f"conv2 node {second}\n" in run.text and "though the file is sound" in run.text


@pytest.mark.parametrize("options", ["runtime=torch", "runtime=torch-compile:backend=aot_eager"])
def test_pytorch_runs_an_exported_file_with_a_fixed_batch(options):
    class Fixed(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.fc = torch.nn.Conv2d(1, 2, 5, 4), torch.nn.Linear(72, 10)

        def forward(self, x):
            return self.fc(self.conv(x).relu().flatten(1))

    torch.export.save(torch.export.export(Fixed(), (torch.zeros(2, 1, 28, 28),)), "a.pt2")
    run = fuzz_digits(models=["a.pt2", f"a.pt2:{options}"], runs=300, max_seeds=20)
    assert twins.verdict(run) == "healthy" and f"PyTorch {torch.__version__}" in run.text, run.text


@pytest.mark.parametrize("zero_point", [np.int8(-3), np.uint8(125)])
def test_openvinos_own_format_is_a_black_box_with_its_quantised_ends(zero_point):
    kind = onnx.helper.np_dtype_to_tensor_dtype(zero_point.dtype)
    nodes = [node("DequantizeLinear", "x,fine,zero", "real"), node("Neg", "real", "negated")]
    nodes.append(node("QuantizeLinear", "negated,coarse,zero"))
    weights = {"fine": np.float32(0.1), "coarse": np.float32(0.5), "zero": zero_point}
    onnx.save(
        model(nodes, [tensor("x", ["N", 3], kind)], weights, [tensor("y", ["N", 3], kind)], 13),
        "a.onnx",
    )
    openvino.save_model(openvino.Core().read_model("a.onnx"), "a.xml", compress_to_fp16=False)
    np.save("seeds.npy", np.float32([[1.02, -2.6, 9], [3, 0.4, -1]]))
    settings = {"oracle": "regression", "tolerance": 0.6, "runs": 300}
    run = fuzz(seed_inputs="seeds.npy", models=["a.onnx", "a.xml:precision=f32"], **settings)
    assert twins.verdict(run) == "agrees", run.text
    assert run.text.count(f"quantised with scale 0.1 and zero point {zero_point}") == 2


@pytest.mark.parametrize(
    ("twin", "missing", "words"),
    [
        (f"{ORIGINAL}:runtime=openvino", "openvino", ["pip install openvino"]),
        ("a.tflite", "ai_edge_litert", ["a.tflite", "pip install ai-edge-litert"]),
        (f"{ORIGINAL}:provider=CUDA", "", ["CPU", "pip install onnxruntime-gpu"]),
        (f"{ORIGINAL}:runtime=litert", "", ["none of onnxruntime, openvino"]),
        (f"{ORIGINAL}:runtime=openvino:opt=none", "", ["option opt"]),
        ("a.tflite", "", ["a.tflite cannot be opened"]),
        ("python:Net", "", ["dxp_fuzz.replay"]),
    ],
)
def test_what_cannot_run_is_named(twin, missing, words, monkeypatch):
    Path("a.tflite").write_bytes(b"\xff\xff\xff\x7fTFL3" + bytes(range(200)))
    starting_with(f"import sys; sys.modules[{missing!r}] = None", monkeypatch)
    judge(twin).assert_refused(*words)


def test_without_an_onnx_runtime_of_the_users_the_wheels_own_confirms(monkeypatch):
    starting_with("import sys; sys.modules['onnxruntime'] = None", monkeypatch)
    run = judge(digits.INT8)
    assert run.code == 0 and "confirmed by ONNX Runtime 1.24" in run.text, run.text


@needs_shared
@pytest.mark.parametrize(
    ("twin", "verdicts"),
    [
        ("vision/vww_96_int8.tflite", ["healthy", "lossy"]),
        ("models/zoo/vww_96_float.onnx", ["healthy"]),
        ("vision/vww_96_float.tflite:runtime=openvino", ["healthy"]),
    ],
)
def test_a_real_tflite_file_is_compared_layer_by_layer(twin, verdicts):
    with tarfile.open(SHARED / "data/imagenet/photos.tar") as archive:
        archive.extractall(filter="data")
    models = [SHARED / "vision/vww_96_float.tflite", SHARED / twin]
    run = fuzz("work", "photos", models=models, max_seeds=12, runs=60)
    assert twins.verdict(run) in verdicts and run.stat("seeds_differing") == 0, run.text
    assert run.text.count("2,996 neurons") == 2 and "WARNING" not in run.text
