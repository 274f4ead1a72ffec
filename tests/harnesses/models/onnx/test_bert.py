"""The fused operators of an optimised BERT, against ONNX Runtime."""

import numpy as np
import pytest

from tests.harnesses.models.onnx.making import assert_matches, model, node, random, save, tensor
from tests.support.probe import probe

MASKS = {"flags": [[1, 0, 1, 1, 0]], "length": [3], "end and start": [4, 1], "none": None}
IDS = np.random.default_rng(0).integers(0, 12, (3, 5)).astype(np.float32)


@pytest.mark.parametrize("causal", [0, 1])
@pytest.mark.parametrize("mask", MASKS)
def test_attention(tmp_path, mask, causal):
    weights = {"w": random(8, 24) / 2, "b": random(24)}
    if MASKS[mask]:
        weights["mask"] = np.int32(MASKS[mask])
    inputs = ",".join(["x", *weights])
    nodes = [node("com.microsoft.Attention", inputs, num_heads=2, unidirectional=causal)]
    if causal and mask == "end and start":  # The first position would have nothing to attend to.
        weights["mask"][1] = 0
    result = probe(save(model(nodes, [1, 5, 8], weights), tmp_path), random(3, 5, 8))
    assert_matches(result)
    assert [size for _, size in result.layers] == [24]


def test_quantised_attention(tmp_path):
    weights = {
        "w": np.int8(np.clip(20 * random(8, 24), -63, 63)),
        "b": random(24),
        "mask": np.int32([4]),
    }
    weights |= {"step": np.float32(0.02), "zero": np.int8(0)}
    nodes = [
        node("DynamicQuantizeLinear", "x", "q,scale,point"),
        node("com.microsoft.QAttention", "q,w,b,scale,step,mask,point,zero", num_heads=2),
    ]
    assert_matches(probe(save(model(nodes, [1, 5, 8], weights), tmp_path), random(3, 5, 8)), 1e-3)


@pytest.mark.parametrize("quantised", [False, True])
def test_embeddings_with_their_normalisation(tmp_path, quantised):
    tables = {"words": random(12, 8), "places": random(9, 8), "kinds": random(2, 8)}
    tables |= {"gamma": random(8), "beta": random(8, seed=1)}
    weights = tables | {
        "segments": np.int32([[0, 0, 1, 1, 1]]),
        "mask": np.int32([[1, 1, 1, 0, 0]]),
    }
    inputs = ["x", "segments", *tables, "mask"]
    if quantised:
        weights |= {name: np.uint8(np.clip(40 * one + 120, 0, 255)) for name, one in tables.items()}
        weights |= {f"s{i}": np.float32(0.02 + i / 100) for i in range(5)}
        weights |= {f"z{i}": np.uint8(118 + i) for i in range(5)}
        inputs += [f"{kind}{i}" for kind in "sz" for i in range(5)]
    name = f"com.microsoft.{'Q' * quantised}EmbedLayerNormalization"
    nodes = [
        node(name, ",".join(inputs), "embedded,length", epsilon=1e-5),
        node("Cast", "length", "count", to=1),
        node("Add", "embedded,count"),
    ]
    proto = model(nodes, [tensor("x", [1, 5], 6)], weights)
    assert_matches(probe(save(proto, tmp_path), IDS))
