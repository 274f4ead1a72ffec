"""Stopping, and starting again on what a run left behind."""

import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image

from tests.support.cli import (
    DIGITS,
    ORIGINAL,
    PRUNED,
    RETRAINED,
    command,
    contents,
    fuzz,
    fuzz_digits,
    mutants,
    read_log,
)
from tests.support.paths import ROOT, read_digits

MODELS = [ORIGINAL, RETRAINED]


def test_a_resume_keeps_coverage_and_repeats_no_finding():
    first = fuzz_digits("work", max_per_bucket=1, linf=40)
    log = read_log()
    again = fuzz_digits("work", max_per_bucket=1, linf=40, runs=1)
    assert (again.code, read_log()) == (77, log)
    assert again.stat("findings") == first.stat("findings") > len(mutants())
    assert again.stat("seeds_split") == first.stat("seeds_split")
    assert again.stat("features") == first.stat("features")
    assert "profile stored in work/.dxp" in again.text


def test_a_copied_corpus_alone_measures_its_budget_from_the_roots():
    fuzz_digits("work", linf=40)
    shutil.copytree("work", "copy", ignore=shutil.ignore_patterns(".dxp"))
    run = fuzz("copy", models=MODELS, linf=12, runs=5000, artifact_prefix="new/")
    assert "beyond this run's budget" in run.text
    assert mutants("new")
    for finding in mutants("new"):
        seed = read_digits(DIGITS)[int(finding["seed"].rpartition("#")[2])].astype(int)
        assert np.abs(np.asarray(Image.open(f"new/{finding['artifact']}")) - seed).max() <= 12


def test_a_torn_line_is_cut_and_a_whole_one_is_kept():
    fuzz_digits(max_findings=2)
    log = Path("found/findings.jsonl")
    whole = log.read_text()
    for damaged in (whole + whole[:50], whole.rstrip()):
        log.write_text(damaged)
        fuzz_digits(runs=1)
        assert log.read_text() == whole


def test_a_log_of_other_models_or_of_another_program_is_refused_and_left_alone():
    fuzz_digits(max_findings=1)
    before = contents("found")
    fuzz_digits(models=[ORIGINAL, PRUNED]).assert_refused("findings.jsonl", "retrained.onnx")
    assert contents("found") == before
    log = Path("found/findings.jsonl")
    for foreign in (b"my notes", log.read_bytes().replace(b"\n", b"\r"), b'{"artifact":1e9999'):
        log.write_bytes(foreign)
        fuzz_digits().assert_refused("findings.jsonl:1")
        assert log.read_bytes() == foreign


def test_every_artifact_replays_and_replay_says_what_changed():
    fuzz_digits()
    files = [f"found/{line['artifact']}" for line in read_log()]
    run = fuzz(*files, models=MODELS)
    assert run.code == 77
    assert f"differ on {len(files)} of {len(files)} inputs" in run.text
    fixed = fuzz(files[-1], models=[ORIGINAL, f"{ORIGINAL}:opt=none"])
    assert fixed.code == 0
    assert "the hash of original.onnx:opt=none changed" in fixed.text
    assert "the options of original.onnx:opt=none changed" in fixed.text

    log = Path("found/findings.jsonl")
    log.write_text(log.read_text().replace('"cpu":[', '"cpu":["old",').replace("Runtime 1", "R 0"))
    changed = fuzz(files[-1], models=MODELS).text
    assert "the CPU features changed" in changed
    assert "the runtime of retrained.onnx changed" in changed


def test_ctrl_c_ends_an_endless_run_with_its_summary():
    words = command(models=MODELS, seed_inputs=DIGITS)
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        start = "".join(iter(lambda: process.stderr.readline().partition("#200\t")[0], ""))
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read()
    assert process.returncode == 72
    assert "goes on until Ctrl-C" in start
    assert "Seeds split" in rest


def test_the_other_limits_end_a_run():
    Path("stop").touch()
    assert "the stop file exists" in fuzz_digits(runs=-1, stop_file="stop").text
    quiet = {"models": [ORIGINAL, ORIGINAL], "runs": -1, "artifact_prefix": "none/"}
    assert fuzz_digits(**quiet, max_total_time=0.5).code == 0
    assert "-stop_on_plateau" in fuzz_digits(**quiet, coverage="none", stop_on_plateau=0.2).text


def test_a_memory_limit_that_the_runtime_fills_is_a_fault_of_the_setting():
    fuzz_digits(rss_limit_mb=20).assert_refused("-rss_limit_mb=20")
    assert not Path("found").exists()


def test_a_write_that_fails_leaves_no_part_and_announces_nothing():
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

    words = command(models=MODELS, seed_inputs=DIGITS, runs=3000)
    done = subprocess.run(words, preexec_fn=limit_files, capture_output=True, text=True)
    assert done.returncode == 1
    assert "cannot write crash-" in done.stderr
    assert "Test unit written" not in done.stderr
    assert contents(".") == {}


def test_the_source_folder_is_not_written_to():
    fuzz_digits(ROOT / "corpus").assert_refused("source code")
    assert not (ROOT / "corpus/.dxp").exists()


def test_a_run_neither_dies_of_the_file_that_openmp_left_on_a_full_disk_nor_leaves_one():
    mark = f"/dev/shm/__KMP_REGISTERED_LIB_{{}}_{os.getuid()}"
    words = command("work", models=[ORIGINAL, ORIGINAL], seed_inputs=DIGITS, runs=300)
    with subprocess.Popen(
        words, preexec_fn=lambda: Path(mark.format(os.getpid())).touch()
    ) as process:
        assert process.wait() == 0
    assert not Path(mark.format(process.pid)).exists()
