"""Faults that lie outside a file's layers: in the runtime, in a batch, or at another size."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper
from onnxruntime.quantization import QuantType
from PIL import Image

from tests.harnesses.models.onnx.making import model, node, random
from tests.support import twins
from tests.support.cli import DIGITS, ORIGINAL, Run, command, fuzz, fuzz_digits, read_log
from tests.support.faults import INPUTS
from tests.support.paths import ROOT
from tests.support.twins import causes, verdict


def write(path, nodes, shape, **weights):
    for one in nodes:
        one.name = one.name or one.output[0]
    onnx.save(model(nodes, shape, weights, opset=17), path)
    return path


def test_an_optimiser_that_breaks_both_models_alike_is_found_with_its_level_and_node():
    """ONNX Runtime folds a Pad of zeros into a MaxPool, which pads with minus infinity."""
    nodes = [node("Conv", "x,w", "conv"), node("Pad", "conv,pads", "pad")]
    nodes += [node("MaxPool", "pad", "pool", kernel_shape=[2, 2], strides=[2, 2])]
    nodes += [node("Flatten", "pool", "flat"), node("MatMul", "flat,head")]
    weights = {"w": random(2, 2, 1, 1), "pads": np.array([0, 0, 1, 1] * 2), "head": random(18, 3)}
    path = write("model.onnx", nodes, ["N", 2, 4, 4], **weights)
    np.save("seeds.npy", random(8, 2, 4, 4))
    run = fuzz(models=[path, shutil.copy(path, "twin.onnx")], seed_inputs="seeds.npy", runs=0)
    assert (verdict(run), run.code, run.stat("seeds_differing")) == ("faulty", 77, 0)
    assert causes(run) == ["twin.onnx pool node pool", "model.onnx pool node pool"]
    assert "from the optimisation level `basic` on" in run.text

    plain = [f"{name}:opt=none" for name in (path, "twin.onnx")]
    assert verdict(fuzz(models=plain, seed_inputs="seeds.npy", runs=200)) == "healthy"


@pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="needs qemu-user")
def test_sums_that_saturate_without_vnni_are_blamed_on_the_runtime():
    def on_an_old_processor(**settings):
        twin = twins.int8(weight_type=QuantType.QInt8, per_channel=True, **settings)
        words = command(models=[ORIGINAL, twin], seed_inputs=DIGITS, max_seeds=4, runs=0, threads=1)
        done = subprocess.run(
            ["qemu-x86_64", "-cpu", "Haswell", *words], capture_output=True, text=True
        )
        return Run(done.returncode, done.stderr)

    run = on_an_old_processor()
    assert (verdict(run), causes(run)) == ("faulty", ["int8.onnx conv1 node /conv1/Conv"])
    assert "reduce_range=True" in run.text
    assert verdict(on_an_old_processor(reduce_range=True)) == "healthy"


PROGRAM = """import sys
import numpy as np, onnxruntime
sys.path.insert(0, {package!r})
from dxp_fuzz import serve

session, spoilt = onnxruntime.InferenceSession({path!r}), False

def answer(batch):
    global spoilt
    scores = session.run(None, dict(pixels=batch))[0]
    scores, spoilt = -scores if spoilt else scores, spoilt or batch.mean((1, 2, 3)).max() > {limit}
    return scores

serve(np.zeros((1, 1, 28, 28), np.float32), answer)
"""


def test_a_program_that_one_input_spoils_is_faulty_and_only_that_input_is_a_finding():
    limit = INPUTS.mean((1, 2, 3)).max() + 0.002
    Path("serve.py").write_text(
        PROGRAM.format(package=str(ROOT / "python"), path=str(ORIGINAL), limit=limit)
    )
    models = [ORIGINAL, f"cmd:{sys.executable} serve.py"]
    run = fuzz_digits(models=models, runs=100000, linf=32, threads=1)
    assert (verdict(run), run.code) == ("faulty", 77)
    assert "keeps state" in run.text and {line["kind"] for line in read_log()} == {"error"}
    artifact = Path("found", read_log()[0]["artifact"])
    assert np.asarray(Image.open(artifact)).mean() / 255 > limit
    assert fuzz(artifact, models=models).code == 77


@pytest.mark.parametrize(
    ("middle", "words"),
    [
        (node("ReduceMean", "h", "centre", axes=[0, 1]), "off what each seed gives alone"),
        (node("Reshape", "h,traced", "centre"), "fails on a batch of 4"),
    ],
)
def test_a_twin_that_is_right_only_for_a_batch_of_one(middle, words):
    def net(path, centre):
        nodes = [node("MatMul", "x,w", "h"), centre, node("Mul", "h,centre")]
        return write(path, nodes, ["N", 6], w=random(6, 4), traced=np.array([1, 4]))

    sound = (
        node("ReduceMean", "h", "centre", axes=[1])
        if middle.op_type == "ReduceMean"
        else node("Identity", "h", "centre")
    )
    np.save("seeds.npy", random(8, 6))
    run = fuzz(
        models=[net("a.onnx", sound), net("b.onnx", middle)], seed_inputs="seeds.npy", runs=0
    )
    assert (verdict(run), causes(run)) == ("faulty", ["b.onnx h node centre"]) and words in run.text


def pooled(path, pool, shape):
    nodes = [
        node("Conv", "x,w", "conv"),
        pool,
        node("Flatten", "pool", "flat"),
        node("MatMul", "flat,head"),
    ]
    return write(
        path, nodes, shape, w=random(4, shape[1], *[1] * (len(shape) - 2)), head=random(4, 3)
    )


@pytest.mark.parametrize("kind", ["images", "sequences"])
def test_a_window_that_was_fixed_at_the_traced_size_fails_on_seeds_of_another(kind):
    Path("seeds").mkdir()
    for index, size in enumerate([8] * 9 + [12] * 3):
        if kind == "images":
            pixels = np.random.default_rng(index).integers(
                256, size=(size, size, 3), dtype=np.uint8
            )
            Image.fromarray(pixels).save(f"seeds/{index:02}.png")
        else:
            np.save(f"seeds/{index:02}.npy", random(2, size, seed=index))
    shape = ["N", 3, "H", "W"] if kind == "images" else ["N", 2, "T"]
    window = [8] * (len(shape) - 2)
    fixed = helper.make_node("AveragePool", ["conv"], ["pool"], kernel_shape=window, strides=window)
    mean = node("ReduceMean", "conv", "pool", axes=list(range(2, len(shape))))
    reference = pooled("a.onnx", node("GlobalAveragePool", "conv", "pool"), shape)

    run = fuzz("seeds", models=[reference, pooled("b.onnx", fixed, shape)], runs=0)
    assert (verdict(run), causes(run)) == ("faulty", ["b.onnx pool node pool"]), run.text
    assert "such as 09." in run.text
    assert (
        verdict(fuzz("seeds", models=[reference, pooled("c.onnx", mean, shape)], runs=0))
        == "healthy"
    )
