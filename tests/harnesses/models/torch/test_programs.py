"""What a forward may do besides calling layers: write in place, branch, take and return more."""

from typing import NamedTuple

import numpy as np
import pytest
import torch
from torch import nn

from tests.harnesses.models.torch.networks import check, error, export, sample
from tests.support.probe import Refused, probe

FORMS = ["pt2", "traced", "scripted"]


class Dense(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.register_buffer("calls", torch.zeros(1))


class Aliases(Dense):
    def forward(self, x):
        x *= 2
        y = self.fc(x)
        earlier_view = y.view(-1, 2, 2).transpose(1, 2)
        y[:, 1:3].mul_(3)
        y.narrow(1, 2, 2).add_(x[:, :2])
        y[:, 3] = 0.5
        gathered = torch.zeros(x.shape[0], 4)
        for i in range(2):
            gathered[:, i] = earlier_view[:, i, 0] + earlier_view[:, i, 1]
        return gathered + y.clamp(max=float("inf"))


@pytest.mark.parametrize("form", [*FORMS, "pt2-one"])
def test_a_write_reaches_every_view_of_the_same_memory(form, tmp_path):
    network, inputs = Aliases().eval(), sample(4)
    result = check(network, export(network, inputs.clone(), form, tmp_path), inputs)
    np.testing.assert_allclose(result.neurons, network.fc(2 * inputs).detach(), atol=1e-5)


class Scores(NamedTuple):
    label: torch.Tensor
    first: torch.Tensor
    second: torch.Tensor


torch.utils._pytree._register_namedtuple(Scores, serialized_type_name="Scores")


class Several(Dense):
    def forward(self, offset, x):
        y = self.fc(x) + offset
        return Scores(y.argmax(1), y, y.sin())


@pytest.mark.parametrize("form", ["pt2-one", "scripted"])
def test_the_user_chooses_the_input_and_the_output(form, tmp_path):
    network, inputs = Several().eval(), sample(4)
    path = export(network, inputs, form, tmp_path, extra=(inputs[:1],))
    offset = torch.tensor([1.0, 2, 3, 4])
    fixed = {"offset": {"values": offset.tolist(), "shape": []}}
    check(lambda x: network(offset, x).first, path, inputs, fixed=fixed)
    check(lambda x: network(offset, x).second, path, inputs, fixed=fixed, output="second")
    with pytest.raises(Refused, match="Give offset a fixed value"):
        probe(path, inputs.numpy(), input="x")
    with pytest.raises(Refused, match="Its outputs are: label, first, second"):
        probe(path, inputs.numpy(), fixed=fixed, output="third")


class Containers(Dense):
    def forward(self, x, repeats: int = 1, gain: float = 1.0):
        assert bool(x.isfinite().all())
        parts = [x]
        while len(parts) <= repeats:
            parts.append(self.fc(parts[-1]) if x.size(1) == 4 else x)
        return {"features": x, "logits": torch.stack(parts[1:]).sum(0) * gain}


def test_loops_lists_and_checks_of_a_script_are_settled_by_the_shape(tmp_path):
    network, inputs = Containers().eval(), sample(4)
    path = export(network, inputs, "scripted", tmp_path)
    fixed = {"repeats": {"values": [2], "shape": []}}
    result = check(lambda x: network(x, 2)["logits"], path, inputs, fixed=fixed)
    assert result.layers == [["fc", 4], ["fc#2", 4]]


class NoGradient(Dense):
    def forward(self, x):
        with torch.no_grad():
            return self.fc(x)


@pytest.mark.parametrize("form", ["pt2", "scripted"])
def test_no_grad_does_not_hide_the_gradient(form, tmp_path):
    network, inputs = NoGradient().eval(), sample(4)
    check(network.fc, export(network, inputs, form, tmp_path), inputs)


class Branches(Dense):
    def forward(self, x):
        return self.fc(x) if x[0, 0] > 0 else -x


class Cond(Dense):
    def forward(self, x):
        return torch.cond(x[0, 0] > 0, lambda x: self.fc(x), lambda x: -x, (x,))


class Masks(Dense):
    def forward(self, x):
        return self.fc(x) + x[x > 0].sum()


@pytest.mark.parametrize(
    ("kind", "form", "cause"),
    [
        (Branches, "scripted", "control flow depends on the input's values"),
        (Cond, "pt2-one", "torch.cond"),
        (Masks, "traced", "the shape that aten::index gives"),
    ],
)
def test_control_by_values_makes_a_black_box_that_still_answers(kind, form, cause, tmp_path):
    network, inputs = kind().eval(), sample(4)
    assert (inputs[:, 0] > 0).unique().numel() == 2
    result = probe(export(network, inputs, form, tmp_path), inputs.numpy(), raw=True)
    assert cause in result.black_box_reason
    with torch.no_grad():
        masked = network.fc(inputs) + inputs.relu().sum(1, keepdim=True)
        branched = torch.where(inputs[:, :1] > 0, network.fc(inputs), -inputs)
    assert error(result.runtime, (masked if kind is Masks else branched).numpy()) < 1e-5


class Counts(Dense):
    def forward(self, x):
        self.calls.add_(1)
        return self.fc(x) + self.calls


def test_every_run_of_an_exported_program_starts_from_the_saved_state(tmp_path):
    network, inputs = Counts().eval(), sample(4)
    check(lambda x: network.fc(x) + 1, export(network, inputs, "pt2", tmp_path), inputs)


@pytest.mark.parametrize("form", ["pt2", "scripted"])
def test_training_mode_is_kept_so_that_the_noise_can_be_seen(form, tmp_path):
    network, inputs = nn.Sequential(nn.Linear(4, 64), nn.Dropout()), sample(4)[[0, 0, 0]]
    result = probe(export(network, inputs, form, tmp_path), inputs.numpy(), raw=True)
    assert not np.array_equal(result.runtime[0], result.runtime[1])


def test_an_export_for_a_larger_fixed_batch_takes_single_inputs(tmp_path):
    network, inputs = nn.Linear(4, 4), sample(4)
    torch.export.save(torch.export.export(network, (inputs,)), tmp_path / "three.pt2")
    result = check(network, tmp_path / "three.pt2", inputs)
    assert result.layers == [["linear", 4]]
