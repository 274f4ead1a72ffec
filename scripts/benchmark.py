#!/usr/bin/env python3
"""Runs dxp-fuzz and its peer in turn on this machine, and prints what each split.

    "$(scripts/environment.sh python)/bin/python" scripts/benchmark.py [WORKLOAD...]

It needs the third-party models, data and tools in $DXP_SHARED (default ../shared). The peer is
batched PGD in PyTorch. Every finding that counts is judged again by ONNX Runtime in Python.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SHARED = Path(os.environ.get("DXP_SHARED", ROOT.parent / "shared"))
DIGITS = SHARED / "data/mnist/t10k-images-idx3-ubyte.gz"
THREADS = len(os.sched_getaffinity(0))


def models(*names: str) -> str:
    return ",".join(str(SHARED / f"models/{name}.onnx") for name in names)


def tool(name: str, *arguments: object) -> Any:
    words = [sys.executable, str(SHARED / "tools" / name), *map(str, arguments)]
    return json.loads(subprocess.run(words, capture_output=True, check=False).stdout)


def campaign(files: str, linf: int, scale: float = 1 / 255, **flags: object) -> tuple[int, float]:
    """Returns the seeds verified as split, and the seconds from start to exit."""
    flags |= {"models": files, "seed_inputs": DIGITS, "linf": linf, "scale": scale}
    flags |= {"threads": THREADS, "max_per_bucket": 0, "artifact_prefix": "found/"}
    words = [str(ROOT / "build/dxp-fuzz"), "work", *(f"-{k}={v}" for k, v in flags.items())]
    with tempfile.TemporaryDirectory() as folder:
        start = time.monotonic()
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
        seconds = time.monotonic() - start
        if done.returncode not in (0, 77):
            sys.exit(done.stderr)
        limits = [f"--linf={linf}", f"--scale={scale}"]
        verdict = tool("verify_findings.py", f"{folder}/found", files, DIGITS, *limits)
    if verdict["broken"]:
        sys.exit(f"error: broken findings: {verdict}")
    return verdict["seeds_split"], seconds


def spread(values: list[float], digits: int = 0) -> str:
    median, least, most = statistics.median(values), min(values), max(values)
    return f"{median:,.{digits}f} ({least:,.{digits}f} to {most:,.{digits}f})"


def lenets(trials: int) -> None:
    files = models("paper/lenet1", "paper/lenet4", "paper/lenet5")
    ours: list[float] = []
    peers: list[float] = []
    for _ in range(trials):
        ours.append(campaign(files, 16, max_total_time=8)[0])
        peer = tool("yardstick.py", files, DIGITS, "--seconds=24", f"--threads={THREADS}")
        peers.append(peer["seeds_split"])
    ratios = [one / other for one, other in zip(ours, peers, strict=True)]
    print(f"LeNets: {spread(ours)} seeds in 8 s; the peer {spread(peers)} in 24 s;", end=" ")
    print(f"ratio {spread(ratios, 2)}")


def planted(trials: int) -> None:
    for twin in sorted((SHARED / "models/planted").glob("*.onnx")):
        files = models("paper/lenet5", f"planted/{twin.stem}")
        limits = {"max_seeds": 1000, "max_total_time": 10, "max_findings": 1}
        runs = [campaign(files, 32, 1 / 255, **limits) for _ in range(trials)]
        found = sum(split for split, _ in runs)
        print(
            f"{twin.name}: found in {found} of {trials}, after {spread([s for _, s in runs], 1)} s"
        )


def int8(trials: int) -> None:
    for name, scale in (("paper/lenet5", 1 / 255), ("zoo/mnist-12", 1)):
        files = models(name, f"{name}-int8")
        runs = [
            campaign(files, 32, scale, max_seeds=1000, max_total_time=15) for _ in range(trials)
        ]
        print(f"{name} against int8: {spread([split for split, _ in runs])} seeds in 15 s")


def main() -> None:
    workloads = {one.__name__: one for one in (lenets, planted, int8)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("workloads", nargs="*", choices=list(workloads))
    parser.add_argument("--trials", type=int, default=3)
    arguments = parser.parse_args()
    if not DIGITS.exists():
        parser.error(f"{DIGITS} is missing. Set DXP_SHARED.")
    info = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", info)
    vnni = "with" if "vnni" in info else "without"
    print(f"{name[1] if name else 'Processor'} {vnni} VNNI, {THREADS} threads; median and range")
    for workload in arguments.workloads or workloads:
        workloads[workload](arguments.trials)


if __name__ == "__main__":
    main()
