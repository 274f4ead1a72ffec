#!/usr/bin/env python3
"""Fuzzes the project's own parsers with libFuzzer, under ASan and UBSan.

    scripts/fuzz_parsers.py                  # a fixed number of runs from the seeds, as CI does
    scripts/fuzz_parsers.py --seconds 120    # each parser for that long, on a corpus that is kept

Seeds, corpora, logs and faults are in build/parsers/. It exits with 1 if there is a fault.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "build/parsers"
PROGRAM = ROOT / "build/dxp-parsers"
# The slowest come first, so that the cores end together.
BRIEF_RUNS = {
    "set": 10_000,
    "table": 10_000,
    "arrays": 20_000,
    "harness": 20_000,
    "log": 5_000,
    "onnx": 10_000,
    "origin": 10_000,
    "pt2": 1_000,
}


def environment(name: str) -> Path:
    script = ROOT / "scripts/environment.sh"
    return Path(subprocess.check_output([script, name], text=True).strip())


def make_seeds() -> None:
    shutil.rmtree(WORK / "seeds", ignore_errors=True)
    command = [environment("python") / "bin/python", ROOT / "tests/fuzz/make_seeds.py"]
    with tempfile.TemporaryDirectory() as scratch:
        variables = os.environ | {"PYTHONPATH": str(ROOT)}
        subprocess.run([*command, WORK / "seeds"], cwd=scratch, env=variables, check=True)


def fuzz(parser: str, seconds: int | None) -> bool:
    variables = os.environ | {
        "DXP_PARSER": parser,
        "PATH": f"{environment('cpu')}/bin:{os.environ['PATH']}",
        "ASAN_OPTIONS": "allow_addr2line=1",
        "UBSAN_OPTIONS": "print_stacktrace=1",
        "OMP_NUM_THREADS": "1",
    }
    log = WORK / f"{parser}.log"
    with tempfile.TemporaryDirectory() as scratch, log.open("w") as output:
        corpus = WORK / "corpus" / parser if seconds else Path(scratch, "corpus")
        corpus.mkdir(parents=True, exist_ok=True)
        limit = [f"-max_total_time={seconds}"] if seconds else [f"-runs={BRIEF_RUNS[parser]}"]
        flags = [f"-artifact_prefix={WORK}/{parser}-", f"-seed={0 if seconds else 1}", *limit]
        flags += ["-print_final_stats=1", "-rss_limit_mb=8192", "-timeout=120"]
        command: list[Path | str] = [PROGRAM, corpus, WORK / "seeds" / parser, *flags]
        code = subprocess.call(command, cwd=scratch, env=variables, stdout=output, stderr=output)
    text = log.read_text(errors="replace")
    if code != 0:
        print(text[text.rfind("\n#", 0, text.find("ERROR: ")) :][-6000:])
        print(f"{parser}: FAULT. To replay it: DXP_PARSER={parser} {PROGRAM} FILE", flush=True)
        return False
    runs, edges = re.findall(r"^#(\d+)\s+DONE +cov: (\d+)", text, re.M)[0]
    print(f"{parser}: {int(runs):,} runs, {edges} edges", flush=True)
    return True


def main() -> int:
    options = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    options.add_argument("--seconds", type=int, help="for each parser")
    options.add_argument("--only", nargs="+", choices=BRIEF_RUNS, default=list(BRIEF_RUNS))
    arguments = options.parse_args()
    subprocess.run([ROOT / "scripts/build.sh", "dxp-fuzz", "dxp-parsers"], check=True)
    make_seeds()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda parser: fuzz(parser, arguments.seconds), arguments.only))
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
