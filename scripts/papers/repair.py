"""Retraining on findings, and tracing a polluted training set from them."""

import statistics
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from scripts.bench import common
from scripts.bench.common import DIGITS, LENETS, TRAINING_DIGITS, fuzz, fuzz_once, scratch
from scripts.labelled import answers, read_set
from scripts.onnx_module import OnnxModule
from scripts.papers import lenet
from scripts.papers.common import table
from scripts.retrain import Examples, accuracy, fine_tune
from scripts.trace_pollution import trace

LINF = 16
TRAININGS = 5


def export(folder: Path, models: list[Path], **flags: object) -> Examples:
    fuzz(folder, models=models, max_per_bucket=0, export="findings.npz", seed=1, **flags)
    return read_set(str(folder / "findings.npz"))


def fgsm(model: nn.Module, examples: Examples) -> Examples:
    inputs = examples[0].clone().requires_grad_()
    (gradient,) = torch.autograd.grad(
        nn.functional.cross_entropy(model(inputs), examples[1]), inputs
    )
    return (examples[0] + LINF / 255 * gradient.sign()).clamp(0, 1), examples[1]


def split_share(models: list[Path]) -> float:
    """Of 2,000 test images, in percent, those that already differ included."""
    run = fuzz_once(
        models=models, seed_inputs=DIGITS, max_seeds=2000, linf=LINF, runs=30000, seed=1
    )
    return 100 * (run.stat("seeds_split") + run.stat("seeds_differing")) / run.stat("seeds")


def retraining(_: int) -> None:
    """The search starts from training images only; all that is measured is on test images."""
    training, test = lenet.digits(training=True), lenet.digits(training=False)
    with scratch() as folder:
        found = export(
            folder, LENETS, seed_inputs=TRAINING_DIGITS, max_seeds=10000, linf=LINF, runs=100000
        )
        count = len(found[1])
        before = [f"{accuracy(OnnxModule(path), test):.2f}" for path in LENETS]
        rows = [["None", *before, f"{split_share(LENETS):.1f}"]]
        for name in ("The training set alone", "Random", "FGSM", "Findings"):
            figures = []
            for seed in range(TRAININGS):
                torch.manual_seed(seed)
                paths, accuracies = [folder / path.name for path in LENETS], []
                for source, path in zip(LENETS, paths, strict=True):
                    model, chosen = OnnxModule(source), torch.randperm(len(training[1]))[:count]
                    some = training[0][chosen], training[1][chosen]
                    noisy = (
                        (some[0] + LINF / 255 * torch.randn_like(some[0]).sign()).clamp(0, 1),
                        some[1],
                    )
                    extra = (
                        fgsm(model, some)
                        if name == "FGSM"
                        else {"Random": noisy, "Findings": found}.get(name)
                    )
                    fine_tune(model, training, extra, steps=300)
                    model.save(path)
                    accuracies.append(accuracy(model, test))
                figures.append([*accuracies, split_share(paths)])
            rows.append(
                [
                    name,
                    *(
                        f"{statistics.mean(c):.2f} ± {statistics.stdev(c):.2f}"
                        for c in zip(*figures, strict=True)
                    ),
                ]
            )
    table(
        f"Fine-tuning with {count:,} more inputs",
        ["", "LeNet-1, %", "LeNet-4, %", "LeNet-5, %", "Seeds split, %"],
        rows,
    )


def structural_similarity(first: Tensor, second: Tensor) -> Tensor:
    """Of each image in `first` to each in `second`, with the whole image as the window."""
    a, b = first.flatten(1), second.flatten(1)
    mean_a, mean_b = a.mean(1, keepdim=True), b.mean(1)
    covariance = a @ b.T / a.shape[1] - mean_a * mean_b
    light = (2 * mean_a * mean_b + 1e-4) / (mean_a**2 + mean_b**2 + 1e-4)
    return light * (2 * covariance + 9e-4) / (a.var(1, keepdim=True) + b.var(1) + 9e-4)


def pollution(_: int) -> None:
    """The tracer is told neither class. Two baselines and a sound control follow."""
    inputs, labels = lenet.digits(training=True)
    torch.manual_seed(0)
    wrong = (labels == 9) & (torch.rand(len(labels)) < 0.3)
    polluted = labels.where(~wrong, 1)

    def row(name: str, flagged: Tensor) -> list[str]:
        hits = (flagged & wrong).sum().item()
        return [
            name,
            f"{flagged.sum():,}",
            f"{100 * hits / wrong.sum():.1f}",
            f"{100 * hits / flagged.sum().clamp_min(1):.1f}",
        ]

    with scratch() as folder:
        paths = [
            lenet.train(lenet.lenet5(), (inputs, y), 2, folder / f"{i}.onnx")
            for i, y in enumerate([labels, polluted, labels])
        ]
        clean, suspect, sound = map(OnnxModule, paths)
        np.save(folder / "seeds.npy", common.read_digits(DIGITS)[:5000])
        flags = {"seed_inputs": folder / "seeds.npy", "linf": 32, "runs": 100000}
        found = export(folder, paths[:2], **flags)[0]
        with scratch() as other:
            control = trace(clean, sound, export(other, paths[::2], **flags)[0], inputs, labels)
    result = trace(clean, suspect, found, inputs, polluted)
    pulled = found[
        (answers(clean, found).argmax(1) == 9) & (answers(suspect, found).argmax(1) == 1)
    ]
    likeness = structural_similarity(inputs, pulled).amax(1).where(polluted == 1, -1)
    rows = [
        row("trace_pollution.py", result.scores > 0),
        row(
            "Structural similarity, told the classes and the count",
            likeness >= likeness.topk(int(wrong.sum())).values[-1],
        ),
        row(
            "Wherever the clean model doubts the label",
            answers(clean, inputs).argmax(1) != polluted,
        ),
    ]
    table(
        f"{wrong.sum():,} nines labelled 1; mixtures named: {result.mixtures}",
        ["", "Flagged", "Recall, %", "Precision, %"],
        rows,
    )
    print(f"\nWith a sound model as the suspect, {(control.scores > 0).sum()} samples are flagged.")
