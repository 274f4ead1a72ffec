#!/usr/bin/env python3
"""Runs one campaign, and prints how soon it found something, how much, and in how much memory.

    scripts/benchmark_large.py SEEDS -models=A,B -max_total_time=SECONDS [FLAG...]

The arguments are dxp-fuzz's. The corpus and the findings go to a temporary folder.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAM = Path(__file__).resolve().parents[1] / "build/dxp-fuzz"
EVENTS = {"loaded": "INFO: Seed:", "seeds judged": "\tINITED", "first finding": "Test unit written"}


def main(arguments: list[str]) -> int:
    if not arguments or arguments[0] in ("-h", "--help"):
        print(__doc__)
        return 1
    seconds: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as folder:
        own = [f"{folder}/work", f"-artifact_prefix={folder}/", "-print_final_stats=1"]
        start = time.monotonic()
        with subprocess.Popen(
            [PROGRAM, *own, *arguments], stderr=subprocess.PIPE, text=True
        ) as run:
            for line in run.stderr or []:
                for event in (name for name, mark in EVENTS.items() if mark in line):
                    seconds.setdefault(event, time.monotonic() - start)
                if re.match(r"ERROR|Done|stat::peak_rss| +(Already|Seeds split|Findings|\d)", line):
                    print(line, end="")
    print("; ".join(f"{event} at {at:.2f} s" for event, at in seconds.items()))
    return int(run.returncode not in (0, 77))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
