"""The example of the public API, built outside the tree against the installed package."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image

from tests.support import cli
from tests.support.paths import BUILD, ROOT, read_digits


def test_a_users_own_rule_and_oracle(monkeypatch):
    cache = (BUILD / "CMakeCache.txt").read_text()
    cmake, make, compiler = (
        re.search(rf"^CMAKE_{name}:\w+=(.*)", cache, re.M)[1]
        for name in ("COMMAND", "MAKE_PROGRAM", "CXX_COMPILER")
    )
    shutil.copytree(ROOT / "docs/example", "example")
    settings = {
        "PREFIX_PATH": Path.cwd() / "prefix",
        "MAKE_PROGRAM": make,
        "CXX_COMPILER": compiler,
    }
    for words in (
        ["--install", BUILD, "--prefix", "prefix"],
        [
            "-S",
            "example",
            "-B",
            "out",
            "-GNinja",
            *(f"-DCMAKE_{k}={v}" for k, v in settings.items()),
        ],
        ["--build", "out"],
    ):
        subprocess.run([cmake, *words], check=True)
    subprocess.run(["prefix/bin/dxp-fuzz", "-version"], check=True)

    monkeypatch.setattr(cli, "PROGRAM", Path("out/scanner-fuzz"))
    assert cli.fuzz_digits("work", bands=30, oracle="doubt").code == 77
    assert "beyond this run's budget" not in cli.fuzz_digits("work", bands=30, oracle="doubt").text
    for finding in cli.mutants():
        pixels = np.asarray(Image.open(f"found/{finding['artifact']}"))
        seed = read_digits(cli.DIGITS)[int(finding["seed"].rpartition("#")[2])]
        assert ((pixels <= seed) & (pixels >= 0.7 * seed - 0.51)).all()
        assert (finding["oracle"], finding["constraint"]) == ("doubt", "bands")
        assert finding["margin"] > 4
    models = [cli.ORIGINAL, cli.RETRAINED]
    assert cli.fuzz(f"found/{finding['artifact']}", models=models, oracle="doubt").code == 77
