"""Models with several inputs, and NPZ files with an array for each."""

from pathlib import Path

import numpy as np
import onnx

from tests.harnesses.models.onnx.making import node, random, run_runtime, tensor
from tests.support.cli import fuzz, mutants
from tests.support.twins import causes, verdict
from tests.support.whole_models import INT64, TOKENS, reader, write

MASKS = np.array([[1, 1, 1, 1, 1], [1, 1, 1, 0, 0], [0, 0, 1, 1, 1]] * 4)


def pooler(path, seed=0, masks=True, order=1):
    """Scores from the mean of the steps that count, and from a second list of numbers."""
    nodes = [
        node("Cast", "mask", "flags", to=1),
        node("Unsqueeze", "flags,last", "column"),
        node("Mul", "steps,column", "kept") if masks else node("Abs", "steps", "kept"),
        node("ReduceSum", "kept,time", "sum", keepdims=0),
        node("Add", "sum,extra", "both"),
        node("MatMul", "both,w", "logits", name="head"),
    ]
    inputs = [tensor("steps", ["N", "T", 4]), tensor("mask", ["N", "T"], INT64)]
    inputs.append(tensor("extra", ["N", 4]))
    weights = {"w": random(4, 3) + 0.3 * random(4, 3, seed=seed), "time": [1], "last": [2]}
    return write(path, nodes, inputs[::order], weights, [tensor("logits")])


def save_seeds(path="seeds.npz", **changes):
    arrays = {"labels": np.zeros(12), "mask": MASKS, "extra": random(12, 4)}
    arrays |= {"steps": random(12, 5, 4)} | changes
    np.savez(path, **{name: one for name, one in arrays.items() if one is not None})
    return path


def test_masks_stay_with_their_rows_and_findings_hold():
    models = [pooler("a.onnx"), pooler("b.onnx", seed=1, order=-1)]
    run = fuzz(seed_inputs=save_seeds(), models=models, runs=1500, artifact_prefix="found/")
    assert run.stat("seeds_split") > 0
    seeds = np.load("seeds.npz")
    for line in mutants():
        row = int(line["seed"].split("#")[1])
        found = np.load(f"found/{line['artifact']}")
        assert (found["mask"] == MASKS[row]).all()
        assert (found["steps"][0] == seeds["steps"][row])[MASKS[row] == 0].all()
        feed = {name: found[name] for name in ("steps", "mask", "extra")}
        labels = [run_runtime(onnx.load(one), **feed)[0].argmax() for one in models]
        assert labels == line["labels"]
    flags = {"minimize_crash": 1, "exact_artifact_path": "least.npz"}
    fuzz(f"found/{line['artifact']}", models=models, **flags)
    assert fuzz("least.npz", models=models).code == 77


def test_seeds_of_different_lengths_are_all_searched():
    Path("seeds").mkdir()
    for length in (2, 5, 9):
        ones = np.ones(length, np.int64)
        np.savez(f"seeds/{length}.npz", steps=random(length, 4), mask=ones, extra=random(4))
    run = fuzz("work", "seeds", models=[pooler("a.onnx"), pooler("b.onnx", order=-1)], runs=600)
    assert (run.code, verdict(run), run.stat("seeds")) == (0, "healthy", 3)
    assert {np.load(one)["steps"].shape[1] for one in Path("work").glob("*.npz")} == {2, 5, 9}


def test_a_twin_that_drops_the_mask_is_faulty():
    run = fuzz(
        seed_inputs=save_seeds(), models=[pooler("a.onnx"), pooler("b.onnx", masks=False)], runs=0
    )
    assert (verdict(run), len(causes(run))) == ("faulty", 1)


def test_padding_is_neither_swapped_nor_judged():
    ids = np.random.default_rng(0).integers(5, len(TOKENS), (12, 5)) * MASKS
    np.savez("ids.npz", input_ids=ids, attention_mask=MASKS)
    for task in ("embeddings", "tokens"):
        models = [reader("a.onnx", task), reader("b.onnx", task, changed=["[PAD]"])]
        run = fuzz(
            f"{task}-work",
            seed_inputs="ids.npz",
            models=models,
            runs=300,
            artifact_prefix=f"{task}/",
        )
        assert (run.stat("seeds_differing"), run.stat("seeds_split")) == (0, 0)
        for file in Path(f"{task}-work").glob("*.npz"):
            entry = np.load(file)
            assert ((entry["input_ids"] != 0) == entry["attention_mask"]).all()


def test_arrays_that_do_not_fit_are_refused():
    models = [pooler("a.onnx"), pooler("b.onnx")]
    for changes, words in [
        ({"extra": None}, ["lacks the array `extra`"]),
        ({"mask": MASKS[:5]}, ["5 rows of `mask`", "12"]),
        ({"steps": random(12, 5, 3)}, ["`steps` as 12x5x3", "1xNx4"]),
    ]:
        fuzz(seed_inputs=save_seeds(**changes), models=models).assert_refused("seeds.npz", *words)
    np.save("alone.npy", random(12, 5, 4))
    fuzz(seed_inputs="alone.npy", models=models).assert_refused("a.onnx", "nothing for `extra`")
    assert "not run" not in fuzz(models=models, inspect=1).text
