"""How well a campaign uses the processor."""

import subprocess
import time
from pathlib import Path

import torch

from scripts.bench import common, workloads
from scripts.bench.common import LENETS, ROOT, fuzz_once, scratch, spread
from scripts.onnx_module import OnnxModule


def multiply_adds(path: Path) -> int:
    """Of one digit's way forward."""
    model = OnnxModule(path)
    values = model.trace(torch.zeros(1, 1, 28, 28))
    layers = [
        (values[inputs[1]], values[output])
        for op, _, inputs, output in model.steps
        if op in ("Conv", "Gemm")
    ]
    return sum(weight.numel() * output.numel() // output.shape[1] for weight, output in layers)


def peak(trials: int) -> None:
    work = 2 * sum(map(multiply_adds, LENETS))
    words = [ROOT / "build/dxp-peak", *LENETS]
    pairs = [list(map(float, subprocess.check_output(words).split())) for _ in range(3 * trials)]
    rates, peaks = spread([a for a, _ in pairs]), spread([2e-9 * b for _, b in pairs])
    print(
        f"Forward and gradient, {2 * work / 1e6:.1f} MFLOP: {rates} inputs/s;",
        end=" ",
    )
    print(f"peak {peaks} GFLOP/s; share {spread([100 * a * work / b for a, b in pairs])}%")


def threads(trials: int) -> None:
    flags = workloads.digits().arguments(max_total_time=6)
    speeds = [
        [fuzz_once("work", **flags, threads=n).stat("number_of_executed_units") for n in (1, 2)]
        for _ in range(trials)
    ]
    print(f"Runs on two threads over those on one: {spread([two / one for one, two in speeds], 2)}")


def outside(_: int) -> None:
    """The difference between a run and its start-up alone."""
    cases = {
        "LeNets": workloads.digits(),
        "PDF": workloads.pdf(),
        "Driving": workloads.driving(),
        "ResNet-18": workloads.imagenet(),
    }
    for name, workload in cases.items():
        flags = workload.arguments(threads=1, **({"max_seeds": 30} if name == "ResNet-18" else {}))
        start = fuzz_once("work", **flags, runs=1)
        whole = fuzz_once("work", **flags, max_total_time=start.seconds + 8)
        models, total = (
            whole.stat(key) - start.stat(key) for key in ("model_time_ms", "cpu_time_ms")
        )
        print(f"{name}: {100 - 100 * models / total:.0f}% of the search is outside the models")


def first_line(trials: int) -> None:
    seconds = []
    for _ in range(trials):
        words, start = common.command(demo="demo"), time.monotonic()
        with (
            scratch() as folder,
            subprocess.Popen(words, cwd=folder, stderr=subprocess.PIPE) as process,
        ):
            next(line for line in process.stderr or [] if line.startswith(b"#"))
            seconds.append(time.monotonic() - start)
            process.kill()
    print(f"The demo's first status line comes after {spread(seconds, 2)} s")
