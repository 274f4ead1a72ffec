"""Runs a model through dxp-fuzz's model layer, with build/dxp-probe."""

import json
import math
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from tests.support.paths import BUILD


class Refused(Exception):
    """The model layer refused the model; the message is what a user would read."""


def _ask(folder, fields):
    request = Path(folder, "request.json")
    request.write_text(json.dumps(fields))
    command = [BUILD / "dxp-probe", request]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120)
    if done.returncode == 1:
        raise Refused(done.stderr)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def probe(model, inputs, **settings):
    """Runs `inputs` (inputs x the model's shape for one input, unscaled) as one batch.

    `runtime` holds the scores of the model's own runtime and `scores` those of our graph. Scores
    are log-probabilities up to a constant; with raw=True they are the outputs as they are.
    `gradients` are those of score 0 minus score 1.
    """
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "inputs")
        np.ascontiguousarray(inputs, np.float32).tofile(data)
        fields = {"model": str(model), "inputs": str(data), "shape": list(inputs.shape[1:])}
        result = _ask(folder, fields | settings)
    for name in ("runtime", "scores", "neurons", "gradients"):
        if name in result:
            result[name] = np.array(result[name], np.float32).reshape(len(inputs), -1)
    if "gradients" in result:
        result["gradients"] = result["gradients"].reshape(inputs.shape)
    return SimpleNamespace(**result)


def onnx_operators():
    """The ONNX operators that dxp-fuzz has."""
    with tempfile.TemporaryDirectory() as folder:
        return _ask(folder, {"evaluate": []})["operators"]


def evaluate(models):
    """Computes ONNX models that have no inputs with our kernels, all in one process.

    Gives for each its outputs as float64 arrays, or the message with which it failed.
    """
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{index}.onnx" for index in range(len(models))]
        for path, model in zip(paths, models, strict=True):
            Path(path).write_bytes(model.SerializeToString())
        answers = []
        for path, result in zip(paths, _ask(folder, {"evaluate": paths})["results"], strict=True):
            with open(f"{path}.out", "rb") as file:
                outputs = [
                    np.fromfile(file, np.float64, math.prod(shape)).reshape(shape)
                    for shape in result["shapes"]
                ]
            answers.append(result.get("error", outputs))
    return answers
