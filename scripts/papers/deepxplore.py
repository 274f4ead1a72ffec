"""The rows of DeepXplore's results that span its domains."""

import itertools
import statistics
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

from scripts.bench import workloads
from scripts.bench.common import findings, fuzz, fuzz_once, scratch
from scripts.bench.workloads import Workload
from scripts.papers.common import each, save, search_seconds, slashed, table


@dataclass
class Domain:
    name: str
    workload: Workload
    seeds: int
    step: float | None  # The paper's.

    def flags(self, **more: object) -> dict[str, object]:
        usual = {
            "strategy": "deepxplore",
            "coverage": "nc",
            "nc_threshold": 0,
            "max_seeds": self.seeds,
        }
        return self.workload.arguments(**usual | {"threads": 1, "seed": 1} | more)


def domains() -> list[Domain]:
    digits = workloads.digits()
    digits.flags["constraint"] = "light,occl,blackout"
    photos, driving = workloads.imagenet(), workloads.driving()
    photos.models[1] = workloads.imagenet("resnet50").models[0]
    photos.flags["constraint"] = driving.flags["constraint"] = digits.flags["constraint"]
    return [
        Domain("MNIST", digits, 2000, 10),
        Domain("ImageNet", photos, 10, 10),
        Domain("Driving", driving, 50, 10),
        Domain("PDF", workloads.pdf(), 2000, 0.1),
        Domain("Drebin", workloads.drebin(79373), 300, None),
    ]


def differences(_: int) -> None:
    def count(job: tuple[Domain, int]) -> str:
        domain, target = job
        run = fuzz_once(**domain.flags(target_model=target, cycles=1))
        return f"{run.stat('seeds_split'):,} of {run.stat('seeds') - run.stat('seeds_differing'):,}"

    jobs = [
        (domain, target) for domain in domains() for target in range(len(domain.workload.models))
    ]
    results = zip(jobs, each(count, jobs), strict=True)
    rows = [
        [name, " / ".join(text for _, text in group)]
        for name, group in itertools.groupby(results, lambda one: one[0][0].name)
    ]
    table("Seeds split for each target model", ["Domain", "Ours"], rows)


def first_difference(domain: Domain, trials: int, **settings: object) -> str:
    seconds = []
    for trial in range(trials):
        with scratch() as folder:
            flags = domain.flags(
                max_seeds=min(domain.seeds, 100), max_findings=1, max_total_time=20, seed=trial + 1
            )
            fuzz(folder, **flags | settings)
            seconds.append(search_seconds(folder) if findings(folder) else float("inf"))
    return f"{statistics.median(seconds):.3f}"


def timing(trials: int) -> None:
    def row(domain: Domain) -> list[str]:
        times = 1 if domain.name in ("ImageNet", "Drebin") else min(trials, 3)
        steps = [domain.step / 10, domain.step * 10] if domain.step else []
        sweeps = {"step": steps, "lambda1": [0.5, 3], "lambda2": [0.5, 3]}
        varied = [
            " / ".join(first_difference(domain, times, **{k: v}) for v in values)
            for k, values in sweeps.items()
        ]
        return [domain.name, first_difference(domain, times), *varied]

    header = ["Domain", "The paper's settings", "s × 0.1 / × 10", "λ1 0.5 / 3", "λ2 0.5 / 3"]  # noqa: RUF001
    table("Seconds to the first difference", header, each(row, domains()))


def full_coverage(_: int) -> None:
    def row(domain: Domain) -> list[str]:
        with scratch() as folder:
            run = fuzz(
                folder, **domain.flags(max_seeds=10, stop_on_coverage="100%", max_total_time=15)
            )
            return [domain.name, slashed(run.coverage("nc"), 1), f"{search_seconds(folder):.1f}"]

    table("NC at t = 0 from ten seeds", ["Domain", "Reached, %", "Seconds"], each(row, domains()))


def copy_without_origin(source: Path, target: Path) -> None:
    """With it, the seed would count toward the coverage as well."""
    if source.suffix == ".png":
        Image.open(source).save(target)
        return
    lines = source.read_text().splitlines()
    kept = [line.rpartition(",")[0] for line in lines] if source.suffix == ".csv" else lines[:-1]
    target.write_text("\n".join(kept) + "\n")


def ten_findings(domain: Domain, folder: Path, name: str, **flags: object) -> Path:
    (folder / name / "inputs").mkdir(parents=True)
    fuzz(
        folder / name,
        **domain.flags(
            max_seeds=min(domain.seeds, 100), max_findings=10, max_total_time=25, **flags
        ),
    )
    for line in findings(folder / name):
        copy_without_origin(line["path"], folder / name / "inputs" / line["artifact"])
    return folder / name / "inputs"


def coverage(domain: Domain, inputs: Path, count: int, threshold: float) -> list[float]:
    flags = domain.flags(seed_inputs=inputs, max_seeds=count, nc_threshold=threshold, runs=0)
    return fuzz_once(**flags).coverage("nc")


def thresholds(_: int) -> None:
    levels = [0, 0.25, 0.5, 0.75]

    def curves(domain: Domain) -> dict[str, list[list[float]]]:
        with scratch() as folder:
            first = domain.workload.models[:1]
            sources = {
                "DeepXplore": ten_findings(domain, folder, "a"),
                "Adversarial": ten_findings(
                    domain,
                    folder,
                    "b",
                    strategy="auto",
                    mutators="margin,pressure",
                    **({"models": first, "oracle": "label"} if domain.name != "Driving" else {}),
                ),
                "Random": domain.workload.seeds,
            }
            count = min(len(list(sources[name].iterdir())) for name in list(sources)[:2])
            print(f"{domain.name}: {count} inputs of each kind")
            return {
                name: [coverage(domain, path, count, t) for t in levels]
                for name, path in sources.items()
            }

    results = list(zip(domains(), each(curves, domains()), strict=True))
    figure, plots = plt.subplots(1, len(results), figsize=(14, 2.8), sharey=True)
    for plot, (domain, lines) in zip(plots, results, strict=True):
        for name, shares in lines.items():
            plot.plot(levels, list(map(statistics.mean, shares)), "o-", label=name)
        plot.set(title=domain.name, xlabel="Threshold")
    plots[0].set(ylabel="NC, %")
    plots[0].legend()
    save(figure, "thresholds")
    rows = [
        [
            d.name,
            slashed(coverage(d, d.workload.seeds, 10, 0.75), 1),
            slashed((statistics.mean(one[1]) for one in lines.values()), 1),
        ]
        for d, lines in results
    ]
    table(
        "NC of up to ten inputs",
        ["Domain", "Ten test inputs at t = 0.75", "DeepXplore / adversarial / test at t = 0.25"],
        rows,
    )
