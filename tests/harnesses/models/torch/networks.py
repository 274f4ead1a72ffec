"""Small networks with random weights, their exports, and the comparison with PyTorch."""

import warnings

import numpy as np
import torch
from torch import nn

from tests.support.probe import probe

torch.set_num_threads(1)


def ready(network):
    """In evaluation mode, with normalisation statistics that are not the neutral ones."""
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.running_mean.normal_(0, 0.1)
            module.running_var.uniform_(0.5, 1.5)
    return network.eval()


def sample(*shape):
    return torch.randn(3, *shape, generator=torch.Generator().manual_seed(0))


def export(network, inputs, form, folder, extra=()):
    """`pt2-one` and `pt2-core` fix the batch at 1; the second also decomposes the operators."""
    path = folder / f"{form}.model"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        one = (inputs[:1].clone(), *extra)
        if form == "traced":
            torch.jit.trace(network, one, check_trace=False, strict=False).save(path)
        elif form == "traced-no-grad":
            with torch.no_grad():
                torch.jit.trace(network, one, check_trace=False).save(path)
        elif form == "scripted":
            torch.jit.script(network).save(path)
        elif form == "onnx":
            torch.onnx.export(network, one, path, external_data=False, verbose=False)
        else:
            shapes = ({0: torch.export.Dim.DYNAMIC}, *(None for _ in extra))
            if form == "pt2":
                program = torch.export.export(network, (inputs, *extra), dynamic_shapes=shapes)
            else:
                program = torch.export.export(network, one)
            with path.open("wb") as file:
                torch.export.save(
                    program.run_decompositions() if form == "pt2-core" else program, file
                )
    return path


def reference(function, inputs):
    """The outputs, and the input gradients of output 0 minus output 1, for one input at a time."""
    inputs = inputs.clone().requires_grad_()
    outputs = torch.cat([function(row.clone()) for row in inputs.split(1)])
    (outputs[:, 0] - outputs[:, 1]).sum().backward()
    return outputs.detach().numpy(), inputs.grad.numpy()


def error(actual, expected):
    """The largest difference, as a share of the largest expected magnitude."""
    return float(np.abs(actual - expected).max() / np.abs(expected).max())


def check(function, path, inputs, **settings):
    """Asserts that the file is a white box that computes `function`."""
    result = probe(path, inputs.numpy(), raw=True, **settings)
    outputs, gradients = reference(function, inputs)
    assert (result.black_box_reason, result.warnings) == ("", [])
    assert error(result.runtime, outputs) < 1e-4
    assert error(result.scores, outputs) < 1e-4
    assert error(result.gradients, gradients) < 1e-4
    return result


class Residual(nn.Module):
    """As in a ResNet, one in-place ReLU is used twice and the shortcut is added in place."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(True))
        self.pool = nn.MaxPool2d(3, 2, 1)
        self.conv1, self.conv2 = nn.Conv2d(4, 6, 3, padding=1), nn.Conv2d(6, 4, 1, bias=False)
        self.norm, self.relu = nn.BatchNorm2d(4), nn.ReLU(True)
        self.average, self.drop, self.fc = nn.AdaptiveAvgPool2d(1), nn.Dropout(), nn.Linear(4, 5)

    def forward(self, x):
        x = self.pool(self.stem(x))
        y = self.norm(self.conv2(self.relu(self.conv1(x))))
        y += x
        y = self.average(self.relu(y))
        return self.fc(self.drop(y.view(y.size(0), -1)))


class Mobile(nn.Module):
    """Depthwise convolution, squeeze and excitation, and a channels-last block and pooling."""

    def __init__(self):
        super().__init__()
        self.expand = nn.Sequential(nn.Conv2d(3, 6, 1), nn.BatchNorm2d(6), nn.Hardswish(True))
        self.depthwise = nn.Sequential(nn.Conv2d(6, 6, 3, groups=6), nn.SiLU(True))
        self.gate = nn.Sequential(nn.Conv2d(6, 6, 1), nn.Hardsigmoid())
        self.mix = nn.Sequential(nn.LayerNorm(6), nn.Linear(6, 7), nn.GELU())
        self.fc = nn.Linear(7, 5)

    def forward(self, x):
        x = self.depthwise(self.expand(x))
        x = x * self.gate(x.mean((2, 3), keepdim=True))
        return self.fc(self.mix(x.permute(0, 2, 3, 1)).mean((1, 2))).softmax(1)


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.patches = nn.Conv2d(3, 8, 4, 4)
        self.token = nn.Parameter(torch.randn(1, 1, 8))
        self.block = nn.TransformerEncoderLayer(8, 2, 12, activation="gelu", batch_first=True)
        self.head = nn.Linear(8, 5)

    def forward(self, x):
        x = self.patches(x).flatten(2).transpose(1, 2)
        x = torch.cat([self.token.expand(x.shape[0], -1, -1), x], 1)
        return self.head(self.block(x)[:, 0])


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(8, 4, batch_first=True, bidirectional=True)
        self.gru = nn.GRU(8, 6, batch_first=True)
        self.fc = nn.Linear(6, 5)

    def forward(self, x):
        _, state = self.gru(self.lstm(x.flatten(1, 2)[:, :5])[0])
        return self.fc(state[-1])
