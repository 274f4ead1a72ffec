"""The pretrained models against PyTorch. They take minutes and gigabytes, so they run on request:

scripts/export_models.py FOLDER
DXP_MODELS=FOLDER pytest -s tests/scripts/test_export_models.py
"""

import os
import tarfile
from pathlib import Path

import numpy as np
import pytest
import torch

from scripts import export_models
from tests.harnesses.models.torch.networks import error, reference
from tests.support.paths import SHARED, needs_shared
from tests.support.probe import probe


@needs_shared
@pytest.mark.skipif("DXP_MODELS" not in os.environ, reason="needs the exports in $DXP_MODELS")
@pytest.mark.parametrize("name", export_models.DEFAULT_MODELS)
def test_every_format_matches_pytorch_with_the_same_neurons(name):
    classifier = export_models.load(name)
    with tarfile.open(SHARED / "data/imagenet/photos.tar") as photos:
        members = [member for member in photos if member.isfile()][:3]
        inputs = np.concatenate([classifier.read_photo(photos.extractfile(m)) for m in members])
    outputs, gradients = reference(classifier.network, torch.from_numpy(inputs))
    sizes = []
    for suffix in export_models.EXPORTERS:
        path = Path(os.environ["DXP_MODELS"], f"{export_models.file_stem(name)}.{suffix}")
        result = probe(path, inputs, raw=True)
        assert (result.black_box_reason, result.warnings) == ("", [])
        sizes.append(sorted(size for _, size in result.layers))
        output_error = max(error(result.scores, outputs), error(result.runtime, outputs))
        # A ReLU or a pooling at a tie may go either way, which changes a few values by much.
        gradient_error = np.linalg.norm(result.gradients - gradients) / np.linalg.norm(gradients)
        print(
            f"{path.name}: {len(sizes[-1])} layers, {sum(sizes[-1])} neurons, "
            f"outputs {output_error:.1e}, gradients {gradient_error:.1e}"
        )
        assert output_error < 1e-4
        assert gradient_error < 1e-2
    assert sizes[0] == sizes[1] == sizes[2]
