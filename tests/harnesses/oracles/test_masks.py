"""Segmenters."""

import pytest

from tests.support.cli import fuzz, mutants
from tests.support.twins import verdict
from tests.support.whole_models import pictures, segmenter


def compare(first, second, classes=1, **flags):
    models = [segmenter("a.onnx", first, classes), segmenter("b.onnx", second, classes)]
    return fuzz(pictures(), models=models, artifact_prefix="found/", **{"runs": 0} | flags)


@pytest.mark.parametrize("classes", [1, 3])
def test_a_mask_that_is_always_empty_fails(classes):
    assert compare(0, 0, classes).stat("seeds_differing") == 0
    run = compare(0, -50, classes, runs=1)
    assert (run.code, verdict(run), run.stat("seeds_differing")) == (77, "faulty", 6)
    assert "judged as a mask" in run.text
    assert "a.onnx says 6.2% of the pixels" in run.text
    assert "b.onnx says 0.0% of the pixels" in run.text


def test_pixels_near_the_threshold_are_ties():
    # A bright pixel has the logit 10 * 230 / 255 - 6 = 3.02.
    assert compare(-3, -3.05).stat("seeds_differing") == 0
    assert compare(-2.8, -3.2).stat("seeds_differing") == 6


def test_the_search_drives_two_masks_apart():
    run = compare(-2.4, -2.9, runs=400)
    assert run.stat("seeds_differing") == 0
    assert all(line["margin"] > 0.25 and line["labels"] == [1, 0] for line in mutants())
    assert run.stat("seeds_split") == 6
