#!/usr/bin/env python3
"""Measures dxp-fuzz on this machine, in turn with its peer where it has one.

    "$(scripts/environment.sh python)/bin/python" scripts/benchmark.py [WORKLOAD...]

It needs the third-party models, data and tools in $DXP_SHARED (default ../shared).
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.bench import common, cores, digits, long_runs, races, shipped, triage, verdicts

WORKLOADS = [
    verdicts.twins,
    verdicts.cases,
    verdicts.mend,
    shipped.mobilenet,
    digits.lenets,
    digits.planted,
    digits.int8,
    races.pdf,
    races.drebin,
    races.driving,
    races.resnet,
    races.resnet50,
    shipped.verdict,
    shipped.loading,
    shipped.gradients,
    shipped.memory,
    cores.peak,
    cores.threads,
    cores.outside,
    cores.first_line,
    triage.minimize,
    triage.requantize,
    long_runs.startup,
    long_runs.soak,
]

if __name__ == "__main__":
    common.run_chosen(__doc__, WORKLOADS, trials=3)
