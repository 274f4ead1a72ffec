"""TFLite's operators, restated in those of ONNX. The C++ library then reads the result."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from .tflite_graph import TO_FIRST, Graph, Lacking, Value, onnx_type

NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
FUSED = {code: name for name, code in vars(schema.ActivationFunctionType).items() if name.isupper()}
LIMITS = {"RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1), "RELU_0_TO_1": (0, 1)}


@dataclass
class Op:
    graph: Graph
    inputs: list[int]
    outputs: list[int]
    options: Any

    def get(self, place: int, channels_first: bool = False) -> str:
        return (
            self.graph.get(self.inputs[place], channels_first) if place < len(self.inputs) else ""
        )

    def shape(self, place: int) -> list[int]:
        return self.graph.shape(self.inputs[place])

    def integers(self, place: int) -> list[int]:
        return self.graph.integers(self.inputs[place])

    def option(self, name: str, otherwise: Any = 0) -> Any:
        return getattr(self.options, name, otherwise)

    def vector(self, numbers: Any) -> str:
        return self.graph.constant(numbers, np.int64)

    def number(self, value: float) -> str:
        return self.graph.constant(value, np.float32)

    @property
    def result_shape(self) -> Any:
        return self.graph.shape(self.outputs[0])

    @property
    def first(self) -> bool:
        """Whether it should work channels-first, since an input lies so already."""
        return any(map(self.graph.is_channels_first, self.inputs))

    def axis(self, axis: int, place: int = 0) -> int:
        """Where an axis of an input lies, if that is taken in the layout `first`."""
        axis %= len(self.shape(place))
        return TO_FIRST.index(axis) if self.first else axis


Translate = Callable[[Op], Value | list[Value]]


def activate(op: Op, name: str, kind: str) -> str:
    if kind in LIMITS:
        return op.graph.emit("Clip", name, *map(op.number, LIMITS[kind]))
    if kind not in ("NONE", "RELU", "TANH"):
        raise Lacking(f"the activation {kind}")
    return name if kind == "NONE" else op.graph.emit(kind.title(), name)


def pointwise(kind: str, **attributes: str) -> Translate:
    """`attributes` name the options that they take their values from."""

    def translate(op: Op) -> Value:
        inputs = [op.get(place, op.first) for place in range(len(op.inputs))]
        settings: dict[str, Any] = {
            name: float(op.option(source)) for name, source in attributes.items()
        }
        return Value(op.graph.emit(kind, *inputs, **settings), op.first)

    return translate


def formula(compute: Callable[[Op, str], str]) -> Translate:
    return lambda op: Value(compute(op, op.get(0, op.first)), op.first)


def clip(kind: str) -> Translate:
    return formula(lambda op, x: activate(op, x, kind))


def gelu(op: Op, x: str) -> str:
    return op.graph.emit("Gelu", x, approximate="tanh" if op.option("approximate") else "none")


def squared_difference(op: Op, x: str) -> str:
    difference = op.graph.emit("Sub", x, op.get(1, op.first))
    return op.graph.emit("Mul", difference, difference)


def cast(op: Op, x: str) -> str:
    return op.graph.emit("Cast", x, to=onnx_type(op.graph.dtype(op.outputs[0])))


def window(op: Op, sides: list[int], kernel: list[int], result: list[int]) -> dict[str, Any]:
    """The strides, and the padding that gives `result`. An odd pixel of it comes last."""
    strides = [op.option("strideH"), op.option("strideW")]
    spans = [(size - 1) * gap + 1 for size, gap in zip(kernel, dilations(op), strict=True)]
    total = np.maximum((np.array(result) - 1) * strides + spans - np.array(sides), 0)
    return {"strides": strides, "pads": [*(total // 2).tolist(), *(total - total // 2).tolist()]}


def dilations(op: Op) -> list[int]:
    return [op.option("dilationHFactor", 1), op.option("dilationWFactor", 1)]


def convolution(order: list[int]) -> Translate:
    def translate(op: Op) -> Value:
        inputs = op.get(0, True), op.graph.weights(op.inputs[1], order), op.get(2)
        settings = window(op, op.shape(0)[1:3], op.shape(1)[1:3], op.result_shape[1:3])
        settings |= {"dilations": dilations(op), "group": op.shape(0)[3] // op.shape(1)[order[1]]}
        return Value(op.graph.emit("Conv", *filter(None, inputs), **settings), True)

    return translate


def transposed_convolution(op: Op) -> Value:
    inputs = op.get(2, True), op.graph.weights(op.inputs[1], [3, 0, 1, 2]), op.get(3)
    sides, kernel, result = op.shape(2)[1:3], op.shape(1)[1:3], op.result_shape[1:3]
    settings = window(op, result, kernel, sides)
    covered = (np.array(sides) - 1) * settings["strides"] + kernel
    settings["output_padding"] = np.maximum(result - covered, 0).tolist()
    return Value(op.graph.emit("ConvTranspose", *filter(None, inputs), **settings), True)


def pooling(kind: str) -> Translate:
    def translate(op: Op) -> Value:
        kernel = [op.option("filterHeight"), op.option("filterWidth")]
        settings = window(op, op.shape(0)[1:3], kernel, op.result_shape[1:3])
        return Value(op.graph.emit(kind, op.get(0, True), kernel_shape=kernel, **settings), True)

    return translate


def fully_connected(op: Op) -> Value:
    if op.option("weightsFormat"):
        raise Lacking("shuffled weights")
    rows = op.get(0)
    if op.shape(0)[:-1] != op.result_shape[:-1] or op.shape(0)[-1] != op.shape(1)[1]:
        rows = op.graph.emit("Reshape", rows, op.vector([-1, op.shape(1)[1]]))
    if len(op.result_shape) == 2:
        return Value(op.graph.emit("Gemm", *filter(None, (rows, op.get(1), op.get(2))), transB=1))
    product = op.graph.emit("MatMul", rows, op.graph.weights(op.inputs[1], [1, 0]))
    return Value(op.graph.emit("Add", product, bias) if (bias := op.get(2)) else product)


def batch_matmul(op: Op) -> Value:
    def factor(place: int, turned: bool) -> str:
        rank = len(op.shape(place))
        order = [*range(rank - 2), rank - 1, rank - 2] if turned else None
        return op.graph.weights(op.inputs[place], order)

    factors = factor(0, op.option("adjX")), factor(1, op.option("adjY"))
    return Value(op.graph.emit("MatMul", *factors))


def reduction(kind: str) -> Translate:
    def translate(op: Op) -> Value:
        axes = sorted({axis % len(op.shape(0)) for axis in op.integers(1)})
        keeps = bool(op.option("keepDims"))
        if kind == "ReduceMean" and len(op.shape(0)) == 4 and axes == [1, 2]:
            pooled = op.graph.emit("GlobalAveragePool", op.get(0, True))
            return Value(pooled if keeps else op.graph.emit("Flatten", pooled), keeps)
        return Value(op.graph.emit(kind, op.get(0), op.vector(axes), keepdims=int(keeps)))

    return translate


def softmax(op: Op) -> Value:
    logits, beta = op.get(0), op.option("beta", 1)
    scaled = logits if beta == 1 else op.graph.emit("Mul", logits, op.number(beta))
    return Value(op.graph.emit("Softmax", scaled, axis=-1))


def reshape(op: Op) -> Value:
    return Value(op.graph.emit("Reshape", op.get(0), op.vector(op.result_shape)))


def transpose(op: Op) -> Value:
    order = [axis % len(op.shape(0)) for axis in op.integers(1)]
    if op.first and order == TO_FIRST:
        return Value(op.get(0, True))
    return Value(op.graph.emit("Transpose", op.get(0), perm=order))


def concatenation(op: Op) -> Value:
    parts = [op.get(place, op.first) for place in range(len(op.inputs))]
    return Value(op.graph.emit("Concat", *parts, axis=op.axis(op.option("axis"))), op.first)


def pad(op: Op, mode: str = "constant") -> Value:
    ends = np.reshape(op.integers(1), (-1, 2))
    inputs = op.get(0, op.first), op.vector((ends[TO_FIRST] if op.first else ends).T.ravel())
    return Value(op.graph.emit("Pad", *filter(None, (*inputs, op.get(2))), mode=mode), op.first)


def mirror_pad(op: Op) -> Value:
    if op.option("mode") != schema.MirrorPadMode.REFLECT:
        raise Lacking("symmetric padding")
    return pad(op, "reflect")


def resize(mode: str) -> Translate:
    def translate(op: Op) -> Value:
        corners, centres = op.option("alignCorners"), op.option("halfPixelCenters")
        places = "align_corners" if corners else "half_pixel" if centres else "asymmetric"
        rounding = "round_prefer_ceil" if corners or centres else "floor"
        inputs = op.get(0, True), "", "", op.vector([op.result_shape[axis] for axis in TO_FIRST])
        settings = {"coordinate_transformation_mode": places, "nearest_mode": rounding}
        return Value(op.graph.emit("Resize", *inputs, mode=mode, **settings), True)

    return translate


def take(op: Op, source: str, ranges: dict[int, range], output: int = 0) -> Value:
    """Cuts axes to ranges. The result gets an output's shape, which may lack axes of size 1."""
    ends = [one.stop if one.stop >= 0 else -(2**62) for one in ranges.values()]
    starts, steps = zip(*((one.start, one.step) for one in ranges.values()), strict=True)
    part = op.graph.emit("Slice", source, *map(op.vector, (starts, ends, [*ranges], steps)))
    return Value(op.graph.emit("Reshape", part, op.vector(op.graph.shape(op.outputs[output]))))


def strided_slice(op: Op) -> Value:
    if op.option("ellipsisMask") or op.option("newAxisMask") or op.option("offset"):
        raise Lacking("STRIDED_SLICE with an ellipsis, a new axis or an offset")
    ranges = {}
    for axis, (start, end, step) in enumerate(zip(*map(op.integers, (1, 2, 3)), strict=True)):
        has = {
            mask: op.option(f"{mask}Mask") >> axis & 1 for mask in ("begin", "end", "shrinkAxis")
        }
        cut = slice(None if has["begin"] else start, None if has["end"] else end, step)
        whole = range(op.shape(0)[axis])
        ranges[axis] = whole[cut.start :][:1] if has["shrinkAxis"] else whole[cut]
    return take(op, op.get(0), ranges)


def plain_slice(op: Op) -> Value:
    starts = zip(op.integers(1), op.result_shape, strict=True)
    return take(
        op, op.get(0), dict(enumerate(range(start, start + size) for start, size in starts))
    )


def split(op: Op, source: int, axis: int, keeps_axis: bool = True) -> list[Value]:
    axis %= len(op.shape(source))
    whole, start, parts = op.get(source), 0, []
    for place, output in enumerate(op.outputs):
        size = op.graph.shape(output)[axis] if keeps_axis else 1
        parts.append(take(op, whole, {axis: range(start, start + size)}, place))
        start += size
    return parts


def pack(op: Op) -> Value:
    axis = op.option("axis") % len(op.result_shape)
    parts = [
        op.graph.emit("Unsqueeze", op.get(i), op.vector([axis])) for i in range(len(op.inputs))
    ]
    return Value(op.graph.emit("Concat", *parts, axis=axis))


def gather(op: Op) -> Value:
    if op.option("batchDims"):
        raise Lacking("GATHER with batch dimensions")
    return Value(op.graph.emit("Gather", op.get(0), op.get(1), axis=op.option("axis")))


def arg_max(op: Op) -> Value:
    best = op.graph.emit("ArgMax", op.get(0), axis=op.integers(1)[0], keepdims=0)
    return Value(cast(op, best))


def blocks(kind: str) -> Translate:
    return lambda op: Value(
        op.graph.emit(kind, op.get(0, True), blocksize=op.option("blockSize")), True
    )


SAME_IN_ONNX = "Abs Add Ceil Cos Div Elu Exp Floor Log Mul Neg Pow Relu Round Sin Sqrt Sub Tanh"
OPERATORS: dict[str, Translate] = {
    **{kind.upper(): pointwise(kind) for kind in SAME_IN_ONNX.split()},
    **{kind: clip(kind) for kind in LIMITS},
    **dict.fromkeys(["RESHAPE", "SQUEEZE", "EXPAND_DIMS"], reshape),
    **dict.fromkeys(["QUANTIZE", "DEQUANTIZE"], formula(lambda op, x: x)),
    **dict.fromkeys(["PAD", "PADV2"], pad),
    "ARG_MAX": arg_max,
    "AVERAGE_POOL_2D": pooling("AveragePool"),
    "BATCH_MATMUL": batch_matmul,
    "CAST": formula(cast),
    "CONCATENATION": concatenation,
    "CONV_2D": convolution(TO_FIRST),
    "DEPTHWISE_CONV_2D": convolution([3, 0, 1, 2]),
    "DEPTH_TO_SPACE": blocks("DepthToSpace"),
    "EMBEDDING_LOOKUP": lambda op: Value(op.graph.emit("Gather", op.get(1), op.get(0))),
    "FULLY_CONNECTED": fully_connected,
    "GATHER": gather,
    "GELU": formula(gelu),
    "HARD_SWISH": pointwise("HardSwish"),
    "L2_NORMALIZATION": lambda op: Value(op.graph.emit("LpNormalization", op.get(0), axis=-1)),
    "LEAKY_RELU": pointwise("LeakyRelu", alpha="alpha"),
    "LOGISTIC": pointwise("Sigmoid"),
    "LOG_SOFTMAX": lambda op: Value(op.graph.emit("LogSoftmax", op.get(0), axis=-1)),
    "MAXIMUM": pointwise("Max"),
    "MAX_POOL_2D": pooling("MaxPool"),
    "MEAN": reduction("ReduceMean"),
    "MINIMUM": pointwise("Min"),
    "MIRROR_PAD": mirror_pad,
    "PACK": pack,
    "PRELU": pointwise("PRelu"),
    "REDUCE_MAX": reduction("ReduceMax"),
    "REDUCE_MIN": reduction("ReduceMin"),
    "REDUCE_PROD": reduction("ReduceProd"),
    "RESIZE_BILINEAR": resize("linear"),
    "RESIZE_NEAREST_NEIGHBOR": resize("nearest"),
    "RSQRT": formula(lambda op, x: op.graph.emit("Reciprocal", op.graph.emit("Sqrt", x))),
    "SHAPE": lambda op: Value(op.graph.constant(op.shape(0), op.graph.dtype(op.outputs[0]))),
    "SLICE": plain_slice,
    "SOFTMAX": softmax,
    "SPACE_TO_DEPTH": blocks("SpaceToDepth"),
    "SPLIT": lambda op: split(op, 1, op.integers(0)[0]),
    "SPLIT_V": lambda op: split(op, 0, op.integers(2)[0]),
    "SQUARE": formula(lambda op, x: op.graph.emit("Mul", x, x)),
    "SQUARED_DIFFERENCE": formula(squared_difference),
    "STRIDED_SLICE": strided_slice,
    "SUM": reduction("ReduceSum"),
    "TILE": lambda op: Value(op.graph.emit("Tile", op.get(0), op.vector(op.integers(1)))),
    "TRANSPOSE": transpose,
    "TRANSPOSE_CONV": transposed_convolution,
    "UNPACK": lambda op: split(op, 0, op.option("axis"), keeps_axis=False),
}


def kind_of(code: Any) -> str:
    kind = NAMES.get(max(code.builtinCode, code.deprecatedBuiltinCode), "of a newer version")
    return str(code.customCode, errors="replace") if kind == "CUSTOM" else kind


def to_onnx(path: str) -> bytes:
    """The file's first subgraph as an ONNX model with the same inputs and outputs."""
    graph = Graph(path)
    operators = graph.main.operators or []
    kinds = [kind_of(graph.model.operatorCodes[one.opcodeIndex]) for one in operators]
    if lacking := sorted(set(kinds) - OPERATORS.keys()):
        raise Lacking(f"the operator{'s' * (len(lacking) > 1)} {', '.join(lacking)}")
    for kind, one in zip(kinds, operators, strict=True):
        op = Op(graph, [*map(int, one.inputs)], [*map(int, one.outputs)], one.builtinOptions)
        if kind == "DEQUANTIZE" and graph.stored(op.inputs[0]) is not None:
            graph.widened[op.outputs[0]] = op.inputs[0]
            continue
        # The converter joins the names of all that it has fused. The bias is the layer's own.
        fused = graph.name(op.outputs[0]).split(";")
        graph.scope = next((name for name in fused if name.endswith("/BiasAdd")), fused[0])
        try:
            results = OPERATORS[kind](op)
        except (IndexError, ValueError, ZeroDivisionError) as error:
            raise Lacking(f"the form of {kind} that gives {graph.scope}") from error
        values = results if isinstance(results, list) else [results]
        for index, value in zip(op.outputs, values, strict=True):
            name = activate(op, value.name, FUSED[op.option("fusedActivationFunction")])
            graph.put(index, Value(name, value.channels_first))
    return graph.finish()
