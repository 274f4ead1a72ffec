import pytest
import torch


@pytest.fixture(autouse=True)
def same_weights():
    torch.manual_seed(1)
