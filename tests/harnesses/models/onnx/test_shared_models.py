"""Other people's ONNX files against ONNX Runtime."""

import csv
import functools
import gzip
import io
import tarfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support.paths import MNIST, SHARED, needs_shared, read_digits
from tests.support.probe import probe

pytestmark = needs_shared


def digits():
    return read_digits(MNIST, 200)[:, None].astype(np.float32)


def photos(side):
    with tarfile.open(SHARED / "data/imagenet/photos.tar") as archive:
        files = [archive.extractfile(one).read() for one in archive if one.isfile()][:8]
    images = [Image.open(io.BytesIO(one)).convert("RGB").resize((side, side)) for one in files]
    return np.stack(images).transpose(0, 3, 1, 2).astype(np.float32)


def documents():
    with open(SHARED / "data/pdf/features.csv") as file:
        columns = list(csv.DictReader(file))
    with gzip.open(SHARED / "data/pdf/test.csv.gz", "rt") as file:
        rows = list(csv.DictReader(file))[:200]
    words = {"TRUE": 1, "FALSE": 0}
    table = np.array(
        [[words.get(r[c["name"]], r[c["name"]]) for c in columns] for r in rows], float
    )
    mean, std = np.array([[c["mean"], c["std"]] for c in columns], float).T
    return (table - mean) / std


def spectrograms():
    return np.random.default_rng(0).uniform(0, 20, (50, 1960))


def caffe_photos():
    return photos(224)[:, ::-1] - np.array([104, 117, 123]).reshape(3, 1, 1)


def scaled_digits():
    return digits() / 255


# On x86 without VNNI, the runtime's int8 kernels saturate sums of 16 bits. Ours are exact.
CPU = Path("/proc/cpuinfo").read_text()
FLOAT, FP16, INT8 = 1e-4, 0.01, 0.25 if "sse2" in CPU and "vnni" not in CPU else 0.02

# The inputs, the neurons, and the largest error as a share of the largest output or of 1.
MODELS = {
    "paper/lenet1": (scaled_digits, 52, FLOAT),
    "paper/lenet4": (scaled_digits, 148, FLOAT),
    "paper/lenet5": (scaled_digits, 268, FLOAT),
    "paper/lenet5-int8": (scaled_digits, 258, INT8),  # It has no softmax.
    "paper/pdf_c1": (documents, 404, FLOAT),
    "paper/pdf_c2": (documents, 604, FLOAT),
    "paper/pdf_c3": (documents, 804, FLOAT),
    "planted/lenet5-dormant": (scaled_digits, 269, FLOAT),
    "planted/lenet5-nan": (scaled_digits, 268, FLOAT),
    "planted/lenet5-wrap": (scaled_digits, 268, FLOAT),
    "zoo/mnist-8": (digits, 58, FLOAT),
    "zoo/mnist-12": (digits, 58, FLOAT),
    "zoo/mnist-12-int8": (digits, 58, INT8),
    "zoo/micro_kws_m_fp32": (spectrograms, 156, FLOAT),
    "zoo/micro_kws_m_qdq": (spectrograms, 156, INT8),
    "zoo/micro_kws_m_qoperator": (spectrograms, 156, INT8),
    "zoo/SqueezeNet_fp16": (caffe_photos, 6392, FP16),
    "zoo/vww_96_float": (lambda: photos(96) / 255, 2996, FLOAT),
    "zoo/mobilenet_v2_0.35_128": (lambda: photos(128) / 127.5 - 1, 8330, FLOAT),
}


@functools.cache
def run(name):
    return probe(SHARED / f"models/{name}.onnx", MODELS[name][0](), raw=True)


@pytest.mark.parametrize("name", MODELS)
def test_loads_white_box_batches_and_matches_the_runtime(name):
    _, neurons, bound = MODELS[name]
    result = run(name)
    assert (result.black_box_reason, result.warnings, result.batches) == ("", [], True)
    assert result.scored_by_runtime == (bound != FLOAT)
    assert sum(size for _, size in result.layers) == neurons
    assert np.abs(result.gradients).max() > 0
    assert np.abs(result.scores - result.runtime).max() <= bound * max(1, abs(result.runtime).max())
