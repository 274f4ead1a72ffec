"""Every output is paired, checked for NaN and compared as what it holds."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto
from skl2onnx import to_onnx
from sklearn.linear_model import LogisticRegression

from tests.harnesses.models.onnx.making import model, node, random, save, tensor
from tests.support.cli import fuzz, mutants, read_log

SEEDS = np.float32([[11, 8], [10.5, 7.5], [3, 0], [0, 3]])
SAME, SWAPPED = np.eye(2, dtype=np.float32), np.float32([[0, 1], [1, 0]])
WIDE = np.float32([[1, 0, 0.5, 0.2], [0, 1, 0.3, 0.1]])
FLAT = np.full(100, 0.01, np.float32)


def write(name, nodes, weights, outputs):
    outputs = [tensor(one) if isinstance(one, str) else one for one in outputs]
    return save(model(nodes, ["n", 2], weights, outputs), Path(), f"{name}.onnx")


def heads(name, /, **weights):
    """Each output is the input times a matrix."""
    nodes = [node("MatMul", f"x,{key}_w", key) for key in weights]
    return write(name, nodes, {f"{k}_w": np.float32(v) for k, v in weights.items()}, weights)


def run(*models, seeds=SEEDS, **flags):
    np.save("seeds.npy", seeds)
    usual = {"seed_inputs": "seeds.npy", "artifact_prefix": "found/", "runs": 0}
    return fuzz(models=list(models), **usual | flags)


def test_a_nan_in_a_second_output_is_a_finding_that_names_it():
    result = run(heads("a", cls=SAME, box=SAME), heads("b", cls=SAME, box=SAME * np.nan), runs=50)
    assert (result.code, result.stat("seeds_differing")) == (77, 4)
    buckets = {line["bucket"] for line in read_log()}
    assert buckets == {"seed:0:0,nan:output=box", "seed:1:1,nan:output=box"}


def test_one_model_must_keep_every_output_finite():
    assert run(heads("a", cls=SAME, box=SAME * np.nan), oracle="nan").stat("seeds_differing") == 4


def test_class_scores_behind_an_embedding_are_the_main_output():
    good = heads("a", embedding=WIDE, logits=SAME)
    result = run(good, heads("b", embedding=WIDE, logits=SWAPPED))
    assert "the output `logits` (1x2) is judged as class scores" in result.text
    assert "the output `embedding` (1x4) is compared too" in result.text
    assert result.stat("seeds_differing") == 4
    listed = fuzz(inspect=1, models=[good]).text
    assert "output   numbers in `embedding` (1x4)\n  output   2 logits in `logits` (1x2)" in listed


@pytest.mark.parametrize(
    "twin",
    [
        {"extra": 3 * SWAPPED, "embedding": WIDE, "y": SAME},
        {"first": WIDE, "second": SAME, "third": 3 * SWAPPED},
    ],
    ids=["by name", "by shape and order"],
)
def test_outputs_in_another_order_are_paired(twin):
    result = run(heads("a", y=SAME, embedding=WIDE, extra=3 * SWAPPED), heads("b", **twin))
    assert (result.code, result.stat("seeds_differing")) == (0, 0)
    assert "no counterpart" not in result.text


def test_an_output_that_one_model_lacks_is_named():
    result = run(heads("a", logits=SAME, embedding=WIDE), heads("b", y=SAME))
    assert result.stat("seeds_differing") == 0
    assert "`embedding` (1x4) of a.onnx has no counterpart in b.onnx" in result.text


def test_outputs_of_one_name_and_two_sizes_are_refused_unless_another_is_named():
    pair = heads("a", logits=SAME, embedding=WIDE), heads("b", logits=SAME, embedding=WIDE[:, :3])
    run(*pair).assert_refused("`embedding` (1x4)", "`embedding` (1x3)", "`output`")
    Path("h.toml").write_text('[defaults]\noutput = "logits"\n')
    result = run(*pair, harness="h.toml")
    assert result.code == 0
    assert "`embedding` (1x4) is only checked for NaN and Inf" in result.text


def test_a_second_head_of_classes_is_compared_by_its_label():
    good = heads("a", logits=SAME, colour_logits=SAME)
    assert run(good, heads("b", logits=SAME, colour_logits=5 * SAME)).stat("seeds_differing") == 0
    assert run(good, heads("c", logits=SAME, colour_logits=SWAPPED)).stat("seeds_differing") == 4


def test_a_finding_in_a_second_output_replays_gates_and_minimises():
    # The twin's box is twice as large where x0 > 11.5, which no seed reaches.
    nodes = [node("MatMul", "x,w", "logits"), node("MatMul", "x,first", "x0")]
    nodes += [node("Greater", "x0,edge", "far"), node("Add", "x,x", "twice")]
    nodes.append(node("Where", "far,twice,x", "box"))
    weights = {"w": SAME, "first": SAME[:, :1], "edge": np.float32(11.5)}
    pair = [heads("a", logits=SAME, box=SAME), write("b", nodes, weights, ["logits", "box"])]
    result = run(*pair, runs=3000, linf=1, range="0,20")
    assert (result.code, result.stat("seeds_differing")) == (77, 0)
    [finding] = mutants()
    assert (finding["bucket"], finding["output"]) == ("disagreement:0:0,0:output=box", "box")
    assert finding["margin"] == pytest.approx(1 / np.sqrt(2.5), rel=1e-5)

    words = shlex.split(re.search(r"Replay it +(.*)", result.text)[1])
    replay = subprocess.run(words, capture_output=True, text=True, check=False)
    assert replay.returncode == 77
    assert "a.onnx and b.onnx differ in the output `box`" in replay.stderr

    artifact = f"found/{finding['artifact']}"
    assert fuzz(gate="found/", models=pair).code == 77
    assert fuzz(gate="found/", models=[pair[0], heads("c", logits=SAME, box=SAME)]).code == 0
    Path("accepted.txt").write_text(f"{finding['bucket']} It is cropped later.\n")
    assert fuzz(gate="found/", models=pair, gate_accept="accepted.txt").code == 77
    with open("accepted.txt", "a") as file:
        file.write("verdict:faulty The boxes are meant to differ.\n")
    assert fuzz(gate="found/", models=pair, gate_accept="accepted.txt").code == 0
    assert "CAUSE: b.onnx input node box" in fuzz(artifact, models=pair, explain=1).text

    assert fuzz(artifact, models=pair, minimize_crash=1, exact_artifact_path="least.npz").code == 0
    assert np.load("least.npz")["input"].ravel() == pytest.approx([11.5, 8], abs=0.01)
    assert fuzz("least.npz", models=pair).code == 77


def mask(name, signs):
    nodes = [node("MatMul", "x,w", "flat"), node("Reshape", "flat,shape", "y")]
    weights = {"w": np.tile(WIDE, 3) * np.float32(signs), "shape": [-1, 3, 4]}
    return write(name, nodes, weights, ["y"])


def test_a_map_is_compared_as_numbers_and_never_as_classes():
    # The largest value stays where it is.
    pair = mask("a", [9, 9] + [1] * 10), mask("b", [9, 9] + [-1] * 10)
    result = run(*pair, runs=50)
    assert (result.code, result.stat("seeds_differing")) == (77, 4)
    assert "the output `y` (1x3x4) is judged as numbers" in result.text
    assert {line["oracle"] for line in read_log()} == {"relative"}
    assert run(*pair, tolerance=1, artifact_prefix="wide/").stat("seeds_differing") == 0
    run(*pair, oracle="top1").assert_refused("`y` (1x3x4)", "a.onnx", "-oracle=relative")


@pytest.mark.parametrize("size", [0.001, 1, 1000])
def test_a_single_value_that_is_too_large_is_a_finding(size):
    weight = size * np.float32([[3], [2]])
    pair = heads("a", y=weight), heads("b", y=1.5 * weight)
    assert run(*pair).stat("seeds_differing") == 4
    assert run(*pair, oracle="top1", artifact_prefix="other/").stat("seeds_differing") == 0


def test_a_single_value_that_is_called_a_logit_keeps_only_its_sign():
    weight = np.float32([[1], [-1]])
    assert run(heads("a", logit=weight), heads("b", logit=3 * weight)).stat("seeds_differing") == 0


def test_a_normalised_vector_is_an_embedding_whatever_its_name():
    nodes = [node("MatMul", "x,w", "v"), node("ReduceL2", "v,axes", "n"), node("Div", "v,n")]
    pair = [
        write(name, nodes, {"w": WIDE * np.float32(signs), "axes": [1]}, ["y"])
        for name, signs in (("a", 1), ("b", [1, 1, -1, -1]))
    ]
    assert run(*pair).stat("seeds_differing") == 4


def test_rounding_near_zero_is_no_finding():
    weights = {"w": np.float32([[1], [-1]]), "step": np.float32(0.04), "zero": np.int8(0)}
    nodes = [node("MatMul", "x,w", "v"), node("QuantizeLinear", "v,step,zero", "q")]
    twin = write("b", [*nodes, node("DequantizeLinear", "q,step,zero")], weights, ["y"])
    seeds = np.float32([[1.01, 1], [2, 2.03], [0, 3]])
    assert run(heads("a", y=weights["w"]), twin, seeds=seeds, runs=3000, linf=1).code == 0


@pytest.mark.parametrize("classes", [[0, 1], ["no", "yes"]])
def test_scikit_learns_labels_are_compared_beside_its_probabilities(classes):
    rows = random(40, 2)
    fitted = LogisticRegression().fit(rows, np.array(classes)[(rows[:, 0] > 0).astype(int)])
    zipped = save(to_onnx(fitted, rows[:1]), Path(), "a.onnx")
    proto = to_onnx(fitted, rows[:1], options={"zipmap": False})
    seeds = np.float32([[2, 0], [-2, 1], [0.01, 0]])
    result = run(zipped, save(proto, Path(), "b.onnx"), seeds=seeds, runs=2000)
    assert (result.code, result.text.count("gives 2 probabilities")) == (0, 2)

    for attribute in proto.graph.node[0].attribute:
        if attribute.name.startswith("classlabels"):
            (attribute.ints or attribute.strings).reverse()
    result = run(zipped, save(proto, Path(), "c.onnx"), seeds=seeds[:2])
    assert result.stat("seeds_differing") == 2


def test_an_output_whose_size_depends_on_the_input_is_refused_by_name():
    nodes = [node("Greater", "x,edge", "keep"), node("Reshape", "keep,flat", "which")]
    nodes.append(node("Compress", "x,which", "kept"))
    path = write("a", nodes, {"edge": np.float32(-1), "flat": [-1]}, ["kept"])
    run(path, path).assert_refused("`kept`", "a.onnx", "depends on the input")


@pytest.mark.parametrize("seed", [[0, 0], [9, 0], [0.3, 0.2]])
def test_probabilities_are_read_from_the_graph_whatever_the_seed(seed):
    weights = {"w": random(2, 100), "step": np.float32(1 / 255), "zero": np.int8(-128)}
    nodes = [node("MatMul", "x,w", "z"), node("Softmax", "z", "p")]
    nodes += [node("QuantizeLinear", "p,step,zero", "q"), node("Flatten", "q")]
    rounded = write("a", nodes, weights, [tensor("y", None, TensorProto.INT8)])
    # On these seeds its logits lie in 0..1 and may add up to 1.
    flat = write("b", [node("Gemm", "x,w,b")], {"w": weights["w"] / 1e5, "b": FLAT}, ["y"])
    text = run(rounded, flat, seeds=np.float32([seed]), range="0,9").text
    assert re.findall(r"gives 100 (\w+)", text) == ["probabilities", "logits"]


PROGRAM = """
import io, sys
import numpy as np
def send(array):
    data = io.BytesIO()
    np.save(data, np.float32(array))
    sys.stdout.buffer.write(data.getvalue())
    sys.stdout.flush()
send([[0, 0]])
while sys.stdin.buffer.peek(1):
    np.lib.format.read_magic(sys.stdin.buffer)
    shape, _, kind = np.lib.format.read_array_header_1_0(sys.stdin.buffer)
    send(np.frombuffer(sys.stdin.buffer.read(4 * int(np.prod(shape))), kind).reshape(shape))
"""


def test_a_programs_logits_stay_logits_on_seeds_where_they_add_up_to_one():
    Path("echo.py").write_text(PROGRAM)
    seeds = np.float32([[0.25, 0.75], [0.9, 0.1], [0.4, 0.6]])
    assert "gives 2 logits" in run(f"cmd:{sys.executable} echo.py", seeds=seeds).text


def test_a_failure_of_our_graph_is_reported_once_with_its_node():
    nodes = [node("Cast", "x", "ids", to=TensorProto.INT64), node("Gather", "table,ids", "rows")]
    nodes[1].name = "lookup"
    path = write("a", [*nodes, node("Add", "rows,x")], {"table": np.zeros(12, np.float32)}, ["y"])
    result = run(path, heads("b", y=SAME), runs=3000, linf=2, range="0,20")
    [warning] = re.findall("WARNING: our graph of .*", result.text)
    assert "a.onnx" in warning
    assert "node lookup (Gather) failed" in warning


def test_names_of_models_hold_no_absolute_path():
    for folder in ("old", "new"):
        Path(folder).mkdir()
        Path(folder, "echo.py").write_text(PROGRAM)
    models = [heads("old/m", y=SAME).resolve(), heads("new/m", y=SWAPPED).resolve()]
    models += [f"cmd:{sys.executable} {Path(one, 'echo.py').resolve()}" for one in ("old", "new")]
    run(*models, runs=1)
    names = [one["name"] for one in read_log()[0]["models"]]
    assert names == ["old/m.onnx", "new/m.onnx", "cmd:old/echo.py", "cmd:new/echo.py"]
