"""The converters that people use, with their default settings. Each writes a twin."""

from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

import onnx
import onnxruntime
from onnxruntime import quantization

from scripts.trial.models import Subject


def onnxscript(subject: Subject, twin: Path) -> None:
    from onnxscript import optimizer

    onnx.save(optimizer.optimize(onnx.load(subject.file)), twin)


def onnxsim(subject: Subject, twin: Path) -> None:
    from onnxsim import simplify

    onnx.save(simplify(onnx.load(subject.file))[0], twin)


def ort_optimiser(subject: Subject, twin: Path) -> None:
    """The highest level, which is the default, would tie the file to this processor."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(twin)
    onnxruntime.InferenceSession(subject.file, options)


def static(subject: Subject, twin: Path) -> None:
    feeds = iter(subject.calibration)
    reader = SimpleNamespace(get_next=lambda: next(feeds, None))
    quantization.quantize_static(onnx.load(subject.file), twin, reader)


def dynamic(subject: Subject, twin: Path) -> None:
    quantization.quantize_dynamic(onnx.load(subject.file), twin)


def four_bits(subject: Subject, twin: Path) -> None:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantiser = MatMulNBitsQuantizer(onnx.load(subject.file))
    quantiser.process()
    quantiser.model.save_model_to_file(str(twin))


def fp16(subject: Subject, twin: Path) -> None:
    from onnxruntime.transformers.float16 import convert_float_to_float16

    onnx.save(convert_float_to_float16(onnx.load(subject.file)), twin)


CONVERTERS: dict[str, Callable[[Subject, Path], None]] = {
    "torchscript-exporter": lambda subject, twin: subject.export(twin, dynamo=False),
    "dynamo-exporter": lambda subject, twin: subject.export(twin, dynamo=True),
    "onnxscript": onnxscript,
    "onnxsim": onnxsim,
    "ort-optimiser": ort_optimiser,
    "static": static,
    "dynamic": dynamic,
    "4-bit": four_bits,
    "fp16": fp16,
}
