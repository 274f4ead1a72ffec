#!/usr/bin/env python3
"""Measures dxp-fuzz on this machine, in turn with its peer where it has one.

    "$(scripts/environment.sh python)/bin/python" scripts/benchmark.py [WORKLOAD...]

It needs the third-party models, data and tools in $DXP_SHARED (default ../shared).
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.bench import common, digits, long_runs, races, triage

WORKLOADS = [
    digits.lenets,
    digits.planted,
    digits.int8,
    races.pdf,
    races.drebin,
    races.driving,
    races.resnet,
    triage.minimize,
    triage.requantize,
    long_runs.startup,
    long_runs.soak,
]


def main() -> None:
    workloads = {one.__name__: one for one in WORKLOADS}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("workloads", nargs="*", choices=list(workloads))
    parser.add_argument("--trials", type=int, default=3)
    arguments = parser.parse_args()
    if not common.DIGITS.exists():
        parser.error(f"{common.DIGITS} is missing. Set DXP_SHARED.")
    print(f"{common.hardware()}; median and range")
    for workload in arguments.workloads or workloads:
        workloads[workload](arguments.trials)


if __name__ == "__main__":
    main()
