"""The example of the public API, built outside the tree against the installed package."""

import subprocess

import numpy as np
from PIL import Image

from tests.support import cli
from tests.support.examples import build_example
from tests.support.paths import read_digits


def test_a_users_own_rule_and_oracle(monkeypatch):
    program = build_example("example") / "scanner-fuzz"
    subprocess.run(["prefix/bin/dxp-fuzz", "-version"], check=True)

    monkeypatch.setattr(cli, "PROGRAM", program)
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
