"""-merge on corpora and on artifact folders."""

import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from tests.support import cli
from tests.support.cli import contents, fuzz, fuzz_digits, inputs, read_log

MODELS = [cli.ORIGINAL, cli.RETRAINED]


def merge(*paths, **flags):
    run = fuzz(*paths, models=MODELS, merge=1, **flags)
    assert run.code == 0, run.text
    return run


def features(*paths):
    return fuzz(*paths, models=MODELS, runs=0).stat("features")


@pytest.fixture
def corpora(in_a_fresh_folder):
    for seed, name in enumerate("ab", 1):
        fuzz_digits(name, seed=seed, runs=15000, artifact_prefix=f"{name}-found/")


def test_fewer_files_keep_every_feature_and_the_sources_stay(corpora):
    before = contents("a"), contents("b")
    merge("all", "a", "b")
    assert features("all") == features("a", "b")
    assert len(inputs("all")) < 0.9 * (len(inputs("a")) + len(inputs("b")))
    assert (contents("a"), contents("b")) == before
    assert " 0 new files" in merge("all", "a", "b").text


def test_a_merge_that_is_killed_or_whose_journal_is_torn_ends_as_a_whole_one_does(corpora):
    flags = {"batch": 4, "merge_control_file": "journal"}
    merge("whole", "a", "b", **flags)
    journal = Path("journal").read_bytes()
    Path("journal").write_bytes(journal[: len(journal) // 2])
    run = merge("torn", "a", "b", **flags)
    assert int(re.search(r"(\d+) processed earlier", run.text)[1]) > 0
    assert inputs("torn") == inputs("whole")

    for sign in ("killed/.dxp/merge", "killed/*.png"):
        with subprocess.Popen(
            cli.command("killed", "a", "b", models=MODELS, merge=1, batch=4)
        ) as process:
            while process.poll() is None and not any(Path().glob(sign)):
                time.sleep(0.001)
            process.kill()
        time.sleep(0.2)  # Its worker notices within a few hundredths.
    merge("killed", "a", "b", batch=4)
    assert inputs("killed") == inputs("whole")


def test_artifact_folders_are_joined_without_models(corpora):
    names = {line["artifact"] for name in "ab" for line in read_log(f"{name}-found")}
    for _ in range(2):
        assert fuzz("found", "a-found", "b-found", merge=1).code == 0
        assert sorted(line["artifact"] for line in read_log()) == sorted(names)
    assert fuzz("found", explain=1).code == 77
    fuzz_digits(models=[cli.ORIGINAL, cli.PRUNED], artifact_prefix="other/")
    fuzz("found", "other", merge=1).assert_refused("other models")


def test_what_would_harm_a_users_files_is_refused():
    Path("a").mkdir()
    shutil.copy(cli.DIGITS, "a")
    Path("notes").write_text("mine")
    fuzz("a", models=MODELS, merge=1).assert_refused("needs a target")
    fuzz("a", "a", models=MODELS, merge=1).assert_refused("is the target")
    fuzz("b", "a", models=MODELS, merge=1, merge_control_file="notes").assert_refused("notes")
    assert Path("notes").read_text() == "mine"
