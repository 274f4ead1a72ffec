"""Names stay text, whatever they hold."""

import json
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

from tests.fuzzer.output.html.page import report_later
from tests.support.cli import DIGITS, ORIGINAL, RETRAINED, fuzz, mutants
from tests.support.paths import read_digits

CLASSES = [
    "<script>",
    "</script><script>window.ran=1</script>",
    "<!--<script>",
    '"><img src=x onerror=window.ran=1>',
    "'; window.ran=1; '",
    "&lt;b&gt; &amp;",
    "{data} ${ran} `x` \\",
    "a\u2028b \u202eright to left",
    "__proto__",
    "</style></title>猫",
]
MODEL = "<svg onload=window.ran=1>'\"&.onnx"


@pytest.mark.parametrize("models_at_hand", [True, False])
def test_markup_and_bad_bytes_in_names_are_shown_and_not_run(page, models_at_hand):
    Path("names.toml").write_text(f"classes = {json.dumps(CLASSES)}")
    Path("seeds/<").mkdir(parents=True)
    for index, digit in enumerate(read_digits(DIGITS, 100)):
        Image.fromarray(digit).save(os.fsdecode(b"seeds/</script>\xff'\"%d.png" % index))
    models = [shutil.copy(ORIGINAL, MODEL), shutil.copy(RETRAINED, os.fsdecode(b"<i>\xc3.onnx"))]
    flags = {"models": models, "harness": "names.toml"}
    fuzz("work", "seeds", **flags, linf=64, runs=4000, artifact_prefix="found/")
    if not models_at_hand:
        flags = {}
        for model in models:
            Path(model).unlink()
    report_later(**flags)

    assert Path("report.html").read_bytes().decode().count("</script>") == 2
    page.open()
    assert page.browser.title == f"dxp-fuzz: {MODEL}, <i>\ufffd.onnx"
    assert {line["seed_label"] for line in mutants()} == set(range(10))
    for line in {line["seed_label"]: line for line in mutants()}.values():
        page.type("search", line["artifact"][6:14])
        assert page.each(".row .model") == [MODEL, "<i>\ufffd.onnx"]
        assert page.each(".row .answers td:last-child bdi") == [CLASSES[i] for i in line["labels"]]
        assert CLASSES[line["seed_label"]] in page.text(".row .answers")
        assert page.text(".row .facts bdi").startswith("</script>\ufffd'\"")
    assert len(page.each("script")) == 2
    assert page.each("img, [onload], [onerror]") == []
    assert page.browser.execute_script("return window.ran") is None


def test_the_policy_forbids_markup_from_strings_and_all_requests(page):
    fuzz(models=[ORIGINAL, RETRAINED], seed_inputs=DIGITS, runs=100, report="report.html")
    [policy] = page.open().each("meta[http-equiv]", "node.content")
    assert policy.startswith("default-src 'none';")
    assert "unsafe" not in policy
    attempt = "try { document.body.innerHTML = '<b>' } catch (error) { return error.name }"
    assert page.browser.execute_script(attempt) == "TypeError"
    assert all("Trusted" in line["message"] for line in page.browser.get_log("browser"))
