"""A known label beats a vote: in exports, in causes and in the report."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.support import faults
from tests.support.cli import DEMO, ORIGINAL, RETRAINED, fuzz, fuzz_digits, mutants, read_log

TRUTH = [int(line.split()[1]) for line in (DEMO / "labels.txt").read_text().splitlines()]


@pytest.fixture
def labels():
    np.save("labels.npy", TRUTH)
    return "labels.npy"


def page_data():
    text = Path("report.html").read_text()
    return json.loads(re.search(r'id="data">(.*?)</script>', text)[1])


def test_every_format_gets_the_true_label_also_from_the_log(labels):
    fuzz_digits(labels=labels, linf=32)
    truth = {line["artifact"]: line["true_label"] for line in read_log()}
    assert any(line["labels"][0] != line["true_label"] for line in read_log())

    assert "with true labels" in fuzz("found", export="all.npz").text
    arrays = np.load("all.npz")
    assert dict(zip(arrays["artifact"], arrays["y"], strict=True)) == truth
    fuzz("found", export="all.csv")
    assert np.loadtxt("all.csv", delimiter=",", skiprows=1)[:, -1].tolist() == arrays["y"].tolist()
    fuzz("found", export="images/")
    assert {file.name: int(file.parent.name) for file in Path("images").glob("*/*.png")} == truth


def test_a_seed_without_a_label_gets_the_vote():
    np.save("labels.npy", np.where(np.arange(200) % 2, TRUTH, -1))
    run = fuzz_digits(labels="labels.npy", linf=32, export="all.npz")
    expected = [line.get("true_label", line["labels"][0]) for line in read_log()]
    assert np.load("all.npz")["y"].tolist() == expected
    known = sum("true_label" in line for line in read_log())
    assert f"{known} with true labels and {len(expected) - known} labelled by the" in run.text


def test_a_model_that_is_outvoted_but_right_is_not_blamed(labels):
    models = [ORIGINAL, shutil.copy(ORIGINAL, "copy.onnx"), RETRAINED]
    run = fuzz_digits(models=models, labels=labels, linf=32, explain=1, report="report.html")
    assert "outvoted" not in run.text
    data = page_data()
    alone_right = [one for one in data["cases"] if one["replies"][2]["label"] == one["truth"]]
    assert alone_right
    for one in data["cases"]:
        blamed = data["causes"][one["cause"]]["title"].removesuffix(" gives a wrong label")
        assert one["replies"][data["models"].index(blamed)]["label"] != one["truth"]


@pytest.mark.parametrize("place", [0, 2])
def test_two_faulty_twins_do_not_outvote_the_sound_one(labels, place):
    flipped = faults.reweigh("flipped.onnx", {"conv2.weight": lambda w: w.swapaxes(2, 3)})
    models = [flipped, shutil.copy(flipped, "copy.onnx")]
    models.insert(place, ORIGINAL)
    run = fuzz_digits(models=models, labels=labels, linf=32, explain=1)
    assert "with one cause: copy.onnx, layer conv2." in run.text, run.text


def test_a_report_from_the_logs_alone_says_which_model_is_wrong(labels):
    models = [shutil.copy(model, ".") for model in (ORIGINAL, RETRAINED)]
    fuzz_digits(models=models, labels=labels)
    Path(models[0]).unlink()
    fuzz("found", report="report.html")
    data = page_data()
    assert data["fromLogs"]
    wrong = [[label != line["true_label"] for label in line["labels"]] for line in read_log()]
    assert np.sum([one["wrong"] for one in data["causes"]], 0).tolist() == np.sum(wrong, 0).tolist()


def test_the_demo_knows_its_digits_labels():
    fuzz(demo="demo", runs=3000)
    lines = mutants("demo/findings")
    assert lines
    assert all(line["true_label"] == TRUTH[int(line["seed"][-7:-4])] for line in lines)
