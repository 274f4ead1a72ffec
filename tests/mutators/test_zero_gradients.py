"""Where gradients are zero, the warning comes and random search runs. Elsewhere neither happens."""

import re

import numpy as np
import onnx
import pytest

from tests.harnesses.models.onnx.making import model, node, random
from tests.support.cli import fuzz


def twins(first, last, outputs):
    np.save("seeds.npy", random(200, 20))
    for index in (1, 2):
        nodes = [node(first, "x", "a"), node("MatMul", "a,w", "b"), node(last, "b")]
        weights = {"w": random(20, outputs) + random(20, outputs, seed=index) / 10}
        onnx.save(model(nodes, ["N", 20], weights), f"{index}.onnx")
    return {"models": ["1.onnx", "2.onnx"], "seed_inputs": "seeds.npy", "linf": 1}


@pytest.mark.parametrize("seed", range(1, 6))
@pytest.mark.parametrize("threads", [1, 4])
def test_random_search_gets_most_of_a_short_run(seed, threads):
    run = fuzz(**twins("Sign", "Identity", 3), runs=800 * threads, seed=seed, threads=threads)
    assert "the gradient of 1.onnx is zero" in run.text
    assert int(re.search(r"MUTATOR: random +runs: (\d+)", run.text)[1]) > 300 * threads
    assert run.stat("seeds_split") > 0


@pytest.mark.parametrize("last", ["Identity", "Sigmoid"])
def test_a_model_with_one_output_has_a_gradient(last):
    run = fuzz(**twins("Identity", last, 1), runs=1000, oracle="top1")
    assert "WARNING" not in run.text
    assert run.stat("seeds_split") > 0
