"""Copies the conda libraries that the Python module needs into the wheel, with their licences.

    bundle.py MODULE CONDA_PREFIX

LibTorch is left out, since it comes with the user's PyTorch.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

OF_PYTORCH = {"libtorch_cpu.so", "libc10.so", "libgomp.so.1"}
# For users who have no ONNX Runtime of their own. To depend on pip's onnxruntime instead would
# overwrite an onnxruntime-gpu, which has the same files.
OPENED_BY_NAME = ["libonnxruntime.so.1"]
COMPILED_IN = {"nlohmann_json", "nanoflann", "tomlplusplus"}


def needed(file: Path, prefix: Path) -> list[str]:
    listing = subprocess.check_output([prefix / "bin/readelf", "--dynamic", file], text=True)
    return re.findall(r"\(NEEDED\).*\[(.+)\]", listing)


def copy_libraries(module: Path, prefix: Path) -> set[str]:
    """Returns their paths below the prefix."""
    folder = module.parent / "lib"
    folder.mkdir(exist_ok=True)
    copied = set()
    waiting = needed(module, prefix) + OPENED_BY_NAME
    while waiting:
        name = waiting.pop()
        source = prefix / "lib" / name
        if name in OF_PYTORCH or not source.exists() or (folder / name).exists():
            continue
        subprocess.check_call([prefix / "bin/strip", "--strip-debug", source, "-o", folder / name])
        copied.add(str(source.resolve().relative_to(prefix.resolve())))
        waiting += needed(source, prefix)
    return copied


def copy_licences(libraries: set[str], prefix: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    lines = ["The wheel holds these packages of conda-forge, whose recipes name their sources."]
    for record in sorted((prefix / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        if package["name"] not in COMPILED_IN and libraries.isdisjoint(package["files"]):
            continue
        lines.append(f"{package['name']} {package['version']}: {package['license']}")
        texts = Path(package["link"]["source"], "info/licenses")
        if texts.exists():
            shutil.copytree(texts, folder / package["name"], dirs_exist_ok=True)
    (folder / "README.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    module, prefix = map(Path, sys.argv[1:])
    copy_licences(copy_libraries(module, prefix), prefix, module.parent / "lib/licenses")
