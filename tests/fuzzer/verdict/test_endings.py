"""What a verdict does to the exit code, a resumed campaign, workers and the gate."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from tests.support import networks, twins
from tests.support.cli import DEMO, ORIGINAL, RETRAINED, fuzz, fuzz_digits, mutants
from tests.support.faults import INPUTS
from tests.support.twins import causes, verdict, verdicts

HEALTHY = {"models": [ORIGINAL, DEMO / "int8.onnx"], "linf": 48, "min_margin": 0.02}
FAULTY = HEALTHY | {"models": [ORIGINAL, DEMO / "int8-wrapping.onnx"]}


def test_flips_from_rounding_are_saved_and_fail_only_on_request():
    run = fuzz_digits("work", **HEALTHY)
    assert (verdict(run), run.code) == ("healthy", 0) and len(mutants()) > 3
    assert re.search(
        r"^VERDICT: int8.onnx healthy\n  On [\d,]+ inputs, every layer", run.text, re.M
    )
    assert fuzz_digits("work", **HEALTHY, runs=0, fail_on="disagreement").code == 77
    assert fuzz(f"found/{mutants()[0]['artifact']}", **HEALTHY).code == 77
    assert fuzz_digits("work", **HEALTHY, fork=2).code == 0


def test_the_agreement_and_both_accuracies_are_those_that_onnx_runtime_gives():
    labels = np.loadtxt(DEMO / "labels.txt", usecols=1, dtype=int)
    np.save("labels.npy", labels)
    first, second = (networks.run(path, INPUTS) for path in (ORIGINAL, RETRAINED))
    kept = sum(networks.margin(a, b) < 0.1 for a, b in zip(first, second, strict=True))
    run = fuzz_digits(labels="labels.npy", runs=0)
    assert f"Agreement      {kept} of 200 untouched seeds" in run.text
    twin, reference = (100 * (scores.argmax(1) == labels).mean() for scores in (second, first))
    assert f"{twin:.1f}% on 200 labelled seeds; the reference has {reference:.1f}%" in run.text


def test_few_seeds_get_a_wide_interval_and_a_remark():
    """Wilson's lower bound for n of n is n / (n + 1.96 squared)."""
    run = fuzz_digits(**HEALTHY, max_seeds=10, runs=0)
    assert "10 of 10 untouched seeds (100.0%; 72.2 to 100.0% with 95% confidence)" in run.text
    assert "too few to be sure" in run.text and run.code == 0
    assert "too few" not in fuzz_digits(**HEALTHY, runs=0).text


def test_a_twin_is_lossy_once_more_seeds_change_than_the_limit_allows():
    """The seeds are the flips of an earlier search, among ordinary digits."""
    fuzz_digits(**HEALTHY)
    flips = [np.asarray(Image.open(f"found/{line['artifact']}")) for line in mutants()[:3]]
    np.save("seeds.npy", np.concatenate([flips, np.round(255 * INPUTS[:37, 0]).astype(np.uint8)]))
    flags = HEALTHY | {"seed_inputs": "seeds.npy", "runs": 0, "artifact_prefix": "other/"}
    run = fuzz(**flags)
    assert (verdict(run), run.code) == ("lossy", 77)
    assert "3 of 40 untouched seeds change their answer" in run.text and causes(run)
    assert fuzz(**flags, max_changed="8%").code == 0


def test_a_run_without_time_for_its_search_is_unknown():
    for more in ({}, {"fork": 1}):
        run = fuzz_digits(**HEALTHY | more, runs=-1, max_total_time=0.001)
        assert (verdict(run), run.code) == ("unknown", 1), run.text


def test_models_that_cannot_be_compared_and_do_not_disagree_agree():
    run = fuzz_digits(max_seeds=3, runs=0)
    assert (verdict(run), run.code) == ("agrees", 0)
    assert "in 3 runs, but only their outputs were compared" in run.text


@pytest.mark.parametrize("record", ["kept", "lost"])
def test_a_fault_that_an_earlier_search_found_still_counts(record):
    assert verdict(fuzz_digits("work", **FAULTY, runs=1000)) == "faulty"
    if record == "lost":
        Path("found/.campaign.json").unlink()
    for runs in (0, 1):
        run = fuzz_digits("work", **FAULTY, runs=runs)
        assert (verdict(run), run.code) == ("faulty", 77)
    assert "VERDICT: int8-wrapping.onnx faulty" in fuzz("found", explain=1).text


def test_workers_give_one_verdict_for_each_model():
    models = [ORIGINAL, DEMO / "int8.onnx", DEMO / "int8-wrapping.onnx", RETRAINED]
    run = fuzz_digits("work", models=models, linf=32, fork=2)
    assert verdicts(run) == {
        "int8.onnx": "healthy",
        "int8-wrapping.onnx": "faulty",
        "retrained.onnx": "different",
    }
    assert (run.code, run.text.count("VERDICT"), len(causes(run))) == (77, 3, 1)


def gate(prefix="fresh/", **flags):
    Path("old").mkdir(exist_ok=True)
    outputs = {"gate_json": "gate.json", "gate_junit": "gate.xml", "artifact_prefix": prefix}
    return fuzz_digits(gate="old", **outputs | flags)


def test_the_gate_passes_a_healthy_twin_unless_the_user_sets_a_limit():
    assert gate(**HEALTHY).code == 0
    result = json.loads(Path("gate.json").read_text())
    assert [(one["verdict"], one["outcome"]) for one in result["verdicts"]] == [
        ("healthy", "passed")
    ]
    assert {bucket["outcome"] for bucket in result["buckets"]} == {"rounding"}
    again = {"models": HEALTHY["models"], "min_margin": 0.02, "gate": "old", "gate_new": "fresh"}
    for limit in ({"gate_margin": 0.021}, {"gate_max_split": "0.1%"}, {"fail_on": "disagreement"}):
        assert fuzz(**again | limit).code == 77, limit
    assert fuzz(**HEALTHY, gate="fresh").code == 0


def test_the_gate_fails_on_a_verdict_whatever_the_margin_unless_it_is_accepted():
    lossy = {"models": [ORIGINAL, twins.int8(inputs=INPUTS / 2)], "runs": 400, "gate_margin": 100}
    run = gate(**lossy)
    assert run.code == 77 and run.text.endswith("GATE: failed: int8.onnx is lossy\n")
    [failure] = ElementTree.parse("gate.xml").iterfind(
        ".//testcase[@name='verdict int8.onnx']/failure"
    )
    assert failure.get("type") == "lossy" and "CAUSE: int8.onnx input" in failure.text
    Path("accepted.txt").write_text("Verdict: Lossy  The camera never gets that bright\n")
    assert gate(**lossy, gate_accept="accepted.txt").code == 0


def test_an_accepted_fault_takes_the_inputs_that_show_it_along():
    faulty = {"models": [ORIGINAL, DEMO / "int8-wrapping.onnx"], "runs": 20000, "min_margin": 100}
    assert gate(**faulty).code == 77
    Path("accepted.txt").write_text("verdict:faulty No real digit gets there\n")
    assert gate(**faulty, gate_accept="accepted.txt").code == 0
    [bucket] = json.loads(Path("gate.json").read_text())["buckets"]
    assert (bucket["bucket"].split(":")[0], bucket["outcome"]) == ("layer", "accepted")
