"""scikit-learn's pipelines as skl2onnx exports them: an input for each column, and strings."""

from pathlib import Path

import numpy as np
import pandas
import pytest
from skl2onnx import to_onnx
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from tests.support.cli import fuzz, mutants
from tests.support.twins import verdict

rng = np.random.default_rng(0)
NUMBERS, STRINGS = ["age", "hours-per-week", "debt"], ["region", "plan"]
ROWS = pandas.DataFrame(
    {name: rng.integers(20, 60, 300).astype("float32") for name in NUMBERS}
    | {"region": rng.choice(["north", "south", "=west"], 300), "plan": rng.choice(["a", "b"], 300)}
).astype(dict.fromkeys(STRINGS, object))
TRUTH = np.where(ROWS.age + 20 * (ROWS.region == "north") + rng.normal(0, 9, 300) > 47, "yes", "no")


def pipeline(path, kind, part):
    encoder = {
        "linear": OneHotEncoder(),
        "imputed": make_pipeline(
            SimpleImputer(strategy="constant", missing_values="", fill_value="none"),
            OneHotEncoder(),
        ),
        "forest": OrdinalEncoder(),
    }[kind]
    columns = ColumnTransformer(
        [("n", StandardScaler(), NUMBERS), ("s", encoder, STRINGS)], sparse_threshold=0
    )
    last = (
        RandomForestClassifier(8, max_depth=4, random_state=0)
        if kind == "forest"
        else LogisticRegression()
    )
    fitted = make_pipeline(columns, last).fit(ROWS[part::2], TRUTH[part::2])
    Path(path).write_bytes(to_onnx(fitted, ROWS.head(1), target_opset=17).SerializeToString())
    return fitted


def campaign(rows, **flags):
    rows.to_csv("rows.csv", index=False)
    return fuzz(seed_inputs="rows.csv", models="a.onnx,b.onnx", artifact_prefix="found/", **flags)


@pytest.mark.parametrize("kind", ["linear", "imputed", "forest"])
def test_the_rows_alone_are_enough(kind):
    fitted = [pipeline("a.onnx", kind, 0), pipeline("b.onnx", kind, 1)]
    seeds = ROWS.head(40)
    run = campaign(seeds.assign(truth=TRUTH[:40]).iloc[:, ::-1], runs=20000)
    assert ("Black box" in run.text) == (kind == "forest")
    assert "says 1 (yes)" in run.text
    assert run.stat("seeds_split") >= 0.9 * (
        40 - run.stat("seeds_differing") - run.stat("seeds_tied")
    )
    for line in mutants():
        row = (
            pandas.read_csv(f"found/{line['artifact']}").iloc[:, :-1].set_axis(ROWS.columns, axis=1)
        )
        row["region"] = row.region.str.lstrip("'")
        assert [one.predict(row)[0] for one in fitted] == [["no", "yes"][i] for i in line["labels"]]
        assert 1 <= (row.iloc[0] != seeds.iloc[int(line["seed"].split("#")[1])]).sum() <= 3
        assert all(seeds[one].min() <= row[one][0] <= seeds[one].max() for one in NUMBERS)
    flags = {"models": "a.onnx,b.onnx", "minimize_crash": 1, "exact_artifact_path": "least.csv"}
    fuzz(f"found/{line['artifact']}", **flags)
    assert fuzz("least.csv", models="a.onnx,b.onnx").code == 77


def test_an_equal_pipeline_is_healthy_and_can_be_inspected():
    for name in ("a.onnx", "b.onnx"):
        fitted = pipeline(name, "linear", 0)
    assert verdict(campaign(ROWS.head(20), runs=500, max_columns=1)) == "healthy"
    told = ROWS.assign(truth=fitted.predict(ROWS))
    assert "100.0% on 300 labelled" in campaign(told, runs=0, labels="column:truth").text
    text = fuzz(models="a.onnx", inspect=1).text
    assert '["=west", "north", "south"]' in text
    assert 'classes  ["no", "yes"]' in text
    fuzz(models="a.onnx,b.onnx", init_harness="pair.toml")
    assert fuzz(harness="pair.toml", seed_inputs="rows.csv", runs=100).code == 0


def test_a_missing_column_and_an_unknown_category_are_refused():
    for name in ("a.onnx", "b.onnx"):
        pipeline(name, "linear", 0)
    campaign(ROWS.drop(columns="debt")).assert_refused("rows.csv:1", "lacks `debt`", "a.onnx")
    campaign(ROWS.replace("south", "east")).assert_refused("rows.csv:", "`east`", "`region`")
