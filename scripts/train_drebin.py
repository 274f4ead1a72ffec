#!/usr/bin/env python3
"""Trains DeepXplore's three Android malware detectors on Drebin's feature lists.

    scripts/train_drebin.py DATA OUTPUT [--width 545333]

DATA holds feature_vectors.tar.xz (a file an app, a feature a line) and labels.csv (app,label).
OUTPUT gets three ONNX models with two logits (class 1 is malicious), names.txt (the features in
input order) and seeds/ (the held-out apps).
"""

import argparse
import csv
import itertools
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.outputs import check_replaceable, staged

NETWORKS = [(200, 200), (50, 50), (200, 10)]
LABELS = {"benign": 0, "goodware": 0, "malware": 1, "malicious": 1}
HELD_OUT_SHARE = 0.2
UNTRAINED_DEVIATION = 0.01


@dataclass
class App:
    name: str
    features: list[str]
    label: int


class Detector(nn.Module):
    """Its first layer sums the rows of the features that an app has, as a dense layer would."""

    def __init__(self, names: list[str], first: int, second: int) -> None:
        super().__init__()
        self.places = {name: place for place, name in enumerate(names)}
        self.rows = nn.EmbeddingBag(len(names), first, mode="sum", sparse=True)
        nn.init.normal_(self.rows.weight, std=UNTRAINED_DEVIATION)
        self.bias = nn.Parameter(torch.zeros(first))
        self.hidden = nn.Linear(first, second)
        self.last = nn.Linear(second, 2)

    def forward(self, apps: list[App]) -> Tensor:
        places = [self.places[feature] for app in apps for feature in app.features]
        starts = [0, *itertools.accumulate(len(app.features) for app in apps[:-1])]
        sums = self.rows(torch.tensor(places, dtype=torch.long), torch.tensor(starts))
        logits: Tensor = self.last(self.hidden((sums + self.bias).relu()).relu())
        return logits


def read_apps(folder: Path) -> list[App]:
    with (folder / "labels.csv").open(newline="", encoding="utf-8-sig") as table:
        labels = {row.get("app"): row.get("label", "") for row in csv.DictReader(table)}
    apps = []
    with tarfile.open(folder / "feature_vectors.tar.xz") as archive:
        for member in archive:
            if (file := archive.extractfile(member)) is None:
                continue
            name = Path(member.name).name
            if labels.get(name) not in LABELS:
                sys.exit(f"error: {folder}/labels.csv calls {name} neither malware nor benign.")
            lines = {line.strip() for line in file.read().decode(errors="replace").split("\n")}
            apps.append(App(name, sorted(lines - {""}), LABELS[labels[name]]))
    if len(apps) * HELD_OUT_SHARE < 1:
        sys.exit(f"error: {folder} holds {len(apps)} apps, too few to hold any out.")
    return sorted(apps, key=lambda app: app.name)


def made_up_names(real: list[str], count: int) -> list[str]:
    """New names whose kinds come in the same shares as those of the real ones."""
    kinds = (real[i * len(real) // count].split("::")[0] for i in range(count))
    return [f"{kind}::dxp.padding.{i}" for i, kind in enumerate(kinds)]


def train(model: Detector, apps: list[App], epochs: int) -> None:
    dense = [model.bias, *model.hidden.parameters(), *model.last.parameters()]
    optimizers = [torch.optim.SparseAdam([model.rows.weight], 2e-3), torch.optim.Adam(dense, 2e-3)]
    for _ in range(epochs):
        for rows in torch.randperm(len(apps)).split(64):
            batch = [apps[row] for row in rows.tolist()]
            model.zero_grad()
            labels = torch.tensor([app.label for app in batch])
            nn.functional.cross_entropy(model(batch), labels).backward()
            for optimizer in optimizers:
                optimizer.step()


def export(model: Detector, width: int, path: Path) -> None:
    real, units = model.rows.weight.shape
    first = torch.empty(units, width).normal_(std=UNTRAINED_DEVIATION)
    first[:, :real] = model.rows.weight.detach().T
    ports = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", size])]
        for name, size in [("features", width), ("logits", 2)]
    ]
    exported = helper.make_model(
        helper.make_graph([], path.stem, ports[0], ports[1]),
        opset_imports=[helper.make_opsetid("", 17)],
        ir_version=8,
    )
    graph = exported.graph
    for name, source, target, weight, bias in [
        ("fc1", "features", "sum1", first, model.bias),
        ("fc2", "relu1", "sum2", model.hidden.weight, model.hidden.bias),
        ("fc3", "relu2", "logits", model.last.weight, model.last.bias),
    ]:
        inputs = [source, f"{name}.weight", f"{name}.bias"]
        for label, tensor in zip(inputs[1:], (weight, bias), strict=True):
            graph.initializer.append(numpy_helper.from_array(tensor.detach().numpy(), label))
        graph.node.append(helper.make_node("Gemm", inputs, [target], name, transB=1))
        if target != "logits":
            relu = name.replace("fc", "relu")
            graph.node.append(helper.make_node("Relu", [target], [relu], relu))
    onnx.save(exported, path)


def report(name: str, answers: Tensor, apps: list[App]) -> None:
    truth = torch.tensor([app.label for app in apps])
    print(
        f"{name}: {(answers == truth).sum()} of {len(apps)} held-out apps right, "
        f"{answers[truth == 1].sum()} of {truth.sum()} malicious ones caught, "
        f"{answers[truth == 0].sum()} false alarms",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--width", type=int, help="pad to this many inputs with untrained weights")
    parser.add_argument("--epochs", type=int, default=4)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    try:
        apps = read_apps(arguments.data)
    except (OSError, EOFError, tarfile.TarError) as error:
        sys.exit(f"error: cannot read the data in {arguments.data}: {str(error).splitlines()[0]}")
    real = sorted({feature for app in apps for feature in app.features})
    width = arguments.width or len(real)
    if width < len(real):
        sys.exit(f"error: --width {width} is less than the {len(real)} features in the data.")
    apps = [apps[i] for i in np.random.default_rng(1).permutation(len(apps))]
    count = int(len(apps) * HELD_OUT_SHARE)
    held_out, training = apps[:count], apps[count:]

    models = [f"drebin-{first}-{second}.onnx" for first, second in NETWORKS]
    check_replaceable(arguments.output / name for name in models)
    lists = {f"seeds/{app.name}.txt": app.features for app in held_out}
    lists["names.txt"] = real + made_up_names(real, width - len(real))
    with staged(arguments.output) as stage:
        (stage / "seeds").mkdir()
        for file, names in lists.items():
            (stage / file).write_text("".join(f"{name}\n" for name in names), "utf-8")

    commonest = int(2 * sum(app.label for app in training) > len(training))
    trivial = "always malicious" if commonest else "always benign"
    report(trivial, torch.full((count,), commonest), held_out)
    for index, (first, second) in enumerate(NETWORKS):
        torch.manual_seed(index)
        model = Detector(real, first, second)
        train(model, training, arguments.epochs)
        with staged(arguments.output) as stage:
            export(model, width, stage / models[index])
        report(models[index], model(held_out).argmax(1), held_out)


if __name__ == "__main__":
    main()
