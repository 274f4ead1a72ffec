"""Time and memory on the kinds of model that people ship, each with its int8 twin."""

import json
import os
import pty
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnxruntime
import torch

from scripts import export_models, export_text_model
from scripts.bench import common, workloads
from scripts.bench.common import ROOT, SHARED, THREADS, scratch, spread
from scripts.bench.workloads import Workload


@dataclass
class Watched:
    """A command that has run on a terminal."""

    text: str
    seconds: float
    megabytes: float
    loaded: float
    longest_silence: float


def watch(words: list[str]) -> Watched:
    # A child's peak begins at its parent's, so a small program stands between.
    words = ["env", "time", "--format=peak %M", *words]
    ours, theirs = pty.openpty()
    with scratch() as folder:
        times, text, loaded = [time.monotonic()], "", 0.0
        with subprocess.Popen(words, cwd=folder, stdout=theirs, stderr=theirs), suppress(OSError):
            os.close(theirs)
            while chunk := os.read(ours, 1 << 16):
                times.append(time.monotonic())
                text += chunk.decode(errors="replace")
                if not loaded and "INFO: Seed:" in text:
                    loaded = times[-1] - times[0]
    os.close(ours)
    silence = max(after - before for before, after in pairwise(times))
    return Watched(text, times[-1] - times[0], int(text.split()[-1]) / 1000, loaded, silence)


def campaign(workload: Workload, **flags: object) -> Watched:
    run = watch(common.command(**workload.arguments(threads=THREADS, **flags)))
    if "VERDICT" not in run.text:
        sys.exit(run.text)
    return run


def on_32_photos(stem: str) -> Workload:
    return replace(workloads.imagenet(stem), seeds=workloads.photos()[1])


def pairs() -> Iterator[tuple[str, Workload]]:
    for stem in workloads.CLASSIFIERS:
        yield stem, on_32_photos(stem)
    yield "distilbert", workloads.distilbert()


def ratios(ours: list[float], theirs: list[float], unit: str, digits: int = 1) -> str:
    shares = spread([a / b for a, b in zip(ours, theirs, strict=True)], 2)
    return f"{spread(ours, digits)} against {spread(theirs, digits)} {unit}, ratio {shares}"


def verdict(trials: int) -> None:
    """Our time is from start to exit, and the debugger's leaves out starting Python."""
    for stem in ("resnet18", "resnet50"):
        workload = on_32_photos(stem)
        files = map(str, [SHARED / "tools/debugger_peer.py", *workload.models, workload.seeds])
        words = [sys.executable, *files, f"--threads={THREADS}"]
        runs = [(campaign(workload, runs=0), watch(words)) for _ in range(trials)]
        seconds = [json.loads(peer.text.splitlines()[-2])["seconds"] for _, peer in runs]
        sizes = [[run.megabytes for run in side] for side in zip(*runs, strict=True)]
        print(f"{stem}: {ratios([ours.seconds for ours, _ in runs], seconds, 's')};", end=" ")
        print(ratios(sizes[0], sizes[1], "MB", 0), flush=True)


def open_and_run(models: list[Path]) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    start = time.monotonic()
    for model in models:
        session = onnxruntime.InferenceSession(model, options)
        feed = {
            port.name: np.ones((1, 16), np.int64)
            if "int64" in port.type
            else np.ones((1, *port.shape[1:]), np.float32)
            for port in session.get_inputs()
        }
        session.run(None, feed)
    return time.monotonic() - start


def loading(trials: int) -> None:
    """The limit is one second, and three times what ONNX Runtime takes."""
    for name, workload in pairs():
        limits, runs = [], []
        for _ in range(trials):
            limits.append(1 + 3 * open_and_run(workload.models))
            runs.append(campaign(workload, runs=0, max_seeds=3))
        silence = max(run.longest_silence for run in runs)
        print(f"{name}: {ratios([run.loaded for run in runs], limits, 's')};", end=" ")
        print(f"silent for at most {silence:.1f} s", flush=True)


def eager_rate(network: torch.nn.Module, shape: list[int]) -> float:
    inputs = torch.rand(8, *shape, requires_grad=True)

    def step() -> None:
        torch.autograd.grad(network(inputs)[:, 0].sum(), inputs)

    step()
    start, done = time.monotonic(), 0
    while time.monotonic() - start < 2:
        step()
        done += len(inputs)
    return done / (time.monotonic() - start)


def gradients(trials: int) -> None:
    torch.set_num_threads(THREADS)
    for name, workload in pairs():
        model, shape = workload.models[0], [3, 224, 224]
        network: torch.nn.Module
        if name == "distilbert":
            model, shape = model.with_stem("embedded"), [export_text_model.POSITIONS, 768]
            network = export_text_model.Logits(export_text_model.DEFAULT_MODEL, ["inputs_embeds"])
        else:
            network = export_models.load(workloads.CLASSIFIERS[name]).network
        network.requires_grad_(False)
        words = [str(one) for one in (ROOT / "build/dxp-gradients", model, *shape)]
        ours, theirs = [], []
        for _ in range(trials):
            ours.append(float(subprocess.check_output(words)))
            theirs.append(eager_rate(network, shape))
        print(f"{name}: {ratios(ours, theirs, 'inputs/s')}", flush=True)


def mobilenet(_: int) -> None:
    """Mends the int8 twin with its calibration photos, and counts its labels on the others."""
    os.environ.setdefault("DXP_FUZZ_PYTHON", sys.executable)
    stem = "mobilenetv3_small_100"
    workload, classifier = on_32_photos(stem), export_models.load(workloads.CLASSIFIERS[stem])
    feeds = [{"images": classifier.read_photo(one)} for one in workloads.photos()[2].iterdir()]

    def labels(model: Path) -> list[int]:
        session = onnxruntime.InferenceSession(model)
        return [session.run(None, feed)[0].argmax() for feed in feeds]

    with scratch() as folder:
        run = common.fuzz(folder, **workload.arguments(mend="mended.onnx"))
        print(f"{run.text[run.text.index('MENDED: ') :]}In {run.seconds:.0f} s")
        reference, twin = workload.models
        for model in (twin, folder / "mended.onnx"):
            same = np.equal(labels(model), labels(reference)).sum()
            share = model.stat().st_size / reference.stat().st_size
            print(
                f"{model.name}: the same label on {same} of {len(feeds)}; {share:.1%} of the size"
            )


def memory(_: int) -> None:
    """The limit is three times the files, and 500 MB."""
    for name, workload in pairs():
        limit = 3e-6 * sum(model.stat().st_size for model in workload.models) + 500
        run = campaign(workload, max_seeds=4, runs=40, artifact_prefix="found/")
        print(f"{name}: {run.megabytes:,.0f} MB of {limit:,.0f};", end=" ")
        print(f"silent for at most {run.longest_silence:.1f} s", flush=True)
    workload = workloads.imagenet()
    sizes = [campaign(workload, runs=0, max_seeds=count).megabytes for count in (20, 200)]
    seeds = 180 * 4e-6 * 3 * 224 * 224
    print(f"resnet18 grows by {sizes[1] - sizes[0]:.0f} MB with 180 more seeds of {seeds:.0f} MB")
