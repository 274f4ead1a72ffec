"""A reference at chance on known labels stops the run, and nothing else about labels does."""

import numpy as np
import onnx
import pytest

from tests.fuzzer.libfuzzer.running import libfuzz, needs_libfuzzer
from tests.harnesses.models.onnx.making import model, node
from tests.support import networks
from tests.support.cli import DIGITS, ORIGINAL, fuzz
from tests.support.paths import read_digits

IMAGES = read_digits(DIGITS, 100)
LABELS = networks.run(ORIGINAL, IMAGES[:, None] / 255).argmax(1)
SAME = [ORIGINAL, f"{ORIGINAL}:opt=none"]


def labelled(chosen=slice(None), labels=LABELS):
    np.save("seeds.npy", IMAGES[chosen])
    np.savetxt("labels.txt", labels[chosen], "%d")
    return {"seed_inputs": "seeds.npy", "labels": "labels.txt", "models": SAME}


def test_wrong_preprocessing_stops_the_run_and_is_named():
    flags = labelled() | {"runs": 0}
    assert fuzz(**flags).code == 0
    fuzz(**flags, scale="1/65025").assert_refused(
        "original.onnx", "of 100 seeds", "chance", "255 times as large", "right on 16 of 16"
    )


def test_labels_that_count_from_another_start_are_named():
    run = fuzz(**labelled(LABELS > 0, LABELS - 1), runs=0)
    run.assert_refused("to 0 of", "the label plus 1")


@pytest.mark.parametrize("chosen", [slice(1), slice(4), LABELS == 3], ids=["1", "4", "one class"])
def test_few_seeds_and_seeds_of_one_class_are_never_refused(chosen):
    assert fuzz(**labelled(chosen, 9 - LABELS), runs=0).code == 0


def test_a_twin_at_chance_is_a_finding():
    nodes = [node("Flatten", "x", "f"), node("Gemm", "f,w,b")]
    weights = {"w": np.zeros((784, 10), np.float32), "b": np.eye(10, dtype=np.float32)[3]}
    onnx.save(model(nodes, ["N", 1, 28, 28], weights), "deaf.onnx")
    assert fuzz(**labelled() | {"models": [ORIGINAL, "deaf.onnx"]}, runs=0).code == 77


@needs_libfuzzer
def test_libfuzzer_stops_on_a_reference_at_chance_too():
    assert libfuzz("-runs=10", **labelled()).code == 0
    libfuzz("-runs=10", **labelled(), scale="1/65025").assert_refused("chance")
