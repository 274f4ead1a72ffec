#!/usr/bin/env python3
"""Takes public models through real converters, and judges each pair with nothing planted.

    scripts/field_trial.py FOLDER [MODEL...]

Beside each verdict it prints what the runtimes show on the seeds without dxp-fuzz. FOLDER keeps
the twins and the logs. docs/field-trial.md says what the script needs.
"""

import argparse
import logging
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.bench import common
from scripts.trial.converters import CONVERTERS
from scripts.trial.models import SUBJECTS, Feed, Subject

EXPORTERS = ["torchscript-exporter", "dynamo-exporter"]
ON_ONNX = ["onnxscript", "onnxsim", "ort-optimiser", "static", "dynamic", "fp16", "openvino"]
PAIRS = {
    "resnet18": [*EXPORTERS, *ON_ONNX],
    "mobilenetv3": [*EXPORTERS, *ON_ONNX],
    "dinov2": [*EXPORTERS, "ort-optimiser", "dynamic", "4-bit", "fp16"],
    "wake-words": ON_ONNX,
    "ultraface": ON_ONNX,
    "selfie": ON_ONNX,
    "minilm": ["dynamo-exporter", *ON_ONNX, "4-bit"],
    "distilbert": ["dynamic", "4-bit", "fp16"],
    "wav2vec2": ["dynamic", "4-bit"],
    "pdf": ON_ONNX,
}
Runner = Callable[[Feed], Any]


def in_onnxruntime(file: Path) -> Runner:
    session = onnxruntime.InferenceSession(file)
    halves = {port.name for port in session.get_inputs() if port.type == "tensor(float16)"}
    return lambda feed: session.run(
        None, {name: x.astype(np.float16) if name in halves else x for name, x in feed.items()}
    )


def in_openvino(file: Path) -> Runner:
    import openvino

    compiled = openvino.compile_model(file, "CPU")
    return lambda feed: compiled(feed).to_tuple()


def in_pytorch(network: Any) -> Runner:
    return lambda feed: [network(*map(torch.from_numpy, feed.values())).detach().numpy()]


def plain_check(subject: Subject, reference: Runner, twin: Runner) -> str:
    """The first output's relative error at the median, and the answers that change."""
    both = [(reference(feed), [x.astype(np.float32) for x in twin(feed)]) for feed in subject.seeds]
    error = np.median([np.linalg.norm(b[0] - a[0]) / np.linalg.norm(a[0]) for a, b in both])
    return f"error {error:.2g}, {sum(subject.differs(*one) for one in both)} of {len(both)} change"


def try_pair(subject: Subject, converter: str, folder: Path) -> str:
    twin, reference = folder / f"{converter}.onnx", subject.file
    first = in_pytorch(subject.network) if converter in EXPORTERS else in_onnxruntime(reference)
    if converter in EXPORTERS and len(subject.seeds[0]) == 1:
        assert subject.network
        reference = folder / "reference.pt"
        with torch.no_grad():
            torch.jit.trace(subject.network, subject.example(), check_trace=False).save(reference)
    try:
        if converter != "openvino" and not twin.exists():
            CONVERTERS[converter](subject, twin)
    except Exception as error:
        return f"the converter fails: {' '.join(str(error).split())[:150]}"
    try:
        second = in_openvino(reference) if converter == "openvino" else in_onnxruntime(twin)
        plain = plain_check(subject, first, second)
    except Exception as error:
        plain = f"the runtime fails: {' '.join(str(error).split())[:150]}"
    word = f"{reference}:runtime=openvino" if converter == "openvino" else twin
    # Searches of large models are shorter.
    runs = len(subject.seeds) + int(np.clip(2e9 / subject.file.stat().st_size, 10, 300))
    found = folder / f"found-{converter}"
    shutil.rmtree(found, ignore_errors=True)
    flags = {"models": [reference, word], "runs": runs, "seed": 1, "artifact_prefix": f"{found}/"}
    done = subprocess.run(common.command(**subject.flags, **flags), capture_output=True, text=True)
    (folder / f"{converter}.log").write_text(done.stderr)
    verdict = re.search(r"^VERDICT: .* (\w+)$", done.stderr, re.M)
    return f"{verdict[1] if verdict else 'refused'} ({plain})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*", choices=list(PAIRS))
    parser.add_argument("--converter", help="try only this one")
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    onnxruntime.set_default_logger_severity(4)
    packages = ("torch", "transformers", "onnx", "onnxruntime", "onnxscript", "onnxsim", "openvino")
    print(common.hardware(), *(f"{name} {version(name)}" for name in packages), sep="; ")
    for name in given.models or PAIRS:
        folder = given.folder.resolve() / name
        folder.mkdir(parents=True, exist_ok=True)
        subject = SUBJECTS[name](folder)
        if not subject.file.exists():
            subject.export(subject.file, dynamo=subject.file.stem == "dynamo-exporter")
        for converter in PAIRS[name]:
            if given.converter in (None, converter):
                print(f"{name}, {converter}: {try_pair(subject, converter, folder)}", flush=True)


if __name__ == "__main__":
    main()
