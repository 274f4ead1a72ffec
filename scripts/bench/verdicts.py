"""How often the verdict is right on pairs of known truth, beside the usual checks."""

import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

from scripts.bench.common import PROGRAM, SHARED, Run, fuzz, scratch

FIRST_SEED = 101  # The thresholds were set on the pairs of seed 0.
METHODS = [
    "The verdict",
    "Top-1 agreement under 99%",
    "allclose at 1e-5",
    "A layer's SQNR under 30 dB",
]


def make(tool: str, folder: Path, *flags: object) -> None:
    words = [sys.executable, SHARED / "tools" / tool, folder, *flags]
    subprocess.run(list(map(str, words)), check=True, capture_output=True)


def outcome(run: Run) -> tuple[str, str]:
    """The word, and the place of the first cause."""
    cause = re.search(r"^CAUSE: \S+ (.*)$", run.text, re.M)
    return re.findall(r"^VERDICT: .* (\w+)$", run.text, re.M)[0], cause[1] if cause else ""


def is_right_place(cause: str, place: str) -> bool:
    """The truth lists an activation's fault under its layer's node, such as /conv1/Conv."""
    layer, _, node = cause.partition(" node ")
    module = ".".join(place.split("/")[-3:-1]).strip(".")
    return place in ("any", node) or layer.split()[0] in (place, module)


def values_of(path: Path, names: list[str], inputs: NDArray[Any]) -> list[NDArray[Any]]:
    model = onnx.load(path)
    model.graph.output.extend(onnx.helper.make_empty_tensor_value_info(name) for name in names)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    rows = [session.run(None, {"input": row[None]}) for row in inputs]
    return [np.concatenate(one) for one in zip(*rows, strict=True)]


def usual_checks(folder: Path, pair: dict[str, Any]) -> list[bool]:
    """Whether each flags the pair. SQNR is taken at the layer inputs that both files name alike."""
    files, inputs = (
        [folder / pair["reference"], folder / pair["twin"]],
        np.load(folder / pair["inputs"]),
    )
    [first], [second] = (values_of(file, [], inputs) for file in files)
    reference, twin = (onnx.load(file).graph for file in files)
    made = {name for node in twin.node for name in node.output}
    operands = {node.input[0] for node in reference.node if node.op_type in ("Conv", "Gemm")}
    theirs = {name: f"{name}_DequantizeLinear_Output" for name in operands}
    theirs = {name: other if other in made else name for name, other in theirs.items()}
    shared = [name for name in operands if theirs[name] in made]
    layers = zip(
        values_of(files[0], shared, inputs),
        values_of(files[1], [theirs[n] for n in shared], inputs),
        strict=True,
    )
    noisy = any(
        not np.square(a - b.astype(float)).sum() < np.square(a.astype(float)).sum() / 1000
        for a, b in layers
        if a.shape == b.shape
    )
    agreement = ((first.argmax(1) == second.argmax(1)) & np.isfinite(second).all(1)).mean()
    return [agreement < 0.99, not np.allclose(second, first, 1e-5, 1e-5), noisy]


def twins(trials: int) -> None:
    counts: Counter[tuple[str, str]] = Counter()
    for seed in range(FIRST_SEED, FIRST_SEED + trials):
        with scratch() as folder:
            make("make_twins.py", folder, f"--shared={SHARED}", f"--seed={seed}", "--large")
            for pair in json.loads((folder / "truth.json").read_text()):
                run = fuzz(
                    folder,
                    *pair["flags"],
                    models=[pair["reference"], pair["twin"]],
                    seed_inputs=pair["seeds"],
                    max_total_time=60 if pair["name"].startswith("resnet") else 5,
                    artifact_prefix=pair["name"] + "/",
                )
                word, cause = outcome(run)
                group = "hidden" if pair["hidden"] else pair["verdict"]
                caught = word in ("faulty", "lossy")
                placed = caught and group != "healthy" and is_right_place(cause, pair["place"])
                counts.update([("pairs", group), (word, group), *[("placed", group)] * placed])
                flagged = zip(METHODS, [caught, *usual_checks(folder, pair)], strict=True)
                counts.update((method, group) for method, flags in flagged if flags)
                if word != "healthy" if group == "healthy" else not placed:
                    agreement = re.findall(r"Agreement +(\S+ of \S+)", run.text)
                    print(
                        f"  seed {seed}, {pair['name']}: {word} {cause}; {agreement} agree",
                        flush=True,
                    )
    groups = ("healthy", "faulty", "hidden")
    print("Flagged:", ", ".join(groups))
    for row in ["pairs", *METHODS, "faulty", "lossy", "placed"]:
        print(f"  {row}:", ", ".join(str(counts[row, group]) for group in groups))


def mend(_: int) -> None:
    os.environ.setdefault("DXP_FUZZ_PYTHON", sys.executable)
    with scratch() as folder:
        make("make_twins.py", folder, f"--shared={SHARED}", f"--seed={FIRST_SEED}", "--large")
        pairs = json.loads((folder / "truth.json").read_text())
        faulty = [pair for pair in pairs if pair["verdict"] == "faulty"]
        healthy = 0
        for pair in faulty:
            flags = {"models": [pair["reference"], pair["twin"]], "seed_inputs": pair["seeds"]}
            seconds = 100 if pair["name"].startswith("resnet") else 18
            run = fuzz(folder, *pair["flags"], **flags, mend="mended.onnx", max_total_time=seconds)
            healthy += outcome(run)[0] == "healthy"
            sizes = [(folder / name).stat().st_size for name in ("mended.onnx", pair["twin"])]
            print(f"  {pair['name']}: {outcome(run)[0]}, {sizes[0] / sizes[1]:.2f} times its size")
        print(f"Mended: {healthy} of {len(faulty)} are healthy", flush=True)


def cases(trials: int) -> None:
    # One case starts `python3`, which needs this environment's packages.
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    with scratch() as folder:
        make("make_cases.py", folder)
        right = 0
        for case in sorted(folder.iterdir()):
            facts = json.loads((case / "case.json").read_text())
            done = subprocess.run(
                [PROGRAM, *facts["args"]], cwd=case, capture_output=True, text=True
            )
            word, cause = (
                outcome(Run(0, done.stderr, 0)) if done.returncode != 1 else ("refused", "")
            )
            if facts["expect"] == "healthy":
                good = done.returncode == 0
            else:
                named = not facts["place"] or cause.endswith(f" node {facts['place']}")
                good = word in ("faulty", "lossy") and named
            right += good
            if not good:
                print(f"  {case.name}: {word} {cause}")
        print(f"Cases and controls: {right} of {len(list(folder.iterdir()))} right")
