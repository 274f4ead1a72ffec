"""The folders depend on each other one way, and the design page's example compiles."""

import graphlib
import json
import re
import shlex
import subprocess
from collections import defaultdict
from pathlib import Path

from tests.support.paths import BUILD, ROOT


def compile_in(folder, text):
    """Checks a source with the flags of a folder's library, and returns the compiler's errors."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    entry = next(one for one in entries if Path(one["file"]).parent == ROOT / folder)
    words = shlex.split(entry["command"])
    Path("source.cc").write_text(text)
    command = [*words[: words.index("-o")], "-fsyntax-only", Path("source.cc").resolve()]
    return subprocess.run(command, cwd=BUILD, capture_output=True, text=True, check=False).stderr


def test_an_include_of_a_higher_folder_does_not_compile():
    assert compile_in("fuzzer/engine", '#include "fuzzer/state/workdir.h"') == ""
    assert "not found" in compile_in("fuzzer/engine", '#include "fuzzer/output/console.h"')
    assert "not found" in compile_in("corpus/base", '#include "corpus/store.h"')


def test_no_folders_include_each_other_at_any_depth():
    used = defaultdict(set)
    for top in ("corpus", "coverage", "fuzzer", "harnesses", "mutators"):
        for file in [*(ROOT / top).rglob("*.cc"), *(ROOT / top).rglob("*.h")]:
            own = file.relative_to(ROOT).parent.parts
            for header in re.findall(r'^#include "(.+/.+)"', file.read_text(), re.M):
                other = Path(header).parent.parts
                for depth in range(1, max(len(own), len(other)) + 1):
                    if own[:depth] != other[:depth]:
                        used[depth, own[:depth]].add((depth, other[:depth]))
    assert (2, ("fuzzer", "engine")) in used[2, ("fuzzer", "cli")]
    graphlib.TopologicalSorter(used).prepare()


def test_the_worked_example_of_a_mutator_compiles():
    design = (ROOT / "docs/design.md").read_text()
    example = re.search(r"### Adding a mutator.*?```cpp\n(.*?)```", design, re.S)[1]
    assert compile_in("mutators/guided", example) == ""
