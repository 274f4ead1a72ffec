"""OpenVINO, for ONNX, TFLite and its own IR."""

import hashlib
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from . import litert
from .model import PROCESSES, Arrays, Opened, Options, Port, Refusal, choose, require
from .open_vino_ranges import input_quantization, output_quantization

PRECISIONS = {"f32": "float32", "bf16": "bfloat16", "f16": "float16"}


def run_compiled(compiled: Any, inputs: Arrays) -> tuple[Any, ...]:
    # A model that was cut short may have lost an input.
    feed = {port: inputs[name] for port in compiled.inputs for name in port.names & inputs.keys()}
    return tuple(compiled(feed or list(inputs.values())).to_tuple())


def as_black_box(path: str, model: Any, opened: Opened) -> Opened:
    if len(model.inputs) != 1:
        raise Refusal(f"has {len(model.inputs)} inputs, and {opened.black_box_reason}.")
    port = model.input(0)
    shape = [size.get_length() if size.is_static else -1 for size in port.partial_shape]
    opened.input = Port(type=np.dtype(port.element_type.to_dtype()).name, shape=shape)
    if taken := input_quantization(port):
        opened.input.scale, opened.input.zero_point = taken.scale, taken.zero_point
    names = [min(port.names, default=str(index)) for index, port in enumerate(model.outputs)]
    given = [output_quantization(port) for port in model.outputs]
    for port, quantization in zip(model.outputs, given, strict=True):
        if quantization is None and port.element_type.to_dtype() in (np.int8, np.uint8):
            raise Refusal("gives 8-bit scores with no single scale. Dequantise them in the model.")
    run = opened.run
    opened.run = lambda inputs: {
        name: quantization.dequantize(values) if quantization else values
        for name, quantization, values in zip(names, given, run(inputs), strict=True)
    }
    if (weights := Path(path).with_suffix(".bin")).exists():
        opened.identity = hashlib.sha256(weights.read_bytes()).hexdigest()
    return opened


def open_file(path: str, form: str, options: Options) -> Opened:
    # OpenVINO reports each import to its makers, unless it finds this package missing.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    openvino = require("openvino", "openvino")
    device = options.pop("device", "CPU").upper()
    settings: dict[str, Any] = {}
    if device == "CPU":
        settings = {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
    if precision := choose(options, "precision", {name: name for name in PRECISIONS}):
        settings["INFERENCE_PRECISION_HINT"] = precision
    settings |= {key: options.pop(key) for key in list(options) if key.isupper()}

    core = openvino.Core()
    model = core.read_model(path)
    compiled = core.compile_model(model, device, settings)
    # By default it computes in 16 bits wherever the device is faster so.
    used = precision or "f32"
    if "INFERENCE_PRECISION_HINT" in compiled.get_property("SUPPORTED_PROPERTIES"):
        used = compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()

    def run_onnx(part: bytes, inputs: Arrays) -> Any:
        return run_compiled(core.compile_model(core.read_model(part), device, settings), inputs)

    opened = Opened(
        f"OpenVINO {openvino.__version__.partition('-')[0]} ({device}, {used})",
        lambda inputs: run_compiled(compiled, inputs),
        precision=PRECISIONS.get(used, "float32"),
        processes=PROCESSES if device == "CPU" else 1,
        run_onnx=run_onnx,
    )
    if form == "onnx":
        opened.onnx_file = path
        return opened
    if form == "openvino":
        opened.black_box_reason = "we do not read OpenVINO's IR"
    elif not (find_spec("ai_edge_litert") and find_spec("onnx")):
        opened.black_box_reason = "reading it takes pip install ai-edge-litert onnx"
    elif litert.translate(path, opened):
        opened.witness = {"runtime": "litert", "kernels": "reference"}
        return opened
    return as_black_box(path, model, opened)
