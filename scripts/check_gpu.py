#!/usr/bin/env python3
"""Checks that a GPU gives the CPU's scores, neurons and gradients, and times a campaign on each.

scripts/check_gpu.py [--device cuda] [--build build-cuda] [-- FLAGS OF A CAMPAIGN]

Build first: scripts/build.sh --cuda dxp-fuzz dxp-probe. Without flags, the campaign is on the
demo's models. It exits with 1 if the devices differ.
"""

import argparse
import gzip
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

DEMO = Path(__file__).resolve().parents[1] / "harnesses/demo/files"
# The int8 twins are left out, since two devices may round a value to different steps.
MODELS = [DEMO / f"{name}.onnx" for name in ("original", "pruned", "retrained")]
TOLERANCE = 1e-3  # Of the largest value.


def run(*words: object) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False)
    if done.returncode not in (0, 77):
        sys.exit(done.stderr.strip())
    return done


def probe(build: Path, folder: Path, model: Path, device: str) -> Any:
    request = {
        "model": str(model),
        "inputs": str(folder / "inputs"),
        "shape": [1, 28, 28],
        "device": device,
    }
    (folder / "request").write_text(json.dumps(request))
    return json.loads(run(build / "dxp-probe", folder / "request").stdout)


def agree(build: Path, folder: Path, device: str) -> bool:
    pixels = np.frombuffer(
        gzip.decompress((DEMO / "seeds.idx.gz").read_bytes()), np.uint8, 32 * 784, 16
    )
    # The noise breaks ties between the values of a pooling, which devices may settle differently.
    (pixels / 255 + np.random.default_rng(0).uniform(0, 0.01, pixels.shape)).astype(
        np.float32
    ).tofile(folder / "inputs")
    worst = 0.0
    for model in MODELS:
        results = [probe(build, folder, model, one) for one in ("cpu", device)]
        for key in ("scores", "neurons", "gradients"):
            expected, actual = (np.array(result[key]) for result in results)
            error = float(np.abs(expected - actual).max() / np.abs(expected).max())
            print(f"{model.name} {key}: {error:.1e} apart")
            worst = max(worst, error)
    return worst <= TOLERANCE


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--build", type=Path, default=DEMO.parents[2] / "build-cuda")
    parser.add_argument("flags", nargs="*")
    given = parser.parse_args()
    if not (given.build / "dxp-probe").exists():
        parser.error(
            f"{given.build} has no dxp-probe. Run scripts/build.sh --cuda dxp-fuzz dxp-probe."
        )
    flags = given.flags or [
        f"-models={','.join(map(str, MODELS))}",
        f"-seed_inputs={DEMO}/seeds.idx.gz",
        "-runs=50000",
    ]
    with tempfile.TemporaryDirectory() as folder:
        same = agree(given.build, Path(folder), given.device)
        for number, device in enumerate(("cpu", given.device)):
            own = [
                f"-device={device}",
                f"-artifact_prefix={folder}/{number}/",
                "-print_final_stats=1",
            ]
            stats = dict(
                re.findall(
                    r"stat::(\w+): +(\d+)", run(given.build / "dxp-fuzz", *flags, *own).stderr
                )
            )
            print(f"{device}: {stats['average_exec_per_sec']} exec/s, {stats['seeds_split']} split")
    print("The devices agree." if same else "error: the devices differ.")
    return int(not same)


if __name__ == "__main__":
    sys.exit(main())
