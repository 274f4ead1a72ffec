"""The peer outside MNIST: the yardstick's batched PGD with bisection, in PyTorch, for any domain.

It attacks one model at a time, in passes of 1, 3, 10 and then 20 steps, and does not save or
confirm what it finds. A model that PyTorch cannot run is judged by ONNX Runtime alone.
"""

import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import onnxruntime
import torch
from torch import Tensor

from scripts.onnx_module import OnnxModule

Model = Callable[[Tensor], Tensor]


def load(path: Path, prepare: Model, threads: int) -> tuple[Model, bool]:
    """The model, and whether it has a gradient."""
    try:
        module = OnnxModule(path).requires_grad_(False)
    except NotImplementedError:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        session = onnxruntime.InferenceSession(path, options)
        name = session.get_inputs()[0].name
        return lambda x: torch.tensor(
            session.run(None, {name: prepare(x).contiguous().numpy()})[0]
        ), False
    return lambda x: module(prepare(x)), True


@dataclass
class Box:
    """Whole values between two bounds."""

    bounds: Callable[[Tensor], tuple[Tensor, Tensor]]

    def start(self, seeds: Tensor) -> Tensor:
        low, high = self.bounds(seeds)
        return (low + torch.rand_like(seeds) * (high - low)).round()

    def step(self, seeds: Tensor, x: Tensor, gradient: Tensor, steps: int) -> Tensor:
        low, high = self.bounds(seeds)
        reach = (high - seeds).maximum(seeds - low)
        return (x + (reach * min(1, 2 / steps)).round().clamp_min(1) * gradient.sign()).clamp(
            low, high
        )

    def between(self, near: Tensor, far: Tensor) -> Tensor:
        return ((near + far) / 2).round()


@dataclass
class Additions:
    """At most `most` of the addable features go from 0 to 1."""

    addable: Tensor
    most: int

    def start(self, seeds: Tensor) -> Tensor:
        return seeds

    def step(self, seeds: Tensor, x: Tensor, gradient: Tensor, steps: int) -> Tensor:
        best = (gradient * self.addable * (1 - x)).topk(self.most // steps)
        return x.scatter_add(1, best.indices, (best.values > 0).float())

    def between(self, near: Tensor, far: Tensor) -> Tensor:
        added = far - near
        return near + added * (added.cumsum(1) <= added.sum(1, keepdim=True) / 2)


@dataclass
class Peer:
    models: list[tuple[Model, bool]]
    domain: Box | Additions
    batch: int
    steering: bool = False

    def split(self, outputs: list[Tensor]) -> Tensor:
        if self.steering:
            low, high = torch.cat([one.view(-1, 1) for one in outputs], 1).aminmax(dim=1)
            return (high - low > 0.2) & (low <= 0) & (high >= 0)
        hit = torch.zeros(len(outputs[0]), dtype=torch.bool)
        for p, q in itertools.combinations(outputs, 2):
            a, b = p.argmax(1, keepdim=True), q.argmax(1, keepdim=True)
            hit |= (
                torch.minimum(p.gather(1, a) - p.gather(1, b), q.gather(1, b) - q.gather(1, a))[
                    :, 0
                ]
                >= 0.1
            )
        return hit

    def label(self, output: Tensor) -> Tensor:
        """For an angle, its side."""
        return (output.flatten() > 0).long() if self.steering else output.argmax(1)

    def loss(self, output: Tensor, labels: Tensor) -> Tensor:
        if self.steering:
            return output.flatten() * (1 - 2 * labels)
        mine = labels[:, None]
        return output.scatter(1, mine, -1e9).amax(1) - output.gather(1, mine)[:, 0]

    @torch.no_grad()
    def bisect(self, victim: int, near: Tensor, far: Tensor, labels: Tensor) -> Tensor:
        found, left, probe = torch.zeros(len(near), dtype=torch.bool), torch.arange(len(near)), far
        for _ in range(5):
            if not len(left):
                break
            outputs = [model(probe) for model, _ in self.models]
            hit = self.split(outputs)
            found[left[hit]] = True
            past = (self.label(outputs[victim]) != labels[left]).view(-1, *[1] * (far.dim() - 1))
            near, far, left = (
                near.where(past, probe)[~hit],
                probe.where(past, far)[~hit],
                left[~hit],
            )
            probe = self.domain.between(near, far)
        return found

    def attack(self, victim: int, seeds: Tensor, labels: Tensor, steps: int) -> Tensor:
        found, rows = torch.zeros(len(seeds), dtype=torch.bool), torch.arange(len(seeds))
        before = x = self.domain.start(seeds) if steps == 20 else seeds.clone()
        for step in range(steps + 1):
            own = self.models[victim][0](x.requires_grad_(step < steps))
            done = self.label(own) != labels[rows]
            found[rows[done]] = self.bisect(victim, before[done], x[done], labels[rows[done]])
            keep = ~found[rows]
            if step == steps or not keep.any():
                break
            (gradient,) = torch.autograd.grad(self.loss(own, labels[rows]).sum(), x)
            before, rows = x.detach()[keep], rows[keep]
            x = self.domain.step(seeds[rows], before, gradient[keep], steps)
        return found

    def run(self, seeds: Tensor, seconds: float) -> list[float]:
        """The time at which each seed was split. Judging the seeds counts; loading does not."""
        start, labels, open_seeds = time.monotonic(), [], []
        with torch.no_grad():
            for batch in seeds.split(self.batch):
                outputs = [model(batch.float()) for model, _ in self.models]
                labels.append(self.label(outputs[0]))
                open_seeds.append(~self.split(outputs))
        label, waiting = torch.cat(labels), torch.cat(open_seeds)
        times: list[float] = []
        victims = [place for place, (_, has_gradient) in enumerate(self.models) if has_gradient]
        for steps in itertools.chain([1, 3, 10], itertools.repeat(20)):
            for victim in victims:
                for rows in waiting.nonzero()[:, 0].split(self.batch):
                    if not len(rows) or time.monotonic() - start > seconds:
                        return times
                    found = self.attack(victim, seeds[rows].float(), label[rows], steps)
                    waiting[rows[found]] = False
                    times += [time.monotonic() - start] * int(found.sum())
        return times
