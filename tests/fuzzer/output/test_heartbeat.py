"""A terminal shows that a long step is still at work."""

import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.support.cli import DIGITS, ORIGINAL, command
from tests.support.paths import ROOT

SLOW_TO_START = f"""import sys, time
import numpy as np, onnxruntime
sys.path.insert(0, {str(ROOT / "python")!r})
from dxp_fuzz import serve

session = onnxruntime.InferenceSession({str(ORIGINAL)!r})
time.sleep(3)
serve(np.zeros((1, 1, 28, 28), np.float32), lambda x: session.run(None, dict(pixels=x))[0])
"""


def test_a_step_without_a_measure_shows_its_name_and_time():
    Path("slow.py").write_text(SLOW_TO_START)
    models = [ORIGINAL, f"cmd:{sys.executable} slow.py"]
    words = command(models=models, seed_inputs=DIGITS, max_seeds=4, runs=0)
    ours, theirs = pty.openpty()
    text = b""
    with subprocess.Popen(words, stderr=theirs), suppress(OSError):
        os.close(theirs)
        while chunk := os.read(ours, 4096):
            text += chunk
    os.close(ours)
    assert b"\rLoading the models, " in text
    assert b"\r\x1b[KINFO: " in text
