"""Each oracle in a campaign, with its findings judged again from ONNX Runtime's outputs."""

import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.harnesses.models.onnx.making import node
from tests.support import networks
from tests.support.cli import DIGITS, ORIGINAL, PRUNED, RETRAINED, fuzz, fuzz_digits, mutants
from tests.support.paths import read_digits


def outputs(finding, models):
    pixels = np.asarray(Image.open(f"found/{finding['artifact']}"))
    return [networks.run(one, pixels[None, None] / 255)[0] for one in models]


def assert_replays(run):
    words = shlex.split(re.search(r"Replay it +(.*)", run.text)[1])
    assert subprocess.run(words, capture_output=True, check=False).returncode == 77


def cosine(a, b):
    return 1 - a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def relative(a, b):
    return np.linalg.norm(a - b) / np.sqrt((a @ a + b @ b) / 2)


def widest(a, b):
    return np.abs(a - b).max()


@pytest.mark.parametrize(
    ("oracle", "measure"), [("cosine", cosine), ("relative", relative), ("regression", widest)]
)
def test_gradients_drive_outputs_further_apart_than_on_any_seed(oracle, measure):
    models = [ORIGINAL, PRUNED]
    on_seeds = [networks.run(one, read_digits(DIGITS)[:, None] / 255) for one in models]
    tolerance = 1.05 * max(map(measure, *on_seeds))
    flags = {"models": models, "oracle": oracle, "tolerance": tolerance, "linf": 32, "runs": 8000}
    run = fuzz_digits(**flags)
    blind = fuzz_digits(**flags, strategy="random", artifact_prefix="blind/")
    assert run.stat("seeds_differing") == 0
    assert run.stat("seeds_split") > 2 * blind.stat("seeds_split")
    for finding in mutants():
        assert measure(*outputs(finding, models)) == pytest.approx(finding["margin"], rel=1e-3)
        assert finding["margin"] > tolerance
    assert_replays(run)


def test_top_k_findings_leave_each_label_out_of_the_others_best():
    run = fuzz_digits(top_k=2, linf=32, runs=10000)
    assert run.code == 77
    for finding in mutants():
        first, second = outputs(finding, [ORIGINAL, RETRAINED])
        assert first.argmax() not in second.argsort()[-2:]
        assert second.argmax() not in first.argsort()[-2:]
    assert_replays(run)


def test_one_model_must_keep_the_seeds_label():
    run = fuzz_digits(models=[ORIGINAL], oracle="label")
    assert (run.code, run.stat("seeds_differing")) == (77, 0)
    labels = networks.run(ORIGINAL, read_digits(DIGITS)[:, None] / 255).argmax(1)
    for finding in mutants():
        [scores] = outputs(finding, [ORIGINAL])
        assert scores.max() - scores[labels[int(finding["seed"].rpartition("#")[2])]] > 0.0999
    assert_replays(run)


def test_one_model_must_stay_finite():
    tops = networks.run(ORIGINAL, read_digits(DIGITS)[:, None] / 255).max(0)
    twin = networks.nan_above(ORIGINAL, "twin.onnx", "/fc2/Gemm", 1.1 * tops)
    run = fuzz_digits(models=[twin], oracle="nan")
    assert {(finding["kind"], finding["node"]) for finding in mutants()} == {("nan", "root")}
    assert_replays(run)


def test_the_driving_preset_wants_angles_apart_and_on_both_sides():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(30000, 1))
    weights = [shared + rng.normal(size=(30000, 1)) / 10 for _ in range(2)]
    models = [
        networks.dense(f"{i}.onnx", (one - one.mean()) / 200) for i, one in enumerate(weights)
    ]
    Path("frames").mkdir()
    for index in range(8):
        Image.fromarray(rng.integers(0, 256, (100, 100, 3), np.uint8)).save(f"frames/{index}.png")
    run = fuzz(
        "work", "frames", models=models, harness="driving", runs=400, artifact_prefix="found/"
    )
    assert run.code == 77
    for finding in mutants():
        pixels = np.asarray(Image.open(f"found/{finding['artifact']}")).transpose(2, 0, 1)
        angles = [networks.run(one, pixels.reshape(1, -1) / 255)[0] for one in models]
        np.testing.assert_allclose(finding["outputs"], angles, atol=1e-4)
        assert np.ptp(angles) > 0.2
        assert np.min(angles) <= 0 <= np.max(angles)
    assert_replays(run)


def test_a_tolerance_for_labels_is_refused():
    fuzz_digits(tolerance=1).assert_refused("top1", "-min_margin")


def test_a_single_output_is_no_probability_just_because_it_is_small():
    small = networks.dense("small.onnx", np.full((784, 1), 1e-3))
    squashed = networks.splice(small, "p.onnx", "fc1", lambda x, y: [node("Sigmoid", x, y)])
    text = fuzz_digits(models=[small, squashed], runs=0).text
    assert "small.onnx is read as the logit" in text
    assert "p.onnx is read as the probability" in text
    assert "-oracle=regression" in text
