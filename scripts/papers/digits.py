"""The rows of DeepXplore's results that it gives for MNIST alone."""

import re
import statistics
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from scripts.bench import common
from scripts.bench.common import DIGITS, LENETS, findings, fuzz, fuzz_once, scratch
from scripts.onnx_module import OnnxModule
from scripts.papers import lenet
from scripts.papers.common import each, table

PAPER = {
    "strategy": "deepxplore",
    "seed_inputs": DIGITS,
    "cycles": 1,
    "threads": 1,
    "seed": 1,
    "coverage": "nc",
}


def diversity(_: int) -> None:
    seeds = common.read_digits(DIGITS).astype(int)

    def row(weight: int) -> list[object]:
        flags = PAPER | {
            "models": LENETS,
            "max_seeds": 2000,
            "nc_threshold": 0.25,
            "max_per_bucket": 0,
        }
        with scratch() as folder:
            fuzz(folder, **flags, constraint="light,occl,blackout", lambda2=weight)
            lines = findings(folder)
            images = np.stack([np.asarray(Image.open(line["path"])) for line in lines])
            np.save(folder / "all.npy", images)
            shares = fuzz(
                folder, models=LENETS, seed_inputs="all.npy", nc_threshold=0.25, runs=0
            ).coverage("nc")
        changes = images - seeds[[int(line["seed"].rpartition("#")[2]) for line in lines]]
        return [
            weight,
            f"{abs(changes).sum((1, 2)).mean():,.0f}",
            f"{statistics.mean(shares):.1f}",
            len(lines),
        ]

    table(
        "The weight of the neurons",
        ["λ2", "Mean L1 distance", "NC at t = 0.25, %", "Differences"],
        each(row, [1, 0]),
    )


def overlap(_: int) -> None:
    """Active is above 0.25, with each layer scaled to 0..1 for the input."""
    inputs, labels = (one[:1000] for one in lenet.digits(training=False))
    model = OnnxModule(LENETS[2]).requires_grad_(False)
    values = model.trace(inputs)
    layers = [values[output] for op, _, _, output in model.steps if op in ("Relu", "MaxPool")]
    parts = []
    for layer in [*layers, values[model.output], values[model.output].softmax(1)]:
        low, high = layer.flatten(1).aminmax(dim=1, keepdim=True)
        parts.append((layer.reshape(*layer.shape[:2], -1).mean(2) - low) / (high - low) > 0.25)
    active = torch.cat(parts, 1).float()
    shared, same = active @ active.T, labels[:, None] == labels
    figures = [
        active.sum(1).mean(),
        shared[same & ~torch.eye(len(same), dtype=torch.bool)].mean(),
        shared[~same].mean(),
    ]
    table(
        f"Of LeNet-5's {active.shape[1]} neurons",
        ["Active", "Shared in one class", "Across classes"],
        [[f"{x:.1f}" for x in figures]],
    )


def similar(_: int) -> None:
    """LeNet-1 on 10,000 digits for 4 epochs, against itself with one thing changed."""
    inputs, labels = lenet.digits(training=True)
    changes = [("samples fewer", n) for n in (1, 100, 1000, 5000)]
    changes += [("filters more", n) for n in (1, 4)] + [("epochs more", n) for n in (1, 4)]
    with scratch() as folder:
        paths: list[Path] = []
        for what, amount in [("", 0), *changes]:
            by = {what: amount}
            torch.manual_seed(1)
            count = 10000 - by.get("samples fewer", 0)
            model = lenet.lenet1(by.get("filters more", 0))
            paths.append(
                lenet.train(
                    model,
                    (inputs[:count], labels[:count]),
                    4 + by.get("epochs more", 0),
                    folder / f"{len(paths)}.onnx",
                )
            )
        runs = each(
            lambda path: fuzz_once(
                **PAPER, models=[paths[0], path], max_seeds=100, steps=1000, linf=255
            ),
            paths[1:],
        )
    rows = []
    for (what, amount), run in zip(changes, runs, strict=True):
        spent, searches = map(
            int, re.findall(r"deepxplore runs: (\d+) searches: (\d+)", run.text)[0]
        )
        rows.append(
            [
                f"{amount:,} {what}",
                f"{spent / 3 / searches:.0f}",
                f"{run.stat('seeds_split')} of {searches}",
            ]
        )
    table("Similar models", ["The twin has", "Mean iterations", "Seeds split"], rows)
