"""PyTorch, eager or compiled, for a file or for a module in the user's interpreter."""

import io
import sys
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from functools import cache
from itertools import chain
from typing import Any

from .model import PROCESSES, Arrays, Opened, Options, Port, Refusal, require


def use_one_thread() -> None:
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


def call(function: Callable[[Any], Any], batch: Any, like: Any = None) -> Any:
    import torch

    with torch.no_grad():
        return function(as_tensor(batch, like))


def as_tensor(batch: Any, like: Any) -> Any:
    """Gives a batch the device of a weight, and floats its type too."""
    import torch

    tensor = torch.from_numpy(batch)
    if like is None:
        return tensor
    return tensor.to(like.device, like.dtype if tensor.is_floating_point() else None)


def first_weight(module: Any) -> Any:
    tensors = chain(module.parameters(), module.buffers())
    return next((tensor for tensor in tensors if tensor.is_floating_point()), None)


@contextmanager
def evaluating(module: Any) -> Iterator[None]:
    """Dropout and the statistics of a batch are for training. Each part gets its mode back."""
    modes = [(part, getattr(part, "training", False)) for part in module.modules()]
    if not any(training for _, training in modes):
        yield
        return

    def switch(training: bool) -> None:
        with suppress(NotImplementedError):  # An exported program has its mode written into it.
            module.train(training)

    switch(False)
    try:
        yield
    finally:
        switch(modes[0][1])
        for part, training in modes:
            part.training = training


def export(module: Any, example: Any) -> bytes:
    import torch

    if isinstance(module, torch.jit.ScriptModule):
        return bytes(module.save_to_buffer())
    file = io.BytesIO()
    torch.export.save(torch.export.export(module, (example,)), file)
    return file.getvalue()


@cache
def warm_up_export() -> None:
    """The first export imports for seconds, which each forked copy would do anew."""
    import torch

    export(torch.nn.Flatten(), torch.zeros(1, 2))


def of_module(module: Any, input_type: str) -> Opened:
    import torch

    plain = getattr(module, "_orig_mod", module)  # From torch.compile.
    weight = first_weight(module)
    on_cpu = weight is None or weight.is_cpu
    warm_up_export()

    def export_quietly(batch: Any) -> bytes:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            return export(plain, as_tensor(batch, weight))

    return Opened(
        f"PyTorch {torch.__version__}{'' if plain is module else ' (compiled)'}",
        lambda inputs: call(module, next(iter(inputs.values())), weight),
        input=Port(type=input_type),
        processes=PROCESSES if on_cpu and plain is module else 1,
        eager=plain is module and on_cpu,
        export=export_quietly,
        forks=None if on_cpu else False,
    )


def load(path: str, device: str) -> tuple[Any, Port]:
    torch = require("torch", "torch")
    with zipfile.ZipFile(path) as archive:
        names = [name.partition("/")[2] for name in archive.namelist()]
    if "constants.pkl" in names:
        if not hasattr(torch.jit, "load"):
            raise Refusal(
                f"is TorchScript, which PyTorch {torch.__version__} does not load in Python."
            )
        return torch.jit.load(path, map_location=device).eval(), Port()
    if "archive_format" not in names:
        raise Refusal("is neither from torch.export nor TorchScript, so it is not opened.")
    from torch.export.passes import move_to_device_pass

    program = move_to_device_pass(torch.export.load(path), device)
    name = program.graph_signature.user_inputs[0]
    [example] = [node.meta["val"] for node in program.graph.nodes if node.name == name]
    shape = [size if isinstance(size, int) else -1 for size in example.shape]
    return program.module(), Port(name, str(example.dtype).removeprefix("torch."), shape)


def open_file(path: str, form: str, options: Options, compiled: bool = False) -> Opened:
    torch = require("torch", "torch")
    use_one_thread()
    device = options.pop("device", "cpu")
    with warnings.catch_warnings(action="ignore"):
        module, port = load(path, device)
    function = (
        torch.compile(module, backend=options.pop("backend", "inductor")) if compiled else module
    )
    # A file may fix its batch above 1. Its one input is then repeated.
    rows = port.shape[0] if len(port.shape) > 1 and port.shape[0] > 1 else 1
    if rows > 1:
        port.shape[0] = 1

    def first_row(output: Any) -> Any:
        return output[:1] if torch.is_tensor(output) and output.shape[:1] == (rows,) else output

    def run(inputs: Arrays) -> Any:
        [batch] = inputs.values()
        like = torch.empty(0, dtype=getattr(torch, port.type), device=device)
        if rows == 1:
            return call(function, batch, like if port.shape else first_weight(module))
        return torch.utils._pytree.tree_map(first_row, call(function, batch.repeat(rows, 0), like))

    return Opened(
        f"PyTorch {torch.__version__} ({'compiled' if compiled else 'eager'}, {device})",
        run,
        input=port,
        eager=not compiled and device == "cpu",
        witness={"runtime": "torch"} if compiled or device != "cpu" else None,
    )


def open_compiled(path: str, form: str, options: Options) -> Opened:
    return open_file(path, form, options, compiled=True)
