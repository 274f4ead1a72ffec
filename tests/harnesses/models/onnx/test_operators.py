"""Single operators against ONNX Runtime: at borders, in old opsets, and outside ONNX's domain."""

from itertools import product

import numpy as np
import onnx
import pytest

from tests.harnesses.models.onnx.making import model, node, random, run_runtime
from tests.support.probe import evaluate

IMAGE = random(2, 3, 7, 6)
STEP, MIDDLE = np.float32(0.05), np.uint8(120)


def case(op, *inputs, opset=21, outputs="y", **attributes):
    weights = {f"in{i}": value for i, value in enumerate(inputs) if value is not None}
    names = ",".join("" if value is None else f"in{i}" for i, value in enumerate(inputs))
    declared = [onnx.ValueInfoProto(name=name) for name in outputs.split(",")]
    return model([node(op, names, outputs, **attributes)], [], weights, declared, opset)


def floats(*values):
    return np.array(values, np.float32)


def octets(*shape, seed=0):
    return np.random.default_rng(seed).integers(100, 140, shape, np.uint8)


def paddings():
    yield from ({"pads": pads} for pads in ([0, 0, 0, 0], [1, 1, 1, 1], [0, 1, 1, 0], [1, 0, 1, 1]))
    yield from ({"auto_pad": mode} for mode in ("SAME_UPPER", "SAME_LOWER", "VALID"))


def pooling():
    for kernel, stride, padding, ceil in product([2, 3], [1, 2], paddings(), [0, 1]):
        window = {"kernel_shape": [kernel, 3], "strides": [stride, 2], "ceil_mode": ceil} | padding
        yield case("MaxPool", IMAGE, **window)
        yield case("AveragePool", IMAGE, count_include_pad=0, **window)
        yield case("AveragePool", IMAGE, count_include_pad=1, opset=18, **window)
        # From opset 19 the runtime miscounts uneven padding, against ONNX's definition.
        if len(set(padding.get("pads", []))) == 1:
            yield case("AveragePool", IMAGE, count_include_pad=1, **window)
    yield case("MaxPool", IMAGE, kernel_shape=[2, 2], dilations=[2, 3], pads=[1, 1, 1, 1])
    yield case("MaxPool", IMAGE[0], kernel_shape=[3], strides=[2], pads=[2, 1], ceil_mode=1)


def convolution():
    for kernel, stride, padding in product([1, 2, 3], [1, 2, 3], paddings()):
        settings = {"strides": [stride, 1]} | padding
        yield case("Conv", IMAGE, random(4, 3, kernel, 2), random(4), **settings)
        if kernel >= stride:
            yield case("ConvTranspose", IMAGE, random(3, 4, kernel, 2), random(4), **settings)


def resizing():
    places = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "asymmetric"]
    roundings = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
    modes = [{"mode": "nearest", "nearest_mode": rounding} for rounding in roundings]
    modes += [{"mode": "linear"}, {"mode": "cubic"}, {"mode": "cubic", "exclude_outside": 1}]
    for place, mode in product([*places, "align_corners"], modes):
        settings = {"coordinate_transformation_mode": place} | mode
        for scales in ([2, 2], [0.5, 0.5], [1.5, 0.7]):
            yield case("Resize", IMAGE, None, floats(1, 1, *scales), **settings)
        for size in ([14, 9], [3, 1], [7, 4]):
            yield case("Resize", IMAGE, None, None, [2, 3, *size], **settings)


def old_opsets():
    for mode in ("nearest", "linear"):
        yield case("Upsample", IMAGE, scales=[1.0, 1.0, 2.0, 1.5], mode=mode, opset=7)
        yield case("Upsample", IMAGE, floats(1, 1, 2, 3), mode=mode, opset=9)
        yield case("Resize", IMAGE, floats(1, 1, 0.6, 1.5), mode=mode, opset=10)
    for mode in ("constant", "reflect", "edge"):
        yield case("Pad", IMAGE, pads=[0, 0, 2, 1, 0, 0, 0, 3], mode=mode, value=2.0, opset=7)
    yield case("Slice", IMAGE, starts=[1, -3], ends=[100, -1], axes=[1, 3], opset=9)
    yield case("Clip", IMAGE, min=0.0, max=0.5, opset=7)
    yield case("Softmax", IMAGE, axis=2, opset=11)
    yield case("Squeeze", IMAGE[:1, :1], axes=[1], opset=11)
    yield case("Unsqueeze", IMAGE, axes=[-1, 1], opset=11)
    yield case("Split", IMAGE, split=[2, 5], axis=2, outputs="y,z", opset=11)
    yield case("ReduceSum", IMAGE, axes=[1, -1], keepdims=0, opset=11)
    yield case("TopK", IMAGE, k=2, outputs="y,z", opset=9)


def recurrence():
    lengths = np.array([5, 2, 4], np.int32)
    for (op, gates), way in product([("RNN", 1), ("GRU", 3), ("LSTM", 4)], ["reverse", "both"]):
        ways, direction = (2, "bidirectional") if way == "both" else (1, way)
        weights = random(ways, 4 * gates, 2), random(ways, 4 * gates, 4), random(ways, 8 * gates)
        given = random(5, 3, 2), *weights, lengths, random(ways, 3, 4)
        settings = {"hidden_size": 4, "direction": direction, "outputs": "y,h"}
        yield case(op, *given, **settings)
        yield case(op, *given, clip=0.5, **settings)
        if op == "GRU":
            yield case(op, *given, linear_before_reset=1, **settings)
        if op == "LSTM":
            yield case(op, *given, random(ways, 3, 4), random(ways, 12), input_forget=1, **settings)


def sequences():
    for stack in (0, 1):
        nodes = [node("SplitToSequence", "x", "parts", axis=1)]
        nodes.append(node("ConcatFromSequence", "parts", axis=-1, new_axis=stack))
        yield model(nodes, [], {"x": IMAGE})


def classical():
    rows, ml = random(4, 3), "ai.onnx.ml."
    yield case(ml + "Scaler", rows, offset=[1.0, 2.0, 3.0], scale=[0.5, 2.0, -1.0])
    yield from (case(ml + "Normalizer", rows, norm=norm) for norm in ("MAX", "L1", "L2"))
    gaps = np.where(rows > 0, rows, np.nan)
    yield case(ml + "Imputer", gaps, imputed_value_floats=[7.0], replaced_value_float=np.nan)
    line = {"coefficients": random(6).tolist(), "intercepts": [0.5, -1.0]}
    yield case(ml + "LinearRegressor", rows, targets=2, **line)
    for transform in ("NONE", "SOFTMAX", "LOGISTIC"):
        settings = {"classlabels_ints": [4, 9], "post_transform": transform} | line
        yield case(ml + "LinearClassifier", rows, outputs="y,z", **settings)


def fused():
    rows, weight, bias, ms = random(1, 4, 32), random(32, 5), random(32), "com.microsoft."
    yield from (case(ms + op, rows) for op in ("Gelu", "FastGelu", "QuickGelu"))
    yield from (case(ms + op, rows, bias) for op in ("BiasGelu", "FastGelu"))
    clip = {"activation": "Clip", "activation_params": [0.0, 1.0]}
    yield case(ms + "FusedConv", IMAGE, random(4, 3, 2, 2), random(4), **clip)
    yield case(ms + "FusedGemm", rows[0], weight, activation="LeakyRelu", activation_alpha=0.2)
    yield case(ms + "FusedMatMul", rows, weight.T, transB=1, alpha=0.5)
    yield case(ms + "SkipLayerNormalization", rows, rows**2, bias, bias, bias, epsilon=1e-5)
    steps, scales = octets(32, 5), random(5) ** 2
    yield case(ms + "DynamicQuantizeMatMul", rows, steps, scales, octets(5), random(5))
    yield case(ms + "MatMulIntegerToFloat", octets(4, 32), steps, STEP, STEP, MIDDLE, MIDDLE)
    for zeros in ([], [octets(5)]):
        packed = octets(5, 2, 8), random(10), *zeros
        yield case(ms + "MatMulNBits", rows, *packed, K=32, N=5, bits=4, block_size=16)
    yield case(ms + "QuantizeLinear", rows, STEP, MIDDLE)
    yield case(ms + "DequantizeLinear", steps, STEP, MIDDLE)


def quantised():
    out, ms = (np.float32(0.031), np.uint8(100)), "com.microsoft.QLinear"
    a, b = ((octets(1, 4, 5, 3, seed=seed), STEP, MIDDLE) for seed in (0, 1))
    yield from (case(ms + op, *a, *b, *out) for op in ("Add", "Mul"))
    yield case(ms + "Sigmoid", *a, *out)
    yield case(ms + "LeakyRelu", *a, *out, alpha=0.3)
    yield case(ms + "Concat", *out, *a, *b, axis=2)
    yield case(ms + "Where", a[0] > 125, *a, *b, *out)
    for last in (0, 1):
        yield case(ms + "GlobalAveragePool", *a, *out, channels_last=last)
        yield case(ms + "AveragePool", *a, *out, kernel_shape=[2, 2], channels_last=last)
    for opset in (11, 13):
        proto = case(ms + "Softmax", *a, np.float32(1 / 256), np.uint8(0), axis=1)
        proto.graph.node[0].attribute.append(onnx.helper.make_attribute("opset", opset))
        yield proto
    factors = octets(2, 3), STEP, MIDDLE, octets(4, 3), random(4) ** 2 / 9, np.full(4, MIDDLE)
    yield case("com.microsoft.QGemm", *factors, np.int32([5, 90, -70, 0]), *out, transB=1)


@pytest.mark.parametrize(
    "family",
    [
        pooling,
        convolution,
        resizing,
        old_opsets,
        recurrence,
        sequences,
        classical,
        fused,
        quantised,
    ],
)
def test_operators_match_the_runtime(family):
    models, wrong = list(family()), []
    # Integer kernels may round a result to the neighbouring step.
    tolerance = {"atol": 1 if family is quantised else 1e-4, "rtol": 1e-4}
    for proto, ours in zip(models, evaluate(models), strict=True):
        if isinstance(ours, str) or not all(
            one.shape == other.shape and np.allclose(one, other, **tolerance)
            for one, other in zip(ours, run_runtime(proto), strict=True)
        ):
            wrong.append(onnx.helper.printable_node(proto.graph.node[0]))
    assert wrong == []
