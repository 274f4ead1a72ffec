"""Each kind of input and of answer in the report."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

from scripts.screenshot_report import wait_for_pictures
from tests.harnesses.models.onnx.making import node, random
from tests.support import networks
from tests.support.cli import DIGITS, ORIGINAL, fuzz, fuzz_digits, mutants
from tests.support.paths import read_digits


def show_first(page, *paths, **flags):
    """Runs a campaign, lists only its first finding, and returns that one's line of the log."""
    run = fuzz(
        *paths, **{"runs": 400, "artifact_prefix": "found/", "report": "report.html"} | flags
    )
    assert run.code == 77, run.text
    line = mutants()[0]
    page.open().type("search", line["artifact"])
    return line


def test_steering_angles_are_drawn_on_colour_frames(page):
    frames = np.random.default_rng(0).integers(0, 256, (8, 100, 100, 3), np.uint8)
    np.save("frames.npy", frames)
    models = networks.linear_twins([3, 100, 100], 1)
    line = show_first(page, seed_inputs="frames.npy", models=models, harness="driving")
    seed = frames[int(line["seed"].rpartition("#")[2])]
    finding = np.asarray(Image.open(f"found/{line['artifact']}"))
    np.testing.assert_array_equal(page.pixels("seed"), seed)
    np.testing.assert_array_equal(page.pixels("finding"), finding)
    change = finding.astype(int) - seed
    amplified = 127.5 + 127.5 * change / abs(change).max()
    np.testing.assert_allclose(page.pixels("change"), amplified, atol=0.51)

    for part, pixels in (("seed", seed), ("finding", finding)):
        given = pixels.transpose(2, 0, 1)[None] / 255
        angles = [networks.run(one, given).item() for one in models]
        clockwise = page.each(f".row .{part} .arrow", "node.transform.baseVal[0].angle")
        assert clockwise == pytest.approx(-np.degrees(angles), abs=0.02)
    sides = page.each(".row .answers td:last-child small")
    assert sides == ["left" if angle > 0 else "right" for angle in angles]


def test_a_tensor_is_a_heat_map_and_an_embedding_a_curve(page):
    np.save("seeds.npy", random(20, 12, 30))
    flags = {"oracle": "cosine", "tolerance": 0.1, "linf": 1, "runs": 2000}
    line = show_first(
        page, seed_inputs="seeds.npy", models=networks.linear_twins([12, 30], 24), **flags
    )
    seed = random(20, 12, 30)[int(line["seed"].rpartition("#")[2])]
    finding = np.load(f"found/{line['artifact']}")["input"]
    assert np.corrcoef(page.pixels("seed")[..., 1].ravel(), seed.ravel())[0, 1] > 0.99
    redness = np.diff(page.pixels("change")[..., ::-2])
    assert np.corrcoef(redness.ravel(), (finding - seed).ravel())[0, 1] > 0.99
    heights = page.each(".row .outputs .curve", "[...node.points].map(point => -point.y)")
    outputs = [networks.run(one, finding[None])[0] for one in ("1.onnx", "2.onnx")]
    assert np.corrcoef(np.ravel(heights), np.ravel(outputs))[0, 1] > 0.999


def test_a_signal_is_a_curve_and_a_regression_a_number(page):
    np.save("seeds.npy", random(20, 50))
    flags = {"oracle": "regression", "tolerance": 0.4, "linf": 1}
    line = show_first(page, seed_inputs="seeds.npy", models=networks.linear_twins([50], 1), **flags)
    wait_for_pictures(page.browser)
    [heights] = page.each(".row .finding .curve", "[...node.points].map(point => -point.y)")
    assert np.corrcoef(heights, np.load(f"found/{line['artifact']}")["input"])[0, 1] > 0.999
    said = [float(row[-1]) for row in page.rows(".row .answers")]
    assert said == pytest.approx(np.ravel(line["outputs"]), rel=0.01)


def test_a_table_row_lists_its_changed_cells(page):
    names = [f"<b>{i}: x</b>" for i in range(10)]
    rules = "".join(f"{name},either,0,1\n" for name in names)
    Path("features.csv").write_text("name,change,mean,std\n" + rules)
    np.savetxt("rows.csv", random(30, 10), "%.3f", ",", header=",".join(names), comments="")
    flags = {"features": "features.csv", "min_margin": 0.3, "runs": 2000, "max_columns": 10}
    line = show_first(page, seed_inputs="rows.csv", models=networks.linear_twins([10], 2), **flags)
    page.find(".row .evidence").click()
    assert ["{}: {} → {}".format(*row) for row in page.rows("dialog .features")] == line["changes"]
    assert page.text(".row .features .more") == f"and {len(line['changes']) - 5} more"


def test_a_set_lists_its_added_features_and_is_searched_by_them(page):
    names = [f"</script><img src={i}>." for i in range(40)]
    Path("names.txt").write_text("\n".join(names))
    Path("apps").mkdir()
    for index in range(20):
        Path("apps", str(index)).write_text("\n".join(names[index::9]))
    flags = {"features": "names.txt", "max_added": 4, "min_margin": 0.01, "runs": 3000}
    line = show_first(page, "work", "apps", models=networks.linear_twins([40], 2), **flags)
    added = [change.removesuffix(": 0 → 1") for change in line["changes"]]
    assert page.rows(".row .features") == [[name] for name in added]
    page.type("search", added[0].split()[1])
    having = {one["artifact"] for one in mutants() if line["changes"][0] in one["changes"]}
    assert set(page.listed()) == having


def test_nan_names_the_model_and_the_node(page):
    tops = networks.run(ORIGINAL, read_digits(DIGITS)[:, None] / 255).max(0)
    twin = networks.nan_above(ORIGINAL, "twin.onnx", "/fc2/Gemm", 1.1 * tops)
    line = show_first(page, seed_inputs=DIGITS, models=[ORIGINAL, twin], runs=3000)
    assert line["kind"] == "nan"
    assert page.rows(".row .answers")[1][-1] == "NaN or Inf"
    assert page.text(".row .tag") == "NaN or Inf"
    assert "root" in page.each(".cause .account")[0]


def test_a_failing_runtime_is_an_error(page):
    """The twin looks up an index that leaves its table once an output passes the seeds' own."""
    top = networks.run(ORIGINAL, read_digits(DIGITS)[:, None] / 255).max()

    def nodes(given, result):
        return [
            node("Greater", f"{given},top", "over"),
            node("Cast", "over", "index", to=onnx.TensorProto.INT64),
            node("Gather", "table,index", "nothing"),
            node("Add", f"{given},nothing", result),
        ]

    twin = networks.splice(ORIGINAL, "twin.onnx", "/fc2/Gemm", nodes, top=1.02 * top, table=[0])
    fuzz_digits(models=[ORIGINAL, twin], linf=64, report="report.html")
    assert {line["kind"] for line in mutants()} == {"error"}
    assert page.open().rows(".row:first-child .answers")[1][-1] == "fails"
