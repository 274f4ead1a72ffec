#!/usr/bin/env python3
"""Quantises an ONNX model to int8 with ONNX Runtime, and leaves some nodes in float.

scripts/quantize.py float.onnx int8.onnx inputs.npy [--keep-float NODE,NODE]

The nodes are those of a KEEP_FLOAT line of `dxp-fuzz -explain=1`. The inputs calibrate the ranges,
and are in the model's own units, one a row.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnxruntime import quantization

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.outputs import check_replaceable, staged

ACTIVATIONS = {"Relu", "Clip"}


def quantize(
    source: Path, target: Path, inputs: NDArray[Any], keep: Sequence[str] = (), **settings: Any
) -> None:
    # Given a path, the quantiser would write over NAME-inferred.onnx beside it.
    model = onnx.load(source)
    graph = model.graph
    if unknown := set(keep) - {node.name for node in graph.node}:
        raise SystemExit(f"error: {source} has no node {', '.join(sorted(unknown))}.")
    # A layer includes its activation, which the quantiser would round before and after.
    outputs = {node.output[0] for node in graph.node if node.name in keep}
    activations = [n.name for n in graph.node if n.op_type in ACTIVATIONS and n.input[0] in outputs]
    feeds = ({graph.input[0].name: row[None].astype(np.float32)} for row in inputs)
    reader = SimpleNamespace(get_next=lambda: next(feeds, None))
    quantization.quantize_static(
        model, target, reader, nodes_to_exclude=[*keep, *activations], **settings
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("source", "target", "inputs"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--keep-float", default="", metavar="NODE,NODE")
    given = parser.parse_args()
    keep = [name for name in given.keep_float.split(",") if name]
    check_replaceable([given.target])
    with staged(given.target.parent) as stage:
        quantize(given.source, stage / given.target.name, np.load(given.inputs), keep)


if __name__ == "__main__":
    main()
