"""What earlier releases stored must open whole. Samples are only ever added, by make_samples.py."""

import json
import shutil
from pathlib import Path

import pytest

from tests.fuzzer.stored.make_samples import CAMPAIGNS
from tests.support.cli import contents, fuzz, inputs, read_log

SAMPLES = sorted(Path(__file__).parent.glob("*.tar.gz"))


@pytest.fixture(params=SAMPLES, ids=lambda sample: sample.name)
def stored(request, in_a_fresh_folder):
    shutil.unpack_archive(request.param, ".", filter="data")
    return json.loads(Path("figures.json").read_text())


@pytest.mark.parametrize("kind", CAMPAIGNS)
def test_a_stored_campaign_resumes_replays_reports_and_merges(stored, kind, monkeypatch):
    monkeypatch.chdir(kind)
    flags, before, log = CAMPAIGNS[kind], inputs("."), read_log()
    run = fuzz("work", "seeds", runs=1, **flags)
    assert (run.code, "WARNING" in run.text) == (77, False), run.text
    assert "profile stored in" in run.text and "beyond this run's budget" not in run.text
    for figure in ("findings", "buckets", "seeds_split"):
        assert run.stat(figure) == stored[kind][figure] > 0
    assert run.stat("features") >= 0.98 * stored[kind]["features"]
    assert run.stat("total_executed_units") > stored[kind]["total_executed_units"]
    assert inputs(".") == before

    files = [f"found/{line['artifact']}" for line in log]
    assert f"differ on {len(files)} of {len(files)}" in fuzz(*files, **flags).text
    assert fuzz("found", report="report.html").code == 0
    assert fuzz(gate="found", gate_json="gate.json", **flags).code == 77
    ruling = json.loads(Path("gate.json").read_text())
    assert sorted(one["artifact"] for one in ruling["still_failing"]) == sorted(files)
    assert fuzz("merged", "work", merge=1, **flags).code == 0
    assert fuzz("work", status=1).code == 0


def test_state_of_a_later_version_is_refused_and_damaged_state_is_worked_out_again(monkeypatch):
    shutil.unpack_archive(SAMPLES[-1], ".", filter="data")
    monkeypatch.chdir("image")
    fuzz("work", "seeds", runs=1, **CAMPAIGNS["image"])
    for file in [*Path("work/.dxp").glob("progress-*"), Path("found/.campaign.json")]:
        file.write_text(file.read_text().replace('"version":1', '"version":2'))
    before = contents("found")
    fuzz("work", "seeds", runs=1, **CAMPAIGNS["image"]).assert_refused("version 2")
    assert contents("found") == before
    for file in [*Path("work/.dxp").glob("pro*"), Path("found/.campaign.json")]:
        file.write_bytes(file.read_bytes()[:9])
    run = fuzz("work", "seeds", runs=1, **CAMPAIGNS["image"])
    assert (run.code, "WARNING" in run.text) == (77, True)


def test_stored_hazards_and_a_merge_journal_are_read(monkeypatch):
    shutil.unpack_archive(SAMPLES[-1], ".", filter="data")
    monkeypatch.chdir("fatal")
    flags = {"models": ["a.onnx", "twin.onnx"], "range": "0,12", "seed_inputs": "seeds.npy"}
    run = fuzz("work", runs=1, artifact_prefix="found/", **flags)
    assert "leaves out 1 input that ended a process" in run.text
    monkeypatch.chdir("../image")
    run = fuzz("merged", "work", merge=1, merge_control_file="journal", **CAMPAIGNS["image"])
    fresh = fuzz("fresh", "work", merge=1, **CAMPAIGNS["image"])
    assert (run.code, fresh.code) == (0, 0)
    assert inputs("merged") == inputs("fresh") != {}
