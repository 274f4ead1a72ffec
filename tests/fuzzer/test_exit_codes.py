"""Exit 0 means that nothing that fails the run is known, whichever run found it."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.support import networks
from tests.support.cli import PROGRAM, contents, fuzz, mutants, read_log

# The first model says 1 if the second value is the larger, and the twin if it is larger than 1.2
# times the first. Only the first seed comes within 1 of the gap between them.
SEEDS = [(5, 4.5), (9, 1), (1, 9)]


def search(twin=((1.2, 0), (0, 1)), **more):
    np.save("seeds.npy", np.float32(SEEDS))
    models = [networks.dense("a.onnx", np.eye(2)), networks.unrelated("twin.onnx", twin)]
    usual = {"seed_inputs": "seeds.npy", "range": "0,10", "linf": 1, "runs": 600, "threads": 1}
    return fuzz("work", models=models, **usual | {"artifact_prefix": "found/"} | more)


def row(run, title):
    return re.search(rf"^  {title} +(.*)", run.text, re.M)[1]


def replay(run):
    """Runs the summary's command in a shell."""
    words = row(run, "Replay it").split(maxsplit=1)[1]
    return subprocess.run(f"{PROGRAM} {words}", shell=True, check=False).returncode


@pytest.mark.parametrize("more", [{}, {"runs": 0}, {"fork": 2}, {"jobs": 1}])
def test_a_twin_that_is_wrong_on_every_seed_fails(more):
    run = search(twin=((0, 1), (1, 0)), **more)
    assert run.code == 77, run.text
    if "jobs" not in more:
        assert row(run, "Already differ") == "3 of 3 untouched seeds (100.0%)"


def test_the_worst_finding_of_a_broken_twin_is_an_untouched_seed_that_replays():
    run = search(twin=((0, 1), (1, 0)))
    assert row(run, "Worst finding").endswith("(margin 8.000)")
    assert (row(run, "Nothing tried"), replay(run)) == ("the models differ on every seed", 77)


@pytest.mark.parametrize("more", [{}, {"runs": 0}, {"runs": 1}, {"fork": 2}])
def test_a_second_run_fails_while_the_findings_of_the_first_hold(more):
    assert (search().code, len(mutants())) == (77, 1)
    again = search(**more)
    assert (again.code, len(mutants()), replay(again)) == (77, 1, 77), again.text
    assert row(again, "Findings").startswith("1 in 1 bucket, 0 new in this run")


def test_other_models_in_the_working_folder_get_a_prefix_of_their_own():
    assert search(artifact_prefix="").code == 77
    before = read_log(".")
    Path("twin.onnx").rename("renamed.onnx")
    flags = {"seed_inputs": "seeds.npy", "runs": 1}
    assert fuzz(models=["a.onnx", "renamed.onnx"], **flags).code == 77
    assert fuzz(models=["a.onnx", "a.onnx"], **flags).code == 0
    run = fuzz(models=["a.onnx", networks.dense("b.onnx", [[0, 1], [1, 0]])], **flags)
    assert (run.code, replay(run), read_log(".")) == (77, 77, before), run.text


def test_a_seed_file_that_cannot_be_read_stands_in_the_summary():
    Path("work").mkdir()
    Path("work/torn.npy").write_bytes(b"\x93NUMPY")
    assert row(search(), "Not checked") == "1 seed file could not be read."


def test_equal_models_pass_twice():
    assert [search(twin=np.eye(2)).code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(
    ("other", "word"), [({"min_margin": 5}, "margin"), ({"scale": 0.001}, "`scale`")]
)
def test_a_resume_under_other_settings_judges_the_old_findings_again(other, word):
    search()
    before = read_log()
    run = search(**other)
    assert (run.code, run.stat("findings")) == (0, 0), run.text
    assert row(run, "Judged again").startswith("0 of 1 earlier artifact still hold")
    assert word in row(run, "Judged again")
    assert (search().code, read_log()) == (77, before)


def test_an_old_finding_that_holds_under_other_settings_counts():
    search()
    run = search(min_margin=0.05)
    assert (run.code, row(run, "Judged again")[:6]) == (77, "1 of 1"), run.text


def test_fork_prints_the_summary_of_one_process():
    def summary(run):
        titles = ("Already differ", "Noise", "Seeds split", "Findings")
        return [row(run, title).partition(";")[0] for title in titles]

    alone = search(artifact_prefix="alone/")
    forked = search(fork=2)
    assert summary(forked) == summary(alone)
    assert row(forked, "Seeds split") == "1 of 3 agreeing seeds (33.3%)"
    assert (forked.text.count("Already differ"), replay(forked)) == (1, 77)


@pytest.mark.parametrize("prefix", ["-x/", "-", "a b'c/", "$HOME;/", "*"])
def test_the_replay_command_runs_for_any_prefix(prefix):
    assert replay(search(artifact_prefix=prefix)) == 77


def test_an_exact_path_never_replaces_a_file_of_the_users():
    np.savez("mine.npz", input=np.float32([1, 2]))
    before = contents(".")["mine.npz"]
    search(exact_artifact_path="mine.npz").assert_refused("mine.npz")
    assert contents(".")["mine.npz"] == before
    assert [search(exact_artifact_path="ours.npz").code for _ in range(2)] == [77, 77]


@pytest.mark.parametrize("more", [{}, {"fork": 2}])
def test_stored_files_hold_no_absolute_path(more):
    search(runs=0)
    here = Path.cwd()
    run = fuzz(
        here / "work",
        models=[here / "a.onnx", here / "twin.onnx"],
        seed_inputs=here / "seeds.npy",
        artifact_prefix=f"{here}/found/",
        report=here / "out/report.html",
        export=here / "out/all.csv",
        **{"range": "0,10", "linf": 1, "runs": 600} | more,
    )
    assert run.code == 77, run.text
    stored = contents("work") | contents("found") | contents("out")
    assert [name for name, data in stored.items() if bytes(here) in data] == []
    assert fuzz("found", explain=1).code == 77
