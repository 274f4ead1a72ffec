"""Campaigns on MNIST. Every finding that counts is judged again by ONNX Runtime in Python."""

import sys
from pathlib import Path

from scripts.bench import common
from scripts.bench.common import DIGITS, LENETS, THREADS, fuzz, models, scratch, spread, tool


def campaign(
    files: list[Path], linf: int, scale: float = 1 / 255, **flags: object
) -> tuple[int, float]:
    """Returns the seeds verified as split, and the seconds from start to exit."""
    flags |= {"models": files, "seed_inputs": DIGITS, "linf": linf, "scale": scale}
    with scratch() as folder:
        run = fuzz(folder, "work", **{"threads": THREADS, "max_per_bucket": 0} | flags)
        limits = [f"--linf={linf}", f"--scale={scale}"]
        verdict = tool("verify_findings.py", folder / "found", files, DIGITS, *limits)
    if verdict["broken"]:
        sys.exit(f"error: broken findings: {verdict}")
    return verdict["seeds_split"], run.seconds


def lenets(trials: int) -> None:
    ours: list[float] = []
    peers: list[float] = []
    for _ in range(trials):
        ours.append(campaign(LENETS, 16, max_total_time=4)[0])
        peer = tool("yardstick.py", LENETS, DIGITS, "--seconds=40", f"--threads={THREADS}")
        peers.append(peer["seeds_split"])
    ratios = [one / other for one, other in zip(ours, peers, strict=True)]
    print(f"LeNets: {spread(ours)} seeds in 4 s; the peer {spread(peers)} in 40 s;", end=" ")
    print(f"ratio {spread(ratios, 2)}")


def planted(trials: int) -> None:
    for files in common.PLANTED:
        limits = {"max_seeds": 1000, "max_total_time": 10, "max_findings": 1}
        runs = [campaign(files, 32, 1 / 255, **limits) for _ in range(trials)]
        found, seconds = sum(split for split, _ in runs), spread([s for _, s in runs], 1)
        print(f"{files[1].name}: found in {found} of {trials}, after {seconds} s")


def int8(trials: int) -> None:
    for name, scale in (("paper/lenet5", 1 / 255), ("zoo/mnist-12", 1)):
        files = models(name, f"{name}-int8")
        runs = [
            campaign(files, 32, scale, max_seeds=1000, max_total_time=15) for _ in range(trials)
        ]
        print(f"{name} against int8: {spread([split for split, _ in runs])} seeds in 15 s")
