"""Weights in files of their own, which must lie in the model's folder."""

import os

import numpy as np
import pytest
from onnx import TensorProto

from tests.harnesses.models.onnx.making import model, node, random, refusal, save
from tests.support.probe import probe

WEIGHT, INPUTS = random(4, 3), random(3, 4)


def pointing(folder, location, **entries):
    proto = model([node("MatMul", "x,w")], [1, 4], {"w": WEIGHT})
    weight = proto.graph.initializer[0]
    weight.ClearField("raw_data")
    weight.data_location = TensorProto.EXTERNAL
    for key, value in ({"location": location} | entries).items():
        weight.external_data.add(key=key, value=str(value))
    return save(proto, folder)


@pytest.fixture
def folder(tmp_path):
    """Has good weights inside it, and beside it."""
    (tmp_path / "model").mkdir()
    for path in ("outside.bin", "model/inside.bin"):
        WEIGHT.tofile(tmp_path / path)
    return tmp_path / "model"


def test_weights_are_read_at_their_offset_and_count_toward_the_hash(folder):
    (folder / "data").mkdir()
    path, hashes = pointing(folder, "data/w.bin", offset=16, length=48), set()
    for weight in (WEIGHT, -WEIGHT):
        (folder / "data/w.bin").write_bytes(bytes(16) + weight.tobytes() + bytes(5))
        result = probe(path, INPUTS, raw=True)
        np.testing.assert_allclose(
            [result.scores, result.runtime], [INPUTS @ weight] * 2, atol=1e-5
        )
        hashes.add(result.hash)
    assert len(hashes) == 2


def test_a_model_and_its_weights_may_both_be_links_into_one_store(folder, tmp_path):
    (tmp_path / "snapshot").mkdir()
    (tmp_path / "snapshot/model.onnx").symlink_to(pointing(folder, "w.bin"))
    (tmp_path / "snapshot/w.bin").symlink_to(folder / "inside.bin")
    result = probe(tmp_path / "snapshot/model.onnx", INPUTS, raw=True)
    np.testing.assert_allclose(result.runtime, INPUTS @ WEIGHT, atol=1e-5)


def test_no_path_or_link_leads_out_of_the_folder(folder, tmp_path):
    (folder / "link.bin").symlink_to(tmp_path / "outside.bin")
    (folder / "up").symlink_to(tmp_path)
    ways = ["../outside.bin", "a/../../outside.bin", "link.bin", "up/outside.bin", "../absent.bin"]
    for location in [*ways, tmp_path / "outside.bin"]:
        assert "outside its folder" in refusal(pointing(folder, location))


def test_a_pipe_is_not_waited_for(folder):
    os.mkfifo(folder / "pipe")
    assert "no file" in refusal(pointing(folder, "pipe"))


@pytest.mark.parametrize(
    ("location", "entries", "cause"),
    [
        ("absent.bin", {}, "absent.bin, which is missing"),
        ("inside.bin", {"offset": 4}, "than there is"),
        ("inside.bin", {"offset": 1 << 62}, "than there is"),
        ("inside.bin", {"length": 1 << 50}, "than there is"),
        ("inside.bin", {"length": 8}, "than there is"),
        ("inside.bin", {"offset": -4}, "'-4' as the offset"),
    ],
)
def test_weights_that_are_not_there_are_refused(folder, location, entries, cause):
    assert cause in refusal(pointing(folder, location, **entries))
