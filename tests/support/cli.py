"""Runs build/dxp-fuzz as a user would. The fixtures in tests/conftest.py build on this."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.support.paths import BUILD, ROOT

PROGRAM = BUILD / "dxp-fuzz"
DEMO = ROOT / "harnesses/demo/files"
ORIGINAL, PRUNED, RETRAINED = (DEMO / f"{n}.onnx" for n in ("original", "pruned", "retrained"))
DIGITS = DEMO / "seeds.idx.gz"


@dataclass
class Run:
    code: int
    text: str

    def stat(self, key):
        return int(re.search(rf"^stat::{key}: +(\d+)$", self.text, re.M)[1])

    def coverage(self, model, criterion):
        found = re.search(rf"^COVERAGE: {model} {criterion} (\d+)/(\d+)$", self.text, re.M)
        return int(found[1]), int(found[2])

    def assert_refused(self, *words):
        """It ended with exit code 1 and one line of error that holds all these words."""
        errors = [line for line in self.text.splitlines() if line.startswith("ERROR: ")]
        assert (self.code, len(errors)) == (1, 1), self.text
        assert all(str(word) in errors[0] for word in words), errors[0]


def command(*paths, **flags):
    """A list as a flag's value is joined with commas."""
    words = [str(PROGRAM), *map(str, paths)]
    for name, value in flags.items():
        text = ",".join(map(str, value)) if isinstance(value, list) else value
        words.append(f"-{name}={text}")
    return words


def fuzz(*paths, **flags):
    """Runs in the current folder, which is a fresh one in each test."""
    flags = {"seed": 1, "threads": 2, "print_final_stats": 1} | flags
    done = subprocess.run(
        command(*paths, **flags),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=600,
        check=False,
    )
    return Run(done.returncode, done.stdout)


def fuzz_digits(*paths, **flags):
    """A short campaign on two of the demo's models, with its findings in found/."""
    usual = {"models": [ORIGINAL, RETRAINED], "seed_inputs": DIGITS, "runs": 3000}
    return fuzz(*paths, **(usual | {"artifact_prefix": "found/"} | flags))


def start_digits(*paths, **flags):
    """Like fuzz_digits, but it runs until it is stopped, and its output is a pipe."""
    usual = {"models": [ORIGINAL, RETRAINED], "seed_inputs": DIGITS, "artifact_prefix": "found/"}
    words = command(*paths, **usual | {"threads": 1} | flags)
    return subprocess.Popen(words, stderr=subprocess.PIPE, text=True)


def read_until(process, word):
    text = ""
    while word not in text:
        line = process.stderr.readline()
        assert line, text
        text += line
    return text


def read_log(folder="found"):
    """The lines of all shards."""
    logs = sorted(Path(folder).glob("findings*.jsonl"))
    return [json.loads(line) for log in logs for line in log.read_text().splitlines()]


def mutants(folder="found"):
    """The log's lines, without those for untouched seeds and for faults in layers."""
    return [line for line in read_log(folder) if line["kind"] not in ("seed", "layer")]


def inputs(folder):
    """Like contents, without the hidden files of a campaign's state, which hold times."""
    return {name: data for name, data in contents(folder).items() if "/." not in f"/{name}"}


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
