"""Restates graphs so that every edit has one form to deal with. None changes what they compute."""

from typing import Any

import numpy as np
from onnx import NodeProto, helper

from .graph import DQ, Graph, Q, attributes, given

# For each operator on integers: where the triples of values, scale and zero point begin, where the
# result's scale stands, and where the bias does.
ON_INTEGERS = {
    "QLinearConv": ([0, 3], 6, 8),
    "QLinearMatMul": ([0, 3], 6, None),
    "QGemm": ([0, 3], 7, 6),
    "QLinearAdd": ([0, 3], 6, None),
    "QLinearMul": ([0, 3], 6, None),
    "QLinearAveragePool": ([0], 3, None),
    "QLinearGlobalAveragePool": ([0], 3, None),
    "QLinearLeakyRelu": ([0], 3, None),
    "QLinearSigmoid": ([0], 3, None),
}
MOVING = {"MaxPool", "Reshape", "Flatten", "Transpose", "Squeeze", "Unsqueeze"}


def expand(graph: Graph, node: NodeProto) -> str:
    """Adds the float form of an operator on integers, and returns its result."""
    triples, _, bias = ON_INTEGERS[node.op_type]
    op = node.op_type.removeprefix("QLinear").removeprefix("Q")
    settings = attributes(node)
    settings.pop("channels_last", None)
    axis = 0 if op == "Conv" or settings.get("transB") else 1
    inputs = []
    for first in triples:
        by_unit = first > 0 and graph.known(node.input[first + 1]).size > 1
        where: dict[str, Any] = {"axis": axis} if by_unit else {}
        inputs.append(graph.add(DQ, *node.input[first : first + 3], **where))
    if bias is not None and given(node, bias):
        steps = graph.known(node.input[1]) * graph.known(node.input[4]) * settings.get("alpha", 1)
        inputs.append(graph.put((graph.known(node.input[bias]) * steps).astype(np.float32)))
    return graph.add(op, *inputs, name=node.name, **settings)


def use_qdq(graph: Graph) -> bool:
    """Leaves integers only between a QuantizeLinear and its DequantizeLinear, as far as it can.

    Returns whether there was an operator on integers. ONNX Runtime fuses them again.
    """
    grids: dict[str, list[str]] = {}
    expanded = False
    for node in graph.needed_for(graph.outputs):
        if node.op_type == Q:
            grids[node.output[0]] = node.input[1:]
            continue
        if node.op_type in ON_INTEGERS and not attributes(node).get("channels_last"):
            scale = ON_INTEGERS[node.op_type][1]
            real, grid, expanded = expand(graph, node), node.input[scale : scale + 2], True
        elif node.op_type in MOVING and node.input[0] in grids and len(node.output) == 1:
            grid = grids[node.input[0]]
            inputs = graph.add(DQ, node.input[0], *grid), *node.input[1:]
            real = graph.add(node.op_type, *inputs, name=node.name, **attributes(node))
        else:
            continue
        output, node.output[0] = node.output[0], graph.fresh("unused")
        last = helper.make_node(Q if grid else "Identity", [real, *grid], [output])
        last.name = graph.fresh(output)
        graph.nodes.append(last)
        if grid:
            grids[output] = grid
    graph.prune()
    return expanded


def free_reserved_names(graph: Graph) -> None:
    """ONNX Runtime names what it inlines alike in every session, even if a file has those names."""
    for node in graph.nodes:
        for names in (node.input, node.output):
            names[:] = (name.replace("_inlfunc_", "inlined_") for name in names)
    graph.constants = {k.replace("_inlfunc_", "inlined_"): v for k, v in graph.constants.items()}


def fold_norms(graph: Graph) -> dict[str, str]:
    """Moves batch normalisations into convolutions, and returns the latter by the former."""
    folded = {}
    for conv in [node for node in graph.nodes if node.op_type == "Conv"]:
        norm = graph.sole_reader(conv.output[0], "BatchNormalization")
        if not norm or any(graph.value(n) is None for n in (*conv.input[1:], *norm.input[1:]) if n):
            continue
        scale, shift, mean, variance = (graph.known(n).astype(float) for n in norm.input[1:])
        gains = scale / np.sqrt(variance + attributes(norm).get("epsilon", 1e-5))
        weights = graph.known(conv.input[1])
        bias = graph.known(conv.input[2]) if given(conv, 2) else 0
        news = (weights.T * gains).T, (bias - mean) * gains + shift
        conv.input[1:] = [graph.put(one.astype(weights.dtype)) for one in news]
        conv.output[0], norm.output[0] = norm.output[0], graph.fresh("unused")
        folded[norm.name] = conv.name
    graph.prune()
    return folded
