"""-export and -report replace their own unedited files alone, and write nothing that harms."""

import csv
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.support import networks
from tests.support.cli import DIGITS, ORIGINAL, RETRAINED, contents, fuzz, fuzz_digits, read_log

FILES = [("export", "train.csv"), ("export", "train.npz"), ("report", "page.html")]


@pytest.mark.parametrize(("flag", "name"), FILES)
@pytest.mark.parametrize("mode", [{}, {"fork": 2}])
def test_a_file_of_the_users_own_is_refused_before_the_search(flag, name, mode):
    Path(name).write_text("my training data\n")
    run = fuzz_digits("work", **{flag: name}, **mode)
    assert run.code == 1 and f"ERROR: {name} was not written by -{flag}" in run.text, run.text
    assert (Path(name).read_text(), read_log()) == ("my training data\n", [])


@pytest.mark.parametrize(("flag", "name"), FILES)
def test_an_earlier_output_is_replaced_until_it_is_edited(flag, name):
    Path(name).touch()
    fuzz_digits(**{flag: name})
    first = Path(name).read_bytes()
    assert fuzz_digits(linf=32, **{flag: name}).code == 77
    second = Path(name).read_bytes()
    assert 0 < len(first) < len(second)

    edited = bytearray(second)
    edited[len(edited) // 2] ^= 1
    Path(name).write_bytes(edited)
    fuzz("found", **{flag: name}).assert_refused(name, "edited")
    assert Path(name).read_bytes() == edited


def test_an_archive_whose_labels_were_corrected_in_numpy_is_kept():
    fuzz_digits(export="all.npz")
    arrays = dict(np.load("all.npz"))
    np.savez("all.npz", **arrays | {"y": np.zeros_like(arrays["y"])})
    fuzz("found", export="all.npz").assert_refused("all.npz")


@pytest.mark.parametrize(("flag", "name"), FILES)
def test_a_link_stays_a_link_and_guards_what_it_points_to(flag, name):
    Path("kept").mkdir()
    Path("kept", name).write_text("mine")
    Path(name).symlink_to(f"kept/{name}")
    fuzz_digits(**{flag: name}).assert_refused(name)
    Path("kept", name).write_text("")
    for _ in range(2):
        assert fuzz_digits(**{flag: name}).code == 77
    assert Path(name).is_symlink() and Path("kept", name).stat().st_size > 1000


def test_a_folder_is_exported_again_with_only_the_present_findings():
    fuzz_digits(linf=32, export="images/")
    one = read_log()[0]["artifact"]
    assert fuzz(f"found/{one}", models=[ORIGINAL, RETRAINED], export="images").code == 0
    assert [file.name for file in Path("images").rglob("*.png")] == [one]


@pytest.mark.parametrize("pattern", ["*/*.png", "3/class.txt", "dxp-export.csv"])
def test_a_folder_with_an_edited_file_is_left_as_it_is(pattern):
    fuzz_digits(export="images/")
    file = next(Path("images").glob(pattern))
    file.write_bytes(file.read_bytes() + b"checked\n")
    before = contents("images")
    fuzz("found", export="images/").assert_refused(file, "edited")
    assert contents("images") == before


def test_an_image_that_was_moved_to_another_class_is_kept():
    fuzz_digits(export="images/")
    file = next(Path("images").glob("[1-9]/*.png"))
    moved = file.rename(Path("images/0", file.name))
    fuzz("found", export="images/").assert_refused(moved)


def test_no_cell_is_a_formula_and_negative_numbers_stay_numbers():
    with open("f.csv", "w") as file:
        file.write("name,change,mean,std,categories\n=x,increase,0,2,\n@one,fixed,0,1,\n")
        file.write("kind,fixed,,,=1+1|-A1\n")
    Path("rows.csv").write_text("=x,@one,kind\n9,-1,=1+1\n9,-1,-A1\n")
    models = [networks.dense(f"{e}.onnx", [[0, 2], [0, e], [0, 0], [0, 0]]) for e in (12.5, 14)]
    flags = {"models": models, "features": "f.csv", "artifact_prefix": "found/"}
    run = fuzz(seed_inputs="rows.csv", runs=800, export="out.csv", **flags)
    assert run.code == 77, run.text
    header, *rows = csv.reader(Path("out.csv").read_text().splitlines())
    assert header == ["'=x", "'@one", "kind", "label"]
    assert sorted(rows) == [["13", "-1", "'-A1", "1"], ["13", "-1", "'=1+1", "1"]]


def test_outputs_name_no_absolute_path_and_the_replay_command_runs():
    top = Path.cwd()
    for folder, model in (("v1", ORIGINAL), ("v2", RETRAINED)):
        Path(folder).mkdir()
        shutil.copy(model, f"{folder}/model.onnx")
    seeds = shutil.copy(DIGITS, top)
    Path("run").mkdir()
    os.chdir("run")
    flags = {"models": [top / "v1/model.onnx", top / "v2/model.onnx"], "seed_inputs": seeds}
    fuzz_digits(top / "run/work", **flags, artifact_prefix=f"{top}/found/")
    damaged = top / "found" / read_log(top / "found")[0]["artifact"]
    damaged.write_bytes(b"damaged")
    for name in ("out/all.npz", "out/all.csv", "out/images/"):
        run = fuzz(top / "found", models=flags["models"], export=name, report="out/page.html")
        assert run.code == 0, run.text
    files = contents("out") | {"stats": Path("work/.dxp/fuzzer_stats").read_bytes()}
    for encoding in ("utf-8", "utf-32-le"):
        assert [name for name, data in files.items() if str(top).encode(encoding) in data] == []

    page = Path("out/page.html").read_text()
    before, after = re.search(r'"commands":\[\["(.*?)","(.*?)"\]', page).groups()
    assert shlex.split(after) == ["-models=../v1/model.onnx,../v2/model.onnx"]
    command = before + read_log(top / "found")[1]["artifact"] + after
    assert subprocess.run(command, shell=True, capture_output=True).returncode == 77
