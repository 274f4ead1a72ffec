"""Slips in a flag's name, libFuzzer's flags, and the help."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import DIGITS, PROGRAM, fuzz, fuzz_digits
from tests.support.paths import BUILD


@pytest.mark.parametrize(
    ("slip", "meant"),
    [
        ("modles", "models"),
        ("model", "models"),
        ("Models", "models"),
        ("lable", "labels"),
        ("max_time", "max_total_time"),
        ("artifacts_prefix", "artifact_prefix"),
        ("epsilon", "linf"),
        ("output", "artifact_prefix"),
        ("batch_size", "batch"),
        ("num_threads", "threads"),
        ("sdt", "std"),
    ],
)
def test_a_slip_gets_the_flag_that_was_meant(slip, meant):
    fuzz(**{slip: 1}).assert_refused(f"no flag -{slip}. Did you mean -{meant}?")


@pytest.mark.parametrize("name", ["frobnicate", "debug", "colour", "x", "learning_rate"])
def test_a_name_that_is_like_none_gets_no_suggestion(name):
    fuzz(**{name: 1}).assert_refused(f"no flag -{name}. -help lists them.")


@pytest.mark.skipif(not (BUILD / "dxp-libfuzzer").exists(), reason="needs dxp-libfuzzer")
def test_every_flag_of_libfuzzer_is_accepted_or_refused_by_name():
    text = subprocess.run([BUILD / "dxp-libfuzzer", "-help=1"], capture_output=True, text=True)
    names = re.findall(r"^ (\w+) *\t", text.stdout + text.stderr, re.M)
    assert len(names) > 70
    refused = set()
    flags = dict.fromkeys(
        [*names, "features_dir", "merge_inner", "minimize_crash_internal_step"], 1
    )
    del flags["ignore_remaining_args"]
    while (run := fuzz(**flags)).code != 0:
        name = re.search(r"ERROR: -(\w+) is a flag of libFuzzer", run.text)[1]
        refused.add(name)
        del flags[name]
    assert {"cleanse_crash", "exit_on_item"} <= refused
    assert not {"handle_segv", "set_cover_merge", "fork_corpus_groups"} & refused


def test_libfuzzers_other_spellings_have_their_meaning():
    Path("list").write_text(f"{DIGITS}\n")
    run = fuzz_digits("work", seed_inputs="@list", cleanse_crash=0, ignore_remaining_args=1, no=1)
    assert run.stat("seeds") == 200
    fuzz_digits("merged", "work", set_cover_merge=1)
    assert list(Path("merged").glob("*.png"))


def test_the_help_opens_with_an_example_and_a_dozen_flags_and_names_each_flag_once():
    text = subprocess.run([PROGRAM, "-help"], capture_output=True, text=True, check=True).stdout
    assert text.splitlines()[2].startswith("dxp-fuzz work photos -models=")
    first = re.findall(r"^  -(\w+)=", text[: text.index("\nExit codes")], re.M)
    assert (len(first), first[0]) == (12, "models")
    names = re.findall(r"^  -(\w+)=", text[text.index("Flags for a first run") :], re.M)
    assert len(names) == len(set(names))
    assert max(map(len, text.splitlines())) <= 100
