"""These tests run against the installed wheel. scripts/package/test_wheel.sh sets that up."""

import sys
import tempfile
from pathlib import Path

import pytest

from tests.support import cli


@pytest.fixture(autouse=True)
def the_wheels_command(monkeypatch):
    monkeypatch.setattr(cli, "PROGRAM", Path(sys.executable).with_name("dxp-fuzz"))


@pytest.fixture
def temporary(monkeypatch, tmp_path):
    """Becomes the system's temporary folder."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path
