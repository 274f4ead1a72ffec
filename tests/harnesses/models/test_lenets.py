"""The DeepXplore authors' LeNets, against the figures of their own code."""

import numpy as np
import pytest

from tests.support.paths import MNIST, SHARED, needs_shared, read_digits
from tests.support.probe import probe

pytestmark = needs_shared
NAMES = ["lenet1", "lenet4", "lenet5"]


def run(name, count):
    return probe(SHARED / f"models/paper/{name}.onnx", read_digits(MNIST, count)[:, None] / 255)


@pytest.mark.parametrize("name", NAMES)
def test_probabilities_match_the_keras_originals(name):
    expected = np.load(SHARED / "reference/lenet_probabilities.npy")[NAMES.index(name)]
    result = run(name, 200)
    for scores in (result.scores, result.runtime):
        odds = np.exp(scores.astype(np.float64))
        np.testing.assert_allclose(odds / odds.sum(1, keepdims=True), expected, atol=1e-5, rtol=0)
    np.testing.assert_allclose(result.neurons[:, -10:], expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("lenet1", [4, 4, 12, 12, 10, 10]),
        ("lenet4", [6, 6, 16, 16, 84, 10, 10]),
        ("lenet5", [6, 6, 16, 16, 120, 84, 10, 10]),
    ],
)
def test_layers_are_those_of_the_paper(name, sizes):
    assert [size for _, size in run(name, 1).layers] == sizes
