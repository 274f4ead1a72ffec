"""The fields of the wheel that are known only when it is built. pyproject.toml names this file."""

import re
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any


def dynamic_metadata(settings: Mapping[str, Any], project: Mapping[str, Any]) -> dict[str, Any]:
    [own] = re.findall(r"project\(dxp-fuzz VERSION (\S+)", Path("CMakeLists.txt").read_text())
    # LibTorch's binary interface changes with each minor version.
    major, minor, *_ = version("torch").split(".")
    return {"version": own, "dependencies": [f"torch=={major}.{minor}.*"]}
