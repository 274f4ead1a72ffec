"""Seeds and preprocessing as users hold them."""

import io
from pathlib import Path

import numpy as np
import pandas
import pytest
import timm
import torch
from dxp_fuzz import InputError, compare
from PIL import Image
from torch.utils.data import DataLoader, TensorDataset
from torchvision import transforms
from torchvision.models import ResNet18_Weights
from torchvision.transforms import v2
from transformers import CLIPImageProcessorPil, ConvNextImageProcessorPil, ViTImageProcessorPil

from tests.harnesses.models.onnx.making import model, node, random
from tests.python import digits
from tests.python.digits import BRIEF, IMAGES, LABELS
from tests.support.cli import DIGITS, ORIGINAL, RETRAINED

FEW = IMAGES[:40]
FLOATS = torch.tensor(FEW[:, None] / 255, dtype=torch.float32)
PAIRS = TensorDataset(FLOATS, torch.tensor(LABELS[:40]))


@pytest.mark.parametrize(
    ("seeds", "shape", "labelled"),
    [
        (DIGITS, (28, 28), False),
        (torch.tensor(FEW[:, None]), (1, 28, 28), False),
        (FLOATS, (1, 28, 28), False),
        ([Image.fromarray(image) for image in FEW], (28, 28), False),
        (PAIRS, (1, 28, 28), True),
        (DataLoader(PAIRS, batch_size=16), (1, 28, 28), True),
        (list(DataLoader(TensorDataset(*PAIRS.tensors, torch.arange(40)), 16)), (1, 28, 28), True),
        ((FEW, LABELS[:40]), (28, 28), True),
    ],
)
def test_a_finding_has_the_form_of_the_seeds(seeds, shape, labelled):
    result = compare(ORIGINAL, RETRAINED, max_seeds=40, **BRIEF | {"seeds": seeds, "runs": 4000})
    [twin] = result.verdicts
    assert twin.seeds == 40 and (twin.accuracy is not None) == labelled
    finding = result.findings[0]
    pixels = finding.input * (255 if finding.input.dtype.kind == "f" else 1)
    assert finding.input.shape == shape
    assert finding.labels == [digits.label(path, pixels) for path in (ORIGINAL, RETRAINED)]


def test_a_data_frame_gives_rows_and_needs_a_features_file_for_text():
    table = pandas.DataFrame(
        {"age": np.arange(20, 60), "=price": random(40), "vip": random(40) > 0}
    )
    weights = [np.float32([[0.1, 0], [1, 0], [0, bonus]]) for bonus in (4, 5)]
    models = [model([node("MatMul", "x,w")], ["N", 3], {"w": one}) for one in weights]
    row = compare(*models, seeds=table, runs=2000, seed=1).findings[0].input
    assert list(row.index) == list(table.columns)
    assert len({(np.float32(row) @ one).argmax() for one in weights}) == 2
    with pytest.raises(InputError, match="is a table, which needs -features="):
        compare(*models, seeds=table.assign(city="Oslo"), runs=0)


def test_mean_and_std_apply_to_the_channels_of_a_float_tensor():
    seeds, mean, std = np.abs(random(1, 3, 4, 5)), np.float32([1, 2, 3]), np.float32([2, 4, 8])
    given = inputs_seen(seeds=seeds, mean=mean, std=std)
    np.testing.assert_allclose(given, (seeds[0] - mean[:, None, None]) / std[:, None, None], 1e-6)


def inputs_seen(**settings):
    """What a model is given for the first seed."""

    def noting(batch):
        if not Path("seen.npy").exists():
            np.save("seen.npy", batch[0])
        return batch.reshape(len(batch), -1)[:, :4]

    def same(batch):
        return batch.reshape(len(batch), -1)[:, :4]

    compare(noting, same, runs=0, **settings)
    return np.load(io.BytesIO(Path("seen.npy").read_bytes()))


NORMALIZE = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
BICUBIC = transforms.InterpolationMode.BICUBIC
TIMM = timm.get_pretrained_cfg("resnet18.a1_in1k").to_dict()
SQUASHED = TIMM | {"crop_mode": "squash", "crop_pct": 0.9}


def by_timm(config):
    return timm.data.create_transform(**timm.data.resolve_data_config(config))


@pytest.mark.parametrize("size", [(301, 404), (45, 39)])
@pytest.mark.parametrize(
    "preprocess",
    [
        TIMM,
        SQUASHED,
        by_timm(TIMM),
        ResNet18_Weights.DEFAULT.transforms(),
        transforms.Compose(
            [
                transforms.Resize(67, BICUBIC),
                transforms.CenterCrop(64),
                transforms.ToTensor(),
                transforms.Normalize(**NORMALIZE),
            ]
        ),
        v2.Compose([v2.Resize((50, 60)), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]),
        ViTImageProcessorPil(),
        CLIPImageProcessorPil(),
        ConvNextImageProcessorPil(size={"shortest_edge": 100}),
    ],
    ids=lambda one: type(one).__name__,
)
def test_a_model_sees_what_the_users_own_preprocessing_gives(preprocess, size):
    photo = Image.fromarray(np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8))
    expected = (by_timm(preprocess) if isinstance(preprocess, dict) else preprocess)(photo)
    expected = expected["pixel_values"][0] if hasattr(expected, "keys") else expected
    np.testing.assert_allclose(
        inputs_seen(seeds=[photo], preprocess=preprocess), expected, atol=1e-5
    )


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([transforms.RandomCrop(8)], "RandomCrop"),
        ([transforms.CenterCrop(8), transforms.Resize(16)], "out of turn"),
        ([transforms.Resize(16, max_size=20)], "max_size"),
    ],
)
def test_a_transform_that_cannot_be_reproduced_is_refused(steps, words):
    with pytest.raises(InputError, match=words):
        compare(ORIGINAL, RETRAINED, preprocess=transforms.Compose(steps), **BRIEF)
