"""The commands of the tutorial and the README, as a reader with the wheel would run them."""

import os
import re
import subprocess
import sys
import tarfile
from pathlib import Path

from tests.support.paths import ROOT, SHARED, needs_shared


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


def shell(commands):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    settings = {k: v for k, v in os.environ.items() if k != "DXP_FUZZ_PYTHON"} | {"PATH": path}
    done = subprocess.run(["sh", "-ec", commands], capture_output=True, text=True, env=settings)
    return done.returncode, done.stdout + done.stderr


@needs_shared
def test_the_tutorial_ends_with_a_model_that_passes_its_gate():
    with tarfile.open(SHARED / "data/imagenet/photos.tar") as archive:
        photos = sorted((one for one in archive if one.isfile()), key=lambda one: one.name)
        archive.extractall(members=[x for i, x in enumerate(photos, 1) if i % 5 < 3], filter="data")
    [script] = blocks("docs/tutorial.md", "python")
    Path("quantise.py").write_text(script)
    quantise, judge, mend, gate = blocks("docs/tutorial.md", "sh")

    code, text = shell(quantise)
    assert code == 0, text
    code, text = shell(judge)
    assert (code, Path("report.html").exists()) == (77, True), text
    assert re.search(r"VERDICT: int8.onnx (lossy|faulty)", text)  # Without VNNI, its sums saturate.
    code, text = shell(mend)
    assert (code, "\nMENDED: mended.onnx" in text) == (0, True), text
    assert os.path.getsize("mended.onnx") < 0.4 * os.path.getsize("float.onnx")
    code, text = shell(gate)
    assert (code, text.split("\n")[-2]) == (0, "GATE: passed"), text


def test_the_readmes_first_screen():
    code, text = shell("dxp-fuzz -demo=demo")
    assert code == 77
    assert "VERDICT: int8.onnx healthy" in text
    [script] = blocks("README.md", "python")
    Path("first.py").write_text(script)
    code, text = shell("python first.py")
    assert (code, text.split()[-2:]) == (0, ["faulty", "healthy"]), text
