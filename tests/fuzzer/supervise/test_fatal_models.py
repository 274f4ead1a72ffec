"""Models that really crash, hang or flood ONNX Runtime once their first input passes 10."""

import json
import platform
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from tests.harnesses.models.onnx.making import model, node, tensor
from tests.support import networks
from tests.support.cli import fuzz, mutants, read_log

traps = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 traps on division")
WEIGHTS = np.float32([[1, 0], [0, 1]])
BODY = helper.make_graph(
    [node("Identity", "go", "on"), node("Identity", "value", "same")],
    "body",
    [tensor("i", [], TensorProto.INT64), tensor("go", [], TensorProto.BOOL), tensor("value", [])],
    [tensor("on", [], TensorProto.BOOL), tensor("same", [])],
)
# Each turns `over`, which is 0 or 1, into the float `nothing`.
FAULTS = {
    "crash": [
        node("Sub", "one,over", "once"),
        node("Sub", "once,over", "sign"),
        node("Div", "least,sign", "quotient"),
        node("Cast", "quotient", "real", to=TensorProto.FLOAT),
        node("Mul", "real,zero", "nothing"),
    ],
    "timeout": [
        node("Mul", "over,many", "turns"),
        node("Loop", "turns,yes,zero", "nothing", body=BODY),
    ],
    "oom": [
        node("Mul", "over,wide", "length"),
        node("Expand", "zero,length", "zeros"),
        node("ReduceSum", "zeros", "nothing", keepdims=0),
    ],
}


def flags(fault, seeds=((9, 0), (8, 1), (0, 3), (9.5, 2))):
    """The hash is an operator that we lack, so only the runtime runs the twin."""
    nodes = [
        node("com.microsoft.MurmurHash3", "x", "hashed"),
        node("ReduceMax", "hashed", "any", keepdims=0),
        node("Cast", "any", "some", to=TensorProto.FLOAT),
        node("Mul", "some,zero", "none"),
        node("Gather", "x,first", "column", axis=1),
        node("ReduceMax", "column", "top", keepdims=0),
        node("Greater", "top,ten", "is_over"),
        node("Cast", "is_over", "over", to=TensorProto.INT64),
        *FAULTS[fault],
        node("MatMul", "x,w", "scores"),
        node("Sum", "scores,nothing,none"),
    ]
    nodes[0].attribute.append(helper.make_attribute("positive", 0))
    whole = {"first": 0, "one": 1, "least": -(2**63), "many": 2**60, "wide": [2**29]}
    constants = {"w": WEIGHTS, "zero": np.float32(0), "ten": np.float32(10), "yes": True} | whole
    onnx.save(model(nodes, ["N", 2], constants), "twin.onnx")
    np.save("seeds.npy", np.float32(seeds))
    limits = {"timeout": {"timeout": 0.5}, "oom": {"rss_limit_mb": 700}}.get(fault, {})
    return {"models": [networks.dense("a.onnx", WEIGHTS), "twin.onnx"], "range": "0,12", **limits}


def search(fault, *seeds, **more):
    usual = {"seed_inputs": "seeds.npy", "linf": 1.5, "runs": 3000, "artifact_prefix": "found/"}
    return fuzz("work", **flags(fault, *seeds) | usual | {"threads": 1} | more)


def guilty():
    return [np.load(f"found/{line['artifact']}")["input"][0] > 10 for line in read_log()]


@pytest.mark.parametrize(
    ("fault", "code"), [pytest.param("crash", 77, marks=traps), ("timeout", 70), ("oom", 71)]
)
def test_alone_a_run_ends_with_the_input_to_blame_which_replays(fault, code):
    run = search(fault)
    assert (run.code, guilty()) == (code, [True]), run.text
    [line] = mutants()
    assert (line["kind"], line["bucket"].rpartition(":")[2]) == ("error", fault)
    assert f"Test unit written to found/{line['artifact']}" in run.text
    assert fuzz(f"found/{line['artifact']}", **flags(fault)).code == code


@pytest.mark.parametrize("fault", [pytest.param("crash", marks=traps), "timeout"])
def test_with_fork_the_campaign_goes_on_and_blames_each_seed_once(fault):
    run = search(fault, fork=2)
    assert (run.code, guilty()) == (77, [True, True]), run.text
    assert {line["seed"] for line in mutants()} == {"seeds.npy#0", "seeds.npy#3"}
    assert run.stat("number_of_executed_units") == 3000
    assert run.stat("restarts") >= 2 == run.stat("new_findings")
    assert search(fault, fork=2).code == 77


@traps
def test_ignore_crashes_0_ends_a_forked_run():
    run = search("crash", fork=1, ignore_crashes=0)
    assert (run.code, guilty()) == (77, [True])


@traps
@pytest.mark.parametrize("place", [0, 3])
def test_a_seed_that_already_crashes_fails_the_run_which_goes_on(place):
    seeds = [(0, 3), (1, 4), (2, 6), (3, 0), (4, 0)]
    seeds.insert(place, (11, 0))
    run = search("crash", seeds)
    assert (run.code, run.stat("number_of_executed_units")) == (77, 3000), run.text
    assert "Crash or hang  1 of 6 untouched seeds" in run.text
    assert [(one["kind"], one["seed"]) for one in read_log()] == [("seed", f"seeds.npy#{place}")]


@traps
def test_the_gate_writes_its_result_when_a_new_model_dies_of_an_old_artifact():
    twin = networks.unrelated("old.onnx", [[1.03, 0], [0, 1]])
    before = search("crash", [(9.9, 11.9), (0, 3)], models=["a.onnx", twin])
    assert (before.code, len(mutants())) == (77, 1), before.text
    outputs = {"gate": "found", "gate_json": "gate.json", "gate_junit": "gate.xml"}
    assert fuzz(models=["a.onnx", "a.onnx"], **outputs).code == 0
    run = fuzz(**flags("crash"), **outputs)
    result = json.loads(Path("gate.json").read_text())
    assert (run.code, result["passed"], result["fixed"]) == (77, False, []), run.text
    assert result["still_failing"][0]["bucket"].endswith(":crash")
    assert "<failure" in Path("gate.xml").read_text()


@traps
def test_the_gate_fails_a_model_that_dies_of_every_old_seed():
    search("crash", [(11, 10.5)], models=["a.onnx", networks.dense("old.onnx", [[1.1, 0], [0, 1]])])
    run = fuzz(**flags("crash"), gate="found", gate_fail="none", gate_json="gate.json")
    failures = json.loads(Path("gate.json").read_text())["failures"]
    assert (run.code, "died of signal 8" in failures[0]) == (77, True), run.text


@traps
def test_triage_and_the_gate_outlive_a_fatal_artifact():
    search("crash")
    run = fuzz("found", explain=1, report="report.html", **flags("crash"))
    assert (run.code, re.findall("^CAUSE: .*", run.text, re.M)) == (77, ["CAUSE: twin.onnx -"])
    assert "signal 8" in Path("report.html").read_text()
    assert fuzz(gate="found", gate_json="gate.json", **flags("crash")).code == 77
    assert len(json.loads(Path("gate.json").read_text())["still_failing"]) == 1
    assert fuzz(gate="found", models=["a.onnx", "a.onnx"]).code == 0
    fuzz("found", minimize_crash=1, **flags("crash")).assert_refused("ends the process")
