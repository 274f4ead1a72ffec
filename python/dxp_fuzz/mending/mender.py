"""Chooses the next edit from a verdict. For each cause it tries the smallest edit first."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any

import onnx
from google.protobuf.message import DecodeError

from .graph import Graph
from .layers import Pair, pair_layers, settle_biases
from .normal_form import fold_norms, free_reserved_names, use_qdq
from .precision import count_roundings, narrow_weights, raise_to_float, scale_by_unit
from .ranges import recalibrate, unfold_activations
from .restore import INPUT, Grafter, match_dequantisers, restore_layer
from .trials import Trials

Cause = Mapping[str, Any]
# The seeds that judge the result are others, so the mending aims well within the limit.
AIM, ENOUGH = 0.4, 0.6


def read_reference(path: str, opset: int) -> Graph | None:
    try:
        model = onnx.load(path, format="protobuf")
    except (OSError, DecodeError):
        return None
    with suppress(RuntimeError):  # Most nodes are the same in both versions.
        if not any(one.version == opset for one in model.opset_import):
            model = onnx.version_converter.convert_version(model, opset)
    return Graph(model) if model.graph.node else None


class Mender:
    def __init__(self, reference: str, twin: str) -> None:
        self.path = twin
        self.twin = Graph(onnx.load(twin, format="protobuf"))
        self.reference = read_reference(reference, self.twin.opset)
        self.trials = Trials()
        free_reserved_names(self.twin)
        self.folded: dict[str, str] = {}
        if self.reference and all(one.op_type != "BatchNormalization" for one in self.twin.nodes):
            self.folded = fold_norms(self.reference)
        self.changes: list[str] = []
        if use_qdq(self.twin):
            self.changes.append("Its operators on integers are written in QDQ form.")
        for pair in self.pairs():
            if not pair.wrong_biases():
                self.twin.exact_biases[pair.twin.name] = pair.reference.biases()
        self.roundings = count_roundings(self.twin)
        self.edits = 0
        self.before = self.twin, self.changes
        self.attempts: Counter[str] = Counter()

    def copy_original(self, file: str) -> None:
        onnx.save(onnx.load(self.path, format="protobuf"), file, format="protobuf")

    def pairs(self) -> list[Pair]:
        return pair_layers(self.reference, self.twin) if self.reference else []

    def grafter(self) -> Grafter:
        assert self.reference
        return Grafter(self.reference, self.twin, self.pairs())

    def layers_at(self, name: str) -> set[str]:
        """The reference's layers that a node of either graph belongs to or follows."""
        if not self.reference:
            return set()
        grafter = self.grafter()
        name = self.folded.get(name, name)
        for graph, side in ((self.reference, "reference"), (self.twin, "twin")):
            node = next((one for one in graph.nodes if name in (one.name, *one.output)), None)
            names = {
                getattr(pair, side).node.output[0]: pair.reference.name for pair in grafter.pairs
            }
            makers, found = graph.makers(), set()
            waiting, seen = list(node.output) if node else [], set()
            while waiting:
                if (tensor := waiting.pop()) in names:
                    found.add(names[tensor])
                elif tensor in makers and tensor not in seen:
                    seen.add(tensor)
                    waiting += makers[tensor].input
            if node:
                return found or {INPUT}
        return set()

    def restore(self, layers: Collection[str]) -> list[str]:
        changes, padded = [], set()
        for pair in self.pairs():
            if pair.reference.name in layers:
                if pair.reference.window() != pair.twin.window():
                    padded.add(pair.reference.name)
                changes += restore_layer(pair)
        # Padding may stand in a node of its own.
        if padded and any(node.op_type == "Pad" for node in self.twin.nodes):
            self.grafter().graft(before=padded)
            changes.append(f"The nodes before {listed(padded)} are the reference's again.")
        return changes

    def regraft(self, layers: Collection[str]) -> list[str]:
        self.grafter().graft(after=layers)
        return [f"The nodes after {listed(layers)} are the reference's again."]

    def keep_in_float(self, layers: Collection[str], with_next: bool = False) -> list[str]:
        grafter = self.grafter()
        chosen = ({*layers} | (grafter.layers_after(layers) if with_next else set())) - {INPUT}
        grafter.graft(in_float=chosen)
        return [f"It computes {listed(chosen)} as the reference does, in float."] * bool(chosen)

    def remedies(self, cause: Cause) -> list[Callable[[], list[str]]]:
        if cause["kind"] == "runtime" and "saturates" in cause["words"]:
            return [lambda: narrow_weights(self.twin, self.pairs())]
        layers = self.layers_at(cause["node"] or cause["layer"])
        if not layers and self.reference and cause["layer"] == INPUT:
            layers = {INPUT}
        first = [lambda: match_dequantisers(self.twin)]
        if not layers:
            return first
        if cause["kind"] == "layer":
            first = [lambda: self.restore(layers)]
        # A value that is too large for half precision must not be rounded at either end.
        overflows = "float16 ends" in cause["words"]
        second = [lambda: [] if overflows else self.regraft(layers)]
        return [*first, *second, lambda: self.keep_in_float(layers, with_next=True)]

    def mend_faults(self, causes: list[Cause]) -> list[str]:
        changes = []
        for cause in causes:
            place = f"{cause['kind']} {cause['layer']}"
            done: list[str] = []
            remedies = self.remedies(cause)
            while not done and self.attempts[place] < len(remedies):
                self.attempts[place] += 1
                done = remedies[self.attempts[place] - 1]()
            changes += done
            if done and cause["kind"] != "layer":
                break  # The next cause may have gone with it.
        return changes

    def mend_losses(self, causes: list[Cause], limit: float) -> list[str] | None:
        """None if nothing is left to try."""
        self.attempts["loss"] += 1
        if self.attempts["loss"] == 1:
            unfold_activations(self.twin, self.reference)
        if not self.attempts["raise"] and (
            changes := recalibrate(self.twin, self.trials) or scale_by_unit(self.twin, self.pairs())
        ):
            return changes
        named = {layer for cause in causes for layer in self.layers_at(cause["node"])}
        again = self.attempts["raise"] > 0
        aim = AIM * limit / 2 ** self.attempts["raise"]
        self.attempts["raise"] += 1
        raised = raise_to_float(self.twin, self.pairs(), self.trials, aim, named if again else ())
        if raised:
            self.twin = raised
            return []
        return self.keep_in_float(named) or None if named else None

    def improve(self, word: str, causes: list[Cause], limit: float) -> bool:
        """Whether there is a new draft. `limit` is the share of answers that may change."""
        if word == "invalid":
            self.twin, self.changes = self.before
        self.before = self.twin.copy(), self.changes
        changes: list[str] | None = None
        if word in ("faulty", "invalid") and any(cause["kind"] != "loss" for cause in causes):
            changes = self.mend_faults(causes) or None
        elif word in ("lossy", "invalid") or (word == "healthy" and self.is_lucky(limit)):
            changes = self.mend_losses(causes, limit)
        if changes is None:
            return False
        self.twin.prune()
        settle_biases(self.twin)
        self.changes = [*self.changes, *changes]
        self.edits += 1
        return True

    def is_lucky(self, limit: float) -> bool:
        """Whether a draft has passed only because the seeds are few."""
        rounds = any(count_roundings(self.twin))
        if not self.edits or not rounds or not self.trials.answers or self.attempts["raise"]:
            return False
        return self.trials.changed(self.twin) > ENOUGH * limit

    def report(self) -> list[str]:
        counts = zip(count_roundings(self.twin), self.roundings, strict=True)
        parts = [
            f"{now} of {before} {what}"
            for (now, before), what in zip(counts, ("activations", "layers' weights"), strict=True)
            if before
        ]
        left = f"The roundings that cost most are gone. It still rounds {' and '.join(parts)}."
        return self.changes + [left] * bool(parts and self.attempts["raise"])


def listed(layers: Collection[str]) -> str:
    return ", ".join("the input" if name == INPUT else name for name in sorted(layers))
