"""Token ids are swapped for those of the seeds, in every command."""

import io
import json
import re
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from tests.fuzzer.libfuzzer.running import libfuzz, needs_libfuzzer
from tests.harnesses.models.onnx.making import model, node, random, tensor
from tests.support.cli import fuzz, mutants, read_log

USED = {0, *range(100, 1000, 50)}
FAULTY = 350
FLAGS = {"models": ["a.onnx", "b.onnx"], "seed_inputs": "seeds.npy"}


@pytest.fixture(autouse=True)
def twins():
    """Every token speaks for class 0. In the twin, FAULTY and all that no seed uses do not."""
    table = np.float32([[1, 0]] * 1000) + np.abs(random(1000, 2)) / 10
    nodes = [node("Gather", "table,x", "rows"), node("ReduceSum", "rows,axis", keepdims=0)]
    inputs = [tensor("x", ["N", 8], TensorProto.INT64)]
    onnx.save(model(nodes, inputs, {"table": table, "axis": [1]}), "a.onnx")
    table[sorted({*range(1000)} - USED | {FAULTY})] = [0, 20]
    onnx.save(model(nodes, inputs, {"table": table, "axis": [1]}), "b.onnx")
    seeds = np.random.default_rng(0).choice(sorted(USED - {FAULTY}), (30, 8))
    seeds[:, 6:], seeds[-1, 0] = 0, FAULTY
    np.save("seeds.npy", seeds)


def swaps(path):
    """The tokens of a stored input that are not its seed's, by their place."""
    with zipfile.ZipFile(path) as archive:
        values = np.load(io.BytesIO(archive.read("input.npy"))).ravel()
    row = re.search(rb'"root":"seeds.npy#?(\d*)"', Path(path).read_bytes())[1] or 0
    seed = np.load("seeds.npy")[int(row)]
    return {place: values[place] for place in np.flatnonzero(values != seed)}


def artifacts():
    files = {Path("found", one["artifact"]) for one in mutants() if one["artifact"]}
    assert files
    return sorted(files)


def test_a_few_tokens_of_the_seeds_are_swapped_in_by_default():
    run = fuzz("work", **FLAGS, runs=30000, artifact_prefix="found/")
    assert "at most 3 tokens may be swapped for others of the 19" in run.text
    assert "WARNING" not in run.text
    assert (run.code, run.stat("seeds_split")) == (77, 29)
    assert re.findall(r"MUTATOR: (\w+)", run.text) == ["random"]
    for file in artifacts():
        assert FAULTY in swaps(file).values()
        assert len(swaps(file)) <= 3
        assert set(swaps(file).values()) <= USED


def test_padding_is_swapped_in_and_out():
    np.save("seeds.npy", np.int64([[100] * 4 + [0] * 4]))
    flags = FLAGS | {"models": "a.onnx", "oracle": "label", "artifact_prefix": "found/"}
    for votes, expected in [((1, -0.5), {0: 3}), ((-0.5, 1), {100: 3})]:
        table = np.zeros((1000, 2), np.float32)
        table[[100, 0], 0] = votes
        proto = onnx.load("a.onnx")
        proto.graph.initializer[0].raw_data = table.tobytes()
        onnx.save(proto, "a.onnx")
        folder = f"found{votes[0]}/"
        assert fuzz(**flags | {"artifact_prefix": folder}, runs=3000).code == 77
        found = swaps(Path(folder, mutants(folder)[0]["artifact"]))
        assert list(found.values()).count(*expected) >= 2


def test_linf_moves_no_id_and_tokens_bounds_the_swaps():
    run = fuzz(**FLAGS, runs=3000, linf=5, tokens=1, artifact_prefix="found/")
    assert "linf has no effect" in run.text
    assert {tuple(swaps(file).values()) for file in artifacts()} == {(FAULTY,)}
    fuzz(**FLAGS, strategy="deepxplore").assert_refused("deepxplore", "needs gradients")


def test_replay_minimising_and_the_gate_keep_to_swaps():
    fuzz(**FLAGS, runs=3000, artifact_prefix="found/")
    file = max(artifacts(), key=lambda one: len(swaps(one)))
    models = FLAGS["models"]
    replay = fuzz(file, models=models)
    assert replay.code == 77
    assert "3 tokens swapped" in replay.text
    assert fuzz(file, models=models, minimize_crash=1, exact_artifact_path="least.npz").code == 0
    assert list(swaps("least.npz").values()) == [FAULTY]
    assert swaps("least.npz").items() <= swaps(file).items()
    run = fuzz(**FLAGS, gate="found/", gate_json="gate.json", runs=1000, artifact_prefix="fresh/")
    assert run.code == 77
    assert {one["constraint"] for one in mutants("fresh")} == {"tokens"}
    assert "fixed" not in {
        one["standing"] for one in json.loads(Path("gate.json").read_text())["buckets"]
    }


@needs_libfuzzer
def test_libfuzzer_keeps_to_swaps():
    libfuzz("work", "-runs=3000", "-artifact_prefix=found/", **FLAGS, keep_going=1)
    for file in artifacts():
        assert len(swaps(file)) <= 3
        assert set(swaps(file).values()) <= USED


def two_columns(path, second, kind):
    """Column 0 indexes a table of three rows."""
    nodes = [node("Split", "x", "first,second", axis=1, num_outputs=2)]
    nodes += [node("Cast", "first", "id", to=TensorProto.INT64), node("Gather", "short,id", "row")]
    nodes += [*second, node("Add", "row,other", "sum"), node("Flatten", "sum")]
    weights = {"short": random(3, 2), "long": random(500, 2), "one": [1], "w": random(1, 2)}
    onnx.save(model(nodes, [tensor("x", ["N", 2], kind)], weights), path)
    return {"models": [path, f"{path}:opt=none"], "seed_inputs": "seeds.npy", "runs": 1000}


def test_a_column_with_its_own_table_takes_only_its_own_ids():
    np.save("seeds.npy", np.int64([[0, 400], [1, 17], [2, 499]]))
    flags = two_columns("c.onnx", [node("Gather", "long,second", "other")], TensorProto.INT64)
    run = fuzz(**flags, artifact_prefix="found/")
    assert "that the seeds have in the same place" in run.text
    assert (run.code, read_log()) == (0, [])


def test_ids_among_real_values_stay_as_they_are():
    np.save("seeds.npy", np.float32([[0, 40.5], [1, -17.25], [2, 9.5]]))
    second = [node("MatMul", "second,w", "product"), node("Unsqueeze", "product,one", "other")]
    run = fuzz(**two_columns("c.onnx", second, TensorProto.FLOAT), linf=5, artifact_prefix="found/")
    assert "whole ones may be ids, and stay" in run.text
    assert (run.code, read_log()) == (0, [])
