"""Takes what is wrong in a twin from its reference. Each edit returns sentences on what it did."""

import copy
from collections.abc import Collection, Sequence
from functools import cache

import numpy as np
from onnx import TensorProto, helper
from onnx import ValueInfoProto as Port

from .graph import DQ, Graph, Q, attributes, given, set_attributes
from .layers import USUAL_WINDOW, Pair, past_rounding

INPUT = "input"  # Stands among the layers for the model's inputs.


def restore_layer(pair: Pair) -> list[str]:
    reference, twin = pair.reference, pair.twin
    changes = []
    weights, biases = pair.wrong_weights(), pair.wrong_biases()
    if weights:
        twin.set_weights(reference.weights())
        changes.append(f"The weights of {reference.name} are restored, in the twin's format.")
    if twin.bias and (weights or biases):
        twin.set_biases(reference.biases())
        changes += [f"The bias of {reference.name} is restored."] * bool(biases)
    wanted, own = reference.window(), twin.window()
    if twin.op == "Conv" and wanted != own:
        kept = {k: v for k, v in attributes(twin.node).items() if k not in USUAL_WINDOW}
        set_attributes(twin.node, kept | wanted)
        names = ", ".join(key for key in USUAL_WINDOW if wanted.get(key) != own.get(key))
        changes.append(f"{reference.name} has the reference's {names} again.")
    return changes


def match_dequantisers(twin: Graph) -> list[str]:
    changes = []
    for node in twin.nodes:
        quantiser = twin.made_by(node.input[0], Q) if node.op_type == DQ else None
        if not quantiser:
            continue
        own, wanted = ([twin.value(given(one, i)) for i in (1, 2)] for one in (node, quantiser))
        if not all(np.array_equal(a, b) for a, b in zip(own, wanted, strict=True)):  # type: ignore[arg-type]
            node.input[1:] = quantiser.input[1:]
            changes.append(f"{node.name} has the scale and zero point of {quantiser.name} again.")
    return changes


class Grafter:
    """Replaces stretches of the twin with the reference's nodes, which compute in its precision.

    A stretch leads from the results of layers, or from the inputs, to a layer or an output.
    """

    def __init__(self, reference: Graph, twin: Graph, pairs: Sequence[Pair]) -> None:
        self.reference, self.twin, self.pairs = reference, twin, pairs
        self.makers = reference.makers()
        self.ends = {pair.reference.end: pair for pair in pairs}
        self.built: dict[str, str] = {}
        self.in_float: Collection[str] = ()
        self.sources = cache(self.find_sources)

    def find_sources(self, tensor: str) -> frozenset[str]:
        """The nearest layers before one of the reference's tensors."""
        if tensor in self.ends:
            return frozenset([self.ends[tensor].reference.name])
        if tensor not in self.makers:
            return frozenset([INPUT] if tensor and tensor not in self.reference.constants else [])
        return frozenset().union(*map(self.sources, self.makers[tensor].input))

    def layers_after(self, layers: Collection[str]) -> set[str]:
        theirs = (pair.reference for pair in self.pairs)
        return {one.name for one in theirs if self.sources(one.operand.name) & {*layers}}

    def graft(
        self,
        after: Collection[str] = (),
        before: Collection[str] = (),
        in_float: Collection[str] = (),
    ) -> None:
        """Takes the stretches after or before some layers, and the layers `in_float` whole."""
        self.in_float = in_float
        dirty = {*after, *in_float}
        operands = [
            (pair, self.round_like(pair, self.build(pair.reference.operand.name)))
            for pair in self.pairs
            if pair.reference.name not in in_float
            if pair.reference.name in before or self.sources(pair.reference.operand.name) & dirty
        ]
        outputs = [
            (own, self.cast(self.build(theirs.name), theirs, own))
            for theirs, own in matched(
                self.reference.shell.graph.output, self.twin.shell.graph.output
            )
            if self.sources(theirs.name) & dirty
        ]
        for pair, tensor in operands:
            pair.twin.operand.set(tensor)
        for port, tensor in outputs:
            self.twin.set_output(port.name, self.twin.add("Identity", tensor))
        self.twin.prune()

    def cast(self, tensor: str, source: Port, target: Port) -> str:
        wanted = target.type.tensor_type.elem_type
        same = source.type.tensor_type.elem_type == wanted
        return tensor if same else self.twin.add("Cast", tensor, to=wanted)

    def build(self, tensor: str) -> str:
        """The twin's tensor that holds one of the reference's."""
        if tensor and tensor not in self.built:
            pair = self.ends.get(tensor)
            if pair and pair.reference.name not in self.in_float:
                self.built[tensor] = self.result_of(pair)
            elif tensor in self.reference.constants:
                self.built[tensor] = self.twin.put(self.reference.known(tensor), tensor)
            elif tensor in self.makers:
                self.copy_maker(tensor)
            else:
                ports = matched(self.reference.inputs, self.twin.inputs)
                theirs, own = next(both for both in ports if both[0].name == tensor)
                self.built[tensor] = self.cast(past_rounding(self.twin, own.name), own, theirs)
        return self.built.get(tensor, "")

    def copy_maker(self, tensor: str) -> None:
        node = copy.deepcopy(self.makers[tensor])
        if any(attribute.HasField("g") for attribute in node.attribute):
            raise ValueError(f"the branch or loop {node.name} cannot be copied")
        node.input[:] = [self.build(name) for name in node.input]
        self.built |= {name: self.twin.fresh(name) for name in node.output if name}
        node.output[:] = [self.built.get(name, "") for name in node.output]
        node.name = self.twin.fresh(node.name)
        self.twin.nodes.append(node)

    def result_of(self, pair: Pair) -> str:
        twin, end = self.twin, pair.twin.end
        if pair.twin.dtype != pair.reference.dtype:
            return twin.add("Cast", end, to=helper.np_dtype_to_tensor_dtype(pair.reference.dtype))
        if (rounded := past_rounding(twin, end)) != end:
            return rounded
        # The quantiser behind stray nodes keeps the layer on its integer kernel.
        reached = {end}
        for node in twin.nodes if self.reference.sole_reader(pair.reference.end, "Relu") else ():
            if node.op_type in ("Conv", "Gemm", "MatMul", "Add") or reached.isdisjoint(node.input):
                continue
            if node.op_type == Q:
                return twin.add(DQ, twin.add(Q, end, *node.input[1:]), *node.input[1:])
            reached.update(node.output)
        return end

    def round_like(self, pair: Pair, tensor: str) -> str:
        """Rounds a new operand as the layer's old one was."""
        twin = self.twin
        old = twin.made_by(pair.twin.operand.name, DQ, "Cast")
        if pair.twin.dtype != pair.reference.dtype:
            tensor = twin.add("Cast", tensor, to=helper.np_dtype_to_tensor_dtype(pair.twin.dtype))
        if old and old.op_type == DQ:
            return twin.add(DQ, twin.add(Q, tensor, *old.input[1:]), *old.input[1:])
        narrowing = twin.made_by(old.input[0], "Cast") if old else None
        if old and narrowing and attributes(narrowing)["to"] != TensorProto.FLOAT:
            halves = twin.add("Cast", tensor, **attributes(narrowing))
            return twin.add("Cast", halves, **attributes(old))
        return tensor


def matched(theirs: Sequence[Port], ours: Sequence[Port]) -> list[tuple[Port, Port]]:
    """Inputs or outputs by their names, or else in their order."""
    by_name = {port.name: port for port in ours}
    if all(port.name in by_name for port in theirs):
        return [(port, by_name[port.name]) for port in theirs]
    return list(zip(theirs, ours, strict=True))
