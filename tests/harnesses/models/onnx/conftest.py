import pytest

pytest.register_assert_rewrite("tests.harnesses.models.onnx.making")
