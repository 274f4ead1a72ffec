"""The claims of MaXplore, TensorFuzz, DeepConcolic and the decision-tree search."""

import re
import shutil
import statistics
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime.transformers.float16 import convert_float_to_float16

from scripts.bench import common, workloads
from scripts.bench.common import (
    DIGITS,
    LENETS,
    SHARED,
    TRAINING_DIGITS,
    Run,
    fuzz,
    fuzz_once,
    scratch,
    spread,
)
from scripts.papers.common import each, search_seconds, table


def layers(run: Run, criterion: str, model: str = "lenet1.onnx") -> dict[str, tuple[int, int]]:
    lines = re.findall(rf"^LAYER: {model} (\S+) {criterion} (\d+)/(\d+)", run.text, re.M)
    return {name: (int(covered), int(total)) for name, covered, total in lines}


def maxplore(trials: int) -> None:
    """Ranges are from the training set, every position is a neuron, and changes are unbounded."""
    usual = {
        "models": LENETS,
        "neurons": "positions",
        "coverage": "snac",
        "linf": 255,
        "threads": 1,
    }
    seeds = common.read_digits(DIGITS)
    with scratch() as ranges:
        fuzz(
            ranges,
            "work",
            **usual,
            seed_inputs=DIGITS,
            max_seeds=1,
            runs=1,
            profile=TRAINING_DIGITS,
        )

        def gain(rows: slice, **flags: object) -> dict[str, float]:
            """Layer-SNAC of LeNet-1 in percent, less that of the seeds."""
            with scratch() as folder:
                (folder / "work/.dxp").mkdir(parents=True)
                for profile in ranges.glob("work/.dxp/profile-*"):
                    shutil.copy(profile, folder / "work/.dxp")
                np.save(folder / "seeds.npy", seeds[rows])
                own = usual | {"seed_inputs": "seeds.npy"}
                before = layers(fuzz(folder, "work", **own, runs=0), "snac")
                fuzz(
                    folder,
                    "work",
                    **own | flags,
                    cycles=1,
                    target_model=0,
                    seed=rows.start + 1,
                    max_per_bucket=0,
                )
                after = layers(fuzz(folder, "work", "found", **own, runs=0), "snac")
            return {
                name: 100 * (covered - before[name][0]) / total
                for name, (covered, total) in after.items()
            }

        single = each(
            lambda i: gain(slice(i, i + 1), strategy="one-maxplore", target_layer="conv1"),
            range(10 * trials),
        )
        raised = sum(
            any(share > 0 for name, share in one.items() if name != "conv1") for one in single
        )
        print(f"\nOne on conv1 raises a later layer's SNAC for {raised} of {len(single)} seeds.")
        names = ["one-maxplore", "topk-maxplore", "multi-topk-maxplore", "deepxplore"]
        jobs = [(name, slice(20 * i, 20 * i + 20)) for name in names for i in range(trials)]
        means = [
            (one["conv1"] + one["conv2"]) / 2
            for one in each(lambda job: gain(job[1], strategy=job[0]), jobs)
        ]
    groups = [means[i * trials : (i + 1) * trials] for i in range(len(names))]
    rows = [
        [name, f"{statistics.mean(g):.2f}", f"{statistics.stdev(g):.2f}"]
        for name, g in zip(names, groups, strict=True)
    ]
    table(
        "Mean Layer-SNAC gained on LeNet-1's two convolutions from 20 seeds, %",
        ["", "Mean", "Deviation"],
        rows,
    )


def with_unsafe_loss(path: Path) -> Path:
    """LeNet-5 with four times its logits, and a softmax that does not subtract their maximum."""
    proto = onnx.load(LENETS[2])
    logits, result = proto.graph.node[-1].input[0], proto.graph.node.pop().output[0]
    for name, value in (("factor", np.float32(4)), ("axis", np.array([1]))):
        proto.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    steps = [
        ("Mul", [logits, "factor"], "large"),
        ("Exp", ["large"], "powers"),
        ("ReduceSum", ["powers", "axis"], "sum"),
    ]
    proto.graph.node.extend(
        helper.make_node(op, i, [o]) for op, i, o in [*steps, ("Div", ["powers", "sum"], result)]
    )
    onnx.save(proto, path)
    return path


def tensorfuzz(trials: int) -> None:
    strategies = {"tensorfuzz": "ann", "random": "none", "auto": "nc,kmnc,snac"}
    with scratch() as folder:
        onnx.save(
            convert_float_to_float16(onnx.load(LENETS[2]), keep_io_types=True), folder / "half.onnx"
        )
        cases = {
            "NaN": {"models": [with_unsafe_loss(folder / "unsafe.onnx")], "linf": 255},
            "fp16": {"models": [LENETS[2], folder / "half.onnx"], "linf": 102, "min_margin": 0},
        }
        differing = fuzz_once(**cases["fp16"], seed_inputs=DIGITS, runs=0).stat("seeds_differing")
        for trial in range(trials):
            np.save(folder / f"{trial}.npy", common.read_digits(DIGITS)[trial : trial + 1])

        def finds(job: tuple[str, str, int]) -> str:
            case, strategy, trial = job
            limits = {"max_findings": 1, "max_total_time": 3, "threads": 1, "seed": trial + 1}
            run = fuzz_once(
                **cases[case] | limits,
                seed_inputs=folder / f"{trial}.npy",
                strategy=strategy,
                coverage=strategies[strategy],
            )
            found = "found" if run.stat("findings") else "not"
            return "seed" if run.stat("seeds_differing") else found

        rows = []
        for case in cases:
            results = [
                each(finds, [(case, name, trial) for trial in range(trials)]) for name in strategies
            ]
            rows.append(
                [
                    case,
                    *(f"{one.count('found')} of {trials - one.count('seed')}" for one in results),
                ]
            )
    table("Single seeds that give a finding within 3 s", ["", *strategies], rows)
    print(f"\nfp32 and fp16 differ on {differing} of the 10,000 test images.")


def concolic(_: int) -> None:
    def row(job: tuple[Path, str]) -> list[object]:
        flags = {
            "models": [job[0]],
            "seed_inputs": DIGITS,
            "max_seeds": 1,
            "neurons": "positions",
            "coverage": "nc",
        }
        flags |= {"nc_threshold": 0, "linf": 64, "threads": 1, "seed": 1}
        shares = []
        with scratch() as folder:
            for limit in ({"runs": 0}, {"max_total_time": 60 if job[1] == "concolic" else 5}):
                counts = layers(fuzz(folder, **flags | limit, strategy=job[1]), "nc", job[0].name)
                relus = [pair for name, pair in counts.items() if name.startswith(("conv", "fc"))]
                shares.append(f"{100 * sum(a for a, _ in relus) / sum(b for _, b in relus):.1f}")
            return [job[0].stem, job[1], *shares, f"{search_seconds(folder):.0f}"]

    jobs = [
        (model, strategy) for strategy in ("concolic", "auto") for model in (LENETS[0], LENETS[2])
    ]
    table(
        "ReLU positions that fire, from one seed within L∞ 64",
        ["Model", "Strategy", "The seed, %", "After, %", "Seconds"],
        each(row, jobs),
    )


def fairness(_: int) -> None:
    data = [SHARED / f"data/adult/adult-{part}.csv.gz" for part in ("train", "test")]
    folder = workloads.make("census", "train_adult.py", *data, "census")
    flags = {
        "models": folder / "adult.onnx",
        "features": folder / "features.csv",
        "seed_inputs": data[1],
    }
    rows = []
    for strategy in ("auto", "tree", "random"):
        counts = [
            [
                fuzz_once(
                    **flags,
                    oracle="fairness",
                    max_seeds=1000,
                    strategy=strategy,
                    runs=runs,
                    seed=seed,
                ).stat("seeds_split")
                for seed in (1, 2, 3)
            ]
            for runs in (10000, 100000)
        ]
        rows.append([strategy, *map(spread, counts)])
    table(
        "Census rows whose label the protected columns change",
        ["", "10,000 runs", "100,000 runs"],
        rows,
    )
