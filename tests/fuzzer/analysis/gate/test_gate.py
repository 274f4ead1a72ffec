"""The gate, on one-column models whose boundaries are known, and on the demo's digits."""

import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from PIL import Image

from tests.harnesses.models.onnx.making import model, node
from tests.support import networks
from tests.support.cli import DIGITS, ORIGINAL, PRUNED, contents, fuzz, fuzz_digits, read_log
from tests.support.paths import ROOT

# `count` may rise by 4, so the seeds reach 13, 5 and 44. Only the first gets near a boundary.
FEATURES = "name,change,mean,std\ncount,increase,0,2\none,fixed,0,1\n"
ROWS = "count,one\n9,1\n1,1\n40,1\n"
SEARCH = {"seed_inputs": "rows.csv", "runs": 400, "artifact_prefix": "new/"}
LATE, EARLY = "disagreement:0:1,0", "disagreement:0:0,1"


def against(boundary):
    """A pair that says 1 above 12.5 and above `boundary`, by a logit of 1 for each count."""
    models = [
        networks.dense("first.onnx", [[0, 2], [0, -12.5]]),
        networks.unrelated("second.onnx", [[0, 2], [0, -boundary]]),
    ]
    return {"models": models, "features": "features.csv", "threads": 1}


@pytest.fixture(autouse=True)
def old(in_a_fresh_folder):
    """One finding: a count of 13, with a margin of 0.5."""
    Path("features.csv").write_text(FEATURES)
    Path("rows.csv").write_text(ROWS)
    assert fuzz(**against(14), **SEARCH | {"artifact_prefix": "old/"}).code == 77
    [line] = read_log("old")
    assert line["bucket"] == LATE
    return Path("old", line["artifact"])


def gate(boundary, *paths, **flags):
    usual = {"gate": "old", "gate_json": "out/gate.json", "gate_junit": "out/gate.xml"}
    return fuzz(*paths, **against(boundary) | usual | flags)


def result():
    return json.loads(Path("out/gate.json").read_text())


def outcomes():
    return {one["bucket"]: (one["standing"], one["outcome"]) for one in result()["buckets"]}


def cases():
    suite = ElementTree.parse("out/gate.xml").find("testsuite")
    assert int(suite.get("tests")) == len(suite)
    assert int(suite.get("failures")) == len(suite.findall("*/failure"))
    assert int(suite.get("skipped")) == len(suite.findall("*/skipped"))
    buckets = [case for case in suite if not case.get("name").startswith("verdict ")]
    return {case.get("name"): [(one.tag, one.get("message")) for one in case] for case in buckets}


def test_a_finding_that_still_holds_fails_and_one_that_is_fixed_passes(old):
    run = gate(13.25)
    assert (run.code, outcomes()) == (77, {LATE: ("still_failing", "failed")})
    [holding] = result()["still_failing"]
    assert (holding["artifact"], holding["margin"]) == (str(old), pytest.approx(0.25))
    assert cases() == {LATE: [("failure", "first.onnx says 1, second.onnx says 0 (margin 0.250)")]}
    assert run.text.endswith("GATE: failed: 1 bucket still failing\n")
    assert gate(13.25, error_exitcode=3).code == 3

    assert (gate(12.5).code, result()["passed"], cases()) == (0, True, {LATE: []})
    assert [one["artifact"] for one in result()["fixed"]] == [str(old)]


def test_a_search_finds_a_new_bucket_and_leaves_the_old_folder_alone():
    before = contents("old")
    assert gate(11.5, "work", **SEARCH).code == 77
    assert outcomes() == {EARLY: ("new", "failed"), LATE: ("fixed", "passed")}
    assert [Path(one["artifact"]).parent for one in result()["new"]] == [Path("new")]
    # The search has nothing new to say the second time, but the finding is still there.
    assert gate(11.5, "work", **SEARCH, gate_fail="new").code == 77
    assert (gate(11.5, gate_new="new").code, len(result()["new"])) == (77, 1)
    assert contents("old") == before


def test_an_old_bucket_that_is_found_again_is_not_new():
    Path("rows.csv").write_text("count,one\n10,1\n")
    assert gate(20, **SEARCH, gate_fail="new").code == 0
    assert outcomes() == {LATE: ("still_failing", "ignored")}
    assert (len(result()["found_again"]), result()["new"]) == (1, [])


def test_a_model_that_is_wrong_on_the_untouched_seeds_cannot_pass():
    assert gate(-5, **SEARCH, gate_fail="new").code == 77
    assert outcomes()["seed:0:0,1"] == ("new", "failed")
    assert result()["seeds_split"]["split"] == 2


def test_thresholds_on_the_margin_and_on_the_share_of_seeds():
    assert gate(14, gate_margin=0.49).code == 77
    assert (gate(14, gate_margin=0.51).code, outcomes()[LATE][1]) == (0, "below_margin")
    assert gate(14, **SEARCH, gate_fail="none", gate_max_split="34%").code == 0
    assert gate(14, gate_new="new", gate_fail="none", gate_max_split="33%").code == 77
    assert result()["seeds_split"] == {"split": 1, "seeds": 3, "percent": pytest.approx(100 / 3)}
    assert cases()["seeds split"][0][0] == "failure"


@pytest.mark.parametrize(
    "line",
    [
        f"{LATE} 13 is <rare> & odd",
        f"{LATE}: 13 is <rare> & odd",
        f"{LATE}, 13 is <rare> & odd",
        f'"{LATE}","13 is <rare> & odd"',
        f"- `{LATE}`\t# 13 is <rare> & odd",
        "Disagreement : 0 : 1, 0 - 13 is <rare> & odd",
        "disagreement:*:1,* 13 is <rare> & odd",
        "*:0:* 13 is <rare> & odd;;",
    ],
)
def test_an_accepted_bucket_passes_and_an_entry_that_matches_nothing_is_reported(line):
    text = f"# Ours\nbucket,reason\n\n{line}\n{EARLY} Long gone\nnan:*:0,nan:/fc/Sqrt[0] Never\n"
    Path("ok.txt").write_text(text, "utf-8-sig", newline="\r\n")
    run = gate(14, gate_accept="ok.txt")
    assert (run.code, cases()) == (0, {LATE: [("skipped", "13 is <rare> & odd")]}), run.text
    assert f"WARNING: ok.txt:5: `{EARLY}` matches no finding" in run.text
    unused = [entry["bucket"] for entry in result()["unused_entries"]]
    assert unused == [EARLY, "nan:*:0,nan:/fc/Sqrt[0]"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (LATE, "why it is accepted"),
        ("disagrement:0:1,0 Fine", "did you mean disagreement"),
        ("disagreement:0:1 Fine", "each of 2 models"),
        ("disagreement:0:1,0,1 Fine", "each of 2 models"),
    ],
)
def test_a_bad_entry_is_refused_by_its_line(line, words):
    Path("ok.txt").write_text(f"\n{line}\n")
    gate(14, gate_accept="ok.txt").assert_refused("ok.txt:2", words)


def test_nothing_that_could_pass_by_mistake_or_change_the_old_folder_is_run(old):
    before = contents("old")
    Path("link").symlink_to("old")
    for paths, flags, words in [
        ([], {"gate": "odl"}, "does not exist"),
        ([], {"gate": "."}, "/findings.jsonl?"),
        ([], {"seed_inputs": "rows.csv"}, "must end"),
        ([], SEARCH | {"runs": 0}, "tries nothing"),
        ([], SEARCH | {"artifact_prefix": "link/"}, "another -artifact_prefix"),
        (["old"], SEARCH, "never changes"),
        ([], {"gate_json": "link/gate.json"}, "never changes"),
        ([], {"gate_json": "features.csv"}, "which this run reads"),
        ([], {"gate_max_split": "5%"}, "needs a search"),
        ([], {"gate_max_split": "0.05"}, "percentage"),
    ]:
        gate(14, *paths, **flags).assert_refused(words)
    assert contents("old") == before
    old.write_text("count")
    gate(14).assert_refused(old)
    old.unlink()
    gate(14).assert_refused(old, "does not exist")


def test_a_first_gate_starts_from_an_empty_folder_and_bare_artifacts_count(old):
    Path("bare").mkdir()
    assert gate(12.5, **SEARCH, gate="bare").code == 0
    assert [one["verdict"] for one in result()["verdicts"]] == ["agrees"]
    shutil.copy(old, "bare")
    assert (gate(14, gate="bare").code, outcomes()) == (77, {LATE: ("still_failing", "failed")})


def test_other_preprocessing_on_unchanged_models_fixes_nothing():
    Path("features.csv").write_text(FEATURES.replace("0,2", "0,20"))
    run = gate(14)
    assert (run.code, outcomes()) == (1, {LATE: ("not_judged", "failed")}), run.text
    assert (result()["passed"], result()["fixed"]) == (False, [])
    assert "`std` of first.onnx changed" in result()["not_judged"][0]["doubt"]


def test_a_finding_that_only_the_rounding_of_the_resize_ends_is_neither_fixed_nor_failing():
    def above(limit):
        nodes = [node("Flatten", "x", "f"), node("Gemm", "f,w,b")]
        weights = {"w": np.float32([[0, 1]]), "b": np.float32([limit, 0])}
        onnx.save(model(nodes, ["N", 1, 1, 1], weights), f"{limit}.onnx")
        return f"{limit}.onnx"

    # The two pixels become 10.5 without rounding, and 11 with it.
    Path("seeds").mkdir()
    Image.fromarray(np.uint8([[10, 11]])).save("seeds/one.png")
    Path("h.toml").write_text("[defaults]\nresize = [1, 1]\nscale = 1\n")
    flags = {"harness": "h.toml", "models": [above(10.25), above(20)]}
    assert fuzz("work", "seeds", **flags, runs=1, artifact_prefix="known/").code == 77
    log = Path("known/findings.jsonl")
    log.write_text(log.read_text().replace('"rounded":true,', ""))
    Path("ok.txt").write_text("Verdict: Faulty - Its bias is meant to differ\n")
    flags |= {"gate": "known", "gate_json": "out/gate.json", "gate_accept": "ok.txt"}
    assert fuzz(**flags | {"models": [above(10.25), above(10.75)]}).code == 0
    assert (len(result()["ended"]), result()["fixed"]) == (1, [])
    assert fuzz(**flags | {"models": [above(10.25), above(10.3)]}).code == 0
    assert (result()["ended"], len(result()["fixed"])) == ([], 1)


def test_a_looser_margin_fixes_nothing():
    assert (gate(14, min_margin=3).code, outcomes()) == (1, {LATE: ("not_judged", "failed")})


def test_a_search_that_tried_nothing_cannot_pass():
    run = gate(12.5, **SEARCH | {"runs": 1})
    assert (run.code, result()["passed"]) == (1, False), run.text
    assert "tried nothing" in cases()["complete"][0][1]


def test_a_search_of_other_models_cannot_pass():
    fuzz(**against(12.5), **SEARCH)
    assert gate(12.5, gate_new="new").code == 0
    run = gate(12.4, gate_new="new")
    assert (run.code, "of other models" in result()["failures"][0]) == (1, True), run.text


@pytest.mark.parametrize("second", ["missing.onnx", "rows.csv"])
def test_a_model_that_does_not_load_fails_an_empty_baseline_and_leaves_no_stale_pass(second):
    Path("empty").mkdir()
    assert (gate(14, gate="empty").code, result()["passed"]) == (0, True)
    gate(14, gate="empty", models=["first.onnx", second]).assert_refused(second)
    assert (result()["passed"], cases()["complete"][0][0]) == (False, "failure")


@pytest.mark.parametrize("flag", ["gate_json", "gate_junit"])
@pytest.mark.parametrize("text", ['{"passed": true}', "<testsuites></testsuites>"])
def test_a_file_of_the_users_is_not_replaced(flag, text):
    Path("mine").write_text(text)
    gate(14, **{flag: "mine"}).assert_refused("mine", "left as it is")
    assert Path("mine").read_text() == text


@pytest.mark.parametrize("name", ["\ufffe", "\x01", "\udcff", '<&">]]>'])
def test_junit_is_well_formed_for_any_name(name):
    shutil.copytree("old", f"old{name}")
    assert gate(14, gate=f"old{name}").code == 77
    assert cases()[LATE][0][0] == "failure"


def test_old_images_are_sorted_as_onnx_runtime_sorts_them():
    fuzz_digits(linf=32, threads=1)
    fuzz(gate="found/", models=[ORIGINAL, PRUNED], gate_json="out/gate.json")
    holding = set()
    for line in read_log():
        image = np.asarray(Image.open(f"found/{line['artifact']}"))[None, None] / 255
        scores = [networks.run(one, image)[0] for one in (ORIGINAL, PRUNED)]
        if networks.margin(*scores) >= 0.1:
            holding.add(f"found/{line['artifact']}")
    assert {one["artifact"] for one in result()["still_failing"]} == holding
    assert len(result()["fixed"]) == len(read_log()) - len(holding) > 0 < len(holding)


def test_the_documented_job_runs():
    job = re.search(r">-\n(.*?)\n  artifacts", (ROOT / "docs/gate.md").read_text(), re.S)[1]
    for folder in ("models", "seeds", "known"):
        Path(folder).mkdir()
    shutil.copy(DIGITS, "seeds")
    Path("accepted.txt").write_text("seed:* Tracked by the accuracy test\n")
    shutil.copy(ORIGINAL, "models/float.onnx")
    shutil.copy(ORIGINAL, "models/release.onnx")
    assert fuzz(*job.split()[1:]).code == 0
    shutil.rmtree("fresh")
    shutil.copy(PRUNED, "models/release.onnx")
    run = fuzz(*job.split()[1:], gate_margin=0.1)
    assert (run.code, json.loads(Path("gate.json").read_text())["passed"]) == (77, False)
    assert Path("report.html").exists()
