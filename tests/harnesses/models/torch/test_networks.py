"""Networks of the common kinds, in every form of export, against PyTorch."""

import numpy as np
import pytest
import torch

from tests.harnesses.models.torch import networks
from tests.harnesses.models.torch.networks import check, export, ready, sample

FORMS = ["pt2", "pt2-one", "traced", "scripted"]
SIZES = {
    "Residual": [4, 4, 6, 4, 4, 5],
    "Mobile": [6, 6, 6, 6, 7, 7, 5, 5],
    "Transformer": [8, 24, 8, 12, 8, 5],
    "Recurrent": [5],
}


@pytest.mark.parametrize(
    ("kind", "form"),
    [(kind, form) for kind in SIZES for form in FORMS]
    + [("Residual", "pt2-core"), ("Transformer", "pt2-core"), ("Transformer", "traced-no-grad")]
    + [("Residual", "onnx"), ("Mobile", "onnx"), ("Transformer", "onnx")],
)
def test_a_network_matches_pytorch_in_batches_with_the_same_layers(kind, form, tmp_path):
    network, inputs = ready(getattr(networks, kind)()), sample(3, 8, 8)
    result = check(network, export(network, inputs, form, tmp_path), inputs)
    assert [size for _, size in result.layers] == SIZES[kind]
    assert result.batches
    assert not result.scored_by_runtime


@pytest.mark.parametrize("form", ["pt2", "traced", "scripted"])
def test_layers_have_module_names_and_survive_in_place_operators(form, tmp_path):
    network, inputs = ready(networks.Residual()), sample(3, 8, 8)
    result = check(network, export(network, inputs, form, tmp_path), inputs)
    names = [name for name, _ in result.layers]
    assert names == ["stem.0", "pool", "conv1", "conv2", "average", "fc"]
    with torch.no_grad():
        stem = network.stem(inputs)
        inner = network.conv1(network.pool(stem)).relu()
        before_shortcut = network.norm(network.conv2(inner))

    np.testing.assert_allclose(result.neurons[:, :4], stem.mean((2, 3)), atol=1e-5)
    np.testing.assert_allclose(result.neurons[:, 8:14], inner.mean((2, 3)), atol=1e-5)
    np.testing.assert_allclose(result.neurons[:, 14:18], before_shortcut.mean((2, 3)), atol=1e-5)


class MaskedAttention(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.block = torch.nn.TransformerEncoderLayer(4, 2, 6, batch_first=True, norm_first=True)

    def forward(self, x):
        later = torch.ones(3, 3, dtype=torch.bool).triu(1)
        padding = (torch.arange(3) == 1).expand(x.shape[0], 3)
        return self.block(self.block(x, later), src_key_padding_mask=padding)[:, -1]


def test_fused_attention_keeps_its_masks(tmp_path):
    network, inputs = MaskedAttention().eval(), sample(3, 4)
    path = export(network, inputs, "traced-no-grad", tmp_path)
    assert "_transformer_encoder_layer_fwd" in str(torch.jit.load(path).inlined_graph)
    check(network, path, inputs)
