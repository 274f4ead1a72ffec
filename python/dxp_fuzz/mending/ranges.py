"""The fixed ranges to which a twin rounds its activations."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from onnx import NodeProto

from .graph import DQ, Graph, Q, attributes, given
from .trials import Trials

MOST_BEYOND = 0.1  # As a share of a range.
LEAST_USED = 1 / 8
SPARE = 1.1  # Other inputs reach further than the few that were tried.


@dataclass
class Range:
    """Quantisers that share a scale, as those around a pooling do, with their dequantisers."""

    quantisers: list[NodeProto]
    dequantisers: list[NodeProto]

    def swaps(self) -> dict[str, str]:
        """For each rounded tensor, the one that it was before."""
        sources = {node.output[0]: node.input[0] for node in self.quantisers}
        return {node.output[0]: sources[node.input[0]] for node in self.dequantisers}

    def ends(self, graph: Graph) -> tuple[float, float]:
        scale, zero = (graph.known(name) for name in self.quantisers[0].input[1:])
        whole = np.iinfo(zero.dtype)
        return (whole.min - zero.item()) * scale.item(), (whole.max - zero.item()) * scale.item()

    def set_ends(self, graph: Graph, low: float, high: float) -> None:
        scale, zero = (graph.known(name) for name in self.quantisers[0].input[1:])
        whole = np.iinfo(zero.dtype)
        if zero.item() == (whole.min + whole.max + 1) // 2:  # Some runtimes need it symmetric.
            step, point = max(high, -low) / (whole.max - zero.item()), zero.item()
        else:
            step = (high - low) / (whole.max - whole.min)
            point = round(whole.min - low / step)
        names = graph.put(np.array(step, scale.dtype)), graph.put(np.array(point, zero.dtype))
        for node in self.quantisers + self.dequantisers:
            node.input[1:] = names


def find_ranges(graph: Graph) -> list[Range]:
    by_scale: defaultdict[str, Range] = defaultdict(lambda: Range([], []))
    for node in graph.needed_for(graph.outputs):
        zero = graph.value(given(node, 2)) if node.op_type == Q else None
        if zero is None or zero.size > 1 or zero.dtype.kind not in "iu":
            continue
        readers = graph.readers(node.output[0])
        varies = graph.value(node.input[0]) is None and node.output[0] not in graph.outputs
        if varies and all(reader.op_type == DQ for reader in readers):
            by_scale[node.input[1]].quantisers.append(node)
            by_scale[node.input[1]].dequantisers.extend(readers)
    return list(by_scale.values())


def unfold_activations(twin: Graph, reference: Graph | None) -> None:
    """Spells out the ReLUs that ranges stand for, which would go with a change of those ranges.

    A quantiser leaves their tensors' names. Where those are lost, the range itself must tell.
    """
    theirs = reference.makers() if reference else {}
    for one in find_ranges(twin):
        low, high = one.ends(twin)
        for node in one.quantisers:
            if twin.made_by(node.input[0], "Relu", "Clip"):
                continue
            names = (
                node.input[0],
                re.sub(r"_(quantized|QuantizeLinear_Output)$", "", node.output[0]),
            )
            maker = next((theirs[name] for name in names if name in theirs), None)
            bounds: list[float | None] = [0, 6 if abs(high - 6) < 0.03 else None]
            if maker and reference and maker.op_type == "Clip":
                known = [reference.value(given(maker, index)) for index in (1, 2)]
                bounds = [attributes(maker).get(key) for key in ("min", "max")]
                bounds = [b if k is None else k.item() for k, b in zip(known, bounds, strict=True)]
            elif maker and maker.op_type == "Relu":
                bounds = [0, None]
            elif (
                maker or low < 0 or not twin.made_by(node.input[0], "Conv", "Gemm", "MatMul", "Add")
            ):
                continue
            dtype = twin.known(node.input[1]).dtype
            ends = ["" if end is None else twin.put(np.array(end, dtype)) for end in bounds]
            op = ["Relu", node.input[0]] if bounds == [0, None] else ["Clip", node.input[0], *ends]
            node.input[0] = twin.add(*op)


def recalibrate(twin: Graph, trials: Trials) -> list[str]:
    """Sets the ranges that the seeds overflow or hardly use."""
    ranges, exact = find_ranges(twin), twin.copy()
    swaps = {old: new for one in ranges for old, new in one.swaps().items()}
    probes = [
        [exact.add(op, node.input[0], keepdims=0) for node in one.quantisers]
        for one in ranges
        for op in ("ReduceMin", "ReduceMax")
    ]
    exact.redirect(swaps)
    seen = trials.values(exact, [name for names in probes for name in names])
    moved = []
    for one, least, most in zip(ranges, probes[::2], probes[1::2], strict=True):
        low = min(0, *(float(seen[name].min()) for name in least))
        high = max(0, *(float(seen[name].max()) for name in most))
        old_low, old_high = one.ends(twin)
        if not 0 < high - low < np.inf:
            continue
        if max(high - old_high, old_low - low) > MOST_BEYOND * (old_high - old_low):
            one.set_ends(twin, min(SPARE * low, old_low), max(SPARE * high, old_high))
        elif max(high, -low) < LEAST_USED * max(old_high, -old_low):
            one.set_ends(twin, SPARE * low, SPARE * high)
        else:
            continue
        low, high = one.ends(twin)
        moved.append(
            f"{one.quantisers[0].name}, from {old_low:.3g} to {old_high:.3g}, is now "
            f"{low:.3g} to {high:.3g}"
        )
    count = f"{len(moved)} of {len(ranges)} ranges are calibrated again."
    return [f"{count} That of {moved[0]}."] if moved else []
