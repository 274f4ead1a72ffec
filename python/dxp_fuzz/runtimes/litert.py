"""LiteRT, the runtime of .tflite files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import numpy as np

from .model import PROCESSES, Arrays, Opened, Options, Port, Refusal, choose, require


def translate(path: str, opened: Opened) -> bool:
    """Gives a model its graph, or the reason why it has none. Returns whether it has one."""
    require("ai_edge_litert.schema_py_generated", "ai-edge-litert")
    require("onnx", "onnx")
    from .tflite_graph import Lacking
    from .tflite_operators import to_onnx

    try:
        opened.translation = to_onnx(path)
    except Lacking as lacking:
        opened.black_box_reason = f"we lack {lacking}"
    return bool(opened.translation)


@contextmanager
def without_stderr() -> Iterator[None]:
    """LiteRT greets from each of its processes, in lines that look like the campaign's own."""
    with open(os.dup(2), "w") as stderr, open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)


def dequantized(values: Any, port: dict[str, Any]) -> Any:
    scale, zero_point = port["quantization"]
    return (values.astype(np.float32) - zero_point) * np.float32(scale) if scale else values


def open_file(path: str, form: str, options: Options) -> Opened:
    litert = require("ai_edge_litert.interpreter", "ai-edge-litert")
    kinds = litert.OpResolverType
    resolvers = {
        "xnnpack": kinds.AUTO,
        "builtin": kinds.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        "reference": kinds.BUILTIN_REF,
    }
    kernels = choose(options, "kernels", {name: name for name in resolvers}, "xnnpack")
    with without_stderr():
        interpreter = litert.Interpreter(
            path, num_threads=1, experimental_op_resolver_type=resolvers[kernels]
        )
        interpreter.allocate_tensors()
    taken = {port["name"]: port for port in interpreter.get_input_details()}
    given = interpreter.get_output_details()

    def run(inputs: Arrays) -> tuple[Any, ...]:
        interpreter.reset_all_variables()  # A recurrent layer keeps its state in one.
        for name, array in inputs.items():
            interpreter.set_tensor(taken[name]["index"], array)
        interpreter.invoke()
        return tuple(interpreter.get_tensor(port["index"]) for port in given)

    opened = Opened(
        f"LiteRT {version('ai-edge-litert')} ({kernels} kernels)",
        run,
        processes=PROCESSES,
        witness=None if kernels == "reference" else {"kernels": "reference"},
    )
    if translate(path, opened):
        return opened
    if len(taken) != 1:
        raise Refusal(f"has the inputs {', '.join(taken)}, and {opened.black_box_reason}.")
    [(name, port)] = taken.items()
    scale, zero_point = port["quantization"]
    kind = np.dtype(port["dtype"]).name
    opened.input = Port(name, kind, port["shape"].tolist(), scale or None, zero_point)
    opened.run = lambda inputs: {
        port["name"]: dequantized(values, port)
        for port, values in zip(given, run(inputs), strict=True)
    }
    return opened
