"""Conversions as users make them, and what a run says about the result."""

import logging
import re
from types import SimpleNamespace

import onnx
from onnxruntime import quantization
from onnxruntime.quantization import matmul_nbits_quantizer
from onnxruntime.transformers import float16

from tests.support.cli import ORIGINAL
from tests.support.faults import INPUTS

UINT8 = quantization.QuantType.QUInt8
logging.disable(logging.WARNING)  # The quantisers' advice.


def int8(path="int8.onnx", source=ORIGINAL, inputs=INPUTS, **settings):
    """Unsigned weights give the same answers on every processor."""
    proto = onnx.load(source)
    feeds = iter([{proto.graph.input[0].name: inputs}])
    reader = SimpleNamespace(get_next=lambda: next(feeds, None))
    settings = {"activation_type": UINT8, "weight_type": UINT8} | settings
    quantization.quantize_static(proto, path, reader, **settings)
    return path


def dynamic(path, source):
    """An LSTM's weights are signed whatever the type, and so must leave room for their sums."""
    proto = onnx.load(source)
    recurrent = any(node.op_type == "LSTM" for node in proto.graph.node)
    quantization.quantize_dynamic(proto, path, weight_type=UINT8, reduce_range=recurrent)
    return path


def weights_only(path, source, bits):
    config = matmul_nbits_quantizer.DefaultWeightOnlyQuantConfig(block_size=16, bits=bits)
    quantizer = matmul_nbits_quantizer.MatMulNBitsQuantizer(onnx.load(source), algo_config=config)
    quantizer.process()
    assert any(node.op_type == "MatMulNBits" for node in quantizer.model.model.graph.node)
    onnx.save(quantizer.model.model, path)
    return path


def fp16(path="fp16.onnx", source=ORIGINAL):
    onnx.save(float16.convert_float_to_float16(onnx.load(source), keep_io_types=True), path)
    return path


def verdicts(run):
    return dict(re.findall(r"^VERDICT: (.*) (\w+)$", run.text, re.M))


def verdict(run):
    """The word for the only twin."""
    [word] = re.findall(r"^VERDICT: .* (\w+)$", run.text, re.M)
    return word


def causes(run):
    return re.findall(r"^CAUSE: (.*)$", run.text, re.M)
