"""How far findings shrink, and whether the advice for a quantised model holds."""

import logging
import re
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper
from PIL import Image

from scripts.bench import common
from scripts.bench.common import DIGITS, INT8, LENETS, findings, fuzz, scratch, spread
from scripts.quantize import quantize


def minimize(trials: int) -> None:
    with scratch() as folder:
        fuzz(folder, models=LENETS, seed_inputs=DIGITS, max_seeds=1000, linf=32, runs=60000, seed=1)
        lines = findings(folder)
        before, after, seconds, replayed = [], [], [], 0
        for line in lines[:: max(1, len(lines) // (20 * trials))]:
            run = fuzz(
                folder, line["path"], models=LENETS, minimize_crash=1, exact_artifact_path="x"
            )
            first, last = map(float, re.findall(r"L1 distance ([\d.]+)", run.text))
            before.append(first)
            after.append(last)
            seconds.append(run.seconds)
            replayed += fuzz(folder, "x", models=LENETS).code == 77
    print(f"Minimising: L1 from {spread(before)} to {spread(after)},", end=" ")
    print(f"in {spread(seconds, 2)} s; {replayed} of {len(before)} replay")


def holding(files: list[Path], twin: Path) -> int:
    inputs = np.stack([np.asarray(Image.open(file)) for file in files])[:, None] / np.float32(255)
    scores = []
    for path in (INT8[0], twin):
        session = onnxruntime.InferenceSession(path)
        name = session.get_inputs()[0].name
        outputs = np.concatenate([session.run(None, {name: row[None]})[0] for row in inputs])
        scores.append(np.log(outputs + 1e-30) if outputs.min() >= 0 else outputs)
    rows, (a, b) = np.arange(len(files)), scores
    margins = np.minimum(a.max(1) - a[rows, b.argmax(1)], b.max(1) - b[rows, a.argmax(1)])
    return int((margins >= 0.1).sum())


def ranges_of(twin: Path) -> dict[str, list[dict[str, object]]]:
    """The twin's own activation scales, by the float model's names for those values."""
    graph = onnx.load(twin).graph
    constants = {one.name: numpy_helper.to_array(one) for one in graph.initializer}
    rounded = {n.input[0]: n.input[1:] for n in graph.node if n.op_type == "QuantizeLinear"}
    layers = [n.output[0] for n in graph.node if n.op_type in ("Conv", "Gemm", "Flatten")]
    nodes = onnx.load(INT8[0]).graph.node
    activated = {n.input[0]: n.output[0] for n in nodes if n.op_type == "Relu"}
    theirs = [n.output[0] for n in nodes if n.op_type in ("Conv", "Gemm", "Flatten")]
    return {
        activated.get(name, name): [
            {"scale": constants[rounded[layer][0]], "zero_point": constants[rounded[layer][1]]}
        ]
        for layer, name in zip(layers, theirs, strict=True)
    }


def requantize(_: int) -> None:
    """Other ranges alone end most findings, so the twin's are kept, and there is a control."""
    logging.disable(logging.WARNING)
    inputs = common.read_digits(common.TRAINING_DIGITS)[:200, None] / 255
    with scratch() as folder:
        limits = {"max_seeds": 1000, "linf": 32, "runs": 200000, "seed": 1}
        run = fuzz(folder, models=INT8, seed_inputs=DIGITS, explain=1, **limits)
        keep = re.findall(r"^KEEP_FLOAT: (.*)$", run.text, re.M)[0]
        files = [line["path"] for line in findings(folder)]
        print(f"lenet5-int8: {holding(files, INT8[1])} findings. Quantised again,", end="")
        for nodes in (keep, ""):
            excluded = [*filter(None, nodes.split(",")), "/softmax/Softmax"]
            settings = {"TensorQuantOverrides": ranges_of(INT8[1])}
            quantize(INT8[0], folder / "again.onnx", inputs, excluded, extra_options=settings)
            left = holding(files, folder / "again.onnx")
            print(f" {left} hold with {nodes or 'no layer'} in float;", end="")
    print()
