#!/usr/bin/env python3
"""Judges saved findings again in Python, with PyTorch and ONNX Runtime and none of dxp-fuzz's code.

    scripts/recheck_findings.py ARTIFACT_FOLDER [--models a.pt2,b.onnx]

It prints a line for each finding, and exits with 1 unless all hold. PyTorch's loader may unpickle
parts of a .pt2 file, so use it only on models that you trust.
"""

import argparse
import itertools
import json
import math
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from recheck_runtimes import CannotCheck, open_model

# Another build of a runtime differs in the last bits.
TOLERANCE = 1e-3
LEAST_PROBABILITY = 1.2e-38

Json = dict[str, Any]


def reframe(path: Path, steps: Json) -> torch.Tensor:
    """The pixels of a PNG as height x width x channels, as the model wants them."""
    with Image.open(path) as file:
        height, width = steps["resize"] or (file.height, file.width)
        resized = file.resize((width, height), Image.Resampling.BILINEAR)
    image = torch.from_numpy(np.atleast_3d(np.array(resized, np.float64)))
    for axis, size in enumerate(steps["crop"] or []):
        image = image.narrow(axis, round((image.shape[axis] - size) / 2), size)
    image = image.repeat(1, 1, math.prod(steps["shape"]) // image.numel())
    return image.flip(2) if steps["bgr"] else image


def preprocess(path: Path, steps: Json) -> torch.Tensor:
    """The model's input for an artifact. Like dxp-fuzz, it works in double precision."""
    with path.open("rb") as file:
        is_image = file.read(4) == b"\x89PNG"
    values: torch.Tensor
    if is_image:
        values = reframe(path, steps)
    else:
        with np.load(path) as archive:
            values = torch.from_numpy(archive["input"].astype(np.float64))
    mean = torch.tensor(steps["mean"] or [0], dtype=torch.float64)
    std = torch.tensor(steps["std"] or [1], dtype=torch.float64)
    values = (values * steps["scale"] - mean) / std
    if is_image and steps["channels_first"]:
        values = values.permute(2, 0, 1)
    dtype = getattr(torch, steps["type"])
    if steps.get("input_scale"):
        values = (values / steps["input_scale"]).round() + steps["input_zero_point"]
        values = values.clamp(torch.iinfo(dtype).min, torch.iinfo(dtype).max)
    elif not dtype.is_floating_point:
        values = values.round()
    return values.reshape(steps["shape"]).contiguous().to(dtype=dtype)


def to_scores(output: Any, probabilities: bool) -> Any:
    """Log-probabilities up to a constant. A single output is the second of two classes."""
    scores = np.asarray(output, np.float64).ravel()
    if scores.size == 1:
        scores = np.array([1 - scores[0] if probabilities else 0, scores[0]])
    return np.log(np.maximum(scores, LEAST_PROBABILITY)) if probabilities else scores


def margin_of(scores: list[Any]) -> float:
    pairs = itertools.combinations(scores, 2)
    leads = (min(a.max() - a[b.argmax()], b.max() - b[a.argmax()]) for a, b in pairs)
    return float(max(leads, default=0))


def judge(finding: Json, folder: Path, load: Callable[[int, str], Any]) -> tuple[bool, str]:
    """Whether a finding holds, and what the models answered."""
    if finding.get("oracle", "top1") != "top1" or "changes" in finding:
        raise CannotCheck(f"{finding['artifact']}: only images and tensors under top1 are checked.")
    scores = []
    for index, model in enumerate(finding["models"]):
        run = load(index, json.dumps(model))
        values = preprocess(folder / finding["artifact"], model["preprocessing"])
        try:
            scores.append(to_scores(run(values), model["probabilities"]))
        except Exception as error:  # Each runtime has exceptions of its own.
            cause = str(error).strip().rpartition("\n")[2]
            return finding["kind"] in ("error", "seed"), f"{model['name']} fails: {cause}"
    for model, one in zip(finding["models"], scores, strict=True):
        if not np.isfinite(one).all():
            return finding["kind"] in ("nan", "seed"), f"{model['name']} gives NaN or Inf"
    labels, margin = [int(one.argmax()) for one in scores], margin_of(scores)
    holds = (
        finding["kind"] in ("disagreement", "seed")
        and labels == finding["labels"]
        and margin > max(0, finding["min_margin"] - TOLERANCE)
    )
    return holds, f"labels {labels}, margin {margin:.4f}"


def read_findings(folder: Path) -> list[Json]:
    """From the logs of all shards. A torn last line is left out."""
    logs = sorted(folder.glob("*findings*.jsonl"))
    if not logs:
        raise CannotCheck(f"{folder} holds no findings.jsonl.")
    lines = [json.loads(line) for log in logs for line in log.read_text().split("\n")[:-1]]
    return [line for line in lines if line["kind"] != "layer"]  # Those change no answer.


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", help="the files in the log's order, if they have moved")
    arguments = parser.parse_args(argv)
    paths = arguments.models.split(",") if arguments.models else []

    @cache
    def load(index: int, description: str) -> Any:
        return open_model(json.loads(description), paths[index] if paths else None)

    held = 0
    try:
        findings = read_findings(arguments.folder)
        for finding in findings:
            if len(paths) not in (0, len(finding["models"])):
                raise CannotCheck(f"--models must name {len(finding['models'])} files.")
            holds, answer = judge(finding, arguments.folder, load)
            print(f"{'holds ' if holds else 'BROKEN'} {finding['artifact']}: {answer}")
            held += holds
    except (CannotCheck, OSError, json.JSONDecodeError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    print(f"{held} of {len(findings)} findings hold.")
    return int(held < len(findings))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
