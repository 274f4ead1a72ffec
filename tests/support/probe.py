"""Runs a model through dxp-fuzz's model layer, with build/dxp-probe."""

import json
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from tests.support.paths import BUILD


class Refused(Exception):
    """The model layer refused the model; the message is what a user would read."""


def probe(model, inputs, **settings):
    """Runs `inputs` (inputs x the model's shape for one input, unscaled) as one batch.

    `runtime` holds the scores of the model's own runtime and `scores` those of our graph. Scores
    are log-probabilities up to a constant; with raw=True they are the outputs as they are.
    `gradients` are those of score 0 minus score 1.
    """
    with tempfile.TemporaryDirectory() as folder:
        data, request = Path(folder, "inputs"), Path(folder, "request.json")
        np.ascontiguousarray(inputs, np.float32).tofile(data)
        fields = {"model": str(model), "inputs": str(data), "shape": list(inputs.shape[1:])}
        request.write_text(json.dumps(fields | settings))
        done = subprocess.run(
            [BUILD / "dxp-probe", request], capture_output=True, text=True, check=False
        )
    if done.returncode == 1:
        raise Refused(done.stderr)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    for name in ("runtime", "scores", "neurons", "gradients"):
        if name in result:
            result[name] = np.array(result[name], np.float32).reshape(len(inputs), -1)
    if "gradients" in result:
        result["gradients"] = result["gradients"].reshape(inputs.shape)
    return SimpleNamespace(**result)
