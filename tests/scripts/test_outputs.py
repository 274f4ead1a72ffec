"""The scripts replace their own unedited outputs, and no other file."""

from pathlib import Path

import numpy as np
import onnx
import pytest

from scripts import quantize
from scripts.outputs import staged
from tests.support.cli import ORIGINAL


def write(**files):
    with staged(Path("out")) as stage:
        for name, text in files.items():
            (stage / name).write_text(text)


def test_an_output_is_replaced_until_it_is_edited_and_then_nothing_is_written():
    write(a="1", b="1")
    write(a="2", b="2")
    Path("out/b").write_text("mine")
    with pytest.raises(SystemExit, match=r"out/b was not written by this script"):
        write(a="3", b="3")
    assert {file.name: file.read_text() for file in Path("out").glob("[!.]*")} == {
        "a": "2",
        "b": "mine",
    }


def test_quantize_leaves_the_float_model_and_its_neighbours_alone(monkeypatch):
    def run(target):
        monkeypatch.setattr("sys.argv", ["quantize.py", "float.onnx", target, "inputs.npy"])
        quantize.main()

    Path("float.onnx").write_bytes(ORIGINAL.read_bytes())
    Path("float-inferred.onnx").write_text("mine")
    np.save("inputs.npy", np.random.default_rng(0).random((4, 1, 28, 28)))
    with pytest.raises(SystemExit, match=r"float\.onnx was not written"):
        run("float.onnx")
    run("int8.onnx")
    run("int8.onnx")
    assert "QuantizeLinear" in {node.op_type for node in onnx.load("int8.onnx").graph.node}
    assert Path("float.onnx").read_bytes() == ORIGINAL.read_bytes()
    assert Path("float-inferred.onnx").read_text() == "mine"
