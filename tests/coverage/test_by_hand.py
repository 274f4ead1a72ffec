"""Each criterion on a network of two inputs, whose hidden units are a, b, a + b and a dead one."""

import re

import numpy as np
import pytest

from tests.support import networks
from tests.support.cli import fuzz

HIDDEN = [[1, 0, 1, -1], [0, 1, 1, -1]]
OUTPUT = [[1, 0], [0, 1], [0, 0], [0, 0]]  # The outputs are a and b.


def measure(inputs, **flags):
    np.save("profile.npy", np.float32([[0, 0], [4, 2]]))  # The ranges are 0..4, 0..2, 0..6, 0..0.
    np.save("seeds.npy", np.float32(inputs))
    model = networks.dense("net.onnx", HIDDEN, OUTPUT)
    usual = {"seed_inputs": "seeds.npy", "profile": "profile.npy", "range": [0, 9], "runs": 0}
    return fuzz(models=[model], print_coverage=1, **(usual | flags))


def hidden(run, criterion):
    return re.search(rf"LAYER: net.onnx fc1 {criterion} (\S+)", run.text)[1]


@pytest.mark.parametrize(("threshold", "covered"), [(0, 3), (0.25, 2), (0.75, 1), (1, 0)])
def test_nc_scales_a_layer_and_wants_more_than_the_threshold(threshold, covered):
    # 3, 1, 4, 0 scale to 0.75, 0.25, 1, 0.
    assert hidden(measure([[3, 1]], nc_threshold=threshold), "nc") == f"{covered}/4"


def test_kmnc_counts_sections_and_puts_the_top_in_the_last():
    # In halves: a has 1 and 4, both halves; b has 0.5 and 3, one half and outside; a + b has 1.5
    # and 7, one half and outside; the dead unit's range is a point, which is one section.
    assert hidden(measure([[1, 0.5], [4, 3]], kmnc_k=2), "kmnc") == "5/8"


def test_snac_counts_neurons_above_their_range_once_however_far():
    run = measure([[4, 2.5], [0, 9]])
    assert hidden(run, "snac") == "2/4"
    assert run.coverage("net.onnx", "snac") == (3, 6)


def test_nbc_counts_both_ends_of_each_range():
    # a leaves 1..4 at both ends, b rises above 1..2, and a + b above 2..6.
    np.save("high.npy", np.float32([[1, 1], [4, 2]]))
    assert hidden(measure([[0, 3], [5, 1.5]], coverage="nbc", profile="high.npy"), "nbc") == "4/8"


@pytest.mark.parametrize(("k", "covered"), [(1, 1), (2, 3), (9, 4)])
def test_tknc_counts_the_largest_of_each_layer(k, covered):
    assert hidden(measure([[3, 1], [1, 2]], coverage="tknc", tknc_k=k), "tknc") == f"{covered}/4"


def test_a_dead_neuron_is_given_up_on_and_listed():
    run = measure([[1, 1], [2, 3]], runs=3000)
    assert run.code == 0
    assert "net.onnx has 1 dead neuron, given up on: fc1[3]" in run.text
