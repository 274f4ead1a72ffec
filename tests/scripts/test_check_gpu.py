"""The GPU's check, with the CPU standing in for it."""

import subprocess
import sys

from tests.support.paths import BUILD, ROOT


def check(*words):
    command = [sys.executable, ROOT / "scripts/check_gpu.py", f"--build={BUILD}", *words]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_it_compares_and_times_both_sides_and_names_a_missing_device():
    done = check("--device=cpu")
    assert (done.returncode, done.stdout.count("exec/s"), done.stdout.count("apart")) == (0, 2, 9)
    assert "has no CUDA" in check().stderr
