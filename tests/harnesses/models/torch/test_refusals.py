"""Files that are no model, are damaged, or ask for what a model may not have."""

import json
import pickle
import zipfile

import pytest
import safetensors.torch
import torch
from torch import nn

from tests.harnesses.models.torch.networks import export, sample
from tests.support.probe import Refused, probe


def refusal(path, **settings):
    with pytest.raises(Refused) as caught:
        probe(path, sample(4).numpy(), **settings)
    message = str(caught.value)
    assert str(path) in message
    assert message.count("\n") == 1
    return message


def rewrite(source, target, suffix, change):
    """Copies an archive, with `change` applied to the members that end in `suffix`."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            data = old.read(name)
            new.writestr(name, change(data) if name.endswith(suffix) else data)
    return target


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    network, folder = nn.Sequential(nn.Linear(4, 3), nn.ReLU()), tmp_path_factory.mktemp("models")
    return {form: export(network, sample(4), form, folder) for form in ("pt2", "traced")}


class LeavesMark:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def keras_archive(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("config.json", "{}")
        archive.writestr("model.weights.h5", "")


def saved_model(path):
    path.mkdir()
    (path / "saved_model.pb").write_bytes(b"\x08\x01")


WEIGHTS = {"weight": torch.ones(2)}


@pytest.mark.parametrize(
    ("write", "advice"),
    [
        (lambda path: torch.save(WEIGHTS, path), "state dict.*torch.export.save"),
        (lambda path: safetensors.torch.save_file(WEIGHTS, path), "safetensors.*torch.export"),
        (lambda path: path.write_bytes(b"\x89HDF\r\n\x1a\n"), "Keras.*model.export"),
        (keras_archive, "Keras.*model.export"),
        (saved_model, "SavedModel.*tf2onnx"),
        (lambda path: path.write_text("version https://git-lfs.github.com/spec/v1"), "lfs pull"),
    ],
)
def test_a_foreign_file_gets_advice(write, advice, tmp_path):
    write(tmp_path / "model")
    with pytest.raises(Refused, match=advice):
        probe(tmp_path / "model", sample(4).numpy())


def test_a_pickle_is_never_opened(tmp_path):
    (tmp_path / "model").write_bytes(pickle.dumps(LeavesMark(tmp_path / "mark")))
    assert "pickle" in refusal(tmp_path / "model")
    assert not (tmp_path / "mark").exists()


def test_a_cut_or_corrupted_archive_is_refused(files, tmp_path):
    data = files["traced"].read_bytes()
    (tmp_path / "cut").write_bytes(data[: len(data) // 2])
    assert "cut-short" in refusal(tmp_path / "cut")
    (tmp_path / "flipped").write_bytes(data.replace(b"training", b"trainung"))
    assert "cannot be read" in refusal(tmp_path / "flipped")


def test_a_zip_bomb_is_refused(files, tmp_path):
    bomb = rewrite(files["pt2"], tmp_path / "bomb", "weight_0", lambda _: bytes(270 << 20))
    assert "zip bomb" in refusal(bomb)


@pytest.mark.parametrize(("form", "member"), [("pt2", "weight_0"), ("traced", "data/0")])
def test_a_weight_that_is_longer_than_its_data_is_refused(files, form, member, tmp_path):
    short = rewrite(files[form], tmp_path / "short", member, lambda data: data[:8])
    assert "beyond its data" in refusal(short)


@pytest.mark.parametrize(
    ("size", "cause"), [(-(2**63), "has more than"), (8e22, "8e+22 is out of range")]
)
def test_a_weight_of_an_impossible_size_is_refused(files, size, cause, tmp_path):
    def change(data):
        index = json.loads(data)
        index["config"]["0.weight"]["tensor_meta"]["sizes"][1] = {"as_int": size}
        return json.dumps(index)

    path = rewrite(files["pt2"], tmp_path / "a.pt2", "weights_config.json", change)
    assert cause in refusal(path)


def call(target, **arguments):
    inputs = [{"name": name, "arg": value} for name, value in arguments.items()]
    return {"target": f"torch.ops.aten.{target}", "inputs": inputs}


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        (call("relu.default", self={"as_tensor": {"name": "relu"}}), "before computing it"),
        (call("ones.default", size={"as_ints": [1 << 20, 1 << 20]}), "asks for more than"),
        (call("from_file.default", filename={"as_string": "absent"}), "may not do"),
        (call("made_up.default"), "lacks its operator"),
        (call("relu.default"), "lacks its argument self"),
    ],
)
def test_a_bad_node_of_an_exported_graph_is_refused(files, node, cause, tmp_path):
    def change(data):
        program = json.loads(data)
        program["graph_module"]["graph"]["nodes"][0].update(node)
        return json.dumps(program)

    assert cause in refusal(rewrite(files["pt2"], tmp_path / "bad", "models/model.json", change))


def test_pickled_weights_of_an_export_are_refused(files, tmp_path):
    def change(data):
        return data.replace(b'"use_pickle": false', b'"use_pickle": true')

    assert "never opened" in refusal(rewrite(files["pt2"], tmp_path / "bad", "config.json", change))


class SavesOnLoad(nn.Module):
    def __init__(self, path):
        super().__init__()
        self.path = str(path)

    def forward(self, x):
        return x

    @torch.jit.export
    def __getstate__(self):
        return self.path, self.training

    @torch.jit.export
    def __setstate__(self, state: tuple[str, bool]):
        self.path, self.training = state
        torch.save(torch.ones(1), self.path)


def test_a_script_cannot_write_a_file_even_while_it_loads(tmp_path):
    path = export(SavesOnLoad(tmp_path / "mark"), sample(4), "scripted", tmp_path)
    assert "calls aten::save" in refusal(path)
    assert not (tmp_path / "mark").exists()


class Endless(nn.Module):
    def forward(self, x):
        count = 0
        while count >= 0:
            count += 1
        return x * count


def test_an_endless_loop_is_refused(tmp_path):
    assert "steps for one input" in refusal(export(Endless(), sample(4), "scripted", tmp_path))


def test_a_wrong_input_or_option_is_told_without_a_stack_trace(files, tmp_path):
    path = export(nn.Linear(5, 3), sample(5), "scripted", tmp_path)
    assert "shapes cannot be multiplied" in refusal(path)
    assert "Its options are: shape, type" in refusal(files["traced"], options={"size": "4"})
