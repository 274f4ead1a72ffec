"""Turns models as users hold them into what a campaign's command line can name."""

import hashlib
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from .runtimes import onnx_runtime, pytorch
from .runtimes.model import Arrays, Opened, Port, as_array, leaves


class Model:
    """A model with a name or options of its own, as in `Model("a.onnx", runtime="openvino")`.

    The options are those that follow a colon on the command line. A module or a callable takes
    `shape` and `type`, for an input that is not laid out as in PyTorch or is not float32.
    """

    def __init__(self, source: Any, *, name: str | None = None, **options: Any) -> None:
        if not (is_path(source) or is_proto(source) or is_session(source) or callable(source)):
            raise TypeError(
                f"a {type(source).__name__} is no model. Give a path, a torch.nn.Module, an "
                "onnx.ModelProto, an InferenceSession or a callable."
            )
        if name is not None and is_path(source):
            raise TypeError("a file is known by its own name, or by that in a harness file.")
        self.source = source
        self.name = name
        self.options = options

    def fingerprint(self) -> str:
        """Changes with the model's file, weights or code, as far as those can be seen."""
        digest = hashlib.sha256(repr(sorted(self.options.items())).encode())
        for part in contents(self.source):
            digest.update(part)
        return digest.hexdigest()


def is_a(source: Any, module: str, name: str) -> bool:
    """An object cannot be of a class whose module has not been imported."""
    return isinstance(source, getattr(sys.modules.get(module), name, ()))


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def is_proto(source: Any) -> bool:
    return is_a(source, "onnx", "ModelProto")


def is_session(source: Any) -> bool:
    return is_a(source, "onnxruntime", "InferenceSession")


def as_onnx(model: Model) -> Model:
    """A session as the model that it runs, which can be read and edited."""
    if not is_session(model.source):
        return model
    import onnx

    path = model.source._model_path
    return Model(path or onnx.load_from_string(model.source._model_bytes), **model.options)


def code_of(function: Any) -> bytes:
    code = getattr(function, "__code__", None)
    if code is None:
        return type(function).__qualname__.encode()
    numbers = [one for one in code.co_consts if isinstance(one, int | float)]
    return bytes(code.co_code) + repr([code.co_names, numbers]).encode()


def contents(source: Any) -> Iterator[bytes]:
    if is_session(source):
        yield repr(source.get_providers()).encode()
        yield from contents(source._model_path) if source._model_path else [source._model_bytes]
    elif is_path(source):
        path = os.fspath(source)
        yield os.fsencode(path)
        # Options may follow the path, and weights may lie beside it.
        for word in re.split(r"[:\s]", path) if not os.path.exists(path) else [path]:
            for name in filter(os.path.isfile, (word, f"{word}.data", f"{word[:-4]}.bin")):
                with open(name, "rb") as file:
                    yield hashlib.file_digest(file, "sha256").digest()
    elif is_proto(source):
        yield source.SerializeToString()
    elif is_a(source, "torch.nn", "Module"):
        yield repr(source).encode()
        yield from (code_of(part.forward) for part in source.modules())
        weights = (value for _, value in leaves(source.state_dict()) if hasattr(value, "detach"))
        yield from (as_array(weight).tobytes() for weight in weights)
    else:
        yield code_of(source)


def name_of(model: Model, taken: Sequence[str]) -> str:
    source = model.source
    if is_session(source):
        usual = Path(source._model_path or "session").name
    else:
        usual = "model" if is_proto(source) else getattr(source, "__name__", type(source).__name__)
    stem = re.sub(r"[^\w.+-]", "", model.name or usual).removesuffix(".onnx") or "model"
    numbered = (f"{stem}-{number}" if number > 1 else stem for number in range(1, len(taken) + 2))
    return next(name for name in numbered if name not in taken)


def open_callable(function: Callable[[Any], Any], input_type: str) -> Opened:
    """It gets NumPy arrays, or tensors if that is what it takes."""
    takes_tensors: bool | None = None

    def run(inputs: Arrays) -> Any:
        nonlocal takes_tensors
        [batch] = inputs.values()
        if takes_tensors:
            return pytorch.call(function, batch)
        try:
            answer = function(batch)
        except (AttributeError, TypeError) as error:
            if takes_tensors is False or "torch" not in sys.modules:
                raise
            try:
                answer, takes_tensors = pytorch.call(function, batch), True
            except Exception:
                raise error from None
        takes_tensors = bool(takes_tensors)
        return answer

    reason = "it is a Python function"
    return Opened("Python", run, input=Port(type=input_type), black_box_reason=reason)


def open_object(source: Any, file: Path, input_type: str) -> Opened:
    if is_session(source):
        if not source._model_path:
            file.write_bytes(source._model_bytes)
        return onnx_runtime.of_session(source, os.fspath(source._model_path or file))
    if is_a(source, "torch.nn", "Module"):
        return pytorch.of_module(source, input_type)
    return open_callable(source, input_type)


def option_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "x".join(map(str, value))
    return str(int(value) if isinstance(value, bool) else value)


@contextmanager
def lay_out(
    models: Sequence[Model], folder: Path, input_type: str
) -> Iterator[tuple[list[str], dict[str, Opened]]]:
    """Gives the words for -models, and the models that the interpreter must serve.

    A model that has to be a file is written to `folder`. Modules are in eval mode meanwhile.
    """
    words: list[str] = []
    names: list[str] = []
    in_memory = {}
    with ExitStack() as modes:
        for model in models:
            source = model.source
            if is_path(source):
                path = os.fspath(source)
            else:
                names.append(name_of(model, names))
                path = str(folder / f"{names[-1]}.onnx")
            if is_proto(source):
                Path(path).write_bytes(source.SerializeToString())
            elif not is_path(source):
                if is_a(source, "torch.nn", "Module"):
                    modes.enter_context(pytorch.evaluating(source))
                opened = open_object(source, Path(path), input_type)
                path = f"python:{names[-1]}"
                in_memory[path] = replace(
                    opened, identity=model.fingerprint(), prepare_copy=pytorch.use_one_thread
                )
            options = (f":{key}={option_text(value)}" for key, value in model.options.items())
            words.append(path + "".join(options))
        yield words, in_memory
