#!/usr/bin/env python3
"""Ranks the samples of a suspect model's training set by how likely their labels are wrong.

scripts/trace_pollution.py clean.onnx suspect.onnx findings.npz TRAIN ranking.csv

findings.npz is the export of a campaign on the two models, with -max_per_bucket=0. TRAIN is an NPZ
with x and y, or INPUTS,LABELS as NPY or IDX files. Images are given to the models as pixel / 255.
"""

import argparse
import math
import sys
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.labelled import answers, read_set
from scripts.onnx_module import OnnxModule
from scripts.outputs import check_replaceable, staged

NEIGHBOURS = 5
LEAST_PROBABILITY = 0.01
LEAST_RATIO = 50


@dataclass
class Trace:
    mixtures: list[tuple[int, int]]  # Each a true class, and the label that it was given.
    scores: Tensor  # For each sample. Above 0, it is flagged.
    likely: Tensor  # Its likely class.


def mixtures_of(clean: Tensor, suspect: Tensor) -> list[tuple[int, int]]:
    """From both models' scores on the findings. Sound models hesitate between the same classes.
    A wrong label leaves the suspect with a class in mind that the clean model rules out."""
    mixtures = []
    for true in clean.argmax(1).unique().tolist():
        rows = clean.argmax(1) == true
        own, other = clean[rows].log_softmax(1), suspect[rows].log_softmax(1)
        likely = other.median(0).values > math.log(LEAST_PROBABILITY)
        unexpected = (other - own).median(0).values > math.log(LEAST_RATIO)
        if rows.sum() >= NEIGHBOURS:
            mixtures += [(true, label) for label in (likely & unexpected).nonzero()[:, 0].tolist()]
    return mixtures


def likeness(samples: Tensor, references: Tensor) -> Tensor:
    """The mean cosine to the nearest few references, all as the clean model scores them."""
    first, second = (
        nn.functional.normalize(x - x.mean(1, keepdim=True)) for x in (samples, references)
    )
    return (first @ second.T).topk(min(NEIGHBOURS, len(second))).values.mean(1)


def trace(
    clean: nn.Module, suspect: nn.Module, findings: Tensor, inputs: Tensor, labels: Tensor
) -> Trace:
    """A sample is suspect if it is more like the findings of the class that was mixed in than like
    those that truly have that label, or that label's median sample."""
    marks, samples = answers(clean, findings), answers(clean, inputs)
    said, mixtures = marks.argmax(1), mixtures_of(marks, answers(suspect, findings))
    result = Trace(mixtures, torch.full((len(labels),), -2.0), labels.clone())
    for true, given in result.mixtures:
        rows = (labels == given).nonzero()[:, 0]
        if not len(rows):
            continue
        genuine = likeness(samples[rows], samples[rows].median(0, keepdim=True).values)
        if (said == given).any():
            genuine = genuine.maximum(likeness(samples[rows], marks[said == given]))
        pulled = marks[said == true]
        scores = likeness(samples[rows], pulled) - genuine
        result.likely[rows[scores > result.scores[rows].clamp_min(0)]] = true
        result.scores[rows] = result.scores[rows].maximum(scores)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in ("clean", "suspect", "findings", "train", "ranking"):
        parser.add_argument(name)
    given = parser.parse_args()
    ranking = Path(given.ranking)
    check_replaceable([ranking])
    inputs, labels = read_set(given.train)
    try:
        models = OnnxModule(Path(given.clean)), OnnxModule(Path(given.suspect))
        result = trace(*models, read_set(given.findings)[0], inputs, labels)
    except (OSError, RuntimeError) as error:
        sys.exit(f"error: cannot run {given.clean} and {given.suspect}: {error}.")
    lines = ["row,label,likely_label,score,flagged"]
    for row in result.scores.argsort(descending=True, stable=True).tolist():
        score = result.scores[row].item()
        lines.append(f"{row},{labels[row]},{result.likely[row]},{score:.4f},{int(score > 0)}")
    with staged(ranking.parent) as stage:
        (stage / ranking.name).write_text("\n".join(lines) + "\n")
    for true, label in result.mixtures:
        count = ((result.likely == true) & (labels == label)).sum()
        print(f"{count} samples with the label {label} look like class {true}.")
    if not result.mixtures:
        print("The findings show no class mixed into another, so no sample is flagged.")


if __name__ == "__main__":
    main()
