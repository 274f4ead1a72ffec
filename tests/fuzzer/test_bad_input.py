"""Each gives one line that names the file and the cause, and exit code 1."""

from pathlib import Path

import numpy as np
import pytest

from tests.support import networks
from tests.support.cli import DIGITS, ORIGINAL, RETRAINED, fuzz, fuzz_digits


@pytest.mark.parametrize(
    ("keep", "cause"), [(None, "No such file"), (0, "empty"), (5000, "truncated")]
)
def test_a_bad_model(keep, cause):
    if keep is not None:
        Path("bad.onnx").write_bytes(ORIGINAL.read_bytes()[:keep])
    fuzz_digits("work", models=[ORIGINAL, "bad.onnx"]).assert_refused("bad.onnx", cause)
    assert not Path("work").exists()


@pytest.mark.parametrize(
    ("keep", "cause"), [(None, "No such file"), (0, "empty"), (5000, "truncated")]
)
def test_a_bad_data_set(keep, cause):
    if keep is not None:
        Path("bad.gz").write_bytes(DIGITS.read_bytes()[:keep])
    fuzz_digits(seed_inputs="bad.gz").assert_refused("bad.gz", cause)


def test_seeds_of_another_shape():
    np.save("odd.npy", np.ones((3, 7), np.float32))
    fuzz_digits(seed_inputs="odd.npy").assert_refused("odd.npy", "original.onnx", "1x28x28")


def test_models_with_other_classes():
    three = networks.dense("three.onnx", np.random.default_rng(0).normal(size=(784, 3)))
    fuzz_digits(models=[ORIGINAL, three]).assert_refused("three.onnx", "class counts differ")


def test_a_reference_that_ignores_its_input():
    deaf = networks.dense("deaf.onnx", np.zeros((784, 10)))
    fuzz_digits(models=[deaf, ORIGINAL]).assert_refused("deaf.onnx", "ignores its input")


def test_missing_paths():
    models = [ORIGINAL, RETRAINED]
    Path("empty").mkdir()
    fuzz("empty", models=models).assert_refused("empty", "no seeds")
    fuzz("work", "nowhere", models=models).assert_refused("nowhere", "No such file")
    fuzz("crash-12.png", models=models).assert_refused("crash-12.png", "does not exist")
    fuzz("empty").assert_refused("-models=")


def test_a_folder_that_cannot_be_made():
    Path("file").touch()
    fuzz_digits(artifact_prefix="file/found/").assert_refused("file/found", "Not a directory")


def test_a_device_that_is_not_there():
    fuzz_digits(device="cuda:99").assert_refused("-device=cuda:99", "-device=cpu")
    fuzz_digits(device="tpu").assert_refused("-device=tpu")


@pytest.mark.parametrize("text", ["resizeé = 1", "[é]", "[[\n", "a = [}", 'a = """x\\\né"""é'])
def test_a_harness_file_with_letters_out_of_place_is_refused(text):
    Path("h.toml").write_text(text)
    fuzz_digits(harness="h.toml").assert_refused("h.toml")
