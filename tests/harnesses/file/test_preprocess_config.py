"""-preprocess on configs as timm and Hugging Face publish them, and the names of ImageNet."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from torchvision.transforms.functional import center_crop, resize

from tests.harnesses.models.onnx.making import model, node, random, save
from tests.harnesses.test_preprocessing import expecting, label_of, noise, planes
from tests.support.cli import fuzz, read_log

PLAIN = {"do_rescale": False, "do_normalize": False}
TIMM = {"input_size": [3, 24, 24], "crop_pct": 0.95, "interpolation": "bicubic"}
TIMM |= {"mean": [0.5, 0.5, 0.5], "std": [0.25, 0.25, 0.25]}


def write(config, name="config.json"):
    Path(name).write_text(config if isinstance(config, str) else json.dumps(config))
    return name


@pytest.mark.parametrize("method", ["nearest", "lanczos", "bilinear", "bicubic"])
@pytest.mark.parametrize("size", [(45, 70), (11, 9)])
def test_each_filter_gives_pillows_pixels(method, size):
    resized = noise(*size).resize((20, 17), Image.Resampling[method.upper()])
    expecting("a.onnx", planes(resized))
    steps = f'path = "a.onnx"\nscale = 1\nresize = [17, 20]\nfilter = "{method}"'
    assert label_of("seed.png", steps) == 0


def test_timm_resizes_the_shorter_side_and_crops_as_torchvision():
    cropped = center_crop(resize(noise(47, 71), 25, Image.Resampling.BICUBIC), 24)
    expecting("a.onnx", (planes(cropped) / 255 - 0.5) / 0.25)
    write({"architecture": "resnet18", "pretrained_cfg": TIMM})
    assert label_of("seed.png", 'path = "a.onnx"\npreprocess = "config.json"') == 0


@pytest.mark.parametrize(
    ("config", "size", "box"),
    [
        ({"size": 16}, (16, 16), (0, 0, 16, 16)),
        ({"size": 14, "crop_pct": 0.875, "resample": 3}, (27, 16), (6, 1, 20, 15)),
        ({"size": 17, "do_center_crop": True, "crop_size": 14}, (28, 17), (7, 1, 21, 15)),
        (
            {"size": 17, "do_center_crop": True, "crop_size": 14, "image_processor_type": "DeiT"},
            (17, 17),
            (1, 1, 15, 15),
        ),
    ],
)
def test_a_bare_size_means_what_it_means_to_its_processor(config, size, box):
    expecting("a.onnx", planes(noise(40, 68).resize(size, config.get("resample", 2)).crop(box)))
    Path("model").mkdir()
    write(config | PLAIN, "model/preprocessor_config.json")
    assert label_of("seed.png", 'path = "a.onnx"\npreprocess = "model"') == 0


def classifier(name, classes, seed=0):
    nodes = [node("GlobalAveragePool", "x", "p"), node("Flatten", "p", "f"), node("MatMul", "f,w")]
    weights = {"w": 5 * random(3, classes, seed=seed)}
    return save(model(nodes, ["N", 3, "H", "W"], weights), Path(), name)


def test_a_finding_has_the_resized_size_and_its_command_and_a_written_harness_keep_the_config():
    Path("seeds").mkdir()
    noise(47, 71).save("seeds/a.png")
    settings = {"models": [classifier("a.onnx", 3), classifier("b.onnx", 3, 5)]}
    settings |= {"preprocess": write(TIMM), "harness": "imagenet"}
    run = fuzz("work", "seeds", runs=500, linf=64, artifact_prefix="found/", **settings)
    assert run.code == 77 and "-preprocess=config.json" in run.text, run.text
    artifact = Path("found", read_log()[0]["artifact"])
    assert np.shape(Image.open(artifact)) == (25, 25, 3)
    assert fuzz("seeds", init_harness="pair.toml", **settings).code == 0
    replayed = fuzz(artifact, harness="pair.toml")
    assert replayed.code == 77 and "changed from" not in replayed.text, replayed.text


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("{", "cannot be read"),
        ("[" * 100_000, "nested too deeply"),
        ({"hidden_size": 768}, "neither timm's"),
        ({"size": 1e9}, "side of"),
        ({"size": 8, "do_pad": True}, "do_pad"),
        ({"size": {"shortest_edge": 800, "longest_edge": 1333}}, "longest edge"),
        (TIMM | {"crop_mode": "border"}, "border"),
        (TIMM | {"std": [0, 1, 1]}, "deviation of 0"),
    ],
    ids=lambda one: str(one)[:20],
)
def test_a_config_that_cannot_be_followed_is_refused(config, words):
    run = fuzz(inspect=1, models=classifier("a.onnx", 3), preprocess=write(config))
    run.assert_refused("config.json", words)


@pytest.mark.parametrize(
    ("classes", "answer"), [(1000, "281 (tabby)"), (1001, "281 (grey fox)"), (300, "281")]
)
def test_the_imagenet_preset_names_the_classes_where_their_count_fits(classes, answer):
    noise(32, 32)
    nodes = [node("ReduceMean", "x", "mean"), node("Flatten", "mean", "f"), node("Add", "f,b")]
    weights = {"b": np.float32(np.arange(classes) == 281)[None]}
    path = save(model(nodes, [1, 3, 224, 224], weights), Path())
    run = fuzz("seed.png", harness="imagenet", models=path)
    assert f"model.onnx: {answer}" in run.text and ("(" in answer or "tabby" not in run.text), (
        run.text
    )
