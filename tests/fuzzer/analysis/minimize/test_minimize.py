"""-minimize_crash, judged by ONNX Runtime and by hand."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support import networks
from tests.support.cli import DIGITS, ORIGINAL, RETRAINED, contents, fuzz, fuzz_digits, mutants
from tests.support.paths import read_digits

PAIR = [ORIGINAL, RETRAINED]


def pixels(path):
    return np.asarray(Image.open(path)).astype(int)


def seed_of(line):
    return read_digits(DIGITS)[int(line["seed"].rpartition("#")[2])].astype(int)


def minimize(line, result="small.png", **flags):
    """From a copy of the artifact alone, with no log beside it."""
    alone = shutil.copy(f"found/{line['artifact']}", "alone" + Path(result).suffix)
    run = fuzz(alone, minimize_crash=1, exact_artifact_path=result, **flags)
    assert run.code == 0, run.text
    assert fuzz(result, **flags).code == 77
    return re.search(r"left of the change to .*?: (.*); L1", run.text)[1]


def test_noise_shrinks_to_under_half_and_keeps_its_labels_and_margin():
    fuzz_digits(linf=32)
    ratios = []
    for line in mutants()[:5]:
        words = minimize(line, models=PAIR)
        before = pixels(f"found/{line['artifact']}") - seed_of(line)
        after = pixels("small.png") - seed_of(line)
        scores = [networks.run(one, pixels("small.png")[None, None] / 255)[0] for one in PAIR]
        assert [one.argmax() for one in scores] == line["labels"]
        assert networks.margin(*scores) >= 0.1 - 1e-5
        assert abs(after).max() <= abs(before).max()
        assert not after[before == 0].any()
        assert words.startswith(f"{np.count_nonzero(after)} pixel")
        ratios.append(abs(after).sum() / abs(before).sum())
    assert np.median(ratios) < 0.5


@pytest.mark.parametrize("constraint", ["light", "occl", "blackout", "natural"])
def test_each_image_constraint_keeps_its_kind_of_change(constraint):
    fuzz_digits(constraint=constraint, runs=20000, max_findings=1)
    [line] = mutants()
    words = minimize(line, models=PAIR)
    before = pixels(f"found/{line['artifact']}") - seed_of(line)
    after = pixels("small.png") - seed_of(line)
    assert 0 < abs(after).sum() <= abs(before).sum()
    assert f"under {constraint}" in fuzz("small.png", models=PAIR).text
    if constraint == "light":
        assert words == f"brightness {after.flat[abs(after).argmax()]:+}"


def test_a_row_keeps_only_the_cell_that_matters_at_its_least_value():
    """The models say 1 above a count of 12.5 and of 30; `spare` counts for little."""
    Path("f.csv").write_text(
        "name,change,mean,std\ncount,either,0,9\nspare,either,0,9\none,fixed,0,1\n"
    )
    Path("rows.csv").write_text("count,spare,one\n9,0,1\n")
    weights = [[[0, 9], [0, 0.01], [0, -limit]] for limit in (12.5, 30)]
    models = [networks.dense(f"{i}.onnx", one) for i, one in enumerate(weights)]
    flags = {"models": models, "features": "f.csv"}
    fuzz(seed_inputs="rows.csv", runs=200, artifact_prefix="found/", **flags)
    minimize(mutants()[0], "small.csv", **flags)
    assert Path("small.csv").read_text().splitlines()[1].startswith("13,0,1,")


def test_a_set_keeps_only_the_two_features_that_it_needs():
    names = [f"f{i}" for i in range(12)]
    Path("names.txt").write_text("\n".join(names))
    Path("apps").mkdir()
    Path("apps/one").write_text("f0\n")
    first = np.zeros((12, 2))
    first[:, 1] = [-3, 2, 2, *[0.01] * 9]
    second = first * np.where(np.arange(12) == 0, 1, 0.1)[:, None]
    models = [networks.dense("a.onnx", first), networks.dense("b.onnx", second)]
    flags = {"models": models, "features": "names.txt"}
    fuzz("work", "apps", runs=300, artifact_prefix="found/", **flags)
    assert minimize(mutants()[0], "small.txt", **flags) == "2 features added"
    assert Path("small.txt").read_text().splitlines()[:-1] == ["f0", "f1", "f2"]


def test_a_tensor_shrinks_to_the_edge_of_the_tolerance():
    np.save("seeds.npy", np.array([[0, 0, 0, 0], [1, 1, 0, 1]], np.float32))
    weights = [[1], [1], [1], [1]], [[1], [1], [3], [1]]
    models = [networks.dense(f"{i}.onnx", one) for i, one in enumerate(weights)]
    flags = {"models": models, "oracle": "regression", "tolerance": 0.5, "range": "-2,2"}
    fuzz(seed_inputs="seeds.npy", max_seeds=1, linf=1, runs=100, artifact_prefix="found/", **flags)
    minimize(mutants()[0], "small.npz", **flags)
    assert abs(np.load("small.npz")["input"]) == pytest.approx([0, 0, 0.25, 0], abs=0.01)


def test_a_folder_is_minimised_past_a_damaged_file_and_stays_as_it_is():
    fuzz_digits(max_findings=2, max_seeds=30, linf=32)
    Path("bare").mkdir()
    for line in mutants():
        shutil.copy(f"found/{line['artifact']}", "bare")
    Path("bare/crash-0.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    before = contents("bare")
    run = fuzz("bare", minimize_crash=1, models=PAIR, artifact_prefix="small/", runs=50)
    run.assert_refused("crash-0.png")
    assert (len(contents("small")), contents("bare")) == (2, before)


def test_what_is_no_finding_or_would_be_replaced_is_refused():
    fuzz_digits(max_findings=1)
    artifact = f"found/{mutants()[0]['artifact']}"
    fuzz(artifact, minimize_crash=1, models=[ORIGINAL, ORIGINAL]).assert_refused("no finding")
    run = fuzz(artifact, minimize_crash=1, models=PAIR, exact_artifact_path=artifact)
    run.assert_refused("would be replaced")
