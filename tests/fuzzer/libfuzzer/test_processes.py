"""libFuzzer's modes that start the program again, and its command line."""

import shutil
from pathlib import Path

import pytest

from tests.fuzzer.libfuzzer.running import (
    MODELS,
    features,
    libfuzz,
    libfuzz_digits,
    needs_libfuzzer,
    units,
)
from tests.support import cli

pytestmark = needs_libfuzzer


def test_merge_keeps_every_feature_in_fewer_files_and_is_not_ended_by_findings():
    libfuzz_digits("a", "-runs=500", keep_going=1)
    cli.fuzz_digits("b", max_seeds=40, threads=1)
    shutil.copytree("found", "b/found", ignore=shutil.ignore_patterns("*.jsonl"))
    # libFuzzer starts its children through a shell, and quotes nothing.
    models = [shutil.copy(model, f"my {model.name}; false") for model in MODELS]
    run = libfuzz("-merge=1", "merged", "a", "b", models=models)
    assert (run.code, "MERGE-OUTER: successful in 1 attempt" in run.text) == (0, True), run.text
    assert 0 < len(units("merged")) < len(units("a")) + len(units("b"))
    again = libfuzz("-merge=1", "merged", "a", "b", models=models)
    assert "0 new files with 0 new features" in again.text

    whole, merged = (
        libfuzz(*folders, "-runs=0", models=MODELS, keep_going=1, coverage="kmnc")
        for folders in (["a", "b"], ["merged"])
    )
    assert features(merged, "INITED") >= features(whole, "INITED") > 1000


def test_fork_stops_at_a_crash():
    run = libfuzz_digits("work", "-fork=1", "-runs=20000")
    assert (run.code, "ERROR: dxp-libfuzzer: disagreement" in run.text) == (77, True), run.text
    assert cli.fuzz(f"found/{cli.mutants()[0]['artifact']}", models=MODELS).code == 77


@pytest.mark.parametrize("mode", [["-fork=2"], ["-jobs=2", "-workers=2"]])
def test_several_processes_fill_one_corpus_and_log_each_finding_once(mode):
    run = libfuzz_digits("work", *mode, "-runs=500", keep_going=1, linf=30)
    assert (run.code, len(units("work")) > 20) == (77, True), run.text
    lines = [line for line in cli.read_log() if line["kind"] != "seed"]
    assert len({(line["seed"], line["bucket"]) for line in lines}) == len(lines) > 0
    assert not list(Path("temporary").iterdir())


@pytest.mark.parametrize(
    ("word", "cause"),
    [
        ("--lnif=3", "Did you mean -linf?"),
        ("--linf=much", "much"),
        ("--keep_going=perhaps", "perhaps"),
        ("-minimize_crash=1", "Use dxp-fuzz"),
        ("--demo=here", "Use dxp-fuzz"),
        ("-rss_limit_mb=50", "leaves no room"),
        ("-artifact_prefix=file/", "file"),
        ("missing", "missing"),
    ],
)
def test_a_slip_is_an_error_and_no_crash(word, cause):
    Path("file").touch()
    libfuzz_digits("work", "-runs=100", word).assert_refused(cause)
    assert not list(Path().rglob("crash-*")) + list(Path("temporary").iterdir())


def test_either_number_of_dashes_will_do_and_no_file_is_cut_short():
    run = libfuzz_digits("--runs=60", "-linf=1", "--max_len=100", "-coverage=none")
    assert "Done 60 runs" in run.text and "-max_len=100 is raised" in run.text
    assert features(run, "INITED") == 1


def test_help_lists_the_flags_of_both():
    text = libfuzz("-help=1").text
    assert all(flag in text for flag in ("--keep_going", "--min_margin", "--linf", "len_control"))
    libfuzz().assert_refused("--models=")
