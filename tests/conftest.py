import os

import pytest

pytest.register_assert_rewrite(
    "tests.support.cli",
    "tests.harnesses.models.onnx.making",
    "tests.harnesses.models.torch.networks",
)


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path_factory.mktemp("run"))


def pytest_sessionstart():
    from tests.support.paths import SHARED

    if os.environ.get("DXP_REQUIRE_SHARED") and not (SHARED / "models").exists():
        pytest.exit(f"DXP_REQUIRE_SHARED is set, but {SHARED} holds no models.", 1)
