"""Features files and tables whose first line could mean two things."""

from pathlib import Path

import numpy as np
import pytest

from tests.support.cli import fuzz, read_log
from tests.support.networks import dense


def seeds_of(features, seeds):
    """The run, and the content of each seed as it was read, without the origin."""
    Path("features").write_text(features)
    Path("seeds").write_text(seeds)
    models = [dense("a.onnx", [[1, 0], [2, 0]]), dense("b.onnx", [[0, 1], [0, 2]])]
    flags = {"runs": 1, "max_per_bucket": 0, "artifact_prefix": "found/"}
    run = fuzz(models=models, features="features", seed_inputs="seeds", **flags)
    texts = [Path("found", line["artifact"]).read_text() for line in read_log()]
    return run, [text.removeprefix("a,b,dxp_origin\n").split("dxp")[0] for text in texts]


@pytest.mark.parametrize("features", ["name\na\nb\n", "My columns\n\nName\na\nb\n"])
@pytest.mark.parametrize("seeds", ["a,b\n1.5,2\n3,4\n", "1.5,2\n3,4\n"])
def test_a_features_file_with_only_names_is_a_tables(features, seeds):
    run, read = seeds_of(features, seeds)
    assert read == ["1.5,2,", "3,4,"], run.text


def test_a_set_may_have_a_feature_called_name():
    run, read = seeds_of("name\nage\n", "name\n")
    assert read == ["name\n#"], run.text


@pytest.mark.parametrize(
    ("seeds", "rows"),
    [
        ("0,1\n1.5,2\n3,4\n", ["1.5,2,", "3,4,"]),
        ("0;1\n5;2\n3;4\n", ["5,2,", "3,4,"]),
        (",0,1\n0,1.5,2\n1,3,4\n", ["1.5,2,", "3,4,"]),
        ("0,1\n", ["0,1,"]),
    ],
)
def test_the_numbers_that_pandas_writes_as_a_header_are_no_row(seeds, rows):
    run, read = seeds_of("name,change\na,either\nb,either\n", seeds)
    assert (read, "header" in run.text) == (rows, False), run.text


def test_such_a_row_is_kept_with_a_warning_where_it_fits_the_data():
    run, read = seeds_of("name,change\na,either\nb,either\n", "0,1\n0,2\n1,0\n")
    assert read == ["0,1,", "0,2,", "1,0,"]
    assert "seeds:1: the row is taken as data, but may be a header" in run.text


def test_a_wide_header_of_numbers_is_no_row_whatever_the_data():
    Path("features").write_text("name\na\nb\nc\nd\n")
    Path("seeds").write_text("0,1,2,3\n0,0,0,0\n9,9,9,9\n")
    models = [dense("a.onnx", np.eye(4))]
    assert fuzz(models=models, features="features", seed_inputs="seeds", runs=0).stat("seeds") == 2
