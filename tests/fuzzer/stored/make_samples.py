"""Saves a small campaign of each kind as a sample.

python -m tests.fuzzer.stored.make_samples PROGRAM NAME
"""

import contextlib
import json
import re
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np

from tests.fuzzer.supervise import test_fatal_models
from tests.harnesses.models.onnx.making import random
from tests.support import cli, networks

USUAL = {
    "harness": "harness.toml",
    "artifact_prefix": "found/",
    "max_per_bucket": 1,
    "kmnc_k": 4,
    "min_margin": 0.02,
}
CAMPAIGNS = {
    "image": USUAL | {"linf": 40},
    "tensor": USUAL | {"linf": 1},
    "table": USUAL | {"features": "features.csv"},
    "set": USUAL | {"features": "names.txt", "max_added": 4},
}


def lay_out(kind):
    Path("seeds").mkdir()
    names = [f"f{i}" for i in range(16)]
    models = networks.linear_twins([1, 4, 4] if kind == "image" else [16], 3)
    Path("harness.toml").write_text("".join(f'[[model]]\npath = "{one}"\n' for one in models))
    if kind == "image":
        np.save("seeds/all.npy", np.random.default_rng(0).integers(0, 256, (12, 4, 4), np.uint8))
    elif kind == "tensor":
        np.save("seeds/all.npy", random(12, 16))
    elif kind == "table":
        Path("features.csv").write_text(
            "name,change,mean,std\n" + "".join(f"{n},either,0,1\n" for n in names)
        )
        np.savetxt(
            "seeds/all.csv", random(12, 16), "%.3f", ",", header=",".join(names), comments=""
        )
    else:
        Path("names.txt").write_text("\n".join(names))
        for index in range(12):
            Path("seeds", str(index)).write_text("\n".join(names[index::5]))


def main(program, name):
    cli.PROGRAM = Path(program).resolve()
    with tempfile.TemporaryDirectory() as top, contextlib.chdir(top):
        figures = {}
        for kind, flags in CAMPAIGNS.items():
            Path(kind).mkdir()
            with contextlib.chdir(kind):
                lay_out(kind)
                text = cli.fuzz("work", "seeds", runs=5000, **flags).text
                stats = dict(re.findall(r"^stat::(\w+): +(\d+)", text, re.M))
                figures[kind] = {"total_executed_units": 0} | {k: int(v) for k, v in stats.items()}
                cli.fuzz("../x", "work", merge=1, merge_control_file="journal", **flags)
        if "-fork=" in cli.fuzz(help=1).text:
            Path("fatal").mkdir()
            with contextlib.chdir("fatal"):
                test_fatal_models.search("crash")
        Path("figures.json").write_text(json.dumps(figures))
        for file in [*Path().rglob(".campaign.json"), *Path().rglob("fuzzer_stats")]:
            text = re.sub(r"(?m)^(host +: ).*", r"\1host", file.read_text())
            file.write_text(text.replace(top, "/campaign"))

        def anonymous(member):
            return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

        with tarfile.open(Path(__file__).with_name(f"{name}.tar.gz"), "w:gz") as archive:
            for path in sorted(set(Path().iterdir()) - {Path("x")}):
                archive.add(path, filter=anonymous)


if __name__ == "__main__":
    main(*sys.argv[1:])
