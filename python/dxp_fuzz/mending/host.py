"""Serves a Mender to the C++ library (mender.cc). A request's `do` names what it asks for.

`run` adds one input, with the reference's class scores under the name "". `improve` takes the
verdict on the last draft, and `keep_in_float` some nodes. Both write the next draft to `file`, and
`copy` writes the twin as it was, with any external weights.
"""

import time
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..runtimes.messages import Message, Pipes

if TYPE_CHECKING:
    from .mender import Mender


def answer(mender: "Mender", request: Message) -> dict[str, Any]:
    from ..runtimes.model import read_arrays

    fields, trials = request.fields, mender.trials
    if fields["do"] == "run":
        feed = read_arrays(request)[0]
        if "" in feed:
            trials.answers.append(feed.pop(""))
        trials.feeds.append(feed)
        return {"arrays": []}
    if fields["do"] == "copy":
        mender.copy_original(fields["file"])
        return {}
    if fields["do"] == "keep_in_float":
        layers = {layer for node in fields["nodes"] for layer in mender.layers_at(node)}
        changed = bool(layers and mender.keep_in_float(layers))
    else:
        trials.deadline = time.monotonic() + fields["seconds"]
        trials.output, trials.min_margin = fields["output"], fields["min_margin"]
        changed = mender.improve(fields["verdict"], fields["causes"], fields["max_changed"])
    if changed:
        Path(fields["file"]).write_bytes(mender.twin.model().SerializeToString())
    return {"changed": changed, "changes": mender.report() if changed else []}


def serve(pipes: Pipes, twin: str, reference: str) -> str | None:
    """Returns why it cannot, if it cannot."""
    if not all(map(find_spec, ("onnx", "onnxruntime"))):
        return "is mended in Python, which lacks a package. Run: pip install onnx onnxruntime"
    from ..runtimes.model import describe
    from .mender import Mender

    try:
        mender = Mender(reference, twin)
    except Exception as error:
        return f"cannot be edited: {describe(error)}"
    pipes.send(Message({"processes": 1, "has_reference": mender.reference is not None}))
    while request := pipes.receive():
        try:
            pipes.send(Message(answer(mender, request)))
        except Exception as error:
            pipes.send(Message({"error": describe(error)}))
    return None
