"""All strategies and the yardstick at equal time and budget, and `auto` without its parts."""

import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
from scipy.stats import mannwhitneyu

from scripts.bench import common
from scripts.bench.common import DIGITS, INT8, LENETS, PLANTED, fuzz_once, spread
from scripts.papers.common import each, save, table

NAMES = [
    "auto",
    "random",
    "deepxplore",
    "one-maxplore",
    "topk-maxplore",
    "multi-topk-maxplore",
    "tensorfuzz",
    "concolic",
]
RIVALS: dict[str, dict[str, object]] = {name: {"strategy": name} for name in NAMES}
RIVALS |= {
    "auto without coverage": {"coverage": "none"},
    "auto without random": {"mutators": "margin,explore,neuron,range"},
}
SECONDS = 2
SEEDS = 1000


@dataclass
class Outcome:
    split: int
    buckets: int | None = None
    coverage: float | None = None  # The mean of nc, kmnc and snac over the models, in percent.


def yardstick(models: list[Path], linf: int, trial: int) -> Outcome:
    """It fixes its own random seed. It cannot read an int8 model, so there our peer stands in."""
    if models == INT8:
        words = [
            sys.executable,
            "-m",
            "scripts.papers.digit_peer",
            *map(str, [*models, linf, SEEDS, SECONDS, trial]),
        ]
        return Outcome(int(subprocess.check_output(words, cwd=common.ROOT)))
    limits = [f"--seeds={SEEDS}", f"--linf={linf}", f"--seconds={SECONDS}", "--threads=1"]
    return Outcome(common.tool("yardstick.py", models, DIGITS, *limits)["seeds_split"])


def attempt(name: str, models: list[Path], linf: int, trial: int) -> Outcome:
    if name == "yardstick":
        return yardstick(models, linf, trial)
    flags = {
        "models": models,
        "seed_inputs": DIGITS,
        "max_seeds": SEEDS,
        "linf": linf,
        "threads": 1,
        "seed": trial + 1,
    }
    flags |= RIVALS[name] | {"max_total_time": SECONDS}
    if models in PLANTED:
        return Outcome(fuzz_once(**flags, max_findings=1).stat("seeds_split"))
    # Coverage is measured afterwards on the corpus, so that it means the same for every strategy.
    with common.scratch() as folder:
        run = common.fuzz(folder, "work", **flags)
        after = common.fuzz(
            folder, "work", models=models, seed_inputs=DIGITS, max_seeds=SEEDS, runs=0, threads=1
        )
    shares = [share for criterion in ("nc", "kmnc", "snac") for share in after.coverage(criterion)]
    return Outcome(run.stat("seeds_split"), run.stat("buckets"), statistics.mean(shares))


def cell(results: dict[str, list[Outcome]], name: str, field: str) -> str:
    ours, values = ([getattr(one, field) for one in results[key]] for key in ("auto", name))
    if values[0] is None:
        return "–"  # noqa: RUF001
    differs = name != "auto" and mannwhitneyu(ours, values).pvalue < 0.01
    return spread(values, 1 if field == "coverage" else 0) + (" *" if differs else "")


def compare(trials: int) -> None:
    names = [*NAMES, "yardstick", *list(RIVALS)[len(NAMES) :]]
    figure, plots = plt.subplots(1, 3, figsize=(12, 4), sharey=True)
    targets = {
        "The LeNets": ([LENETS], 16),
        "Float against int8": ([INT8], 32),
        "Planted faults": (PLANTED, 32),
    }
    for plot, (title, (groups, linf)) in zip(plots, targets.items(), strict=True):
        jobs = [
            (name, models, linf, trial)
            for trial in range(trials)
            for name in names
            for models in groups
        ]
        outcomes = iter(each(lambda job: attempt(*job), jobs))
        results: dict[str, list[Outcome]] = {name: [] for name in names}
        for name in names * trials:
            parts = [next(outcomes) for _ in groups]
            results[name].append(
                parts[0] if len(parts) == 1 else Outcome(sum(one.split > 0 for one in parts))
            )
        fields = {"split": "Seeds split", "buckets": "Buckets", "coverage": "Coverage, %"}
        if len(groups) > 1:
            fields = {"split": f"Faults found, of {len(groups)}"}
        table(
            title,
            ["", *fields.values()],
            [[name, *(cell(results, name, f) for f in fields)] for name in names],
        )
        plot.boxplot(
            [[one.split for one in results[name]] for name in names], orientation="horizontal"
        )
        plot.set(title=title, xlabel=fields["split"])
    plots[0].set_yticks(range(1, len(names) + 1), names)
    plots[0].invert_yaxis()
    save(figure, "strategies")
