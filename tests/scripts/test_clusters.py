"""A shard under scripts/slurm/shard.sh, with a stand-in for scontrol, and under afl-whatsup."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import DIGITS, ORIGINAL, RETRAINED, command, fuzz, fuzz_digits, read_until
from tests.support.paths import ROOT


def start_shard(*words):
    Path("scontrol").write_text('#!/bin/sh\necho "$@" >requeued\n')
    Path("scontrol").chmod(0o755)
    slurm = {"SLURM_ARRAY_JOB_ID": "7", "SLURM_ARRAY_TASK_ID": "1"}
    settings = os.environ | slurm | {"PATH": f"{Path.cwd()}:{os.environ['PATH']}"}
    script = [ROOT / "scripts/slurm/shard.sh", "2", *words]
    # A shell cannot trap a signal that it was started to ignore, as a background job is.
    script = ["env", "--default-signal", *script]
    return subprocess.Popen(script, env=settings, stderr=subprocess.PIPE, text=True)


def campaign(**flags):
    usual = {"models": [ORIGINAL, RETRAINED], "seed_inputs": DIGITS, "artifact_prefix": "found/"}
    return command("work", **usual, threads=1, **flags)


@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGTERM, 72), (signal.SIGINT, 72), (signal.SIGUSR1, 0)]
)
def test_a_signal_to_the_script_ends_the_campaign_in_good_order(number, code):
    with start_shard(*campaign()) as script:
        read_until(script, "INITED")
        script.send_signal(number)
        assert "DONE" in script.communicate()[1]
    assert (script.returncode, Path("requeued").exists()) == (code, False)
    assert fuzz("work", status=1).text.endswith("1 shard: 1 done\n")


def test_a_killed_shard_is_requeued():
    with start_shard("sh", "-c", "kill -KILL $$") as script:
        script.communicate()
    assert (script.returncode, Path("requeued").read_text()) == (137, "requeue 7_1\n")


def test_a_resumed_shard_succeeds_though_earlier_findings_hold():
    assert fuzz_digits("work", shard="1/2").code == 77
    with start_shard(*campaign(runs=1)) as script:
        script.communicate()
    assert (script.returncode, Path("requeued").exists()) == (0, False)


@pytest.mark.parametrize(("mode", "count"), [({}, 1), ({"fork": 2}, 2)])
def test_each_process_has_a_folder_as_afl_whatsup_looks_for_it(mode, count):
    fuzz_digits("work", runs=4000, **mode)
    stats = [file.with_name("fuzzer_stats") for file in Path("work").glob("*/fuzzer_setup")]
    runs = [int(re.search(r"execs_done +: (\d+)", file.read_text())[1]) for file in stats]
    assert (len(runs), sum(runs)) == (count, 4000)


@pytest.mark.skipif(not shutil.which("afl-whatsup"), reason="needs afl-whatsup")
@pytest.mark.parametrize(("mode", "count"), [({}, 1), ({"fork": 2}, 2)])
def test_afl_whatsup_adds_up_a_campaign(mode, count):
    run = fuzz_digits("work", runs=4000, **mode)
    settings = os.environ | {"TERM": "xterm"}
    words = ["afl-whatsup", "-d", "work"]
    done = subprocess.run(words, capture_output=True, text=True, env=settings, check=True)
    assert not re.search("Illegal number|unexpected operator|expected", done.stderr), done.stderr
    assert f"Dead or remote : {count} " in done.stdout
    assert "Total execs : 4 thousands" in done.stdout
    assert f"Crashes saved : {run.text.count('Test unit written')}\n" in done.stdout
