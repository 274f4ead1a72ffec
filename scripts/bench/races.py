"""How much sooner dxp-fuzz splits as many seeds as batched PGD in PyTorch, outside MNIST.

The peer runs for a fixed time, and the goal is nine tenths of what it has split by then, so that a
long wait for its last seed does not count against it. Both clocks start once the models are loaded.
"""

import re
import subprocess
import time

import torch

from scripts.bench import common, peer, workloads
from scripts.bench.common import THREADS, scratch, spread
from scripts.bench.workloads import Arrays, Workload


def time_to_split(goal: int, patience: float, **flags: object) -> tuple[float, float]:
    """The seconds that loading took, and those from then until `goal` seeds were split."""
    usual = {"threads": THREADS, "artifact_prefix": "found/", "max_total_time": patience}
    # A seed may give several findings, so a run can end short of the goal.
    for share in (1, 1.03, 1.1, 1.5, 3):
        words = common.command("work", **usual | flags, max_findings=int(share * goal))
        with (
            scratch() as folder,
            subprocess.Popen(words, cwd=folder, stderr=subprocess.PIPE, text=True) as process,
        ):
            start = loaded = time.monotonic()
            for line in process.stderr or []:
                if line.startswith("INFO: Seed:"):
                    loaded = time.monotonic()
                elif (split := re.search(r"DONE .* split: (\d+)", line)) and int(split[1]) >= goal:
                    seconds = time.monotonic() - loaded
                    process.communicate()
                    return loaded - start, seconds
    return loaded - start, float("inf")


def race(
    name: str,
    workload: Workload,
    arrays: Arrays,
    count: int,
    batch: int,
    seconds: float,
    trials: int,
) -> None:
    torch.set_num_threads(THREADS)
    models = [peer.load(path, arrays.prepare, THREADS) for path in workload.models]
    rival = peer.Peer(models, arrays.domain, batch, steering=name == "Driving")
    goals, theirs, ours, loads = [], [], [], []
    for trial in range(trials):
        torch.manual_seed(trial)
        times = rival.run(arrays.seeds, seconds)
        goals.append(max(1, int(0.9 * len(times))))
        theirs.append(times[goals[-1] - 1] if times else seconds)
        load, search = time_to_split(
            goals[-1], 2 * seconds + 30, **workload.arguments(max_seeds=count)
        )
        loads.append(load)
        ours.append(search)
    ratios = [a / b for a, b in zip(theirs, ours, strict=True)]
    print(
        f"{name}: {spread(goals)} seeds in {spread(ours, 2)} s, loading {spread(loads, 1)} s;",
        end=" ",
    )
    print(f"the peer in {spread(theirs, 2)} s; ratio {spread(ratios, 1)}", flush=True)


def pdf(trials: int) -> None:
    workload = workloads.pdf()
    race("PDF", workload, workloads.rows(workload, 10000), 10000, 512, 10, trials)


def drebin(trials: int) -> None:
    workload = workloads.drebin()
    race("Drebin", workload, workloads.sets(workload, 500), 500, 64, 20, trials)


def driving(trials: int) -> None:
    workload = workloads.driving()
    race(
        "Driving",
        workload,
        workloads.pictures(workload.seeds, 100, 562, [0] * 3, [1] * 3),
        562,
        32,
        15,
        trials,
    )


def photographs(name: str, stem: str, count: int, trials: int) -> None:
    workload = workloads.imagenet(stem)
    arrays = workloads.pictures(
        workload.seeds, 224, count, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    )
    race(name, workload, arrays, count, 8, 30, trials)


def resnet(trials: int) -> None:
    photographs("ResNet-18", "resnet18", 100, trials)


def resnet50(trials: int) -> None:
    photographs("ResNet-50", "resnet50", 32, trials)
