"""Which arrays of a file are seeds, and in what units."""

import numpy as np
import pytest

from tests.harnesses.seeds.reading import contrary_models
from tests.support.cli import fuzz, read_log
from tests.support.networks import dense

X = np.float32([[1, 2], [3, 5], [8, 6]])
ROWS = {f"a.npz:x#{row}" for row in range(3)}
PIXELS = np.random.default_rng(1).integers(0, 256, (20, 1, 8, 8))


def run_on(file, models, **flags):
    usual = {"runs": 1, "max_per_bucket": 0, "artifact_prefix": "found/"}
    return fuzz(models=models, seed_inputs=file, **usual, **flags)


def contrary_pair():
    return [dense("a.onnx", np.eye(2)), dense("b.onnx", 1 - np.eye(2))]


@pytest.mark.parametrize(
    ("arrays", "seeds", "left_out"),
    [
        ({"x": X, "mean": X.mean(0), "std": X.std(0)}, ROWS, "mean, std"),
        ({"centre": X.mean(0, keepdims=True), "x": X}, ROWS, "centre"),
        ({"x": X, "trainY": np.eye(2)[[0, 1, 1]]}, ROWS, "trainY"),
        ({"x": X[:1], "x_mean": X.mean(0)}, {"a.npz:x"}, "x_mean"),
        ({"x": X, "x_std": X[:2] + 9}, ROWS | {"a.npz:x_std#0", "a.npz:x_std#1"}, None),
        ({"cat": X[0], "dog": X[1]}, {"a.npz:cat", "a.npz:dog"}, None),
    ],
)
def test_statistics_and_labels_in_an_archive_are_no_seeds(arrays, seeds, left_out):
    np.savez("a.npz", **arrays)
    run = run_on("a.npz", contrary_pair())
    assert {line["seed"] for line in read_log()} == seeds, run.text
    assert (f"not taken as seeds: {left_out}." in run.text) == (left_out is not None)


def test_a_mean_does_not_stand_in_for_seeds_of_the_wrong_shape():
    np.savez("a.npz", x=np.ones((3, 5), np.float32), mean=X.mean(0))
    run_on("a.npz", contrary_pair()).assert_refused("a.npz", "a.onnx takes 2")


@pytest.mark.parametrize(
    "array", [PIXELS, np.int16(PIXELS[:, 0] // 2), np.uint8(PIXELS.reshape(20, 64))]
)
def test_integer_pixels_do_not_reach_an_image_model_unscaled(array):
    np.save("a.npy", array)
    models = contrary_models(8, 8, 1)
    run_on("a.npy", models).assert_refused("a.npy", "pixels", "says0.onnx", "-scale=1/255")
    assert "= value / 255" in run_on("a.npy", models, scale="1/255").text
    assert run_on("a.npy", models, scale=1).stat("seeds") == 20


def test_integer_pixels_do_not_reach_a_flat_model_unscaled():
    np.save("a.npy", np.uint8(PIXELS[:, 0]))
    models = [dense(name, np.eye(64)[:, :2]) for name in ("a.onnx", "b.onnx")]
    run_on("a.npy", models).assert_refused("a.npy", "pixels", "-scale=1/255")


@pytest.mark.parametrize("array", [PIXELS % 2, PIXELS - 128, np.float32(PIXELS)])
def test_masks_signed_values_and_floats_are_fed_as_they_are(array):
    np.save("a.npy", array)
    assert run_on("a.npy", contrary_models(8, 8, 1)).stat("seeds") == 20
