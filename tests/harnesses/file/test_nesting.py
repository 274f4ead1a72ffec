"""Harness files that nest deeper than any stack."""

from pathlib import Path

import numpy as np
import pytest

from tests.support.cli import fuzz
from tests.support.networks import dense

DEPTH = 200_000
KEY = ".".join(["a"] * DEPTH)
DEEP = {
    "dotted key": f"{KEY} = 1",
    "blanks": " . ".join(["a"] * DEPTH) + " = 1",
    "quoted parts": ".".join(['"a,=#\\""', "'b,\\'"] * DEPTH) + " = 1",
    "curly quotes": ".".join(["“a,”"] * DEPTH) + " = 1",
    "table": f"[{KEY}]",
    "array of tables": f"[[{KEY}]]",
    "key in an inline table": f"x = {{ {KEY} = 1 }}",
    "key after a long string": f'x = {{ y = """\'#"""", {KEY} = 1 }}',
    "arrays": "x = " + "[" * DEPTH + "]" * DEPTH,
    "inline tables": "x = " + "{a = " * DEPTH + "1" + "}" * DEPTH,
    "keys in inline tables": "x = " + ("{" + "a." * 30 + "a = ") * 200 + "1" + "}" * 200,
}


def inspect(text):
    Path("h.toml").write_text(f"version = 1\n{text}\n")
    return fuzz(harness="h.toml", inspect=1, models=[dense("a.onnx", np.eye(2))])


@pytest.mark.parametrize("way", DEEP)
def test_deep_nesting_is_refused_with_its_line(way):
    inspect(DEEP[way]).assert_refused("h.toml:2", "nested more than 32 deep")


def test_dots_and_brackets_in_strings_and_comments_are_no_nesting():
    marks = ".[{" * 100
    run = inspect(f'# {marks}\nclasses = [\'{marks}\', """\n"{marks}"""]')
    assert run.code == 0, run.text
