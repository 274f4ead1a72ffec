"""Findings on real tables, checked with NumPy and ONNX Runtime alone."""

import csv
import gzip
import itertools
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime

from tests.support.cli import fuzz, mutants
from tests.support.networks import margin
from tests.support.paths import ROOT, SHARED, needs_shared

pytestmark = needs_shared

PDF = SHARED / "data/pdf"
ADULT = SHARED / "data/adult"
DETECTORS = [SHARED / f"models/paper/pdf_c{n}.onnx" for n in (1, 2, 3)]


def read_rows(path, **options):
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as file:
        return list(csv.DictReader(file, skipinitialspace=True, **options))


def number(cell):
    return float({"TRUE": 1, "FALSE": 0}.get(cell, cell))


def findings(seeds, folder="found"):
    """Each line of the log with its row, its seed and the names that differ, which it must list."""
    for line in mutants(folder):
        [row] = read_rows(Path(folder, line["artifact"]))
        seed = seeds[int(line["seed"].split("#")[1])]
        assert row.pop("dxp_origin") and row.keys() < seed.keys()
        changed = [name for name in row if row[name] != seed[name]]
        assert line["changes"] == [f"{name}: {seed[name]} → {row[name]}" for name in changed]
        yield line, row, seed, changed


def assert_split(sessions, values, line):
    inputs = np.array([values], np.float32)
    chances = [one.run(None, {one.get_inputs()[0].name: inputs})[0][0] for one in sessions]
    scores = [np.log(one + 1e-38) for one in chances]
    assert [one.argmax() for one in scores] == line["labels"]
    assert max(margin(*pair) for pair in itertools.combinations(scores, 2)) >= 0.1 - 1e-5


def check_pdf_findings(folder):
    """Returns the seeds that were split."""
    columns = {one["name"]: one for one in read_rows(PDF / "features.csv")}
    seeds = read_rows(PDF / "test.csv.gz")
    free = [name for name, one in columns.items() if one["change"] != "fixed"]
    least = {name: min(int(seed[name]) for seed in seeds) for name in free}
    sessions = [onnxruntime.InferenceSession(path) for path in DETECTORS]
    for line, row, seed, changed in findings(seeds, folder):
        for name in changed:
            move = int(row[name]) - int(seed[name])
            assert columns[name]["change"] in (["either", "increase"] if move > 0 else ["either"])
            assert abs(move) <= math.floor(2 * float(columns[name]["std"]))
            assert int(row[name]) >= least[name]
        values = [(number(row[n]) - float(c["mean"])) / float(c["std"]) for n, c in columns.items()]
        assert_split(sessions, values, line)
    return {line["seed"] for line in mutants(folder)}


def test_pdf_findings_are_whole_legal_and_real_also_after_a_resume():
    flags = {"harness": "pdf", "features": PDF / "features.csv", "models": DETECTORS}
    flags |= {"artifact_prefix": "found/", "max_per_bucket": 0, "runs": 3000}
    first = fuzz("corpus", **flags, seed_inputs=PDF / "test.csv.gz", max_seeds=100)
    assert "less than one step for 13 more columns" in first.text
    assert "labelled 1 (malicious)" in first.text
    again = fuzz("corpus", **flags, seed=2)
    assert again.stat("new_findings") > 0
    assert "beyond this run's budget" not in again.text
    assert len(check_pdf_findings("found")) >= 70


def encode(row, columns):
    values = []
    for one in columns:
        cell = row[one["name"]]
        if one["type"] == "whole":
            values.append((int(cell) - float(one["mean"])) / float(one["std"]))
        elif one["type"] == "categorical":
            values += [cell == category for category in one["categories"].split("|")]
    return values


def test_the_census_model_changes_its_label_with_protected_columns_alone():
    data = [ADULT / "adult-train.csv.gz", ADULT / "adult-test.csv.gz"]
    command = [sys.executable, ROOT / "scripts/train_adult.py", *data, ".", "--epochs", "1"]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert int(said[0]) > int(said[-1])
    flags = {"models": "adult.onnx", "features": "features.csv", "seed_inputs": data[1]}
    run = fuzz(**flags, oracle="fairness", max_seeds=300, runs=5000, artifact_prefix="found/")
    assert run.code == 77

    columns = read_rows(Path("features.csv"))
    seeds = read_rows(data[1], fieldnames=[one["name"] for one in columns])
    session = onnxruntime.InferenceSession("adult.onnx")
    for _, row, seed, changed in findings(seeds):
        assert set(changed) <= {"age", "race", "sex"}
        assert 17 <= int(row["age"]) <= 90
        inputs = np.array([encode(seed, columns), encode(seed | row, columns)], np.float32)
        before, after = session.run(None, {"row": inputs})[0]
        assert after.max() - after[before.argmax()] >= 0.1 - 1e-5
