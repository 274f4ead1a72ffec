#!/usr/bin/env python3
"""Runs a model in OpenVINO for dxp-fuzz: an ONNX, TFLite or OpenVINO IR file.

    dxp-fuzz CORPUS SEEDS "-models=a.onnx,cmd:scripts/openvino_model.py a.onnx"

It needs `pip install openvino`. For another runtime, keep `serve` and replace `main`.
"""

import argparse
import io
import os
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np


def serve(example: Any, predict: Callable[[Any], Any]) -> None:
    """Sends an example batch of one input, then answers each batch until the input ends."""
    # Whatever a library prints from now on goes to stderr, not into the answers.
    with open(0, "rb") as requests, open(os.dup(1), "wb") as answers:
        os.dup2(2, 1)

        def send(array: Any) -> None:
            file = io.BytesIO()
            np.save(file, array)
            answers.write(file.getvalue())
            answers.flush()

        send(example)
        # Given a real file, NumPy would seek in it, which a pipe does not allow.
        stream: Any = SimpleNamespace(read=requests.read)
        while requests.peek(1):
            send(predict(np.lib.format.read_array(stream)))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model")
    parser.add_argument("--device", default="CPU")
    parser.add_argument("--precision", choices=["f32", "bf16", "f16"], help="default: the device's")
    arguments = parser.parse_args()

    import openvino

    core = openvino.Core()
    model = core.read_model(arguments.model)
    declared = model.input(0).partial_shape
    if any(size.is_dynamic for size in list(declared)[1:]):
        parser.error(f"{arguments.model} takes {declared}; only the batch may be dynamic.")
    shape = [1, *(size.get_length() for size in list(declared)[1:])]
    model.reshape(shape)
    settings = {"INFERENCE_PRECISION_HINT": arguments.precision} if arguments.precision else {}
    compiled = core.compile_model(model, arguments.device, settings)

    def predict(batch: Any) -> Any:
        # One input at a time, as in most deployments.
        return np.stack([compiled(row[None])[0].ravel() for row in batch])

    serve(np.zeros(shape, compiled.input(0).element_type.to_dtype()), predict)


if __name__ == "__main__":
    main()
