#!/usr/bin/env python3
"""Estimates steering angles from the frames of a car's front camera, for a drive that has none.

    scripts/estimate_angles.py FRAMES.tar ANGLES.csv

The frames are named by their time, and are about a tenth of a second apart. The table is for
scripts/train_driving.py --angles.
"""

import argparse
import sys
import tarfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

SIDE = 100
HORIZON = (0.1, 0.55)  # The share of the rows, from the top, that shows distant things.
MOST_PIXELS = 6
SMOOTHED_FRAMES = 9
USUAL_DEVIATION = 0.2


def sideways_shift(before: Tensor, after: Tensor) -> float:
    """How many pixels the distant scene moved to the right, as it does in a left turn."""
    top, bottom = (int(share * len(before)) for share in HORIZON)
    before, after = (image[top:bottom].diff(dim=1) for image in (before, after))
    windows = after.unfold(1, after.shape[1] - 2 * MOST_PIXELS, 1).transpose(0, 1)
    middle = before[:, MOST_PIXELS:-MOST_PIXELS]
    match = nn.functional.cosine_similarity(windows.flatten(1), middle.reshape(1, -1))
    peak = int(match[1:-1].argmax()) + 1
    left, best, right = match[peak - 1 : peak + 2].tolist()
    bend = 2 * best - left - right
    fraction = float(np.clip((right - left) / (2 * bend), -1, 1)) if bend > 0 else 0
    return peak + fraction - MOST_PIXELS


def estimate_angles(frames: list[Tensor]) -> list[float]:
    """An angle for each frame (height x width x 3), positive to the left.

    At a steady speed the shift is in proportion to the steering angle. The factor is unknown, so
    the angles are scaled to a deviation of 0.2 radians.
    """
    greys = [(frame.float().mean(2) + 8).log() for frame in frames]
    shifts = torch.tensor([*map(sideways_shift, greys, greys[1:])])
    reach = SMOOTHED_FRAMES // 2
    padded = nn.functional.pad(shifts[None], (reach, reach + 1), mode="replicate")[0]
    smooth = padded.unfold(0, SMOOTHED_FRAMES, 1).median(1).values
    angles: list[float] = (smooth * USUAL_DEVIATION / smooth.std().clamp(min=1e-6)).tolist()
    return angles


def read_frames(path: Path) -> dict[str, Tensor]:
    frames = {}
    with tarfile.open(path) as archive:
        for member in archive:
            if file := archive.extractfile(member):
                pixels = np.array(Image.open(file).convert("RGB").resize((SIDE, SIDE)))
                frames[Path(member.name).stem] = torch.tensor(pixels)
    return {name: frames[name] for name in sorted(frames, key=lambda name: (len(name), name))}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("frames", type=Path)
    parser.add_argument("table", type=Path)
    arguments = parser.parse_args()
    try:
        frames = read_frames(arguments.frames)
        if len(frames) < 2:
            sys.exit(f"error: {arguments.frames} holds fewer than two frames.")
        rows = zip(frames, estimate_angles(list(frames.values())), strict=True)
        with arguments.table.open("x") as table:
            table.write("frame_id,steering_angle\n")
            table.writelines(f"{name},{angle:.4f}\n" for name, angle in rows)
    except (OSError, tarfile.TarError) as error:
        cause = str(error).splitlines()[0]
        sys.exit(f"error: cannot turn {arguments.frames} into {arguments.table}: {cause}")


if __name__ == "__main__":
    main()
