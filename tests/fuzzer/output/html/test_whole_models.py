"""Boxes, masks, sentences and sounds in the report."""

from pathlib import Path

import numpy as np
import pytest

from scripts.screenshot_report import wait_for_pictures
from tests.fuzzer.output.html.page import report_later
from tests.fuzzer.output.html.test_domains import show_first
from tests.support import whole_models as tiny


@pytest.mark.parametrize("style", ["yolov8", "nms"])
def test_both_models_boxes_are_drawn(page, style):
    models = [tiny.detector("a.onnx", style, bias=-3), tiny.detector("b.onnx", style, bias=-3.6)]
    line = show_first(page, "work", tiny.pictures(), models=models, linf=16, runs=600)
    corners = "['x', 'y', 'width', 'height'].map(one => +node.getAttribute(one))"
    cell = 100 * tiny.CORNERS[1 + 2 * int(line["seed"][0])]
    assert page.each(".row .seed rect", corners) == [[cell[0], cell[1], 25, 25]] * 2
    assert page.each(".row .finding rect title")[0].startswith("a.onnx: class 0")
    assert len(page.each(".row .finding rect")) == 1


def test_both_masks_and_their_difference_are_drawn(page):
    models = [tiny.segmenter("a.onnx", -2.4), tiny.segmenter("b.onnx", -2.9)]
    show_first(page, "work", tiny.pictures(), models=models)
    wait_for_pictures(page.browser)
    read = "[...node.getContext('2d').getImageData(0, 0, 32, 32).data]"
    first, second, apart = (
        np.array(one[::4]) != 30 for one in page.each(".row .mask canvas", read)
    )
    assert first.sum() > second.sum()
    assert (apart == (first != second)).all()


def test_a_sentence_shows_its_edits_as_text(page):
    tiny.tokenizer()
    Path("markup.txt").write_text("<b>good</b> story was very good\n")
    pieces = ["##o", "##r"]
    models = [tiny.reader("a.onnx"), tiny.reader("b.onnx", changed=pieces)]
    line = show_first(page, seed_inputs="markup.txt", models=models, tokenizer="tokenizer")
    for _ in range(2):
        kept = (
            "[...node.childNodes].filter(one => one.nodeName !== 'DEL').map(one => one.textContent)"
        )
        assert "".join(page.each(".row .text", kept)[0]) == line["text"]
        assert len(page.each(".row .text del")) == len(line["changes"])
        assert page.each("p.text b") == []
        Path("a.onnx").unlink(missing_ok=True)
        report_later()
        page.open().type("search", line["artifact"])


def test_the_seed_and_the_finding_can_be_played(page):
    models = [tiny.listener("a.onnx", 0.307), tiny.listener("b.onnx", 0.33)]
    line = show_first(page, "work", tiny.clips(), models=models)
    listen = (
        "AudioBufferSourceNode.prototype.start = function () "
        "{ window.heard = [this.buffer.sampleRate, [...this.buffer.getChannelData(0)]] };"
        "AudioBufferSourceNode.prototype.stop = () => {};"
    )
    for _ in range(2):
        page.browser.execute_script(listen)
        for name, file in [
            ("seed", f"clips/{line['seed']}"),
            ("finding", f"found/{line['artifact']}"),
        ]:
            page.click(f"Play the {name}", ".row")
            rate, samples = page.browser.execute_script("return window.heard")
            assert rate == 16000
            assert (np.array(samples) * 32768 == tiny.read_wav(file)).all()
        assert [row[-1] for row in page.rows(".row .answers")] == line["answers"]
        Path("a.onnx").unlink(missing_ok=True)
        report_later()
        page.open().type("search", line["artifact"])
