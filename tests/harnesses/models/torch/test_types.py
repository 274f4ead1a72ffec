"""Models that do not compute in float32."""

import numpy as np
import pytest
import torch
import torch.ao.quantization.fx._decomposed
from torch import nn

from tests.harnesses.models.torch.networks import check, error, export, reference, sample
from tests.support.probe import probe


class Bytes(nn.Linear):
    def forward(self, x):
        return nn.functional.linear(x.float() / 255, self.weight, self.bias)


@pytest.mark.parametrize("form", ["pt2", "traced"])
def test_a_model_of_bytes_has_a_gradient(form, tmp_path):
    network, inputs = Bytes(4, 3), torch.randint(256, (3, 4), dtype=torch.uint8)
    check(network, export(network, inputs, form, tmp_path), inputs.float())


def test_options_tell_a_script_the_shape_and_type_of_its_input(tmp_path):
    network, inputs = Bytes(4, 3), torch.randint(256, (3, 2, 2)) + 0.25
    path = export(network, inputs, "scripted", tmp_path)
    result = probe(path, inputs.numpy(), raw=True, options={"shape": "1x4", "type": "uint8"})
    assert error(result.runtime, network(inputs.flatten(1).byte()).detach().numpy()) < 1e-5


def test_tokens_reach_an_embedding_as_whole_numbers(tmp_path):
    network = nn.Sequential(nn.Embedding(9, 2), nn.Flatten(), nn.Linear(8, 3))
    inputs = torch.randint(9, (3, 4))
    result = probe(export(network, inputs, "pt2", tmp_path), inputs.numpy(), raw=True)
    assert error(result.scores, network(inputs).detach().numpy()) < 1e-5
    assert not result.gradients.any()


@pytest.mark.parametrize("form", ["pt2", "scripted"])
def test_half_precision_is_judged_in_half_precision(form, tmp_path):
    network, inputs = nn.Linear(4, 3).half(), sample(4)
    result = probe(export(network, inputs.half(), form, tmp_path), inputs.numpy(), raw=True)
    outputs, gradients = reference(lambda x: network(x.half()).float(), inputs)
    np.testing.assert_array_equal(result.runtime, result.runtime.astype(np.float16))
    assert max(error(result.runtime, outputs), error(result.gradients, gradients)) < 2e-3
    assert result.scored_by_runtime


class Decomposed(nn.Module):
    """What convert_pt2e makes of a dense layer."""

    def __init__(self):
        super().__init__()
        self.register_buffer("weight", torch.randint(-127, 128, (3, 4), dtype=torch.int8))
        self.register_buffer("scales", torch.tensor([0.01, 0.02, 0.03]))
        self.register_buffer("zeros", torch.zeros(3, dtype=torch.int64))

    def forward(self, x):
        ops, steps = torch.ops.quantized_decomposed, (0.05, 3, -128, 127, torch.int8)
        weight = ops.dequantize_per_channel(
            self.weight, self.scales, self.zeros, 0, -127, 127, torch.int8
        )
        x = ops.dequantize_per_tensor(ops.quantize_per_tensor(x, *steps), *steps)
        return nn.functional.linear(x, weight)


def test_gradients_pass_straight_through_the_quantisation_of_an_export(tmp_path):
    network, inputs = Decomposed(), sample(4)
    inputs[0, 0] = 100
    result = probe(export(network, inputs, "pt2", tmp_path), inputs.numpy(), raw=True)
    assert error(result.runtime, network(inputs).numpy()) < 1e-6
    weight = network.weight * network.scales[:, None]
    expected = (weight[0] - weight[1]) * (inputs < 100)
    assert error(result.gradients, expected.numpy()) < 1e-5


@pytest.mark.filterwarnings("ignore")
def test_a_quantised_script_is_a_black_box_with_the_operator_named(tmp_path):
    network = torch.ao.quantization.quantize_dynamic(nn.Sequential(nn.Linear(4, 3)))
    inputs = sample(4)
    result = probe(export(network, inputs, "traced", tmp_path), inputs.numpy(), raw=True)
    assert "quantized::linear_dynamic has no gradient in 0" in result.black_box_reason
    assert error(result.runtime, torch.cat([network(x) for x in inputs.split(1)]).numpy()) < 1e-2
