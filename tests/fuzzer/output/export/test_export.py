"""Exports, read as a training script reads them."""

from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from PIL import Image
from torchvision.datasets import ImageFolder

from tests.support import networks
from tests.support.cli import ORIGINAL, PRUNED, RETRAINED, contents, fuzz, fuzz_digits, read_log


def expected():
    """By the image's bytes: the label with most votes, and of equals the first model's."""
    return {
        np.asarray(Image.open(f"found/{line['artifact']}")).tobytes(): max(
            line["labels"], key=line["labels"].count
        )
        for line in read_log()
    }


@pytest.mark.parametrize("models", [[RETRAINED, ORIGINAL], [RETRAINED, ORIGINAL, PRUNED]])
def test_images_go_to_all_three_formats_with_their_votes(models):
    assert fuzz_digits(models=models, export="all.npz").code == 77
    arrays = np.load("all.npz")
    assert dict(zip((x.tobytes() for x in arrays["x"]), arrays["y"], strict=True)) == expected()

    assert fuzz("found", export="all.csv").code == 0
    rows = np.loadtxt("all.csv", np.uint8, delimiter=",", skiprows=1)
    assert {row[:-1].tobytes(): row[-1] for row in rows} == expected()

    assert fuzz("found", export="images/").code == 0
    folder = ImageFolder("images", allow_empty=True)
    assert {image.convert("L").tobytes(): label for image, label in folder} == expected()


def test_a_folder_of_the_users_own_is_refused_before_the_search():
    Path("mine").mkdir()
    Path("mine/photo.png").write_text("mine")
    fuzz_digits(export="mine/").assert_refused("mine/photo.png")
    assert (contents("mine"), read_log()) == ({"photo.png": b"mine"}, [])


def test_rows_keep_their_columns():
    Path("f.csv").write_text("name,change,mean,std\nlabel,increase,0,2\none,fixed,0,1\n")
    Path("rows.csv").write_text("label,one\n9,1\n")
    models = [networks.dense(f"{edge}.onnx", [[0, 2], [0, -edge]]) for edge in (12.5, 14)]
    flags = {"models": models, "features": "f.csv", "artifact_prefix": "found/"}
    fuzz(seed_inputs="rows.csv", runs=400, export="out.csv", **flags)
    assert Path("out.csv").read_text() == "label,one,dxp_label\n13,1,1\n"
    fuzz("found", export="folder/").assert_refused("only images")


def test_sets_are_a_sparse_matrix():
    Path("names.txt").write_text("a\nb\nc\n")
    Path("apps").mkdir()
    Path("apps/one").write_text("a\n")
    models = [networks.dense(f"{w}.onnx", [[1, 0], [0, 0], [0, w]]) for w in (3, 0.5)]
    flags = {"models": models, "features": "names.txt", "artifact_prefix": "found/", "max_added": 1}
    fuzz("work", "apps", runs=100, export="out.npz", **flags)
    assert scipy.sparse.load_npz("out.npz").toarray().tolist() == [[1, 0, 1]]
    assert np.load("out.npz")["y"].tolist() == [1]
