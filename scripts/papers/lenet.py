"""LeNets that the experiments train themselves."""

import warnings
from functools import cache
from pathlib import Path

import torch
from torch import nn

from scripts.bench.common import DIGITS, TRAINING_DIGITS
from scripts.labelled import read_set
from scripts.retrain import Examples


@cache
def digits(training: bool) -> Examples:
    images = TRAINING_DIGITS if training else DIGITS
    return read_set(f"{images},{str(images).replace('images-idx3', 'labels-idx1')}")


def lenet1(more_filters: int = 0) -> nn.Module:
    first, second = 4 + more_filters, 12 + more_filters
    return nn.Sequential(*features(first, second), nn.Linear(49 * second, 10))


def lenet5() -> nn.Module:
    dense = [nn.Linear(784, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10)]
    return nn.Sequential(*features(6, 16), *dense)


def features(first: int, second: int) -> list[nn.Module]:
    return [
        *(nn.Conv2d(1, first, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(first, second, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()),
    ]


def train(model: nn.Module, examples: Examples, epochs: int, path: Path) -> Path:
    """The samples keep their order, so that trainings differ only in what is given."""
    model = model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.Adam(model.parameters(), 2e-3)
    for _ in range(epochs):
        for x, y in zip(examples[0].split(128), examples[1].split(128), strict=True):
            optimizer.zero_grad()
            # A last, short batch counts for no more than its samples.
            (nn.functional.cross_entropy(model(x), y, reduction="sum") / 128).backward()
            optimizer.step()
    with warnings.catch_warnings(action="ignore"):
        axes = {"x": {0: "N"}}
        torch.onnx.export(
            model, (examples[0][:1],), path, dynamo=False, input_names=["x"], dynamic_axes=axes
        )
    return path
