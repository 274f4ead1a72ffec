"""Runs build/dxp-libfuzzer as a user would."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support import cli
from tests.support.paths import BUILD

MODELS = [cli.ORIGINAL, cli.RETRAINED]

needs_libfuzzer = pytest.mark.skipif(
    "DXP_HAS_LIBFUZZER:INTERNAL=1" not in (BUILD / "CMakeCache.txt").read_text(),
    reason="the compiler has no libFuzzer",
)


def libfuzz(*words, program=BUILD / "dxp-libfuzzer", env=None, **ours):
    """`words` are paths and libFuzzer's flags. Ours are named, and get two dashes."""
    Path("temporary").mkdir(exist_ok=True)
    done = subprocess.run(
        [program, "-seed=1", *words, *("-" + flag for flag in cli.command(**ours)[1:])],
        env={"TMPDIR": str(Path("temporary").resolve()), "PATH": os.defpath} | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=600,
        check=False,
    )
    return cli.Run(done.returncode, done.stdout)


def libfuzz_digits(*words, **ours):
    """On two of the demo's models and 40 seeds, with the findings in found/."""
    usual = {"models": MODELS, "seed_inputs": cli.DIGITS, "max_seeds": 40}
    return libfuzz("-artifact_prefix=found/", *words, **(usual | ours))


def features(run, event):
    return int(re.search(rf"^#\d+\s+{event} .*ft: (\d+)", run.text, re.M)[1])


def units(folder):
    return sorted(path for path in Path(folder).iterdir() if path.is_file())
