"""ONNX's own node tests, as the onnx package ships them, for every operator that we have."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.harnesses.models.onnx.making import run_runtime
from tests.support.paths import ROOT
from tests.support.probe import evaluate, onnx_operators

CASES = Path(onnx.__file__).parent / "backend/test/data/node"
MANUAL = ROOT / "docs/models.md"

# The forms that docs/models.md says we lack. Each must be refused in words, never computed wrongly.
LACKING = re.compile(
    "we lack (tensors of strings|ONNX's element type|the operator Dropout with training mode"
    "|the operator Scan with the batch axis)"
)
# Cases on which ONNX Runtime disagrees with ONNX's reference. We follow the runtime.
DISPUTED = [
    *(f"test_qlinearmatmul_{rank}D_int8_float{bits}" for rank in (2, 3) for bits in (16, 32)),
    *(f"test_resize_downsample_scales_{mode}_align_corners" for mode in ("cubic", "linear")),
]


def operators_of(graph):
    for node in graph.node:
        yield f"{node.domain}.{node.op_type}".lstrip(".")
        for attribute in node.attribute:
            yield from operators_of(attribute.g)


def read_value(path, declared):
    """A list of tensors, or None for an optional or a map."""
    kind = declared.type.WhichOneof("value")
    if kind == "tensor_type":
        return [onnx.load_tensor(path)]
    if kind == "sequence_type":
        return list(onnx.SequenceProto.FromString(path.read_bytes()).tensor_values)
    return None


def read_case(folder, model):
    """Makes the inputs constants, and returns the expected outputs. None if some are no tensors."""
    graph, data = model.graph, folder / "test_data_set_0"
    inputs = [read_value(data / f"input_{i}.pb", one) for i, one in enumerate(graph.input)]
    outputs = [read_value(data / f"output_{i}.pb", one) for i, one in enumerate(graph.output)]
    if None in inputs + outputs:
        return None
    for declared, tensors in zip(graph.input, inputs, strict=True):
        names = [declared.name]
        if declared.type.HasField("sequence_type"):
            names = [f"{declared.name}#{i}" for i in range(len(tensors))]
            maker = "SequenceConstruct" if names else "SequenceEmpty"
            graph.node.insert(0, helper.make_node(maker, names, [declared.name]))
        for name, tensor in zip(names, tensors, strict=True):
            tensor.name = name
            graph.initializer.append(tensor)
    del graph.input[:]
    return [tensor for tensors in outputs for tensor in tensors]


def differs(actual, tensor):
    expected = numpy_helper.to_array(tensor).astype(np.float64)
    # ONNX's own tolerance, but for cancellation near zero and for one step of a 16-bit float.
    relative = {TensorProto.FLOAT16: 2e-3, TensorProto.BFLOAT16: 8e-3}.get(tensor.data_type, 1e-3)
    return actual.shape != expected.shape or not np.allclose(
        actual, expected, rtol=relative, atol=1e-5, equal_nan=True
    )


@pytest.fixture(scope="module")
def verdicts():
    """For each case that needs only our operators: those, and "" or what went wrong."""
    ours, cases = set(onnx_operators()), {}
    for folder in sorted(CASES.iterdir()):
        model = onnx.load(folder / "model.onnx")
        used = set(operators_of(model.graph))
        if used <= ours and (expected := read_case(folder, model)) is not None:
            cases[folder.name] = (model, used, expected)
    found = {}
    answers = evaluate([model for model, _, _ in cases.values()])
    for (name, (_, used, expected)), answer in zip(cases.items(), answers, strict=True):
        if isinstance(answer, str):
            found[name] = (used, answer)
        else:
            wrong = len(answer) != len(expected) or any(map(differs, answer, expected))
            found[name] = (used, "wrong values" if wrong else "")
    return found


def test_every_case_passes_or_is_refused_for_a_stated_reason(verdicts):
    failed = {name: why for name, (_, why) in verdicts.items() if why and not LACKING.match(why)}
    assert failed == dict.fromkeys(DISPUTED, "wrong values")


@pytest.mark.parametrize("name", [name for name in DISPUTED if "float16" not in name])
def test_disputed_cases_match_the_runtime(name):
    model = onnx.load(CASES / name / "model.onnx")
    read_case(CASES / name, model)
    np.testing.assert_allclose(evaluate([model])[0][0], run_runtime(model)[0], atol=1e-4)


def test_the_manual_gives_the_count_of_passing_cases(verdicts):
    passed = sum(not why for _, why in verdicts.values())
    assert f"{passed:,} of the {len(verdicts):,} cases" in " ".join(MANUAL.read_text().split())


def test_the_manual_lists_exactly_our_operators():
    listed = []
    for domain, names in re.findall(r"^\| `(\S+)` \| (.+) \|$", operator_section(), re.MULTILINE):
        listed += [f"{domain}.{name}".removeprefix("ai.onnx.") for name in names.split(", ")]
    assert f"{len(listed)} operators" in operator_section()
    assert sorted(listed) == sorted(name.removeprefix("ai.onnx.") for name in onnx_operators())


def operator_section():
    return MANUAL.read_text().split("## Operators")[1].split("\n## ")[0]
