#!/usr/bin/env python3
"""Runs clang-tidy on the given sources, with the flags of build/.

A file that passed is not checked again until it, a header of ours that it includes, the checks or
the toolchain change. The marks live beside the environments, so all checkouts share them.
"""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
TIDY = Path(shutil.which("clang-tidy") or "clang-tidy")
MARKS = TIDY.parents[1] / "var/tidy"  # In the environment, whose name holds its versions.


@cache
def includes(file: Path) -> frozenset[Path]:
    names = re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE)
    return frozenset(ROOT / name for name in names if (ROOT / name).exists())


def fingerprint(source: Path, flags: list[str]) -> str:
    files = {source}
    while more := {header for file in files for header in includes(file)} - files:
        files |= more
    digest = hashlib.sha256(" ".join(flags).replace(str(ROOT), "").encode())
    for file in [ROOT / ".clang-tidy", *sorted(files)]:
        digest.update(file.read_bytes())
    return digest.hexdigest()


def check(source: Path, flags: list[str]) -> bool:
    mark = MARKS / fingerprint(source, flags)
    if mark.exists():
        return True
    command = [str(TIDY), "--quiet", str(source), "--", *flags]
    done = subprocess.run(command, cwd=BUILD, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        mark.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main(names: list[str]) -> int:
    flags = {}
    # Only the wheel's build compiles the Python module.
    lists = [ROOT / "build-wheel/compile_commands.json", BUILD / "compile_commands.json"]
    for entry in (entry for file in lists for entry in json.loads(file.read_text())):
        words = shlex.split(entry["command"])
        flags[Path(entry["file"])] = words[1 : words.index("-o")]
    sources = [Path(name).resolve() for name in names]
    if unbuilt := [str(source) for source in sources if source not in flags]:
        print("error: no target builds", ", ".join(unbuilt), file=sys.stderr)
        return 1
    MARKS.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda source: check(source, flags[source]), sources))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} files pass.")
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
