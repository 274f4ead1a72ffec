"""Tables from the command line, on two models whose boundaries are known."""

import csv
from pathlib import Path

import pytest

from tests.support.cli import fuzz, mutants
from tests.support.networks import dense, unrelated

FEATURES = """name,change,mean,std,protected,categories
count,increase,10,2,no,
time,fixed,1700000000000,100,no,
group,fixed,,,yes,a|b
"""
ROWS = "id,time,count,group\n=x,1700000000100,9,a\ny,1700000000100,1,a\n"


@pytest.fixture
def flags(in_a_fresh_folder):
    """Where the time is 1 deviation up, the models say 1 from counts of 12 and 14 in group a."""
    Path("features.csv").write_text(FEATURES)
    Path("rows.csv").write_text(ROWS)
    early = dense("early.onnx", [[0, 1], [0, -0.75], [0, 0], [0, 3]])
    late = unrelated("late.onnx", [[0, 1], [0, -1.75], [0, 0], [0, 0]])
    return {"models": [early, late], "features": "features.csv"}


def search(*paths, **flags):
    usual = {"seed_inputs": "rows.csv", "runs": 600, "artifact_prefix": "found/"}
    return fuzz(*paths, **(usual | flags))


def test_a_finding_is_a_row_that_lists_its_changes_and_replays_after_a_spreadsheet(flags):
    assert search(**flags).code == 77
    [line] = mutants()
    assert line["seed"] == "rows.csv#0"
    assert line["changes"] in (["count: 9 → 12"], ["count: 9 → 13"])
    artifact = Path("found", line["artifact"])
    header, row = csv.reader(artifact.read_text().splitlines())
    assert header == ["count", "time", "group", "dxp_origin"]
    assert row[1] == "1700000000100"

    row[1] = "1,7E+12"
    artifact.write_text(f"{';'.join(header)}\r\n{';'.join(row)}\r\n", "utf-16")
    replay = fuzz(artifact, **flags)
    assert replay.code == 77
    assert f"these changes:\n    {line['changes'][0]}\n  early" in replay.text


@pytest.mark.parametrize("bound", ["max_change", "max_total_change"])
def test_a_tighter_bound_keeps_the_boundary_out_of_reach(flags, bound):
    assert search(**flags, **{bound: 1}).code == 0
    assert search(**flags, **{bound: 1.5}).code == 77


def test_a_resume_without_the_seeds_measures_from_them_all_the_same(flags):
    Path("corpus").mkdir()
    search(**flags)
    Path("corpus/kept.csv").write_bytes(Path("found", mutants()[0]["artifact"]).read_bytes())
    run = fuzz("corpus", **flags, runs=300, max_change=1, artifact_prefix="again/")
    assert "leaves out 1 corpus file beyond this run's budget" in run.text
    assert run.code == 0


def test_only_protected_columns_change_under_that_constraint(flags):
    search(**flags, constraint="protected")
    assert [line["changes"] for line in mutants()] == [["group: a → b"]]


def test_one_row_replays_on_a_model_that_ignores_protected_columns(flags):
    Path("one.csv").write_text("1,1700000000100,a\n")
    run = fuzz("one.csv", **flags, constraint="protected")
    assert (run.code, "the models agree" in run.text) == (0, True), run.text


def test_a_written_harness_file_gives_the_same_findings_from_another_folder(flags):
    assert fuzz(**flags, max_change=1.5, init_harness="setup/h.toml").code == 0
    text = Path("setup/h.toml").read_text()
    assert "\nmax_change = 1.5\n" in text
    pasted = text.replace('"../features.csv"', "'..\\features.csv'").replace(" = ", "\u00a0= ")
    Path("setup/h.toml").write_text(pasted, "utf-8-sig", newline="\r\n")
    search(harness="setup/h.toml")
    assert [line["changes"] for line in mutants()] == [["count: 9 → 12"]]


@pytest.mark.parametrize("seeds", [{}, {"seed_inputs": "rows.csv"}])
def test_inspect_shows_the_standardisation(flags, seeds):
    run = fuzz(**flags, **seeds, inspect=1)
    assert run.text.count("/ [2, 100, 1, 1]") == 2, run.text


def test_mistakes_get_one_line_that_says_what_to_do(flags):
    models = flags["models"]
    search(models=models).assert_refused("rows.csv", "-features=FILE")
    search(models=models, harness="pdf").assert_refused("-features=FILE")
    search(**flags, linf=3).assert_refused("linf", "-max_change")
    Path("features.csv").write_text(FEATURES.replace("a|b", "a|b|c"))
    search(**flags).assert_refused("features.csv describes 5 values", "early.onnx takes 4")
