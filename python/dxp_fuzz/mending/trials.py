"""Runs drafts of a twin in ONNX Runtime, and measures how far they are off."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import onnxruntime

from .graph import Array, Graph

Feed = Mapping[str, Array]
RIVALS = 5


def open_session(
    graph: Graph, more_outputs: Sequence[str] = (), as_floats: bool = False
) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.add_session_config_entry("session.disable_quant_qdq", str(int(as_floats)))
    model = graph.model(more_outputs).SerializeToString()
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def as_scores(output: Array) -> Array:
    """Log-probabilities up to a constant."""
    values = output.astype(float).ravel()
    if values.min() >= 0 and abs(values.sum() - 1) < 0.05:
        values = np.log(values.clip(1e-4))
    return np.asarray(values - values.mean())


def relative_error(actual: Sequence[Array], expected: Sequence[Array]) -> float:
    """Squared, and summed over the outputs."""
    total = 0.0
    for own, wanted in zip(actual, expected, strict=True):
        if not isinstance(wanted, np.ndarray) or wanted.dtype.kind != "f":
            continue
        gap = np.square(own - wanted, dtype=float).sum() if own.shape == wanted.shape else np.inf
        total += min(np.nan_to_num(gap / (np.square(wanted, dtype=float).sum() + 1e-30), nan=1), 1)
    return total


def changed_share(actual: Array, expected: Array, min_margin: float) -> float:
    """How many inputs like these would change their class.

    A count on a few seeds is too coarse. So each seed's error is tried on a smooth spread of the
    leads that the reference's best class has.
    """
    order = np.argsort(-expected, axis=1)[:, :RIVALS]
    wanted, own = (np.take_along_axis(one, order, 1) for one in (expected, actual))
    leads = wanted[:, 0] - wanted[:, 1]
    lost = leads - (own[:, 0] - own[:, 1:].max(1))
    spread = np.quantile([0, *leads], np.linspace(0, 1, 200))
    changes = np.abs(np.nan_to_num(lost, nan=np.inf))[:, None] > spread + min_margin
    # An error may as well widen a lead, unless it is so large that any class can win.
    chance = np.where(lost > wanted[:, 0] - wanted[:, -1], 1, 0.5)[:, None]
    return float((chance * (changes & (spread >= min_margin))).mean())


@dataclass
class Trials:
    feeds: list[Feed] = field(default_factory=list)
    answers: list[Array] = field(default_factory=list)  # The reference's, if they are class scores.
    output: str = ""  # The twin's that holds those.
    min_margin: float = 0.1
    deadline: float = np.inf

    def some_feeds(self, share: float, least: int = 4) -> Iterator[Feed]:
        """As many as fit into a share of the time that is left."""
        end = time.monotonic() + share * (self.deadline - time.monotonic())
        for count, feed in enumerate(self.feeds):
            if count >= least and time.monotonic() > end:
                return
            yield feed

    def values(self, graph: Graph, tensors: Sequence[str]) -> dict[str, Array]:
        """Of tensors with one value, over the inputs."""
        if not tensors:
            return {}
        session = open_session(graph, tensors, as_floats=True)
        rows = [session.run(tensors, feed) for feed in self.some_feeds(0.2)]
        return dict(zip(tensors, np.array(rows, float).T, strict=True))

    def outputs(self, graph: Graph) -> list[list[Array]]:
        session = open_session(graph)
        return [session.run(None, feed) for feed in self.some_feeds(0.03)]

    def changed(self, graph: Graph) -> float:
        place = graph.outputs.index(self.output)
        actual = np.array([as_scores(one[place]) for one in self.outputs(graph)])
        expected = np.array([as_scores(one) for one in self.answers[: len(actual)]])
        return changed_share(actual, expected, self.min_margin)
