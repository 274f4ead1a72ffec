"""Makes a Python function a `cmd:` model. docs/models.md states the protocol."""

import io
import os
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np


def serve(example: Any, predict: Callable[[Any], Any]) -> None:
    """Sends an example batch of one input, then answers each batch until the input ends."""
    # Whatever a library prints from now on goes to stderr, not into the answers.
    with open(0, "rb") as requests, open(os.dup(1), "wb") as answers:
        os.dup2(2, 1)

        def send(array: Any) -> None:
            file = io.BytesIO()
            np.save(file, array)
            answers.write(file.getvalue())
            answers.flush()

        send(example)
        # Given a real file, NumPy would seek in it, which a pipe does not allow.
        stream: Any = SimpleNamespace(read=requests.read)
        while requests.peek(1):
            send(predict(np.lib.format.read_array(stream)))
