"""What all measurements share: where things are, how a campaign is run, and how figures are put."""

import argparse
import gzip
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = ROOT / "build/dxp-fuzz"
SHARED = Path(os.environ.get("DXP_SHARED", ROOT.parent / "shared"))
DIGITS = SHARED / "data/mnist/t10k-images-idx3-ubyte.gz"
TRAINING_DIGITS = SHARED / "data/mnist/train-images-idx3-ubyte.gz"
THREADS = len(os.sched_getaffinity(0))


def models(*names: str) -> list[Path]:
    return [SHARED / f"models/{name}.onnx" for name in names]


LENETS = models("paper/lenet1", "paper/lenet4", "paper/lenet5")
INT8 = models("paper/lenet5", "paper/lenet5-int8")
PLANTED = [[LENETS[2], twin] for twin in sorted(SHARED.glob("models/planted/*.onnx"))]


def read_digits(path: Path) -> NDArray[np.uint8]:
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=16).reshape(
        -1, 28, 28
    )


def listed(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def tool(name: str, *arguments: object) -> Any:
    words = [sys.executable, str(SHARED / "tools" / name), *map(listed, arguments)]
    return json.loads(subprocess.run(words, capture_output=True, check=False).stdout)


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@dataclass
class Run:
    code: int
    text: str
    seconds: float  # From start to exit.

    def stat(self, key: str) -> int:
        return int(re.findall(rf"^stat::{key}: +(\d+)$", self.text, re.M)[0])

    def coverage(self, criterion: str) -> list[float]:
        """In percent, for each model."""
        pairs = re.findall(rf"^COVERAGE: \S+ {criterion} (\d+)/(\d+)$", self.text, re.M)
        return [100 * int(covered) / int(total) for covered, total in pairs]


def command(*paths: object, **flags: object) -> list[str]:
    return [str(PROGRAM), *map(str, paths), *(f"-{k}={listed(v)}" for k, v in flags.items())]


def fuzz(folder: Path, *paths: object, **flags: object) -> Run:
    """Runs in `folder`, with the findings in found/."""
    usual = {"artifact_prefix": "found/", "print_final_stats": 1, "print_coverage": 1}
    words, start = command(*paths, **usual | flags), time.monotonic()
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 77):
        sys.exit(f"{' '.join(words)}\n{done.stderr}")
    return Run(done.returncode, done.stderr, time.monotonic() - start)


def fuzz_once(*paths: object, **flags: object) -> Run:
    with scratch() as folder:
        return fuzz(folder, *paths, **flags)


def findings(folder: Path) -> list[dict[str, Any]]:
    """The lines for mutants in found/, each with its `path`."""
    logs = sorted(folder.glob("found/findings*.jsonl"))
    lines = [json.loads(text) for log in logs for text in log.read_text().splitlines()]
    mutants = (line for line in lines if line["kind"] not in ("seed", "layer"))
    return [line | {"path": folder / "found" / line["artifact"]} for line in mutants]


def spread(values: Sequence[float], digits: int = 0) -> str:
    """The median and the range."""
    median, least, most = statistics.median(values), min(values), max(values)
    return f"{median:,.{digits}f} ({least:,.{digits}f} to {most:,.{digits}f})"


def hardware() -> str:
    info = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", info)
    features = [flag for flag in ("avx2", "avx512f", "avx512_vnni") if flag in info.split()]
    return f"{name[1] if name else 'Processor'} ({', '.join(features)}), {THREADS} cores"


def run_chosen(description: str, functions: Sequence[Callable[[int], None]], trials: int) -> None:
    """Runs those that the command line names, or all. Each is given the number of trials."""
    named = {one.__name__: one for one in functions}
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", choices=list(named))
    parser.add_argument("--trials", type=int, default=trials)
    given = parser.parse_args()
    if not DIGITS.exists():
        parser.error(f"{DIGITS} is missing. Set DXP_SHARED.")
    print(f"{hardware()}; median and range", flush=True)
    for name in given.names or named:
        named[name](given.trials)
        sys.stdout.flush()
