"""The man page and the completion scripts, in the programs that read them."""

import os
import pty
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import PROGRAM


def output(*words):
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


@pytest.fixture(scope="module")
def flags():
    names = re.findall(r"^  (-\w+=)", output(PROGRAM, "-help"), re.M)
    assert {"-models=", "-gate=", "-help="} <= set(names)
    return names


def bash(word):
    script = """
        source ./script; COMP_LINE="dxp-fuzz work $1"; COMP_POINT=${#COMP_LINE}
        _dxp_fuzz; printf '%s\\n' "${COMPREPLY[@]}"
    """
    head = word[: word.rfind("=") + 1]
    return [head + one for one in output("bash", "-c", script, "bash", word).splitlines() if one]


def fish(word):
    script = 'source ./script; complete -C "dxp-fuzz work $argv"'
    lines = output("fish", "--no-config", "-c", script, "--", word).splitlines()
    return [line.split("\t")[0].replace(" ", "\\ ") for line in lines]


def zsh(word):
    """It completes only in a terminal. The key puts all matches on the line, and saves that."""
    Path("functions").mkdir(exist_ok=True)
    shutil.copy("script", "functions/_dxp-fuzz")
    Path(".zshrc").write_text("""
        fpath=($PWD/functions $fpath); autoload compinit; compinit -u -D
        every() { _main_complete; compstate[insert]=all }
        zle -C every complete-word every
        save() { zle every; print -rl -- ${(z)BUFFER} >line; exit }
        zle -N save; bindkey '^I' save
    """)
    ours, theirs = pty.openpty()
    os.write(ours, f"dxp-fuzz work {word}\t".encode())
    settings = os.environ | {"ZDOTDIR": os.getcwd(), "TERM": "xterm"}
    subprocess.run(["zsh", "-i"], stdin=theirs, stdout=theirs, env=settings, timeout=60)
    for end in (ours, theirs):
        os.close(end)
    return [one for one in Path("line").read_text().splitlines()[2:] if one != word]


@pytest.mark.parametrize(
    "shell", [bash, pytest.param(zsh, marks=needs("zsh")), pytest.param(fish, marks=needs("fish"))]
)
def test_flags_choices_and_paths_complete(shell, flags):
    Path("script").write_text(output(PROGRAM, f"-completion={shell.__name__}"))
    Path("new one.onnx").touch()
    Path("nets").mkdir()
    assert {one.rstrip("=") for one in shell("-")} == {flag.rstrip("=") for flag in flags}
    assert sorted(shell("-oracle=top")) == ["-oracle=top1", "-oracle=topk"]
    assert shell("-coverage=nc,kmn") == ["-coverage=nc,kmnc"]
    assert shell("-harness=drebi") == ["-harness=drebin"]
    assert shell("-models=a.onnx,new") == ["-models=a.onnx,new\\ one.onnx"]
    assert [one.rstrip("/") for one in shell("-gate=ne")] == ["-gate=nets"]
    assert shell("-runs=ne") == []


@needs("groff")
def test_the_man_page_renders_without_a_warning_and_has_every_flag(flags):
    Path("page").write_text(output(PROGRAM, "-man_page=1"))
    words = ["groff", "-man", "-ww", "-Tutf8", "-P-cbou", "page"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    assert all(re.search(rf"^ +{flag}", done.stdout, re.M) for flag in flags)
    assert output(PROGRAM, "-version").strip() in done.stdout
