"""A campaign under libFuzzer: its findings, its budgets, and its corpus in the other engine."""

import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.fuzzer.libfuzzer.running import (
    MODELS,
    features,
    libfuzz,
    libfuzz_digits,
    needs_libfuzzer,
    units,
)
from tests.support import cli, networks
from tests.support.paths import MNIST, SHARED, needs_shared, read_digits

pytestmark = needs_libfuzzer
SEEDS = read_digits(cli.DIGITS)


def distance(file):
    """From the seed that the file's origin names."""
    row = int(re.search(rb'"root":"seeds.idx.gz#(\d+)"', file.read_bytes())[1])
    return np.abs(np.asarray(Image.open(file), int) - SEEDS[row]).max()


def test_a_disagreement_is_a_crash_whose_files_replay_in_both_engines():
    run = libfuzz_digits("work", "-runs=5000")
    assert (run.code, "SUMMARY: libFuzzer: deadly signal" in run.text) == (77, True), run.text
    ours, theirs = re.findall(r"Test unit written to (\S+)", run.text)
    assert [f"found/{line['artifact']}" for line in cli.mutants()] == [ours]
    assert Path(ours).read_bytes() == Path(theirs).read_bytes()
    assert cli.fuzz(theirs, models=MODELS).code == 77
    assert libfuzz(ours, models=MODELS).code == 77
    assert libfuzz(ours, models=MODELS, min_margin=50).code == 0
    assert not list(Path("temporary").iterdir())

    assert libfuzz_digits("work", "-runs=5000").code == 77
    assert len({(line["seed"], line["bucket"]) for line in cli.mutants()}) == 2


@needs_shared
def test_it_splits_the_lenets():
    models = [SHARED / f"models/paper/lenet{n}.onnx" for n in (1, 4, 5)]
    assert libfuzz_digits("work", "-runs=5000", models=models, seed_inputs=MNIST).code == 77
    assert cli.fuzz(f"found/{cli.mutants()[0]['artifact']}", models=models).code == 77


def test_a_run_that_goes_on_uses_gradients_and_crossover_and_keeps_to_the_budget():
    run = libfuzz_digits("work", "-runs=2000", keep_going=1, linf=12)
    assert (run.code, "Done 2000 runs" in run.text) == (77, True), run.text
    assert re.search(r"runs by mutator: margin .*neuron .*random", run.text)
    assert "CustomCrossOver-" in run.text
    assert features(run, "DONE") > features(run, "INITED") > 1000
    assert max(map(distance, [*units("work"), *Path("found").glob("*.png")])) == 12
    assert len(cli.mutants()) > 3
    for line in cli.mutants():
        pixels = np.asarray(Image.open(f"found/{line['artifact']}"))[None, None] / 255
        assert [networks.run(model, pixels).argmax() for model in MODELS] == line["labels"]


def test_the_same_seed_gives_the_same_files():
    for name in "ab":
        libfuzz_digits(name, "-runs=300", "-reload=0", f"-artifact_prefix={name}-", keep_going=1)
    assert len(units("a")) > 20
    assert [path.name for path in units("a")] == [path.name for path in units("b")]


def test_seeds_that_differ_are_logged_and_do_not_end_the_run():
    flags = {"models": [*MODELS, cli.PRUNED], "max_seeds": 200, "linf": 1, "coverage": "none"}
    differing = re.search(r"Already differ (\d+)", cli.fuzz_digits(runs=0, **flags).text)[1]
    run = libfuzz_digits("-runs=201", **flags)
    assert (run.code, "Done 201 runs" in run.text) == (77, True), run.text
    assert [line["kind"] for line in cli.read_log()] == ["seed"] * int(differing) != []


def test_each_engine_continues_the_corpus_of_the_other():
    cli.fuzz_digits("work", max_seeds=40, threads=1)
    before = cli.contents("work")
    first = libfuzz("work", "-artifact_prefix=found/", "-runs=1500", models=MODELS, keep_going=1)
    assert (
        cli.contents("work").items()
        >= {f.name: before[f.name] for f in Path("work").glob("*.png")}.items()
    )
    assert features(first, "DONE") > features(first, "INITED")
    second = cli.fuzz("work", models=MODELS, runs=4000, threads=1, artifact_prefix="found/")
    assert "WARNING" not in second.text and "beyond this run's budget" not in second.text
    # libFuzzer has one more feature, which every input reaches, and rounding may move a few.
    assert features(second, "INITED") == pytest.approx(features(first, "DONE"), rel=0.002)
    assert features(second, "DONE") > features(second, "INITED")
    assert len({(line["seed"], line["bucket"]) for line in cli.mutants()}) == len(cli.mutants())


def test_mutants_beyond_a_tighter_budget_are_neither_parents_nor_findings():
    libfuzz_digits("work", "-runs=600", keep_going=1, linf=40)
    Path("found").rename("work/wide")
    old = set(units("work"))
    libfuzz_digits("work", "-runs=1500", keep_going=1, linf=3)
    assert max(map(distance, {*units("work"), *Path("found").glob("*.png")} - old)) == 3


def test_the_corpus_stops_growing_at_its_limit():
    run = libfuzz_digits("work", "-runs=3000", keep_going=1, max_corpus_mb=1, kmnc_k=600)
    assert "has reached --max_corpus_mb=1" in run.text
    assert 0.9 < sum(file.stat().st_size for file in units("work")) / 2**20 <= 1


def test_a_folder_of_the_users_files_is_read_by_name_and_left_whole():
    Path("mine").mkdir()
    for row in range(20):
        Image.fromarray(SEEDS[row]).save(f"mine/digit {row}.png")
    Path("mine/notes.txt").write_text("no image")
    before = cli.contents("mine")
    run = libfuzz(
        "mine", "-runs=600", "-artifact_prefix=found/", models=MODELS, keep_going=1, linf=40
    )
    assert (run.code, "notes.txt" in run.text) == (77, True)
    assert all(line["seed"] in before for line in cli.read_log())
    assert cli.contents("mine").items() > before.items()


@pytest.mark.parametrize("kind", ["tensor", "table", "set", "natural", "occl", "light"])
def test_every_kind_of_input(kind):
    rng = np.random.default_rng(0)
    weights, rows = rng.normal(size=(12, 3)), rng.integers(0, 9, (30, 12))
    pair = [networks.dense(f"{i}.onnx", weights + rng.normal(size=(12, 3)) / 4) for i in "ab"]
    names = [f"f{i}" for i in range(12)]
    Path("seeds").mkdir()
    flags, search = {"models": pair, "features": "features"}, {}
    if kind == "tensor":
        flags, search = {"models": pair}, {"linf": 1}
        np.save("seeds/rows.npy", np.float32(rows) / 2)
    elif kind == "table":
        Path("features").write_text("name,change\n" + "".join(f"{n},increase\n" for n in names))
        np.savetxt("seeds/rows.csv", rows, "%d", ",", header=",".join(names), comments="")
    elif kind == "set":
        Path("features").write_text("\n".join(names))
        for number, row in enumerate(rows):
            Path(f"seeds/{number}").write_text("\n".join(names[i] for i in row[:3]))
    else:
        flags = {"models": MODELS}
        search = {"constraint": kind, "seed_inputs": cli.DIGITS, "max_seeds": 100}
    words = "work", "seeds", "-runs=1200", "-artifact_prefix=found/"
    run = libfuzz(*words, keep_going=1, **flags, **search)
    assert run.code == 77, run.text
    files = [f"found/{line['artifact']}" for line in cli.mutants()]
    assert f"differ on {len(files)} of {len(files)} " in cli.fuzz(*files, **flags).text
    assert libfuzz(files[0], **flags).code == 77
    resumed = cli.fuzz(
        "work", "seeds", runs=1, threads=1, artifact_prefix="found/", **flags, **search
    )
    assert "beyond this run's budget" not in resumed.text and "skipped" not in resumed.text
