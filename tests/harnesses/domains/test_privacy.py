"""What no model reads, and where the user's files lie, stay out of stored files."""

import base64
import gzip
import json
from pathlib import Path

import numpy as np
import pytest

from tests.support.cli import contents, fuzz, mutants, read_log
from tests.support.networks import dense

ROWS = "email,a,b,y\nann@example.org,1.5,2,1\nbob@example.org,-3,4.5,0\ncy@example.org,2,-4.5,0\n"


def origin_of(text):
    return json.loads(gzip.decompress(base64.urlsafe_b64decode(text.split("dxp1:")[1] + "===")))


def stored_text(*folders):
    """All files, with each row's origin unpacked."""
    texts = [data.decode(errors="replace") for one in folders for data in contents(one).values()]
    return "".join(texts + [json.dumps(origin_of(text)) for text in texts if "dxp1:" in text])


@pytest.fixture
def flags(in_a_fresh_folder):
    Path("features.csv").write_text("name,type\nemail,ignore\na,\nb,\n")
    Path("rows.csv").write_text(ROWS)
    models = [dense("a.onnx", np.eye(2)), dense("b.onnx", [[1, 0], [0, 2]])]
    return {"models": models, "features": "features.csv"}


def search(flags, **more):
    return fuzz("work", seed_inputs="rows.csv", runs=500, artifact_prefix="found/", **flags, **more)


def test_other_columns_are_in_no_artifact_corpus_entry_or_origin(flags):
    search(flags, labels="column:y", report="out/report.html", export="out/rows.csv")
    files = [*Path("found").glob("*.csv"), *Path("work").glob("*.csv")]
    assert {file.parent.name for file in files} == {"found", "work"}
    assert {file.read_text().splitlines()[0] for file in files} == {"a,b,dxp_origin"}
    text = stored_text("work", "found", "out")
    assert "example.org" not in text and "email" not in text


def exported_labels(flags, **more):
    fuzz("found", export="all.npz", **flags, **more)
    with np.load("all.npz") as export:
        labels = dict(zip(export["seed"], export["true_label"].tolist(), strict=True))
    Path("all.npz").unlink()
    assert labels
    return labels


TRUTH = {"rows.csv#0": 1, "rows.csv#1": 0, "rows.csv#2": 0}


def test_a_label_column_reaches_triage_through_the_log(flags):
    search(flags, labels="column:y")
    assert exported_labels(flags, labels="column:y").items() <= TRUTH.items()


def test_a_label_column_reaches_triage_through_the_seeds(flags):
    search(flags)
    labels = exported_labels(flags, labels="column:y", seed_inputs="rows.csv")
    assert labels.items() <= TRUTH.items()


def test_a_row_that_was_stored_with_other_columns_opens_and_does_not_pass_them_on(flags):
    search(flags)
    text = Path("found", mutants()[0]["artifact"]).read_text()
    origin = origin_of(text) | {"extras": [[0, "email", "ann@example.org"], [3, "y", "1"]]}
    cell = base64.urlsafe_b64encode(gzip.compress(json.dumps(origin).encode())).decode().strip("=")
    a, b, _ = text.splitlines()[1].split(",")
    Path("old").mkdir()
    Path("old/row.csv").write_text(f"email,a,b,y,dxp_origin\nann@example.org,{a},{b},1,dxp1:{cell}")
    assert fuzz("old/row.csv", **flags).code == 77
    fuzz("new", "old", runs=500, labels="column:y", artifact_prefix="again/", **flags)
    assert {line["true_label"] for line in mutants("again")} == {1}
    assert "example.org" not in stored_text("new", "again")


def test_names_that_a_sets_models_lack_are_not_stored_and_the_seed_is_still_known():
    Path("names.txt").write_text("a\nb\nc\n")
    Path("apps").mkdir()
    Path("apps/one").write_text("a\nowner::ann@example.org\n")
    models = [dense(f"{i}.onnx", [[1, 0], [1, 0], [0, weight]]) for i, weight in enumerate((0, 5))]
    flags = {"models": models, "features": "names.txt"}
    for _ in range(2):
        run = fuzz("work", "apps", runs=200, artifact_prefix="found/", **flags)
        assert (run.stat("seeds"), run.stat("seeds_split")) == (1, 1), run.text
    assert "example.org" not in stored_text("work", "found")
    artifact = Path("found", mutants()[0]["artifact"])
    assert fuzz(artifact, **flags).code == 77
    artifact.write_text(artifact.read_text().replace("a\n", "", 1))
    fuzz(artifact, **flags).assert_refused("was edited")


def test_seeds_and_entries_named_by_absolute_paths_are_stored_without_them(flags):
    search(flags)
    here = Path.cwd()
    for _ in range(2):
        more = {"seed_inputs": here / "rows.csv", "artifact_prefix": "again/", "runs": 300}
        run = fuzz("second", here / "work", **flags, **more)
    assert "the effort spent so far come from" in run.text
    assert {line["seed"] for line in read_log("again")} <= TRUTH.keys()
    files = [*Path("second/.dxp").glob("progress-*"), *Path("again").glob("*.csv")]
    assert all(str(here) not in file.read_text() for file in files)
