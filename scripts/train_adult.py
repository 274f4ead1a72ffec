#!/usr/bin/env python3
"""Trains a small network on the UCI Adult census rows, and writes the features file for it.

    "$(scripts/environment.sh python)/bin/python" scripts/train_adult.py TRAIN TEST FOLDER

TRAIN and TEST are the data set's two files, gzipped or not. FOLDER gets adult.onnx and
features.csv, in which age, race and sex are protected.
"""

import argparse
import csv
import gzip
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.outputs import check_replaceable, staged

# The data set's columns in order. The last one, `income`, is the label.
TYPES = {
    "age": "whole",
    "workclass": "categorical",
    "fnlwgt": "ignore",  # A sampling weight, which says nothing about the person.
    "education": "categorical",
    "education-num": "ignore",  # It repeats `education`.
    "marital-status": "categorical",
    "occupation": "categorical",
    "relationship": "categorical",
    "race": "categorical",
    "sex": "categorical",
    "capital-gain": "whole",
    "capital-loss": "whole",
    "hours-per-week": "whole",
    "native-country": "categorical",
    "income": "ignore",
}
PROTECTED = {"age", "race", "sex"}
FREE = {"workclass", "occupation", "capital-gain", "capital-loss", "hours-per-week"}

Table = dict[str, tuple[str, ...]]


@dataclass
class Feature:
    name: str
    categories: list[str]
    mean: float | None = None
    std: float | None = None

    def encode(self, cells: tuple[str, ...]) -> Tensor:
        if self.mean is None or self.std is None:
            return torch.tensor(np.array(cells)[:, None] == np.array(self.categories)).float()
        return torch.tensor((np.array(cells, float) - self.mean) / self.std).float()[:, None]


def read_table(path: Path) -> Table:
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as file:
        rows = [row for row in csv.reader(file, skipinitialspace=True) if len(row) == len(TYPES)]
    if not rows:
        raise SystemExit(f"error: {path} has no rows of {len(TYPES)} cells.")
    return dict(zip(TYPES, zip(*rows, strict=True), strict=True))


def fit_feature(name: str, cells: tuple[str, ...]) -> Feature:
    if TYPES[name] == "categorical":
        return Feature(name, sorted(set(cells)))
    if TYPES[name] == "ignore":
        return Feature(name, [])
    numbers = np.array(cells, float)
    return Feature(name, [], float(numbers.mean()), float(numbers.std()))


def encode(features: list[Feature], table: Table) -> tuple[Tensor, Tensor]:
    seen = [one.encode(table[one.name]) for one in features if TYPES[one.name] != "ignore"]
    labels = torch.tensor([cell.startswith(">") for cell in table["income"]])
    return torch.cat(seen, 1), labels.long()


def write_features(features: list[Feature], path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["name", "type", "change", "protected", "mean", "std", "categories"])
        for one in features:
            change = "either" if one.name in FREE else "fixed"
            protected = "yes" if one.name in PROTECTED else "no"
            categories = "|".join(one.categories)
            writer.writerow(
                [one.name, TYPES[one.name], change, protected, one.mean, one.std, categories]
            )


def train(inputs: Tensor, labels: Tensor, epochs: int) -> nn.Module:
    model = nn.Sequential(
        nn.Linear(inputs.shape[1], 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 2)
    )
    optimizer = torch.optim.AdamW(model.parameters(), 2e-3)
    for _ in range(epochs):
        for rows in torch.randperm(len(inputs)).split(256):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(inputs[rows]), labels[rows]).backward()
            optimizer.step()
    return model.eval()


def export(model: nn.Module, example: Tensor, path: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model,
            (example,),
            path,
            dynamo=False,
            opset_version=17,
            input_names=["row"],
            output_names=["logits"],
            dynamic_axes={"row": {0: "batch"}, "logits": {0: "batch"}},
        )


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains a network on the UCI Adult rows.")
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    torch.set_num_threads(1)
    check_replaceable(options.folder / name for name in ("adult.onnx", "features.csv"))
    try:
        training, held_out = read_table(options.train), read_table(options.test)
    except OSError as error:
        raise SystemExit(f"error: {error}") from None

    features = [fit_feature(name, cells) for name, cells in training.items()]
    model = train(*encode(features, training), options.epochs)
    inputs, labels = encode(features, held_out)
    with staged(options.folder) as stage:
        export(model, inputs[:1], stage / "adult.onnx")
        write_features(features, stage / "features.csv")
    right = int((model(inputs).argmax(1) == labels).sum())
    trivial = int(labels.bincount().max())
    print(f"{right} of {len(labels)} held-out rows right; the commoner class alone gets {trivial}")


if __name__ == "__main__":
    main()
