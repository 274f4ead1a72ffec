"""Reports from a folder whose models are not at hand, and from very large folders."""

import os
import re
from pathlib import Path

import numpy as np

from tests.fuzzer.output.html.page import leave_without_models, report_later, write_log
from tests.support import networks
from tests.support.cli import fuzz, mutants, read_log


def forget_the_campaign():
    """Leaves what the first release wrote."""
    for hidden in Path("found").glob(".campaign*"):
        hidden.unlink()


def test_findings_are_grouped_by_bucket_and_the_page_says_why(page):
    leave_without_models()
    report_later()
    lines = read_log()
    buckets = {line["bucket"] for line in lines}
    assert page.open().text("h1") == "retrained.onnx is different."
    assert page.text("p.summary") == (
        f"The logs hold {len(lines)} findings in {len(buckets)} buckets; "
        "finding their causes needs the models."
    )
    worst = max(mutants(), key=lambda line: line["margin"])
    assert page.each(".cause h3")[0] == (
        "1Seeds of class {}: original.onnx says {}, retrained.onnx says {}"
    ).format(worst["seed_label"], *worst["labels"])
    assert page.listed()[0] == worst["artifact"]
    assert page.pixels("finding").shape == (28, 28, 3)
    assert page.each("#coverage")


def test_an_old_folder_with_shards_and_lost_files_says_what_is_missing(page):
    leave_without_models(min_margin=0.25)
    forget_the_campaign()
    lines = mutants()
    write_log(lines[:3])
    Path("found/findings.jsonl").rename("found/findings.1.jsonl")
    write_log(lines[3:6])
    Path("found", lines[0]["artifact"]).unlink()
    Path("found", lines[1]["artifact"]).write_bytes(b"\x89PNG")
    report_later()
    assert set(page.open().listed()) == {line["artifact"] for line in lines[:6]}
    assert len(page.each(".row .pictures")) == 4
    assert all(line["artifact"] in page.text(".row .absent") for line in lines[:2])
    assert page.each("section", "node.id") == ["causes", "findings", "notes"]
    assert "2 artifacts could not be read" in page.text("#notes")
    assert "no record of its campaign" in page.text("#notes")
    assert page.each(".replay code")[0].endswith(" -min_margin=0.25")


def test_a_log_that_cannot_be_read_is_refused_by_name():
    Path("found").mkdir()
    fuzz("found/", report="report.html").assert_refused("found/")
    leave_without_models(runs=1000)
    line = mutants()[0]
    write_log([line | {"labels": [1]}])
    fuzz("found/", report="report.html").assert_refused(line["artifact"])
    assert not Path("report.html").exists()


def test_ten_thousand_photos_make_a_page_of_bounded_size(page):
    """The photos are noise, which packs worst."""
    rng = np.random.default_rng(0)
    np.save("photos.npy", rng.integers(0, 256, (4, 224, 224, 3), np.uint8))
    models = networks.linear_twins([3, 224, 224], 2)
    fuzz(
        models=models,
        seed_inputs="photos.npy",
        harness="imagenet",
        runs=100,
        artifact_prefix="found/",
    )
    forget_the_campaign()
    for model in models:
        Path(model).unlink()
    line = mutants()[0]
    copies = [
        line | {"artifact": f"crash-{i:05}.png", "margin": 1 + i, "bucket": f"bucket {i % 500}"}
        for i in range(10000)
    ]
    for copy in copies:
        os.link(Path("found", line["artifact"]), Path("found", copy["artifact"]))
    write_log(copies)
    report_later()

    assert Path("report.html").stat().st_size < 22 << 20
    assert page.open().each(".pager span")[0] == "1–20 of 10,000 findings"  # noqa: RUF001
    assert len(page.each("*", "0")) < 3000
    assert page.pixels("finding").shape == (224, 224, 3)
    notes = page.text("#notes").replace(",", "")
    left_out = int(re.search(r"(\d+) of 10000 findings are listed without pictures", notes)[1])
    assert 500 < 10000 - left_out < 5000
    page.type("search", "crash-09500")  # The worst of the last bucket.
    assert page.pixels("finding").shape == (56, 56, 3)
    assert page.text(".row .seed figcaption") == "Seed, 1:4"
    page.type("search", "crash-00000")
    assert "Left out" in page.text(".row .absent")
