#!/usr/bin/env python3
"""Times campaigns from Python beside the same from the command line, in turn.

    scripts/benchmark_python.py [TRIALS]

Run it with a Python that has the wheel and onnx. It needs the LeNets and MNIST in $DXP_SHARED
(default ../shared). Each time is that of the whole call or command, for the same number of runs.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dxp_fuzz
import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.onnx_module import OnnxModule

SHARED = Path(os.environ.get("DXP_SHARED", Path(__file__).resolve().parents[2] / "shared"))
FLOAT, INT8 = (SHARED / f"models/paper/lenet5{suffix}.onnx" for suffix in ("", "-int8"))
SEEDS = SHARED / "data/mnist/t10k-images-idx3-ubyte.gz"
FLAGS: dict[str, Any] = {"max_seeds": 1000, "linf": 32, "runs": 200_000, "seed": 1, "threads": 2}


def command(reference: object) -> None:
    flags = FLAGS | {"models": f"{reference},{INT8}", "seed_inputs": SEEDS, "error_exitcode": 0}
    words = [f"-{name}={value}" for name, value in flags.items()]
    with tempfile.TemporaryDirectory() as folder:
        program = Path(sys.executable).with_name("dxp-fuzz")
        subprocess.run([program, "corpus", *words], cwd=folder, capture_output=True, check=True)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def race(title: str, in_python: Any, as_file: object, trials: int) -> None:
    dxp_fuzz.compare(in_python, INT8, seeds=SEEDS, max_seeds=10, runs=0)  # The first call imports.
    times = [
        (
            seconds(lambda: command(as_file)),
            seconds(lambda: dxp_fuzz.compare(in_python, INT8, seeds=SEEDS, **FLAGS)),
        )
        for _ in range(trials)
    ]
    ratios = [shell / python for shell, python in times]
    print(
        f"{title}: {statistics.median(ratios):.0%} of the command's speed ({min(ratios):.0%} to "
        f"{max(ratios):.0%}), which takes {statistics.median(one for one, _ in times):.1f} s"
    )


def main(trials: int) -> None:
    race("Two files", FLOAT, FLOAT, trials)
    module = OnnxModule(FLOAT).eval()
    with tempfile.TemporaryDirectory() as folder:
        exported = Path(folder, "lenet5.pt2")
        torch.export.save(torch.export.export(module, (torch.zeros(1, 1, 28, 28),)), exported)
        race("A module, against runtime=torch", module, f"{exported}:runtime=torch", trials)
        race("A module, against our own .pt2 runner", module, exported, trials)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5)
