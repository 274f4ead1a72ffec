"""dxp_fuzz.compare on each kind of model, and what it gives back."""

import ctypes
import html
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from dxp_fuzz import InputError, Model, compare, replay

from tests.python import digits
from tests.python.digits import BRIEF, IMAGES, INT8, LABELS, WRAPPING
from tests.support import cli
from tests.support.cli import ORIGINAL, RETRAINED


def test_a_module_and_its_int8_file_are_healthy_and_nothing_is_left(temporary):
    module = digits.module().train()
    settings = {"labels": LABELS, "mean": [0.0], "std": (1.0,), "seconds": 60, "runs": 5000}
    result = compare(module, INT8, seeds=IMAGES, **settings)
    result.assert_healthy()
    assert (result.verdict, result.causes, module.training) == ("healthy", [], True)
    [twin] = result.verdicts
    assert (twin.model, twin.agreement, twin.reference_accuracy) == ("int8.onnx", 1, 0.97)
    assert f"94 neurons; confirmed by PyTorch {torch.__version__}" in result.log
    left = [path for path in temporary.iterdir() if not path.name.startswith("torchinductor")]
    assert left == [] and list(Path().iterdir()) == []


def test_a_failure_names_the_verdict_the_cause_and_a_finding_that_replays(temporary):
    result = compare(ORIGINAL, INT8, WRAPPING, **BRIEF | {"seeds": IMAGES, "runs": 20000})
    assert [one.verdict for one in result.verdicts] == ["healthy", "faulty"]
    assert (result.verdict, result.passed, result.causes[0].layer) == ("faulty", False, "fc1")
    with pytest.raises(AssertionError) as failure:
        result.assert_healthy()
    text = str(failure.value)
    assert "VERDICT: int8-wrapping.onnx faulty" in text and "CAUSE: int8-wrapping.onnx fc1" in text
    assert text.count("Replay it") == 1
    _, *arguments = shlex.split(text.rpartition("Replay it with: ")[2])
    assert subprocess.run([cli.PROGRAM, *arguments], check=False).returncode == 77
    assert not replay(re.search("Finding: (.*)", text)[1], ORIGINAL, ORIGINAL)

    page = html.unescape(re.search('srcdoc="([^"]*)"', result._repr_html_())[1])
    assert page == result.report and "int8.onnx is healthy; int8-wrapping.onnx is faulty" in page


@pytest.mark.parametrize(
    ("make", "verdict"),
    [
        (onnx.load, "healthy"),
        (digits.session, "healthy"),
        (lambda path: digits.session(path.read_bytes()), "healthy"),
        (lambda path: torch.compile(digits.module(path), backend="eager"), "healthy"),
        (digits.function, "agrees"),
        (lambda path: digits.module(path).forward, "agrees"),
    ],
)
def test_each_kind_of_model_passes_as_itself_and_fails_as_another(make, verdict):
    result = compare(ORIGINAL, make(ORIGINAL), make(RETRAINED), linf=48, **BRIEF)
    assert [one.verdict for one in result.verdicts] == [verdict, "different"]
    finding = result.findings[0]
    assert (finding.input.shape, finding.input.dtype, finding.path) == ((28, 28), np.uint8, None)
    assert finding.labels[1:] == [digits.label(one, finding.input) for one in (ORIGINAL, RETRAINED)]
    assert finding.labels[1] != finding.labels[2]


class Unfaithful(torch.nn.Module):
    """What it exports is not what it computes."""

    def __init__(self):
        super().__init__()
        self.inner = digits.module()

    def forward(self, x):
        return self.inner(x) if torch.compiler.is_exporting() else self.inner(x).roll(1, 1)


def test_a_finding_is_confirmed_by_the_module_and_not_by_its_export():
    with pytest.warns(UserWarning, match="our graph of Unfaithful and PyTorch .* differ"):
        result = compare(ORIGINAL, Unfaithful(), **BRIEF)
    assert (result.verdict, result.verdicts[0].agreement) == ("different", 0)
    assert replay(result.findings[0], ORIGINAL, Unfaithful())
    assert "is different" in result.report


class Branching(Unfaithful):
    def forward(self, x):
        return self.inner(x) if x.sum() > 0 else -self.inner(x)


def test_a_module_that_cannot_be_exported_is_a_black_box():
    result = compare(ORIGINAL, Branching(), **BRIEF)
    assert result.verdict == "agrees" and "torch.export fails on it" in result.log


@pytest.mark.parametrize(
    ("fail", "words"),
    [
        (lambda: ctypes.string_at(0), "died of signal 11"),
        (lambda: os._exit(3), "exited with status 3"),
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: time.sleep(600), "no answer in 1 s"),
    ],
)
def test_a_model_that_fails_on_some_inputs_is_faulty_and_the_interpreter_lives(fail, words):
    run = digits.function()

    def fragile(batch):
        if batch[:, 0, 0, 0].max() > 0.05 and batch.mean() < 0.3:
            fail()
        return run(batch)

    result = compare(ORIGINAL, Model(fragile, timeout=1), max_findings=1, batch=2, **BRIEF)
    assert result.verdict == "faulty" and words in result.causes[0].explanation
    assert result.findings[0].kind == "error" and result.findings[0].input[0, 0] > 12


def test_a_model_that_needs_the_interpreters_threads_runs_there():
    run = digits.function()
    with ThreadPoolExecutor(1) as pool, pytest.warns(UserWarning, match="runs in this one"):
        pool.submit(int).result()
        result = compare(ORIGINAL, lambda batch: pool.submit(run, batch).result(), **BRIEF)
    assert result.verdict == "agrees"


def test_a_callable_may_take_its_channels_last_and_give_several_outputs():
    run = digits.function()
    keras = Model(
        lambda x: {"logits": run(x.transpose(0, 3, 1, 2))}, name="k", shape=(1, 28, 28, 1)
    )
    assert repr(compare(ORIGINAL, keras, **BRIEF)).startswith("<Result k:shape=1x28x28x1: agrees")


def test_a_folder_keeps_the_campaign_for_the_shell():
    result = compare(ORIGINAL, RETRAINED, folder="work", linf=48, **BRIEF)
    [found] = Path("work").glob("findings-*")
    assert result.findings[0].path.parent == found and cli.fuzz(found, explain=1).code == 77


def test_a_later_call_counts_earlier_findings_until_the_model_is_mended():
    first = compare(ORIGINAL, digits.module(RETRAINED), folder="work", linf=48, **BRIEF)
    short = BRIEF | {"seeds": IMAGES[:2], "runs": 3}
    again = compare(ORIGINAL, digits.module(RETRAINED), folder="work", **short)
    assert again.verdict == "different" and again.findings[0].name == first.findings[0].name
    mended = compare(ORIGINAL, digits.module(), folder="work", **short)
    assert (mended.verdict, mended.findings) == ("healthy", [])
    assert all(finding.path.exists() for finding in first.findings)


def test_a_finding_replays_with_its_own_settings_and_a_misspelt_one_is_refused(temporary):
    twin = digits.function(RETRAINED)
    result = compare(ORIGINAL, twin, mean=0.3, std=[0.5], linf=48, **BRIEF)
    assert all(replay(finding, ORIGINAL, twin) for finding in result.findings[:3])
    with pytest.raises(InputError, match="Did you mean -mean"):
        replay(result.findings[0], ORIGINAL, twin, means=0.3)
    with pytest.raises(AssertionError) as failure:
        result.assert_healthy()
    call = str(failure.value).rpartition("Replay it with: dxp_fuzz.")[2]
    assert "mean='0.3', std='0.5'" in call and eval(call, {"replay": replay, "MODEL": twin})


def test_no_report_is_made_of_a_model_that_has_changed():
    Path("twin.onnx").write_bytes(RETRAINED.read_bytes())
    result = compare(ORIGINAL, "twin.onnx", linf=48, **BRIEF)
    Path("twin.onnx").write_bytes(ORIGINAL.read_bytes())
    page = result._repr_html_()
    assert "twin.onnx different" in page and "a model has changed" in page


def test_quantities_that_are_far_off_do_not_agree_for_having_the_same_largest():
    run = digits.function()
    twins = [
        lambda x: 100 * run(x) + 7,
        lambda x: run(x) / 100,
        lambda x: torch.tensor(run(x)).log_softmax(1),
    ]
    result = compare(ORIGINAL, *twins, **BRIEF | {"runs": 100})
    assert [one.verdict for one in result.verdicts] == ["different", "different", "agrees"]
    assert compare(ORIGINAL, twins[0], oracle="top1", **BRIEF | {"runs": 100}).passed


class Switching(Unfaithful):
    sign = -1

    def train(self, mode=True):
        self.sign = -1 if mode else 1
        return super().train(mode)

    def forward(self, x):
        return self.sign * self.inner(x)


def test_a_module_goes_into_eval_mode_by_its_own_code_and_comes_back():
    module = Switching()
    module.inner.eval()
    assert compare(ORIGINAL, module, **BRIEF | {"runs": 0}).verdict == "healthy"
    assert (module.sign, module.training, module.inner.training) == (-1, True, False)


KILLED = """
import os, signal, time, numpy, dxp_fuzz
interpreter = os.getpid()
def model(batch):
    print(os.getpid(), flush=True)
    os.kill(interpreter, signal.SIGKILL)
    time.sleep(600)
dxp_fuzz.compare(model, model, seeds=numpy.ones((2, 3)))
"""


def test_no_process_outlives_a_killed_interpreter(temporary):
    # Each that does would keep the pipe open.
    done = subprocess.run([sys.executable, "-c", KILLED], stdout=subprocess.PIPE, timeout=120)
    assert done.returncode == -signal.SIGKILL and int(done.stdout) > 0


def test_a_run_repeats_and_two_may_run_at_once():
    with ThreadPoolExecutor(2) as pool:
        twin = digits.function(RETRAINED)
        results = list(pool.map(lambda _: compare(ORIGINAL, twin, linf=48, **BRIEF), range(2)))
    first, second = ([finding.name for finding in result.findings] for result in results)
    assert first == second != []


def test_ctrl_c_ends_the_run_and_leaves_no_process_or_file(temporary):
    run = digits.function()

    def marking(batch):
        Path("called").touch()
        return run(batch)

    def interrupt():
        while not Path("called").exists():
            time.sleep(0.05)
        time.sleep(1)
        os.kill(os.getpid(), signal.SIGINT)

    # A job in a shell's background starts with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        compare(ORIGINAL, marking, seeds=IMAGES, seconds=60)
    assert list(temporary.glob("dxp-fuzz-*")) == []
    children = subprocess.run(["pgrep", "-P", str(os.getpid())], capture_output=True, check=False)
    assert children.stdout == b""


def test_the_bar_shows_the_runs_and_is_off_in_a_log(capfd):
    compare(ORIGINAL, INT8, seeds=IMAGES, seconds=1)
    assert capfd.readouterr() == ("", "")
    compare(ORIGINAL, INT8, seeds=IMAGES, seconds=2, progress=True)
    assert re.search(r"\d+%\|.* runs, \d+ findings", capfd.readouterr().err)


def test_a_run_that_has_checked_too_little_does_not_pass():
    result = compare(ORIGINAL, INT8, seeds=IMAGES, seconds=0.001)
    assert (result.verdict, result.passed) == ("unknown", False)
    with pytest.raises(AssertionError, match="Too little was checked"):
        result.assert_healthy()


@pytest.mark.parametrize(
    ("twin", "settings", "error", "words"),
    [
        ("lost.onnx", {}, InputError, "lost.onnx"),
        ("a,b.onnx", {}, InputError, "holds a comma"),
        ({"weight": 1}, {}, TypeError, "a dict is no model"),
        (lambda batch: batch.oops, {}, InputError, "AttributeError: .*oops"),
        (lambda batch: os.abort(), {}, InputError, "died of signal 6"),
        (INT8, {"epsilon": 3}, InputError, "Did you mean -linf"),
        (INT8, {"seeds": IMAGES[:, :9]}, InputError, "seeds.npy holds 28x9 grey"),
        (INT8, {"seeds": []}, InputError, "no seeds"),
        (INT8, {"labels": [1, 2]}, InputError, "2 labels"),
        (INT8, {"jobs": 2}, TypeError, "use fork="),
        (INT8, {"error_exitcode": 0}, TypeError, "Result.passed"),
    ],
)
def test_bad_input_raises(twin, settings, error, words):
    with pytest.raises(error, match=words):
        compare(ORIGINAL, twin, **BRIEF | settings)


def test_a_result_mends_its_twin():
    result = compare(ORIGINAL, digits.session(WRAPPING), seeds=IMAGES, linf=32, runs=30000, seed=1)
    assert result.verdict == "faulty"
    mended = result.mend(seconds=24)
    mended.assert_healthy()
    assert mended.file == Path("int8-wrapping-mended.onnx")
    assert "The nodes after /fc1/Gemm" in mended.summary
    assert not any(
        replay(one, ORIGINAL, mended.file) for one in result.findings if one.kind == "layer"
    )
