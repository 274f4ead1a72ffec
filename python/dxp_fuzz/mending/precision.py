"""Gives a quantised twin more precision where that helps most, and no more than it needs."""

import bisect
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from .graph import Array, Graph
from .layers import Layer, Pair, find_layers, settle_biases
from .ranges import find_ranges
from .trials import Trials, open_session, relative_error

# The shares of all weights that may go to float: as a rule, and if that is far from enough.
USUAL_IN_FLOAT, MOST_IN_FLOAT = 0.1, 0.5
COST_OF_ALL_WEIGHTS = 200  # In ranges, which cost speed where weights cost size.
MOST_FEEDS = 16


def scale_by_unit(twin: Graph, pairs: Sequence[Pair]) -> list[str]:
    """For the layers whose one scale is far too coarse for most of their units."""
    count = 0
    for pair in pairs if twin.opset >= 13 else ():
        layer = pair.twin
        if layer.whole_type() is None or layer.steps().size > 1 or pair.wrong_weights():
            continue
        weights = pair.reference.weights()
        largest = np.abs(weights).reshape(len(weights), -1).max(1)
        if np.median(largest) < largest.max() / 1.5:
            layer.set_weights(weights, by_unit=True)
            count += 1
    return [f"The weights of {count} of {len(pairs)} layers have a scale for each unit."] * bool(
        count
    )


def narrow_weights(twin: Graph, pairs: Sequence[Pair]) -> list[str]:
    exact = {pair.twin.name: pair.reference for pair in pairs if not pair.wrong_weights()}
    layers = [layer for layer in find_layers(twin) if layer.whole_type() == np.int8]
    for layer in layers:
        layer.set_weights(exact.get(layer.name, layer).weights(), bits=7)
    words = f"The weights of {len(layers)} layers have 7 bits, so that their sums cannot saturate."
    return [words] * bool(layers)


@dataclass
class Rounding:
    """A place where the twin rounds. `swaps` has, for its tensors, those that are exact."""

    swaps: dict[str, str]
    layer: str = ""  # The reference's name, if it is a layer's weights.
    share: float = 0  # Of all weights.
    needs: dict[str, str] = field(default_factory=dict)  # Further swaps that go with it.
    error: float = 0


def swaps_behind(graph: Graph, layer: Layer, ranges: Sequence[Rounding]) -> dict[str, str]:
    """A runtime rounds float weights by itself if both the operand and the result are rounded."""
    activation = graph.sole_reader(layer.product, "Relu", "Clip")
    result = activation.output[0] if activation else layer.product
    return next((one.swaps for one in ranges if result in one.swaps.values()), {})


def find_roundings(twin: Graph, pairs: Sequence[Pair]) -> list[Rounding]:
    """Adds the exact forms to the graph, where nothing reads them yet."""
    ranges = [Rounding(one.swaps()) for one in find_ranges(twin)]
    layers = find_layers(twin)
    total = sum(layer.size for layer in layers)
    weights = []
    for pair in pairs:
        layer, share = pair.twin, pair.twin.size / total
        if layer.rounded and not layer.dynamic and share < MOST_IN_FLOAT:
            if pair.wrong_weights():
                continue
            exact = np.moveaxis(pair.reference.weights(), 0, layer.axis).astype(layer.dtype)
            swaps = {layer.node.input[1]: twin.put(exact)}
            behind = swaps_behind(twin, layer, ranges)
            weights.append(Rounding(swaps, pair.reference.name, share, behind))
    dynamic = [Rounding({one.product: one.with_float_operand()}) for one in layers if one.dynamic]
    return ranges + dynamic + weights


def measure_each(twin: Graph, roundings: Sequence[Rounding], trials: Trials) -> list[list[Array]]:
    """Sets the error that each causes alone, and returns the outputs without any."""
    graph = twin.copy()
    switches = [graph.fresh("rounds") for _ in roundings]
    ports = (helper.make_tensor_value_info(name, TensorProto.BOOL, []) for name in switches)
    graph.shell.graph.input.extend(ports)
    chosen = {old: graph.fresh("chosen") for one in roundings for old in one.swaps}
    graph.redirect({old: new for old, new in chosen.items() if old not in graph.outputs})

    def branch(tensor: str) -> object:
        output = graph.fresh("branch")
        node = helper.make_node("Identity", [tensor], [output])
        return helper.make_graph([node], output, [], [ValueInfoProto(name=output)])

    for switch, rounding in zip(switches, roundings, strict=True):
        for old, exact in rounding.swaps.items():
            rounded = old
            if old in graph.outputs:
                maker = graph.makers()[old]
                rounded = maker.output[0] = graph.fresh("rounded")
                chosen[old] = old
            ways = {"then_branch": branch(rounded), "else_branch": branch(chosen.get(exact, exact))}
            graph.nodes.append(helper.make_node("If", [switch], [chosen[old]], **ways))  # type: ignore[arg-type]

    session = open_session(graph, as_floats=True)
    off = {switch: np.array(False) for switch in switches}
    for feed, _ in zip(trials.some_feeds(0.3, least=1), range(MOST_FEEDS), strict=False):
        expected = session.run(None, {**feed, **off})
        for switch, rounding in zip(switches, roundings, strict=True):
            actual = session.run(None, {**feed, **off, switch: np.array(True)})
            rounding.error += relative_error(actual, expected)
    return [session.run(None, {**feed, **off}) for feed in trials.feeds[:MOST_FEEDS]]


def without(twin: Graph, roundings: Sequence[Rounding]) -> Graph:
    graph = twin.copy()
    graph.redirect({k: v for one in roundings for k, v in (one.swaps | one.needs).items()})
    graph.prune()
    settle_biases(graph)
    return graph


def affordable(twin: Graph, roundings: Sequence[Rounding], share: float) -> list[Rounding]:
    """Without the layers that would put more than this share of the weights in float."""
    layers = find_layers(twin)
    in_float = sum(one.size for one in layers if not one.rounded)
    room = share - in_float / max(1, sum(one.size for one in layers))
    kept = []
    for one in roundings:
        if not one.layer or one.share <= room:
            kept.append(one)
            room -= one.share
    return kept


def raise_to_float(
    twin: Graph, pairs: Sequence[Pair], trials: Trials, most_changed: float, named: Collection[str]
) -> Graph | None:
    """Drops the roundings that cost most, and those of the layers that are `named`.

    It stops once a classifier changes at most that share of its answers, or once the error of
    another model is halved. None if there is nothing to drop.
    """
    roundings = find_roundings(twin, pairs)
    if not roundings:
        return None
    exact = measure_each(twin, roundings, trials)
    roundings.sort(
        key=lambda one: (one.layer not in named, -one.error / (1 + COST_OF_ALL_WEIGHTS * one.share))
    )

    def distance(graph: Graph) -> float:
        both = zip(trials.outputs(graph), exact, strict=False)
        return float(np.mean([relative_error(*outputs) for outputs in both]))

    measure: Callable[[Graph], float] = trials.changed if trials.answers else distance
    goal = most_changed if trials.answers else distance(twin) / 4
    for share in (USUAL_IN_FLOAT, MOST_IN_FLOAT):
        ranked = affordable(twin, roundings, share)
        least_possible = measure(without(twin, ranked))
        if least_possible <= 2 * goal:
            break
    goal = max(goal, 1.2 * least_possible)
    least = max(1, sum(one.layer in named for one in ranked))
    count = bisect.bisect_left(
        range(len(ranked)), True, least, key=lambda n: measure(without(twin, ranked[:n])) <= goal
    )
    return without(twin, ranked[:count]) if ranked else None


def count_roundings(graph: Graph) -> tuple[int, int]:
    """Of activations, and of layers' weights."""
    layers = find_layers(graph)
    activations = len(find_ranges(graph)) + sum(layer.dynamic for layer in layers)
    return activations, sum(layer.rounded is not None for layer in layers)
