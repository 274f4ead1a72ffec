#!/usr/bin/env python3
"""Runs the published experiments again, prints their tables, and draws their plots into docs/.

    "$(scripts/environment.sh python)/bin/python" scripts/reproduce.py [EXPERIMENT...]

It needs the third-party models and data in $DXP_SHARED (default ../shared).
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.bench import common
from scripts.papers import deepxplore, digits, other_papers, repair, strategies

EXPERIMENTS = [
    strategies.compare,
    *(deepxplore.differences, deepxplore.timing, deepxplore.full_coverage, deepxplore.thresholds),
    *(digits.diversity, digits.overlap, digits.similar, repair.retraining, repair.pollution),
    *(other_papers.maxplore, other_papers.tensorfuzz, other_papers.concolic, other_papers.fairness),
]

if __name__ == "__main__":
    common.run_chosen(__doc__, EXPERIMENTS, trials=10)
