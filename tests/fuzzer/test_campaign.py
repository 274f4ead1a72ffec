"""What a campaign promises: real, realistic findings, bounded files, and runs that repeat."""

import re
import shlex
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support import networks
from tests.support.cli import (
    DIGITS,
    ORIGINAL,
    RETRAINED,
    contents,
    fuzz,
    fuzz_digits,
    inputs,
    mutants,
    read_log,
)
from tests.support.paths import read_digits

SEEDS = read_digits(DIGITS).astype(int)


def pixels_and_seed(finding):
    pixels = np.asarray(Image.open(Path("found", finding["artifact"]))).astype(int)
    return pixels, SEEDS[int(finding["seed"].rpartition("#")[2])]


def assert_holds(finding, pixels):
    scores = [networks.run(m, pixels[None, None] / 255)[0] for m in (ORIGINAL, RETRAINED)]
    assert [one.argmax() for one in scores] == finding["labels"]
    assert networks.margin(*scores) == pytest.approx(finding["margin"], abs=1e-4)
    assert finding["margin"] >= 0.1


def within_linf(pixels, seed):
    return np.abs(pixels - seed).max() <= 16


def one_offset(pixels, seed):
    return any((np.clip(seed + offset, 0, 255) == pixels).all() for offset in range(-64, 65))


def one_square(pixels, seed):
    return all(np.ptp(places) < 6 for places in np.nonzero(pixels != seed))


def darkened(pixels, seed):
    return (pixels <= seed).all() and (pixels != seed).sum() <= 3 * 4 * 4


@pytest.mark.parametrize(
    ("constraint", "obeys"),
    [("linf", within_linf), ("light", one_offset), ("occl", one_square), ("blackout", darkened)],
)
def test_findings_hold_and_obey_their_rule_also_after_a_resume(constraint, obeys):
    assert fuzz_digits("work", constraint=constraint).code == 77
    fuzz_digits("work", constraint=constraint, seed=2, runs=6000)
    assert mutants()
    for finding in mutants():
        pixels, seed = pixels_and_seed(finding)
        assert obeys(pixels, seed)
        assert_holds(finding, pixels)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_run_repeats(threads):
    for name in ("a", "b"):
        fuzz_digits(f"{name}/work", artifact_prefix=f"{name}/found/", threads=threads, runs=8000)
    fuzz_digits("c/work", artifact_prefix="c/found/", threads=threads, runs=8000, seed=2)
    assert len(inputs("a")) > 100
    assert inputs("a") == inputs("b") != inputs("c")


def test_a_model_against_itself_yields_nothing_and_says_what_was_tried():
    run = fuzz_digits("work", models=[ORIGINAL, ORIGINAL])
    assert (run.code, inputs("found")) == (0, {})
    assert run.stat("number_of_executed_units") == 3000
    assert re.search(r"Nothing new +runs by mutator: margin \d", run.text)
    assert "Closest margin 0.0000 of the 0.1 needed" in run.text


def test_an_empty_run_gives_the_closest_margin():
    run = fuzz_digits(min_margin=50)
    assert run.code == 0
    assert 0.1 < float(re.search(r"Closest margin (\S+) of the 50 needed", run.text)[1]) < 50


def test_a_seed_counts_once_in_a_bucket_and_counting_goes_on_past_the_cap():
    run = fuzz_digits(max_per_bucket=1, linf=40, runs=10000)
    best = {}
    for finding in mutants():
        assert finding["margin"] >= 2 * best.get(finding["bucket"], 0)
        best[finding["bucket"]] = finding["margin"]
    assert max(Counter((f["seed"], f["bucket"]) for f in mutants()).values()) == 1
    assert run.stat("findings") > len(mutants())
    assert run.stat("buckets") == len(best)


def test_the_run_stops_at_max_findings_and_seeds_that_differ_do_not_count():
    run = fuzz_digits(max_findings=3, runs=-1, error_exitcode=9)
    assert (run.code, len(mutants())) == (9, 3)
    assert len(read_log()) - 3 == run.stat("seeds_differing") > 0
    written = re.findall(r"Test unit written to (\S+)$", run.text, re.M)
    assert written == [f"found/{finding['artifact']}" for finding in mutants()]


def test_an_exact_path_gets_the_first_finding():
    assert fuzz_digits(exact_artifact_path="out/first.png").code == 77
    assert fuzz("out/first.png", models=[ORIGINAL, RETRAINED]).code == 77
    assert [line["artifact"] for line in read_log()] == ["../out/first.png"]


def test_no_runs_judges_the_seeds_and_writes_nothing():
    run = fuzz_digits("work", runs=0, print_coverage=1)
    scores = [networks.run(m, SEEDS[:, None] / 255) for m in (ORIGINAL, RETRAINED)]
    differing = sum(networks.margin(*pair) >= 0.1 for pair in zip(*scores, strict=True))
    assert (run.code, run.stat("seeds_differing")) == (77, differing)
    assert run.coverage("original.onnx", "snac") == (0, 94)
    assert not list(Path().iterdir())


def test_status_lines_have_the_shape_of_libfuzzer():
    pattern = r"^#(\d+)\t(\w+) +cov: \d+ ft: \d+ corp: \d+/\d+\w+ exec/s: \d+ rss: \d+Mb findings:"
    lines = re.findall(pattern, fuzz_digits().text, re.M)
    assert (lines[0], lines[-1]) == (("200", "INITED"), ("3000", "DONE"))


def test_the_replay_command_of_the_summary_works_as_printed():
    run = fuzz_digits(artifact_prefix="it's here/", scale="1/200", min_margin=0.3)
    words = shlex.split(re.search(r"Replay it +(.*)", run.text)[1])
    replay = subprocess.run(words, capture_output=True, text=True, check=False)
    assert replay.returncode == 77
    assert re.search(r"Worst finding +(.*)", run.text)[1] in replay.stderr
    assert "Since it was found" not in replay.stderr


def test_the_demo_lays_itself_out_and_leaves_other_files_alone():
    assert fuzz(demo="here", runs=3000).code == 77
    assert len(list(Path("here/seeds").glob("*.png"))) == 200
    assert "LeCun" in Path("here/README.txt").read_text()
    Path("here/README.txt").write_text("mine")
    fuzz(demo="here").assert_refused("README.txt", "left as it is")


def test_a_folder_of_seeds_and_models_are_enough():
    Path("seeds").mkdir()
    for index, seed in enumerate(SEEDS[:50]):
        Image.fromarray(seed.astype(np.uint8)).save(f"seeds/{index}.{('png', 'jpg')[index % 2]}")
    Path("seeds/broken.png").write_bytes(Path("seeds/0.png").read_bytes()[:60])
    before = contents("seeds")
    run = fuzz("seeds", models=[ORIGINAL, RETRAINED], runs=3000)
    assert (run.code, run.stat("seeds")) == (77, 50)
    assert re.search(r"WARNING: .*broken.png.* skipped", run.text)
    assert "dxp-fuzz CORPUS seeds" in run.text
    assert before.items() < contents("seeds").items()
