"""The GPU's check, with a stand-in for the GPU whose errors are known."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.paths import BUILD, ROOT

PROBE = """#!{python}
import json, subprocess, sys, numpy
request = json.load(open(sys.argv[1]))
json.dump(request | {{"device": "cpu"}}, open(sys.argv[1], "w"))
result = json.loads(subprocess.check_output(["{build}/dxp-probe", sys.argv[1]]))
if request["device"] == "cuda":
    result["{key}"] = (numpy.array(result["{key}"]) * {factor}).tolist()
print(json.dumps(result))
"""


def check(*words):
    command = [sys.executable, ROOT / "scripts/check_gpu.py", f"--build={BUILD}", *words]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("key", "error", "code"), [("scores", 1e-4, 0), ("neurons", 1e-2, 1), ("gradients", 2e-3, 1)]
)
def test_it_measures_a_devices_error_and_fails_above_a_thousandth(key, error, code):
    probe = PROBE.format(python=sys.executable, build=BUILD, key=key, factor=1 + error)
    campaign = f'#!/bin/sh\nexec "{BUILD}/dxp-fuzz" "$@" -device=cpu -runs=500\n'
    for name, text in (("dxp-probe", probe), ("dxp-fuzz", campaign)):
        Path(name).write_text(text)
        Path(name).chmod(0o755)
    done = check(f"--build={Path.cwd()}")
    assert (done.returncode, done.stdout.count("exec/s")) == (code, 2), done.stderr
    assert done.stdout.count(f"{key}: {error:.1e} apart") == 3
    assert done.stdout.count("0.0e+00 apart") == 6


def test_a_missing_device_is_named():
    assert "has no CUDA" in check().stderr
