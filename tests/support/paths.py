"""Where the tests find the programs and the third-party models and data."""

import gzip
import os
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
SHARED = Path(os.environ.get("DXP_SHARED", ROOT.parent / "shared"))
MNIST = SHARED / "data/mnist/t10k-images-idx3-ubyte.gz"

needs_shared = pytest.mark.skipif(
    not (SHARED / "models").exists(), reason=f"needs the models and data in {SHARED}"
)


def read_digits(path, count=None):
    """The first images of an IDX file of digits, as count x 28 x 28 bytes."""
    pixels = np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=16)
    return pixels.reshape(-1, 28, 28)[:count]
