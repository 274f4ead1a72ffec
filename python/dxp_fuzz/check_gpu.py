"""Checks a GPU against the CPU, and times a campaign on ResNet-50 beside batched PGD in PyTorch.

    python -m dxp_fuzz.check_gpu [--device cuda:N] [--seconds 60]

It downloads nothing: the weights are random, the twin's are moved a little, and the seeds are
smooth noise. It exits with 1 unless the GPU gives the CPU's scores, neurons and gradients.
"""

import argparse
import copy
import re
import sys
import time
import warnings

import torch
from torch import Tensor, nn

from .campaign import compare
from .process import InputError

BUDGET = 2  # In levels of a pixel.
MARGIN = 0.1
STEPS = 10


def convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs, momentum=1))


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.path = nn.Sequential(
            *(convolution(inputs, width, 1), nn.ReLU()),
            *(convolution(width, width, 3, stride), nn.ReLU()),
            convolution(width, 4 * width, 1),
        )
        changes = stride > 1 or inputs != 4 * width
        self.shortcut = convolution(inputs, 4 * width, 1, stride) if changes else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        # At full strength, random blocks would make the network chaotic, as no trained one is.
        return torch.relu(self.path(x) / 4 + self.shortcut(x))


def resnet50(images: Tensor) -> nn.Module:
    layers, inputs = [convolution(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)], 64
    for stage, blocks in enumerate((3, 4, 6, 3)):
        for block in range(blocks):
            layers.append(Bottleneck(inputs, 64 << stage, 2 if stage > 0 and block == 0 else 1))
            inputs = 256 << stage
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(inputs, 1000)]
    network = nn.Sequential(*layers, *head, nn.BatchNorm1d(1000, momentum=1))
    with torch.no_grad():
        network(images / 255)  # Sets the statistics of its normalisations.
    return network.eval().requires_grad_(False)


def moved(network: nn.Module) -> nn.Module:
    twin = copy.deepcopy(network)
    for weight in twin.parameters():
        weight.mul_(1 + 0.01 * torch.randn_like(weight))
    return twin


def split_by_pgd(
    models: list[nn.Module], seeds: Tensor, seconds: float, batch: int
) -> tuple[int, int]:
    """Returns how many seeds it splits, and how many inputs it runs for that."""
    split = torch.zeros(len(seeds), dtype=torch.bool, device=seeds.device)
    with torch.no_grad():
        labels, theirs = (
            torch.cat([m(x / 255) for x in seeds.split(batch)]).argmax(1) for m in models
        )
    runs, end = 0, time.monotonic() + seconds
    while time.monotonic() < end and len(rows := ((labels == theirs) & ~split).nonzero()[:, 0]):
        rows = rows[torch.randperm(len(rows))[:batch]]
        start, label = seeds[rows], labels[rows, None]
        x = (start + torch.randint_like(start, -BUDGET, BUDGET + 1)).clamp(0, 255)
        for _ in range(STEPS):
            x.requires_grad_()
            first, second = (model(x / 255) for model in models)
            ours, others = first.argmax(1, keepdim=True), second.argmax(1, keepdim=True)
            leads = first.gather(1, ours) - first.gather(1, others)
            leads = leads.minimum(second.gather(1, others) - second.gather(1, ours))
            split[rows] |= leads[:, 0] >= MARGIN
            gap = first.log_softmax(1).gather(1, label) - second.log_softmax(1).gather(1, label)
            [slope] = torch.autograd.grad(gap.sum(), x)
            x = (x.detach() + slope.sign()).clamp(start - BUDGET, start + BUDGET).clamp(0, 255)
            runs += len(rows)
    return int(split.sum()), runs


def report_agreement(log: str) -> bool:
    """Prints what the campaign measured as it loaded the models. Returns whether both agree."""
    on_gpu = re.findall(r"^INFO: (\S+ runs on cuda.*)$", log, re.MULTILINE)
    on_cpu = re.findall(r"^WARNING: (\S+ stays on the CPU.*)$", log, re.MULTILINE)
    agree = bool(on_gpu) and not on_cpu
    print(*on_gpu, *on_cpu, sep="\n")
    print("The GPU agrees with the CPU." if agree else "error: no GPU agreed with the CPU.")
    return agree


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--seconds", type=float, default=60, help="for each of the two searches")
    parser.add_argument("--seeds", type=int, default=512)
    parser.add_argument("--side", type=int, default=224, help="of an image, in pixels")
    given = parser.parse_args()
    if given.device != "cpu" and not torch.cuda.is_available():
        parser.exit(1, "error: PyTorch finds no GPU.\n")

    torch.manual_seed(0)
    coarse = torch.rand(given.seeds, 3, 7, 7) * 255
    seeds = nn.functional.interpolate(coarse, given.side, mode="bilinear").round()
    reference = resnet50(seeds[:16])
    models = [reference, moved(reference)]
    settings = {"seconds": given.seconds, "linf": BUDGET, "min_margin": MARGIN, "seed": 1}
    try:
        with warnings.catch_warnings(action="ignore"):
            result = compare(
                *models, seeds=seeds.byte(), device=given.device, print_final_stats=True, **settings
            )
    except InputError as error:
        parser.exit(1, f"error: {error}\n")
    agree = report_agreement(result.log)

    [ours] = re.findall(r"^stat::seeds_split: +(\d+)", result.log, re.MULTILINE)
    on_device = [model.to(given.device) for model in models]
    batch = 2 if given.device == "cpu" else 64
    theirs, runs = split_by_pgd(on_device, seeds.to(given.device), given.seconds, batch)
    print(f"In {given.seconds:g} s on {given.device}, of {given.seeds} seeds:")
    print(f"  dxp-fuzz splits {ours} in {result.runs:,} runs, loading and confirming included.")
    print(f"  Batched PGD splits {theirs} in {runs:,} runs of both models.")
    return int(not agree)


if __name__ == "__main__":
    sys.exit(main())
