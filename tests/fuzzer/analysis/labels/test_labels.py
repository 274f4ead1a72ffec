"""-labels in each of its forms, on points whose labels can be worked out by hand."""

import gzip
import struct
from pathlib import Path

import numpy as np
import pytest

from tests.support import networks
from tests.support.cli import DIGITS, ORIGINAL, fuzz, fuzz_digits, mutants, read_log
from tests.support.networks import dense

# The first model names the largest value of a point, and the second the one after it.
POINTS = np.float32([[3, 0, 0], [0, 3, 0], [0, 0, 3], [4, 1, 0], [1, 4, 0]])
TRUTH = [0, 1, 2, 1, 0]
NAMES = ["ant", "bee", "cat"]
WORDS = [NAMES[label] for label in TRUTH]


@pytest.fixture
def flags(in_a_fresh_folder):
    np.save("points.npy", POINTS)
    models = [dense("a.onnx", np.eye(3)), dense("b.onnx", np.roll(np.eye(3), 1, 1))]
    return {"models": models, "runs": 1, "threads": 1, "artifact_prefix": "found/"}


def logged():
    return {line["seed"]: line.get("true_label") for line in read_log()}


def lines(*rows):
    return "".join(f"{row}\n" for row in rows).encode()


ROWS = [f"points.npy#{row}" for row in range(5)]
FILES = {
    "idx": lambda file: file.write(gzip.compress(struct.pack(">II5B", 0x801, 5, *TRUTH))),
    "npy": lambda file: np.save(file, np.int64(TRUTH)),
    "npy column": lambda file: np.save(file, np.float64(TRUTH)[:, None]),
    "npy one-hot": lambda file: np.save(file, np.eye(3)[TRUTH]),
    "npy names": lambda file: np.save(file, ["ä" + word for word in WORDS]),
    "npy bytes": lambda file: np.save(file, np.array(WORDS, "S9")),
    "npz": lambda file: np.savez_compressed(file, x=POINTS, y=TRUTH),
    "savetxt": lambda file: np.savetxt(file, TRUTH, header="the labels"),
    "names": lambda file: file.write(gzip.compress(lines(*WORDS))),
    "windows": lambda file: file.write("\r\n".join(["digit", *map(str, TRUTH)]).encode("utf-16")),
    "index": lambda file: file.write(lines(",label", *(f"{i},{w}" for i, w in enumerate(WORDS)))),
    "by name": lambda file: file.write(
        lines("Truth", "Class;Seed", *(f"{TRUTH[i]};{ROWS[i]}" for i in (4, 2, 0, 1, 3)))
    ),
}


@pytest.mark.parametrize("form", FILES)
def test_each_form_of_file_labels_the_rows(flags, form):
    with Path("labels").open("wb") as file:
        FILES[form](file)
    run = fuzz(**flags, seed_inputs="points.npy", labels="labels")
    assert logged() == dict(zip(ROWS, TRUTH, strict=True)), run.text
    assert "a.onnx on 2 of 5 differing seeds (40.0%)" in run.text
    assert "b.onnx on 4 of 5 differing seeds (80.0%)" in run.text


@pytest.mark.parametrize("labels", ["seeds", "folders", "list.txt", "list.csv:kind", "order.txt"])
def test_files_are_labelled_by_folder_name_or_order_whatever_max_seeds_says(flags, labels):
    names = [f"{word}/{i}.npy" for i, word in enumerate(WORDS)]
    for name, point in zip(names, POINTS, strict=True):
        Path("seeds", name).parent.mkdir(parents=True, exist_ok=True)
        np.save(f"seeds/{name}", point)
    Path("list.txt").write_bytes(lines(*(f"data\\{n} {TRUTH[i]}" for i, n in enumerate(names))))
    Path("list.csv").write_bytes(lines("size,id,kind", *(f"9,{i},{WORDS[i]}" for i in range(5))))
    Path("order.txt").write_bytes(lines(*sorted(TRUTH)))
    run = fuzz("work", "seeds", **flags, labels=labels, max_seeds=3)
    assert logged() == {"ant/0.npy": 0, "bee/1.npy": 1, "cat/2.npy": 2}, run.text


def test_class_names_come_from_the_harness_or_the_flag_before_the_alphabet(flags):
    Path("labels").write_bytes(lines("ANT", "bee", "NA", "2", "-1"))
    Path("h.toml").write_text('classes = ["Cat", "Ant", "Bee"]')
    run = fuzz(**flags, seed_inputs="points.npy", labels="labels", harness="h.toml")
    assert list(logged().values()) == [1, 2, None, 2, None]
    assert "no label for 2 of 5 seeds, such as points.npy#2" in run.text
    Path("found/findings.jsonl").unlink()
    fuzz(**flags, seed_inputs="points.npy", labels="labels", label_names="bee,cat,ant")
    assert list(logged().values()) == [2, 0, None, 2, None]


@pytest.mark.parametrize("labels", ["column:Is Spam", "rows.csv:is_spam", "list.txt"])
def test_a_row_that_is_left_out_does_not_shift_a_tables_labels(labels):
    Path("features.csv").write_text("name\nu\nv\n")
    Path("rows.csv").write_text("is_spam,u,v\nTRUE,1,5\nTRUE,?,5\nFALSE,6,2\nTRUE,7,3\n")
    Path("list.txt").write_text("malware\nmalware\nbenign\nmalware\n")
    models = [dense("a.onnx", np.eye(2)), dense("b.onnx", 1 - np.eye(2))]
    flags = {"harness": "pdf", "features": "features.csv", "artifact_prefix": "found/"}
    run = fuzz(**flags, models=models, seed_inputs="rows.csv", labels=labels, runs=1)
    assert logged() == {"rows.csv#0": 1, "rows.csv#2": 0, "rows.csv#3": 1}, run.text


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("0\n1\n2\n1\n", ["labels holds 4 labels", "points.npy holds 5 seeds"]),
        ("0\n1\n2\n1\n0\n0\n", ["labels holds 6 labels", "points.npy holds 5 seeds"]),
        ("0\n1\n2\n3\n0\n", ["labels:4", "`3`", "0 to 2"]),
        ("0\n1\n2\n0.5\n0\n", ["labels:4", "`0.5`"]),
        ("ant\nbee\nant\nbee\nant\n", ["labels:1", "`ant`", "-label_names"]),
        ("other.npy#0,1\n", ["no label for 2 of 2 seeds"]),
        ("points.npy#0,1\npoints.npy#0,2\n", ["two labels", "labels:1", "labels:2"]),
        ("a,b,c\n1,2,0\n", ["3 columns", "labels:COLUMN"]),
        ("label\n", ["holds no labels"]),
    ],
)
def test_labels_that_do_not_fit_are_refused_before_anything_is_found(flags, text, words):
    Path("labels").write_text(text)
    fuzz(**flags, seed_inputs="points.npy", labels="labels", max_seeds=2).assert_refused(*words)
    assert read_log() == []


def test_the_summary_counts_wrong_answers_and_labels_in_another_order_stop_the_run():
    digits = np.frombuffer(gzip.decompress(DIGITS.read_bytes())[16:], np.uint8)
    truth = networks.run(ORIGINAL, digits.reshape(-1, 1, 28, 28) / 255).argmax(1)
    np.save("labels.npy", truth)
    run = fuzz_digits(labels="labels.npy", linf=40, threads=1, max_per_bucket=0)
    found = mutants()
    assert all(line["true_label"] == truth[int(line["seed"].split("#")[1])] for line in found)
    for model, name in enumerate(["original", "retrained"]):
        wrong = sum(line["labels"][model] != line["true_label"] for line in found)
        assert f"{name}.onnx on {wrong} of {len(found)} new findings" in run.text
    np.save("labels.npy", np.random.default_rng(1).permutation(truth))
    fuzz_digits(labels="labels.npy").assert_refused("no better than chance", "another order")


def save_points(names):
    for name, point in zip(names, POINTS, strict=True):
        Path("seeds", name).parent.mkdir(parents=True, exist_ok=True)
        np.save(f"seeds/{name}", point)
    Path("order.txt").write_bytes(lines(*TRUTH))


@pytest.mark.parametrize(
    ("stems", "ambiguous"),
    [
        (["1", "2", "10", "11", "100"], True),
        (["img 8", "img 9", "img 10", "img 11", "img 12"], True),
        (["9/a", "9/b", "10/a", "10/b", "11/a"], True),
        (["008", "009", "010", "011", "100"], False),
        (["12ab", "1fe3", "3c00", "a100", "a9ff"], False),
    ],
)
def test_files_pair_with_a_list_in_natural_order(flags, stems, ambiguous):
    names = [f"{stem}.npy" for stem in stems]
    save_points(names)
    run = fuzz("work", "seeds", **flags, labels="order.txt")
    assert logged() == dict(zip(names, TRUTH, strict=True)), run.text
    assert ("the order of the seeds is ambiguous" in run.text) == ambiguous


def test_the_labels_of_an_archive_pair_with_its_seeds_and_not_with_its_statistics(flags):
    np.savez("all.npz", centre=POINTS.mean(0)[None], x=POINTS, y=np.eye(3)[TRUTH])
    run = fuzz(**flags, seed_inputs="all.npz", labels="all.npz")
    assert logged() == {f"all.npz:x#{row}": y for row, y in enumerate(TRUTH)}, run.text
