import os
import sys

import pytest

os.environ.setdefault("DXP_FUZZ_PYTHON", sys.executable)  # It has onnx and tokenizers.

pytest.register_assert_rewrite(
    "tests.support.cli",
    "tests.harnesses.models.onnx.making",
    "tests.harnesses.models.torch.networks",
)


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path_factory.mktemp("run"))


@pytest.fixture(autouse=True)
def under_sanitizers(request, monkeypatch):
    """A report ends the program with a code that no test expects."""
    from tests.support import cli

    if os.environ.get("DXP_SANITIZE") and request.path.parent.name in ("engine", "supervise"):
        monkeypatch.setattr(cli, "PROGRAM", cli.PROGRAM.with_name("dxp-fuzz-asan"))
        # The runtimes lose a few bytes, and some tests measure the memory.
        # Short stacks for allocations spare a third of LibTorch's start.
        options = "exitcode=99:detect_leaks=0:quarantine_size_mb=8:malloc_context_size=4"
        monkeypatch.setenv("ASAN_OPTIONS", options)
        monkeypatch.setenv("UBSAN_OPTIONS", "exitcode=99:print_stacktrace=1")


def pytest_sessionstart():
    from tests.support.paths import SHARED

    if os.environ.get("DXP_REQUIRE_SHARED") and not (SHARED / "models").exists():
        pytest.exit(f"DXP_REQUIRE_SHARED is set, but {SHARED} holds no models.", 1)
