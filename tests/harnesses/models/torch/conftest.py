import pytest
import torch

pytest.register_assert_rewrite("tests.harnesses.models.torch.networks")


@pytest.fixture(autouse=True)
def same_weights():
    torch.manual_seed(1)
