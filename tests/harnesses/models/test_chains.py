"""The vector kernels on odd shapes, against PyTorch."""

import numpy as np
import pytest
import torch
from torch import nn

from tests.support.cli import fuzz
from tests.support.probe import probe

CHAINS = {
    "strides": lambda: [nn.Conv2d(3, 7, (2, 3), (2, 1), (1, 2)), nn.ReLU(), nn.Conv2d(7, 1, 3, 3)],
    "overlap": lambda: [nn.Conv2d(3, 5, 3, bias=False), nn.MaxPool2d((3, 2), (2, 1)), nn.ReLU()],
    "one_place": lambda: [nn.Conv2d(3, 33, (11, 13)), nn.ReLU(), nn.Conv2d(33, 2, 1, padding=1)],
    "average": lambda: [
        nn.Conv2d(3, 5, 3),
        nn.ReLU(),
        nn.AvgPool2d((3, 2), (2, 1)),
        nn.Conv2d(5, 4, 1),
        nn.AdaptiveAvgPool2d(1),
    ],
    "norm": lambda: [
        nn.Conv2d(3, 5, 3),
        nn.ReLU(),
        nn.BatchNorm2d(5, eps=3).eval(),
        nn.MaxPool2d(2),
    ],
    "wide": lambda: [
        nn.Conv2d(3, 2, (4, 5), padding=(0, 9)),
        nn.ReLU(),
        nn.MaxPool2d((2, 3)),
        nn.Conv2d(2, 3, 3),
        nn.ReLU(),
        nn.MaxPool2d(2),
    ],
    "dense": lambda: [nn.Flatten(), nn.LazyLinear(37), nn.ReLU()],
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", CHAINS)
@pytest.mark.parametrize("batch", [1, 19])
def test_scores_and_gradients_match(name, batch):
    torch.manual_seed(0)
    network = nn.Sequential(*CHAINS[name](), nn.Flatten(), nn.LazyLinear(3))
    inputs = torch.randn(batch, 3, 11, 13, requires_grad=True)
    scores = network(inputs)
    (scores[:, 0] - scores[:, 1]).sum().backward()
    axes = {"input_names": ["x"], "dynamic_axes": {"x": {0: "N"}}}
    torch.onnx.export(network, (inputs,), "chain.onnx", dynamo=False, **axes)

    assert "on our vector kernels" in fuzz(models="chain.onnx", inspect=1).text
    result = probe("chain.onnx", inputs.detach().numpy())
    np.testing.assert_allclose(result.scores, scores.detach(), atol=1e-5)
    np.testing.assert_allclose(result.gradients, inputs.grad, atol=1e-5)


def odd_layers():
    """The Tanh keeps each off the lane kernels."""
    norm = nn.BatchNorm2d(70, eps=2).eval()
    norm.weight.data, norm.running_mean = torch.randn(70), torch.randn(70)
    return {
        "strides": [nn.Conv2d(3, 17, (2, 5), (3, 2), (1, 2)), nn.Tanh(), nn.Conv2d(17, 1, 1, 2)],
        "folded": [
            nn.Conv2d(3, 70, 3, padding=1, bias=False),
            norm,
            nn.Tanh(),
            nn.Conv2d(70, 33, 3),
        ],
        "deep": [nn.Conv2d(3, 300, 1), nn.Tanh(), nn.Conv2d(300, 65, 3, 2, 1), nn.MaxPool2d(2)],
        "depthwise": [
            nn.Conv2d(3, 70, 1),
            nn.Tanh(),
            nn.Conv2d(70, 70, (3, 5), (2, 1), (1, 2), groups=70),
            norm,
            nn.Conv2d(70, 70, 1, groups=70, bias=False),
        ],
        "long sums": [nn.Linear(13, 1500), nn.Tanh(), nn.Linear(1500, 70)],
        "rows": [nn.Linear(13, 129), nn.Tanh(), nn.Linear(129, 2, bias=False)],
    }


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", odd_layers())
@pytest.mark.parametrize("batch", [1, 7])
def test_packed_layers_match_pytorch_and_the_aten_path(name, batch):
    torch.manual_seed(0)
    network = nn.Sequential(*odd_layers()[name], nn.Flatten(), nn.LazyLinear(3))
    inputs = torch.randn(batch, 3, 11, 13, requires_grad=True)
    scores = network(inputs)
    (scores[:, 0] - scores[:, 1]).sum().backward()
    axes = {"input_names": ["x"], "dynamic_axes": {"x": {0: "N"}}, "do_constant_folding": False}
    torch.onnx.export(network, (inputs,), "net.onnx", dynamo=False, **axes)

    assert "with packed weights" in fuzz(models="net.onnx", inspect=1).text
    result = probe("net.onnx", inputs.detach().numpy())
    plain = probe("net.onnx", inputs.detach().numpy(), own_kernels=False)
    np.testing.assert_allclose(result.scores, scores.detach(), atol=1e-5)
    np.testing.assert_allclose(result.gradients, inputs.grad, atol=1e-5)
    np.testing.assert_allclose(result.neurons, plain.neurons, atol=1e-5)
