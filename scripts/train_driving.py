#!/usr/bin/env python3
"""Trains DeepXplore's three steering networks on frames of a drive.

    scripts/train_driving.py DATA OUTPUT [--angles FILE]

DATA holds frames.tar (a JPEG a frame, named by its time) and angles.csv (frame_id,steering_angle).
OUTPUT gets three ONNX models from N x 3 x 100 x 100 (pixel / 255) to an angle in radians, and
seeds/ (the held-out frames). Neighbouring frames are nearly equal, so the drive is cut into twenty
stretches of time. Every fifth is held out, and the frames beside it are dropped.
"""

import argparse
import csv
import io
import itertools
import math
import sys
import tarfile
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.outputs import check_replaceable, staged

SIDE = 100
STRETCHES = 20
BATCH = 32


@dataclass
class Frame:
    name: str
    file: bytes
    pixels: Tensor
    angle: float


class Dave(nn.Module):
    def __init__(self, convolutions: list[nn.Module], dense: list[nn.Module]) -> None:
        super().__init__()
        self.conv = nn.Sequential(*convolutions)
        self.dense = nn.Sequential(*dense)

    def forward(self, pixels: Tensor) -> Tensor:
        tangent: Tensor = self.dense(self.conv(pixels * 4 - 2).flatten(1))
        return 2 * tangent.atan()


def dave_orig() -> Dave:
    convolutions: list[nn.Module] = []
    for channels, following in itertools.pairwise([3, 24, 36, 48, 64, 64]):
        side, stride = (5, 2) if following < 64 else (3, 1)
        convolutions += [nn.Conv2d(channels, following, side, stride), nn.ReLU()]
    dense: list[nn.Module] = []
    for units, following in itertools.pairwise([1600, 1164, 100, 50, 10]):
        dense += [nn.Linear(units, following), nn.ReLU()]
    return Dave(convolutions, [*dense, nn.Linear(10, 1)])


def dave_norminit() -> Dave:
    """DAVE-orig, with the hidden dense layers drawn from a normal distribution."""
    model = dave_orig()
    for layer in list(model.dense)[:-1]:
        if isinstance(layer, nn.Linear):
            nn.init.trunc_normal_(layer.weight, std=0.1, a=-0.2, b=0.2)
    return model


def dave_dropout() -> Dave:
    convolutions: list[nn.Module] = []
    for channels, following in itertools.pairwise([3, 16, 32, 64]):
        convolutions += [nn.Conv2d(channels, following, 3), nn.ReLU(), nn.MaxPool2d(2)]
    dense: list[nn.Module] = [nn.Linear(6400, 500), nn.ReLU(), nn.Dropout(0.5)]
    dense += [nn.Linear(500, 100), nn.ReLU(), nn.Dropout(0.25)]
    return Dave(convolutions, [*dense, nn.Linear(100, 20), nn.ReLU(), nn.Linear(20, 1)])


NETWORKS = {"dave-orig": dave_orig, "dave-norminit": dave_norminit, "dave-dropout": dave_dropout}


def read_frames(folder: Path, angles_file: Path) -> list[Frame]:
    """In order of time."""
    with angles_file.open(newline="", encoding="utf-8-sig") as table:
        angles = {row.get("frame_id"): row.get("steering_angle") for row in csv.DictReader(table)}
    frames = []
    with tarfile.open(folder / "frames.tar") as archive:
        for member in archive:
            if (file := archive.extractfile(member)) is None:
                continue
            path, content = Path(member.name), file.read()
            if not (angle := angles.get(path.stem)):
                sys.exit(f"error: {angles_file} has no steering_angle for {path.name}.")
            pixels = np.array(Image.open(io.BytesIO(content)).convert("RGB").resize((SIDE, SIDE)))
            frames.append(Frame(path.name, content, torch.tensor(pixels), float(angle)))
    if len(frames) < STRETCHES:
        sys.exit(f"error: {folder} holds {len(frames)} frames, too few to hold any out.")
    return sorted(frames, key=lambda frame: (len(frame.name), frame.name))


def split(frames: list[Frame]) -> tuple[list[Frame], list[Frame]]:
    """Frames to train on, and frames to hold out."""
    places = [(i * STRETCHES / len(frames) % 5, frame) for i, frame in enumerate(frames)]
    training = [frame for place, frame in places if not 1.9 <= place < 3.1]
    return training, [frame for place, frame in places if 2 <= place < 3]


def stack(frames: list[Frame]) -> tuple[Tensor, Tensor]:
    images = torch.stack([frame.pixels for frame in frames]).permute(0, 3, 1, 2) / 255
    return images, torch.tensor([[frame.angle] for frame in frames])


def train(model: Dave, frames: list[Frame], epochs: int) -> None:
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    steps = epochs * math.ceil(len(frames) / BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-3, total_steps=steps)
    for _ in range(epochs):
        for rows in torch.randperm(len(frames)).split(BATCH):
            images, angles = stack([frames[row] for row in rows.tolist()])
            # A mirrored road bends the other way, and light changes nothing.
            mirrored = torch.rand(len(rows)) < 0.5
            images[mirrored], angles[mirrored] = images[mirrored].flip(3), -angles[mirrored]
            images = (images * torch.empty(len(rows), 1, 1, 1).uniform_(0.7, 1.3)).clamp(0, 1)
            optimizer.zero_grad()
            nn.functional.mse_loss(model(images), angles).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
            schedule.step()
    model.eval()


def export(model: Dave, path: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model,
            (torch.zeros(1, 3, SIDE, SIDE),),
            path,
            dynamo=False,
            opset_version=17,
            input_names=["pixels"],
            output_names=["angle"],
            dynamic_axes={"pixels": {0: "batch"}, "angle": {0: "batch"}},
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--angles", type=Path, help="a table to use for DATA/angles.csv")
    parser.add_argument("--epochs", type=int, default=5)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    angles_file = arguments.angles or arguments.data / "angles.csv"
    try:
        frames = read_frames(arguments.data, angles_file)
    except (OSError, ValueError, tarfile.TarError) as error:
        sys.exit(f"error: cannot read the data in {arguments.data}: {str(error).splitlines()[0]}")
    training, held_out = split(frames)
    check_replaceable(arguments.output / f"{name}.onnx" for name in NETWORKS)
    with staged(arguments.output) as stage:
        (stage / "seeds").mkdir()
        for frame in held_out:
            (stage / "seeds" / frame.name).write_bytes(frame.file)

    images, angles = stack(held_out)
    mean = sum(frame.angle for frame in training) / len(training)
    trivial = (angles - mean).square().mean().sqrt()
    print(f"the mean angle: RMS error {trivial:.3f} on {len(held_out)} held-out frames", flush=True)
    for index, (name, make) in enumerate(NETWORKS.items()):
        torch.manual_seed(index)
        model = make()
        train(model, training, arguments.epochs)
        with staged(arguments.output) as stage:
            export(model, stage / f"{name}.onnx")
        with torch.no_grad():
            answers = torch.cat([model(batch) for batch in images.split(BATCH)])
        rms = (answers - angles).square().mean().sqrt()
        print(f"{name}.onnx: RMS error {rms:.3f}, {rms / trivial:.0%} of the mean's", flush=True)


if __name__ == "__main__":
    main()
