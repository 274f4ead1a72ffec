"""Builds an example from docs/ as a user would: outside the tree, against the installed package."""

import re
import shutil
import subprocess
from pathlib import Path

from tests.support.paths import BUILD, ROOT


def build_example(name, edit=lambda source: None):
    """Installs into prefix/, and returns the folder with the example's program.

    `edit` may change the copy of its source first.
    """
    cache = dict(re.findall(r"^CMAKE_(\w+):\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M))
    source = shutil.copytree(ROOT / "docs" / name, name)
    edit(Path(source))
    settings = [f"-DCMAKE_{key}={cache[key]}" for key in ("MAKE_PROGRAM", "CXX_COMPILER")]
    settings.append(f"-DCMAKE_PREFIX_PATH={Path.cwd() / 'prefix'}")
    subprocess.run([cache["COMMAND"], "--install", BUILD, "--prefix", "prefix"], check=True)
    subprocess.run([cache["COMMAND"], "-S", source, "-B", "out", "-GNinja", *settings], check=True)
    subprocess.run([cache["COMMAND"], "--build", "out"], check=True)
    return Path("out").resolve()
