"""TFLite files that are built here: each operator against LiteRT, and the verdict on twins."""

from pathlib import Path

import flatbuffers
import numpy as np
import onnxruntime
import pytest
from ai_edge_litert import schema_py_generated as schema
from dxp_fuzz import compare
from dxp_fuzz.runtimes import litert
from dxp_fuzz.runtimes.tflite_operators import OPERATORS

from tests.harnesses.models.onnx.making import random

SAME, VALID = schema.Padding.SAME, schema.Padding.VALID
RELU6 = {"fusedActivationFunction": schema.ActivationFunctionType.RELU6}
MAP = [1, 6, 5, 4]


class File:
    def __init__(self, shape, scaling=None):
        self.graph = schema.SubGraphT(tensors=[], operators=[])
        self.model = schema.ModelT(3, [], [self.graph], buffers=[schema.BufferT()])
        self.graph.inputs = [self.tensor(shape, "int8" if scaling else "float32", scaling)]

    def tensor(self, shape, kind, scaling=None, name=None, buffer=0):
        name = name or f"t{len(self.graph.tensors)}"
        tensor = schema.TensorT(list(shape), getattr(schema.TensorType, kind.upper()), buffer, name)
        if scaling:
            scale, zero_point, axis = scaling
            tensor.quantization = schema.QuantizationParametersT(
                scale=np.ravel(scale).tolist(),
                zeroPoint=[zero_point] * np.size(scale),
                quantizedDimension=axis,
            )
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def constant(self, array, scaling=None):
        self.model.buffers.append(schema.BufferT(np.frombuffer(array.tobytes(), np.uint8)))
        buffer = len(self.model.buffers) - 1
        return self.tensor(array.shape, array.dtype.name, scaling, buffer=buffer)

    def add(self, kind, inputs, shapes, options=None, dtype="float32", scaling=None, name=None):
        code = getattr(schema.BuiltinOperator, kind)
        self.model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), builtinCode=code))
        inputs = [one if isinstance(one, int) else self.constant(one) for one in inputs]
        outputs = [self.tensor(shape, dtype, scaling, name) for shape in shapes]
        operator = schema.OperatorT(len(self.model.operatorCodes) - 1, inputs, outputs)
        for table, fields in (options or {}).items():
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{table}Options")
            operator.builtinOptions = getattr(schema, f"{table}OptionsT")(**fields)
        self.graph.operators.append(operator)
        self.graph.outputs = outputs
        return outputs[0]

    def save(self, path):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        Path(path).write_bytes(builder.Output())
        return path


def ints(*values):
    return np.int32(values)


X = None  # Stands for the operator's input.
STRIDED = {"padding": SAME, "strideH": 2, "strideW": 2}
POOL = {"Pool2D": STRIDED | {"filterHeight": 3, "filterWidth": 2}}
PADS = ints([0, 0], [1, 2], [2, 0], [0, 1])
CENTRES, CORNERS = {"halfPixelCenters": True}, {"alignCorners": True}
UNARY = "ABS CEIL COS ELU EXP FLOOR GELU HARD_SWISH LOG LOGISTIC LOG_SOFTMAX NEG RELU RELU6 ROUND"
UNARY += " RELU_0_TO_1 RELU_N1_TO_1 RSQRT SIN SQRT SQUARE TANH"
BINARY = "ADD DIV MAXIMUM MINIMUM MUL POW PRELU SQUARED_DIFFERENCE SUB"
CASES = [
    *((kind, [X], [MAP], {}) for kind in UNARY.split()),
    *((kind, [X, random(5, 4)], [MAP], {}) for kind in BINARY.split()),
    ("ADD", [X, X], [MAP], {"Add": RELU6}),
    ("ARG_MAX", [X, ints(3)], [[1, 6, 5]], {"ArgMax": {"outputType": schema.TensorType.INT32}}),
    ("AVERAGE_POOL_2D", [X], [[1, 3, 3, 4]], POOL),
    ("BATCH_MATMUL", [X, X], [[1, 6, 5, 5]], {"BatchMatMul": {"adjY": True}}),
    ("CAST", [X], [MAP], {}),
    ("CONCATENATION", [X, X], [[1, 6, 5, 8]], {"Concatenation": {"axis": -1}}),
    ("CONV_2D", [X, random(3, 3, 2, 4), random(3)], [[1, 3, 3, 3]], {"Conv2D": STRIDED | RELU6}),
    (
        "CONV_2D",
        [X, random(6, 2, 2, 2), random(6)],
        [[1, 4, 4, 6]],
        {"Conv2D": {"padding": VALID, "strideH": 1, "strideW": 1, "dilationHFactor": 2}},
    ),
    (
        "DEPTHWISE_CONV_2D",
        [X, random(1, 3, 3, 8), random(8)],
        [[1, 3, 3, 8]],
        {"DepthwiseConv2D": STRIDED | {"depthMultiplier": 2}},
    ),
    ("DEPTH_TO_SPACE", [X], [[1, 12, 10, 1]], {"DepthToSpace": {"blockSize": 2}}),
    ("EMBEDDING_LOOKUP", [ints(0, 0), X], [[2, 6, 5, 4]], {}),
    ("EXPAND_DIMS", [X, ints(1)], [[1, 1, 6, 5, 4]], {}),
    ("FULLY_CONNECTED", [X, random(3, 120), random(3)], [[1, 3]], {"FullyConnected": RELU6}),
    (
        "FULLY_CONNECTED",
        [X, random(3, 4), -1],
        [[1, 6, 5, 3]],
        {"FullyConnected": {"keepNumDims": True}},
    ),
    ("GATHER", [X, ints(3, 0)], [[1, 6, 2, 4]], {"Gather": {"axis": 2}}),
    ("L2_NORMALIZATION", [X], [MAP], {}),
    ("LEAKY_RELU", [X], [MAP], {"LeakyRelu": {"alpha": 0.3}}),
    ("MAX_POOL_2D", [X], [[1, 3, 3, 4]], POOL),
    ("MEAN", [X, ints(1, 2)], [[1, 4]], {"Reducer": {}}),
    ("MEAN", [X, ints(2, 1)], [[1, 1, 1, 4]], {"Reducer": {"keepDims": True}}),
    *(
        (kind, [X, ints(-1)], [[1, 6, 5]], {"Reducer": {}})
        for kind in ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD")
    ),
    ("MIRROR_PAD", [X, PADS], [[1, 9, 7, 5]], {"MirrorPad": {}}),
    ("PACK", [X, X], [[1, 6, 2, 5, 4]], {"Pack": {"valuesCount": 2, "axis": 2}}),
    ("PAD", [X, PADS], [[1, 9, 7, 5]], {}),
    ("PADV2", [X, PADS, np.array(7, np.float32)], [[1, 9, 7, 5]], {}),
    ("RESHAPE", [X, ints(1, -1, 4)], [[1, 30, 4]], {}),
    *(
        (kind, [X, ints(9, 8)], [[1, 9, 8, 4]], {table: fields})
        for kind, table in (
            ("RESIZE_BILINEAR", "ResizeBilinear"),
            ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"),
        )
        for fields in ({}, CENTRES, CORNERS)
    ),
    ("SHAPE", [X], [[4]], {"Shape": {"outType": schema.TensorType.INT32}}),
    ("SLICE", [X, ints(0, 1, 2, 0), ints(1, -1, 2, 3)], [[1, 5, 2, 3]], {}),
    ("SOFTMAX", [X], [MAP], {"Softmax": {"beta": 0.5}}),
    ("SPACE_TO_DEPTH", [random(1, 4, 2, 3)], [[1, 2, 1, 12]], {"SpaceToDepth": {"blockSize": 2}}),
    ("SPLIT", [ints(3), X], [[1, 6, 5, 2]] * 2, {"Split": {"numSplits": 2}}),
    (
        "SPLIT_V",
        [X, ints(1, -1), ints(2)],
        [[1, 6, 1, 4], [1, 6, 4, 4]],
        {"SplitV": {"numSplits": 2}},
    ),
    ("SQUEEZE", [X], [[6, 5, 4]], {"Squeeze": {}}),
    (
        "STRIDED_SLICE",
        [X, ints(0, -2, 0, 1), ints(1, -1, 0, 0), ints(1, 1, -2, 1)],
        [[1, 3, 3]],
        {"StridedSlice": {"beginMask": 4, "endMask": 12, "shrinkAxisMask": 2}},
    ),
    ("TILE", [X, ints(1, 2, 1, 1)], [[1, 12, 5, 4]], {}),
    ("TRANSPOSE", [X, ints(0, 3, 1, 2)], [[1, 4, 6, 5]], {}),
    ("TRANSPOSE", [X, ints(0, 2, 1, 3)], [[1, 5, 6, 4]], {}),
    (
        "TRANSPOSE_CONV",
        [ints(1, 12, 10, 2), random(2, 3, 4, 4), X, random(2)],
        [[1, 12, 10, 2]],
        {"TransposeConv": STRIDED},
    ),
    ("UNPACK", [X], [[1, 6, 5]] * 4, {"Unpack": {"num": 4, "axis": 3}}),
]


def test_every_operator_has_a_case():
    assert OPERATORS.keys() - {case[0] for case in CASES} == {"QUANTIZE", "DEQUANTIZE"}


@pytest.mark.parametrize("after_pooling", [False, True])
@pytest.mark.parametrize(
    ("kind", "inputs", "shapes", "options"),
    CASES,
    ids=lambda one: one if isinstance(one, str) else "",
)
def test_an_operator_gives_what_litert_gives(kind, inputs, shapes, options, after_pooling):
    file, x = File(MAP), 0
    if after_pooling:  # The map then lies channels-first.
        ones = dict.fromkeys(["strideH", "strideW", "filterHeight", "filterWidth"], 1)
        x = file.add("MAX_POOL_2D", [x], [MAP], {"Pool2D": ones})
    dtype = "int32" if kind in ("ARG_MAX", "CAST", "SHAPE") else "float32"
    file.add(kind, [x if one is X else one for one in inputs], shapes, options, dtype)
    opened = litert.open_file(file.save("a.tflite"), "tflite", {"kernels": "builtin"})
    values = 4 * random(*MAP)
    feed = {"t0": np.abs(values) if kind in ("LOG", "POW", "RSQRT", "SQRT") else values}
    ours = onnxruntime.InferenceSession(opened.translation).run(None, feed)
    for actual, expected in zip(ours, opened.run(feed), strict=True):
        np.testing.assert_allclose(actual, expected, 1e-4, 1e-4, strict=True)


def network(path, bits, wrong_scale=1):
    """Two convolutions and a dense layer, with weights in 32, 16 or 8 bits. With 8, all is int8."""
    ranges = [(scale, -128, 0) if bits == 8 else None for scale in (1 / 255, 0.016, 0.024)]
    ranges.append((0.04, 0, 0) if bits == 8 else None)
    file, x = File([1, 8, 8, 3], ranges[0]), 0
    relu = {"fusedActivationFunction": schema.ActivationFunctionType.RELU}
    layers = [
        ("conv", "CONV_2D", (8, 3, 3, 3), 0, [1, 4, 4, 8], {"Conv2D": STRIDED | relu}),
        (
            "depthwise",
            "DEPTHWISE_CONV_2D",
            (1, 3, 3, 8),
            3,
            [1, 2, 2, 8],
            {"DepthwiseConv2D": STRIDED | relu | {"depthMultiplier": 1}},
        ),
        ("dense", "FULLY_CONNECTED", (5, 32), 0, [1, 5], {"FullyConnected": {}}),
    ]
    for place, (name, kind, shape, axis, result, options) in enumerate(layers):
        weight, bias = random(*shape) / 4, random(shape[axis]) / 8
        if bits == 16:
            weight = file.add("DEQUANTIZE", [np.float16(weight)], [shape])
        if bits == 8:
            others = tuple(one for one in range(len(shape)) if one != axis)
            scale = np.abs(weight).max(others, keepdims=True) / 127
            whole = np.int8((weight / scale).round())
            scale.flat[2] *= wrong_scale if name == "depthwise" else 1
            weight = file.constant(whole, (scale, 0, axis))
            steps = scale.ravel() * ranges[place][0]
            bias = file.constant(np.int32((bias / steps).round()), (steps, 0, 0))
        dtype, scaling = "int8" if bits == 8 else "float32", ranges[place + 1]
        x = file.add(kind, [x, weight, bias], [result], options, dtype, scaling, f"{name}/BiasAdd")
    return file.save(path)


IMAGES = np.random.default_rng(0).integers(0, 256, (40, 8, 8, 3), np.uint8)


def test_sound_twins_are_healthy_and_a_wrong_scale_is_found_in_its_channel():
    twins = [network("fp16.tflite", 16), network("int8.tflite", 8), network("bad.tflite", 8, 2)]
    result = compare(
        network("float.tflite", 32), *twins, seeds=IMAGES, runs=1500, max_changed="50%"
    )
    assert [one.verdict for one in result.verdicts] == ["healthy", "healthy", "faulty"], str(result)
    assert (result.causes[0].layer, result.causes[0].neuron) == ("depthwise", 2)
    assert result.log.count("21 neurons; confirmed by LiteRT") == 4


def test_a_file_with_an_operator_that_we_lack_is_a_black_box():
    file = File([1, 4])
    file.add("CUMSUM", [0, np.array(1, np.int32)], [[1, 4]], {"Cumsum": {}})
    result = compare(file.save("a.tflite"), lambda x: x.cumsum(1), seeds=random(9, 4), runs=100)
    assert result.verdict == "agrees" and "we lack the operator CUMSUM" in result.log
