"""A model that a runtime has opened, and its answers to the campaign's requests."""

import math
import os
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from importlib import import_module
from typing import Any

import numpy as np

from .messages import Message, Pipes

Arrays = dict[str, Any]
Options = dict[str, str]

# For runtimes that are held to one thread, as the campaign's own are.
PROCESSES = min(len(os.sched_getaffinity(0)), 8)


class Refusal(Exception):
    """Its message is for the user, and goes on from the model's path."""


@dataclass
class Port:
    """A model's one input. If it is quantised, q stands for (q - zero_point) * scale."""

    name: str = "input"
    type: str = "float32"
    shape: list[int] = field(default_factory=list)  # -1 where it varies; empty if unknown.
    scale: float | None = None
    zero_point: int = 0


@dataclass
class Opened:
    runtime: str  # Its name and version, and any setting that changes its answers.
    run: Callable[[Arrays], Any]

    # One of these three is set. With ONNX, `run` gives all outputs raw, in the file's order.
    onnx_file: str | None = None
    translation: bytes = b""
    input: Port | None = None

    black_box_reason: str = ""
    precision: str = "float32"  # In which it computes a float32 file.
    processes: int = 1  # How many copies are worth running.
    identity: str = ""  # Stands for what decides its answers besides its file.
    eager: bool = False  # Whether it runs the very operators that our graph runs.
    witness: Options | None = None  # Options for a plainer way to run the same file.
    export: Callable[[Any], bytes] | None = None  # Gives a PyTorch file, for an example input.
    run_onnx: Callable[[bytes, Arrays], Any] | None = None  # Runs another model in the same way.

    # For a model in the user's interpreter: whether it works in a forked copy, if that is known.
    forks: bool | None = None
    prepare_copy: Callable[[], None] = lambda: None

    def greeting(self, form: str = "memory") -> Message:
        names = ["runtime", "onnx_file", "black_box_reason", "precision", "processes", "identity"]
        fields = {name: getattr(self, name) for name in [*names, "eager", "witness"]}
        fields |= {"format": form, "exports": self.export is not None}
        return Message(fields | {"input": self.input and asdict(self.input)}, self.translation)

    def answer(self, request: Message) -> Message:
        try:
            inputs, file = read_arrays(request)
            if request.fields["do"] == "export" and self.export:
                return Message({}, self.export(*inputs.values()))
            if file and self.run_onnx:
                return write_outputs(self.run_onnx(file, inputs))
            return write_outputs(self.run(inputs))
        except (Exception, SystemExit) as error:
            return Message({"error": describe(error)})

    def serve(self, pipes: Pipes) -> None:
        while request := pipes.receive():
            pipes.send(self.answer(request))


def describe(error: BaseException) -> str:
    """Runtimes spread the cause over several lines, and only one is shown."""
    return f"{type(error).__name__}: {' '.join(str(error).split())}"[:1000]


def require(module: str, package: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if str(error.name).partition(".")[0] != module.partition(".")[0]:
            raise
        raise Refusal(f"needs {package}, which is missing. Run: pip install {package}") from None


def choose(options: Options, name: str, choices: Mapping[str, Any], otherwise: Any = None) -> Any:
    """Takes an option out, whatever its letter case."""
    if name not in options:
        return otherwise
    value = options.pop(name)
    if value.lower() not in choices:
        raise Refusal(f"has {name}={value}, which is none of {', '.join(choices)}.")
    return choices[value.lower()]


def as_array(value: Any) -> Any:
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.dequantize() if value.is_quantized else value
        return (value.float() if str(value.dtype) == "torch.bfloat16" else value).numpy()
    return np.asarray(value)


def read_arrays(message: Message) -> tuple[Arrays, bytes]:
    arrays, start = {}, 0
    for about in message.fields["arrays"]:
        # NumPy lacks bfloat16, which is the upper half of a float32.
        halved = about["type"] == "bfloat16"
        dtype = "uint16" if halved else about["type"]
        array = np.frombuffer(message.data, dtype, math.prod(about["shape"]), start)
        start += array.nbytes
        array = (array.astype(np.uint32) << 16).view(np.float32) if halved else array
        arrays[about["name"]] = array.reshape(about["shape"])
    return arrays, bytes(message.data[start:])


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """The arrays in what a model returns, each with its key or field if it has one."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from leaves(item, key if isinstance(key, str) else "")
    elif isinstance(value, list | tuple) and not holds_numbers(value):
        for item in value:
            yield from leaves(item)
    else:
        yield name, value


def holds_numbers(value: Any) -> bool:
    """Whether nested lists spell out one array."""
    while isinstance(value, list) and value:
        value = value[0]
    return np.isscalar(value)


def write_outputs(returned: Any) -> Message:
    arrays: list[dict[str, Any]] = []
    data = bytearray()
    for name, value in leaves(returned):
        array = as_array(value)
        if array.size > 0 and isinstance(array.flat[0], str):
            # Each string becomes a number that a float holds exactly.
            array = np.vectorize(lambda text: zlib.crc32(text.encode()) % 2**24)(array)
        if array.dtype.kind == "O":
            arrays.append({"name": name})
            continue
        labels = array.dtype.kind == "b" or (array.dtype.kind in "iu" and array.itemsize > 2)
        arrays.append({"name": name, "shape": array.shape, "labels": labels})
        with np.errstate(over="ignore"):
            data += array.astype(np.float32).tobytes()
    return Message({"arrays": arrays}, data)
