"""The re-check, on models whose answers are worked out by hand."""

import json

import numpy as np
import pytest
import torch
from onnx import TensorProto, helper
from PIL import Image
from torch import nn

from tests.harnesses.models.torch.networks import export
from tests.support.paths import ROOT

STEPS = {"resize": [], "crop": [], "bgr": False, "scale": 1, "mean": [], "std": []}
STEPS |= {"channels_first": True, "shape": [1, 3, 1, 1], "type": "float32"}


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    return __import__("recheck_findings")


def describe(path, **steps):
    model = {"name": path.name, "source": str(path), "options": {}, "probabilities": False}
    return model | {"preprocessing": STEPS | steps}


def logarithm(path):
    shape = [1, 3, 1, 1]
    ports = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)] for name in "xy"]
    graph = helper.make_graph([helper.make_node("Log", ["x"], ["y"])], "log", *ports)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    path.write_bytes(model.SerializeToString())
    return path


def log(folder, models, *findings):
    common = {"artifact": "crash.png", "kind": "disagreement", "min_margin": 0.1, "models": models}
    lines = [json.dumps(common | finding) + "\n" for finding in findings]
    (folder / "findings.jsonl").write_text("".join(lines) + '{"torn')


def test_only_findings_with_their_labels_and_margin_hold(script, tmp_path, capsys):
    example = torch.ones(2, 3, 1, 1)
    first, second = (export(nn.Flatten(), example, form, tmp_path) for form in ("pt2", "traced"))
    Image.new("RGB", (1, 1), (9, 5, 1)).save(tmp_path / "crash.png")
    # The scores are (9, 5, 1) and (0.5, 2.5, 4.5), so the margin is 4.
    models = [describe(first), describe(second, bgr=True, scale=0.5)]
    log(tmp_path, models, {"labels": [0, 2]})
    assert script.main([str(tmp_path)]) == 0
    assert "holds  crash.png: labels [0, 2], margin 4.0000" in capsys.readouterr().out

    wrong = [{"labels": [0, 1]}, {"labels": [0, 2], "min_margin": 5}, {"kind": "nan"}]
    log(tmp_path, models, *wrong)
    assert script.main([str(tmp_path)]) == 1
    assert "0 of 3 findings hold" in capsys.readouterr().out


def test_a_nan_of_an_onnx_model_with_options_holds_on_a_tensor(script, tmp_path, capsys):
    path = logarithm(tmp_path / "log.onnx")
    np.savez(tmp_path / "crash.npz", input=np.array([1.0, -1, 1]))
    model = describe(path) | {"source": f"{path}:opt=none", "options": {"opt": "none"}}
    log(tmp_path, [model], {"artifact": "crash.npz", "kind": "nan"})
    assert script.main([str(tmp_path)]) == 0
    moved = path.rename(tmp_path / "moved.onnx")
    assert script.main([str(tmp_path)]) == 2
    assert "--models" in capsys.readouterr().err
    assert script.main([str(tmp_path), "--models", str(moved)]) == 0


def test_a_grey_image_is_resized_cropped_repeated_and_normalised(script, tmp_path):
    Image.fromarray(np.array([[0, 40]], np.uint8)).save(tmp_path / "grey.png")
    steps = {"resize": [1, 4], "crop": [1, 2], "mean": [0, 10, 20], "std": [2]}
    values = script.preprocess(tmp_path / "grey.png", STEPS | steps | {"shape": [1, 3, 1, 2]})
    # Resizing gives 0, 10, 30, 40.
    assert values.tolist() == [[[[5, 15]], [[0, 10]], [[-5, 5]]]]


def test_pixels_are_rounded_cropped_as_in_torchvision_and_quantised(script, tmp_path):
    Image.fromarray(np.array([[0, 41]], np.uint8)).save(tmp_path / "grey.png")
    steps = STEPS | {"resize": [1, 4], "crop": [1, 1], "shape": [1, 1, 1, 1]}
    # Resizing gives 0, 10.25, 30.75, 41, and the crop starts at round(1.5).
    assert script.preprocess(tmp_path / "grey.png", steps).item() == 31
    steps |= {"type": "int8", "input_scale": 0.5, "input_zero_point": -100}
    assert script.preprocess(tmp_path / "grey.png", steps).item() == -38
    assert script.preprocess(tmp_path / "grey.png", steps | {"input_scale": 0.1}).item() == 127
