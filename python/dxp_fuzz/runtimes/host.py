"""The process that runs one model for a campaign. Its first request is `open`.

`run` then gives the model's outputs for some inputs, and `export` a PyTorch file of a module.
"""

import os
from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ..mending import host as mending
from . import tokenizer
from .messages import Message, Pipes

if TYPE_CHECKING:
    from .model import Opened, Options

    Opener = Callable[[str, str, Options], Opened]


def runtimes() -> dict[str, tuple["Opener", list[str]]]:
    """Each runtime with the formats that it takes. The first for a format is its default.

    An opener gets the path, the format and the options, and takes out those that it knows.
    """
    from . import litert, onnx_runtime, open_vino, pytorch

    return {
        "onnxruntime": (onnx_runtime.open_file, ["onnx"]),
        "litert": (litert.open_file, ["tflite"]),
        "openvino": (open_vino.open_file, ["onnx", "tflite", "openvino"]),
        "torch": (pytorch.open_file, ["torch"]),
        "torch-compile": (pytorch.open_compiled, ["torch"]),
    }


def open_model(path: str, form: str, options: "Options") -> "Opened":
    from .model import Refusal, choose

    suited = {name: opener for name, (opener, forms) in runtimes().items() if form in forms}
    opener: Opener = choose(options, "runtime", suited, next(iter(suited.values())))
    opened = opener(path, form, options)
    for name in options:
        raise Refusal(f"has the option {name}, which {opened.runtime} does not take.")
    return opened


def host(pipes: Pipes, path: str, form: str, options: "Options") -> str | None:
    """Returns why the model cannot be served, if it cannot."""
    if form == "tokenizer":
        return tokenizer.serve(pipes, path)
    if form == "mend":
        return mending.serve(pipes, path, options["reference"])
    if find_spec("numpy") is None:
        return "runs in Python, which lacks NumPy. Run: pip install numpy"
    from ..in_memory import CHANNEL, hand_over
    from .model import Refusal, describe

    if form == "memory":
        if CHANNEL not in os.environ:
            return "is a model in a Python process. Give it to dxp_fuzz.replay or dxp_fuzz.compare."
        for name in options:
            return f"has the option {name}, which a model in memory does not take."
        hand_over(path, pipes)
        return None
    try:
        model = open_model(path, form, options)
    except Refusal as refusal:
        return str(refusal)
    except Exception as error:
        return f"cannot be opened by its runtime: {describe(error)}"
    pipes.send(model.greeting(form))
    model.serve(pipes)
    return None


def main() -> None:
    pipes = Pipes(os.dup(0), os.dup(1))
    os.dup2(2, 1)  # Whatever a library prints goes to stderr, not into the answers.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    for quiet in ("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_PROGRESS_BARS"):
        os.environ.setdefault(quiet, "1")
    request = pipes.receive()
    fields: dict[str, Any] = request.fields if request else {}
    if fields and (problem := host(pipes, fields["path"], fields["format"], fields["options"])):
        pipes.send(Message({"error": f"{fields['path']} {problem}"}))
    os._exit(0)  # PyTorch takes longer to unload than the campaign waits.
