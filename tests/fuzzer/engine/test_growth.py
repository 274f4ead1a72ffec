"""What a campaign keeps between runs, and what it lets go."""

import gzip
import shutil
import struct
from pathlib import Path

import numpy as np

from tests.support.cli import DIGITS, ORIGINAL, PRUNED, fuzz_digits, inputs
from tests.support.paths import read_digits

STORED = "coverage and the effort spent so far come from"


def test_coverage_is_stored_by_models_and_settings():
    first = fuzz_digits("work")
    assert STORED in fuzz_digits("work", runs=1).text
    for change in ({"kmnc_k": 10}, {"models": [ORIGINAL, PRUNED], "artifact_prefix": "other/"}):
        run = fuzz_digits("work", runs=1, **change)
        assert STORED not in run.text
        assert run.stat("features") == fuzz_digits("work", runs=0, **change).stat("features")
    for entry in Path("work").glob("*.png"):
        entry.unlink()
    assert fuzz_digits("work", runs=1).stat("features") < first.stat("features")


def test_entries_that_add_nothing_are_retired_but_never_a_users_file():
    fuzz_digits("earlier", artifact_prefix="other/")
    shutil.copytree("earlier", "work", ignore=shutil.ignore_patterns(".dxp"))
    users = inputs("work")
    run = fuzz_digits("work", runs=60000, seed=2)
    assert run.stat("units_retired") > 0
    assert inputs("work").items() >= users.items()
    assert fuzz_digits("work", runs=0).stat("features") > 0.98 * run.stat("features")


def test_seeds_beyond_the_memory_for_them_give_the_same_campaign():
    shifts = [
        np.roll(read_digits(DIGITS), (y, x), (1, 2)) for y in range(-2, 4) for x in range(-2, 3)
    ]
    digits = np.concatenate(shifts)
    Path("all.gz").write_bytes(
        gzip.compress(struct.pack(">4I", 0x803, *digits.shape) + digits.tobytes())
    )
    flags = {"seed_inputs": "all.gz", "runs": 12000}
    fuzz_digits("held/work", artifact_prefix="held/found/", **flags)
    run = fuzz_digits("shelved/work", artifact_prefix="shelved/found/", max_seed_mb=1, **flags)
    assert "past 1 MB wait in" in run.text
    assert inputs("shelved") == inputs("held")
