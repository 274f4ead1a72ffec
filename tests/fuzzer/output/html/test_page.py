"""What the report shows of a campaign on digits, and how it is used."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from selenium.webdriver.common.keys import Keys

from tests.support import networks
from tests.support.cli import (
    DEMO,
    DIGITS,
    ORIGINAL,
    PRUNED,
    RETRAINED,
    fuzz_digits,
    mutants,
    read_log,
)
from tests.support.paths import read_digits

NAMES = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


def campaign(**flags):
    Path("digits.toml").write_text(f"classes = {json.dumps(NAMES)}")
    return fuzz_digits(harness="digits.toml", report="report.html", linf=32, **flags)


def seed_of(line):
    return read_digits(DIGITS)[int(line["seed"].rpartition("#")[2])]


def test_a_finding_stands_beside_its_seed_with_each_answer_and_a_command_that_replays(page):
    assert campaign().code == 77
    line = mutants()[0]
    page.open().type("search", line["artifact"])
    assert page.listed() == [line["artifact"]]
    seed, finding = seed_of(line), np.asarray(Image.open(f"found/{line['artifact']}"))
    np.testing.assert_array_equal(page.pixels("seed")[..., 0], seed)
    np.testing.assert_array_equal(page.pixels("finding")[..., 0], finding)
    change, shown = finding.astype(int) - seed, page.pixels("change")
    redness = shown[..., 0] - shown[..., 2]
    np.testing.assert_array_equal(np.sign(redness) * (abs(redness) > 2), np.sign(change))
    assert page.text(".row .change figcaption") == f"Difference ±{abs(change).max()}"

    for row, model in zip(page.rows(".row .answers"), (ORIGINAL, RETRAINED), strict=True):
        assert row[0] == model.name
        for cell, pixels in zip(row[1:], (seed, finding), strict=True):
            odds = np.exp(networks.run(model, pixels[None, None] / 255)[0])
            name, percent = re.fullmatch(r"([a-z]+)>?([\d.]+)%", cell).groups()
            assert name == NAMES[odds.argmax()]
            assert float(percent) == pytest.approx(100 * odds.max() / odds.sum(), abs=0.11)
    words = shlex.split(page.text(".row .replay code"))
    assert subprocess.run(words, capture_output=True, check=False).returncode == 77


def test_the_list_filters_sorts_and_turns_pages(page):
    campaign(runs=8000)
    lines = sorted(read_log(), key=lambda line: -line["margin"])
    names = [line["artifact"] for line in lines]
    page.open().choose("order", "largest")
    assert page.listed() == names[:20]
    page.click("Next")
    assert page.listed() == names[20:40]
    page.choose("order", "smallest")
    assert page.listed() == names[::-1][:20]
    page.type("margin", str((lines[2]["margin"] + lines[3]["margin"]) / 2))
    assert page.listed() == names[2::-1]

    page.open().choose("order", "largest")
    page.choose("class", label := lines[0]["seed_label"])
    assert page.listed() == [one["artifact"] for one in lines if one["seed_label"] == label][:20]
    page.type("search", "no such thing")
    assert page.text(".pager:not([hidden])") == "0 findings"

    page.open().choose("kind", "seed")
    assert set(page.listed()) == {one["artifact"] for one in lines if one["kind"] == "seed"}
    assert page.each(".row figure", "node.className") == ["seed"] * len(page.listed())


def test_a_cause_leads_to_its_findings_and_a_finding_enlarges(page):
    campaign()
    page.open().type("search", "no such thing")
    many = re.match(r"\d+", page.each(".cause .figures")[0])[0]
    page.click("Show", ".cause")
    assert re.search(rf"of {many} finding", page.each(".pager")[0])

    names = page.open().listed()
    page.find(".row .evidence").click()
    assert page.text("dialog h3").startswith(names[0])
    page.find("dialog").send_keys(Keys.ARROW_RIGHT)
    assert page.text("dialog h3").startswith(names[1])
    page.find("dialog").send_keys(Keys.ESCAPE)
    assert page.each("dialog[open]") == []


def test_coverage_progress_and_mutators_are_those_that_the_run_prints(page):
    run = campaign(print_coverage=1)
    page.open()
    for place, model in enumerate((ORIGINAL, RETRAINED), 1):
        whole = page.each(f".layers:nth-child({place}) tbody tr:first-child .share", "node.title")
        counts = [run.coverage(model.name, criterion) for criterion in ("nc", "kmnc", "snac")]
        assert whole == [f"{covered:,} of {total:,}" for covered, total in counts]
    assert len(page.each(".layers .share")) == 6 + run.text.count("LAYER: ")
    assert page.each(".chart figcaption")[1].startswith(f"{run.stat('seeds_split')} seeds")
    earnings = {name: cells for name, *cells in page.rows("#mutators")}
    assert set(earnings) == set(re.findall(r"^MUTATOR: (\w+)", run.text, re.M))
    assert sum(int(cells[1]) for cells in earnings.values()) == run.stat("seeds_split")


def test_a_run_without_findings_shows_what_it_tried(page):
    assert campaign(models=[ORIGINAL, PRUNED], min_margin=50, runs=500).code == 0
    assert page.open().each("section", "node.id") == [
        "verdicts",
        "progress",
        "coverage",
        "mutators",
    ]
    assert page.text(".verdict.good h1")


def test_without_scripts_the_verdict_and_causes_remain(page):
    campaign()
    verdict, title = (
        page.open().text("h1"),
        page.each(".cause h3 span + span", "node.firstChild.data")[0],
    )
    page.browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    try:
        assert page.open().find("#plain h1").text == verdict
        assert page.find("#plain li b").text == title
    finally:
        page.browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})


def test_only_an_earlier_report_is_replaced():
    Path("report.html").write_text("<!DOCTYPE html>mine")
    campaign(runs=100).assert_refused("report.html", "left as it is")
    assert Path("report.html").read_text() == "<!DOCTYPE html>mine"
    for _ in range(2):
        assert fuzz_digits(runs=100, report="new/r.html").code in (0, 77)
    assert "</html>\n" in Path("new/r.html").read_text()


def test_the_verdicts_come_first_with_each_layers_error_beside_its_allowance(page):
    run = campaign(models=[ORIGINAL, DEMO / "int8.onnx", DEMO / "int8-wrapping.onnx"], runs=20000)
    assert page.open().text("h1") == "int8.onnx is healthy; int8-wrapping.onnx is faulty."
    layer = re.search(r"^CAUSE: int8-wrapping.onnx (\S+)", run.text, re.M)[1]
    assert f"layer {layer}" in page.text(".ruling.bad li")
    for mood, beyond in (("good", []), ("bad", [layer])):
        rows = page.rows(f".ruling.{mood}")
        assert {"conv1", "conv2", "fc1"} <= {row[0] for row in rows}
        assert [row[0] for row in rows if float(row[2]) > float(row[3])] == beyond
