"""Campaigns on real models. They are limited by runs, so that no result depends on a clock."""

import csv
import json
import subprocess
import sys

import pytest

from tests.support.cli import fuzz, mutants
from tests.support.paths import MNIST, SHARED, needs_shared

pytestmark = needs_shared
PAPER = SHARED / "models/paper"
LENETS = [PAPER / f"lenet{n}.onnx" for n in (1, 4, 5)]


def campaign(models, **flags):
    usual = {"seed_inputs": MNIST, "max_per_bucket": 0, "artifact_prefix": "found/"}
    return fuzz(models=models, **usual, **flags)


def verified_split(models, linf, scale=1 / 255):
    tool = [sys.executable, SHARED / "tools/verify_findings.py", "found"]
    words = [*tool, ",".join(map(str, models)), MNIST, f"--linf={linf}", f"--scale={scale}"]
    return json.loads(subprocess.run(words, capture_output=True, check=True).stdout)["seeds_split"]


def test_neuron_coverage_is_that_of_the_authors_code():
    with (SHARED / "reference/lenet_neuron_coverage.csv").open() as file:
        rows = list(csv.DictReader(file))
    runs = {}
    for row in rows:
        key = count, threshold = row["first_images"], row["threshold"]
        if key not in runs:
            runs[key] = campaign(
                LENETS, runs=0, max_seeds=count, nc_threshold=threshold, print_coverage=1
            )
        expected = int(row["covered"]), int(row["neurons"])
        assert runs[key].coverage(row["model"].removesuffix(".onnx") + ".onnx", "nc") == expected
    assert runs


def test_the_lenets_split_on_most_seeds_that_can_be_split():
    run = campaign(LENETS, max_seeds=1000, linf=16, runs=15000)
    assert run.stat("seeds_split") == verified_split(LENETS, 16) > 320


@pytest.mark.parametrize("fault", ["dormant", "wrap", "nan"])
def test_a_planted_fault_is_found(fault):
    models = [LENETS[2], SHARED / f"models/planted/lenet5-{fault}.onnx"]
    campaign(models, max_seeds=1000, linf=32, runs=50000, max_findings=1)
    assert verified_split(models, 32) == len({line["seed"] for line in mutants()})
    assert mutants()[0]["kind"] == ("nan" if fault == "nan" else "disagreement")


@pytest.mark.parametrize(
    ("names", "scale", "least"),
    [
        (["paper/lenet5", "paper/lenet5-int8"], 1 / 255, 45),
        (["zoo/mnist-12", "zoo/mnist-12-int8"], 1, 70),
    ],
)
def test_an_int8_twin_is_split(names, scale, least):
    models = [SHARED / f"models/{name}.onnx" for name in names]
    campaign(models, max_seeds=100, linf=32, scale=scale, runs=20000)
    assert verified_split(models, 32, scale) >= least
