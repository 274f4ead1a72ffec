"""Each network in each form that ONNX Runtime's quantisers and optimiser give it."""

import functools
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from onnxruntime.transformers.float16 import convert_float_to_float16

from tests.harnesses.models.onnx.making import assert_matches, sizes
from tests.harnesses.models.torch import networks
from tests.support.probe import probe

pytestmark = pytest.mark.filterwarnings("ignore")
INPUTS = networks.sample(3, 8, 8).numpy()


def static(source, target, **settings):
    feeds = ({"x": row[None]} for row in INPUTS)
    reader = SimpleNamespace(get_next=lambda: next(feeds, None))
    # Without VNNI, the runtime's sums saturate unless the weights keep to 7 bits.
    quantization.quantize_static(source, target, reader, reduce_range=True, **settings)


def dynamic(source, target):
    quantization.quantize_dynamic(source, target, weight_type=QuantType.QUInt8)


def half(source, target):
    onnx.save(convert_float_to_float16(onnx.load(source)), target)


def optimised(source, target):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath, options.intra_op_num_threads = str(target), 1
    onnxruntime.InferenceSession(source, options)


UNSIGNED = {"activation_type": QuantType.QUInt8}
# How to make each form, and the largest error as a share of the largest output or of 1.
FORMS = {
    "qdq": (static, 0.05),
    "qdq-per-channel": (functools.partial(static, per_channel=True, **UNSIGNED), 0.05),
    "qdq-16-bit": (functools.partial(static, activation_type=QuantType.QUInt16), 0.05),
    "qoperator": (functools.partial(static, quant_format=QuantFormat.QOperator, **UNSIGNED), 0.05),
    "dynamic": (dynamic, 0.05),
    "fp16": (half, 0.01),
    "optimised": (optimised, 1e-4),
}


@pytest.fixture(scope="module", params=["Residual", "Mobile", "Transformer", "Recurrent"])
def original(request, tmp_path_factory):
    """From PyTorch's older, tracing exporter, with the batch fixed at 1."""
    torch.manual_seed(1)
    network = networks.ready(getattr(networks, request.param)())
    path = tmp_path_factory.mktemp("float") / f"{request.param}.onnx"
    example = (torch.from_numpy(INPUTS[:1]),)
    torch.onnx.export(network, example, path, input_names=["x"], opset_version=17, dynamo=False)
    return path, networks.check(network, path, torch.from_numpy(INPUTS))


@pytest.mark.parametrize("form", FORMS)
def test_a_twin_has_the_layers_and_about_the_gradient_of_its_original(original, form, tmp_path):
    (path, expected), (convert, bound) = original, FORMS[form]
    convert(path, tmp_path / "twin.onnx")
    result = probe(tmp_path / "twin.onnx", INPUTS, raw=True)
    assert_matches(result, bound)
    assert sizes(result) == sizes(expected)
    # There, attention's batch is the inner part of an axis, where widening cannot follow it.
    assert result.batches or (path.stem == "Transformer" and form in ("dynamic", "optimised"))
    ours, theirs = result.gradients.ravel(), expected.gradients.ravel()
    assert ours @ theirs > 0.8 * np.linalg.norm(ours) * np.linalg.norm(theirs)
