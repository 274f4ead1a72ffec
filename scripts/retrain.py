#!/usr/bin/env python3
"""Fine-tunes an ONNX classifier on exported findings, mixed with its training set.

scripts/retrain.py model.onnx findings.npz TRAIN TEST repaired.onnx

findings.npz comes from `dxp-fuzz -export`. TRAIN and TEST are each an NPZ with x and y, or
INPUTS,LABELS as NPY or IDX files. Images are given to the model as pixel / 255, channels first.
"""

import argparse
import sys
from pathlib import Path

import torch
from torch import Tensor, nn

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.labelled import answers, read_set
from scripts.onnx_module import OnnxModule
from scripts.outputs import check_replaceable, staged

Examples = tuple[Tensor, Tensor]


def accuracy(model: nn.Module, examples: Examples) -> float:
    """In percent."""
    return 100 * (answers(model, examples[0]).argmax(1) == examples[1]).float().mean().item()


def fine_tune(
    model: nn.Module,
    training: Examples,
    extra: Examples | None,
    steps: int = 600,
    rate: float = 1e-3,
) -> None:
    """A quarter of each batch is from `extra`, so that a few findings count among many samples."""
    optimizer = torch.optim.Adam(model.parameters(), rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for _ in range(steps):
        inputs, labels = [], []
        for (x, y), count in ((training, 48), (extra or training, 16)):
            rows = torch.randint(len(x), (count,))
            inputs.append(x[rows])
            labels.append(y[rows])
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(torch.cat(inputs)), torch.cat(labels)).backward()
        optimizer.step()
        schedule.step()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in ("model", "findings", "train", "test", "repaired"):
        parser.add_argument(name)
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--rate", type=float, default=1e-3)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    repaired = Path(given.repaired)
    check_replaceable([repaired])
    torch.manual_seed(given.seed)
    findings, test = read_set(given.findings), read_set(given.test)
    try:
        model = OnnxModule(Path(given.model))
        before = accuracy(model, test), accuracy(model, findings)
    except (OSError, RuntimeError) as error:
        sys.exit(f"error: cannot run {given.model}: {error}.")
    fine_tune(model, read_set(given.train), findings, given.steps, given.rate)
    with staged(repaired.parent) as stage:
        model.save(stage / repaired.name)
    print(f"Test accuracy: {before[0]:.2f}% before, {accuracy(model, test):.2f}% after")
    print(f"On the findings: {before[1]:.2f}% before, {accuracy(model, findings):.2f}% after")


if __name__ == "__main__":
    main()
