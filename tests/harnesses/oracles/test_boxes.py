"""Detectors of each family, before and after non-maximum suppression."""

import pytest

from tests.support.cli import fuzz, mutants, read_log
from tests.support.paths import SHARED, needs_shared
from tests.support.twins import causes, verdict
from tests.support.whole_models import detector, pictures

STYLES = ["ssd", "detr", "yolov5", "yolov8", "nms", "lists"]


def compare(style, runs=0, flags=None, **changes):
    models = [detector("a.onnx", style), detector("b.onnx", style, **changes)]
    return fuzz(
        pictures(), models=models, runs=runs, artifact_prefix=f"{'-'.join(changes)}/", **flags or {}
    )


@pytest.mark.parametrize("style", STYLES)
def test_a_box_that_vanishes_moves_or_changes_its_class_is_a_finding(style):
    assert verdict(compare(style)) == "healthy"
    for changes, words in [
        ({"bias": -9}, "says 0 boxes"),
        ({"shift": 0.15}, "the nearest at an IoU of 0.25"),
        ({"label": 1}, "(0.9"),
    ]:
        run = compare(style, 1, **changes)
        assert run.stat("seeds_differing") == 6, run.text
        assert "judged as a detector's boxes" in run.text
        assert "a.onnx says 1 box" in run.text
        assert words in run.text
        assert verdict(run) in ("faulty", "different")


@pytest.mark.parametrize("style", ["ssd", "nms"])
def test_a_small_move_and_a_score_at_the_threshold_are_no_findings(style):
    assert compare(style, shift=0.03).stat("seeds_differing") == 0
    assert compare(style, shift=0.03, flags={"tolerance": 0.1}).stat("seeds_differing") == 6
    # A bright cell has the logit 20 * 230 / 255 - 14 = 4.04.
    models = [detector("a.onnx", style, bias=-4), detector("b.onnx", style, bias=-4.08)]
    assert fuzz(pictures(), models=models, runs=0).stat("seeds_differing") == 0


def test_the_confidence_says_which_boxes_count():
    assert compare("yolov8", bias=-3).stat("seeds_differing") == 0
    assert compare("yolov8", bias=-3, flags={"confidence": 0.9}).stat("seeds_differing") == 6


@pytest.mark.parametrize("style", ["yolov8", "nms"])
def test_the_search_finds_a_box_that_only_one_model_sees(style):
    models = [detector("a.onnx", style, bias=-3), detector("b.onnx", style, bias=-3.6)]
    run = fuzz(pictures(), models=models, runs=600, linf=16, artifact_prefix="found/")
    assert run.stat("seeds_differing") == 0
    line = mutants()[0]
    assert line["labels"] == [1, 0]
    assert line["answers"][0].startswith("1 box, with class 0")
    assert fuzz(f"found/{line['artifact']}", models=models).code == 77


def test_seeds_without_any_box_run():
    models = [detector(f"{one}.onnx", "nms", bias=-30) for one in "ab"]
    run = fuzz(pictures(), models=models, runs=50, artifact_prefix="found/")
    assert (run.code, verdict(run), read_log()) == (0, "healthy", [])


def test_another_rule_of_suppression_is_a_fault():
    run = compare("nms", shift=0.15)
    assert verdict(run) == "faulty"
    assert causes(run)[0].startswith("b.onnx dets")


@needs_shared
def test_swapped_corners_are_a_fault_at_the_boxes():
    models = [SHARED / f"vision/ultraface{one}.onnx" for one in ("", "_boxes_swapped")]
    run = fuzz(pictures(2), models=models, runs=0)
    assert verdict(run) == "faulty"
    assert causes(run) == ["ultraface_boxes_swapped.onnx boxes node swapxy"]
