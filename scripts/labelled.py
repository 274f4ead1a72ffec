"""Labelled images for the repair scripts, as a model takes them."""

import gzip
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn


def read_array(name: str, member: str) -> NDArray[Any]:
    """From an NPZ's `member`, an NPY file, or an IDX file of bytes, gzipped or not."""
    try:
        if zipfile.is_zipfile(name):
            return np.asarray(np.load(name)[member])
        data = Path(name).read_bytes()
        if data.startswith(b"\x93NUMPY"):
            return np.asarray(np.load(name))
        data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
        if not data.startswith(b"\0\0\x08"):
            raise ValueError("it is no NPZ, NPY or IDX file")
        shape = np.frombuffer(data, ">u4", data[3], 4)
        return np.frombuffer(data, np.uint8, offset=4 + shape.nbytes).reshape(shape)
    except (OSError, EOFError, KeyError, ValueError) as error:
        raise SystemExit(f"error: cannot read {name}: {error}.") from error


def as_inputs(array: NDArray[Any]) -> Tensor:
    """Bytes are images, channels last, which become pixel / 255. Floats stay as they are."""
    values = torch.tensor(array).float()
    if array.dtype != np.uint8:
        return values
    return (values[:, None] if array.ndim == 3 else values.permute(0, 3, 1, 2)) / 255


def read_set(names: str) -> tuple[Tensor, Tensor]:
    """`names` is an NPZ with x and y, or INPUTS,LABELS."""
    inputs, _, labels = names.partition(",")
    x, y = read_array(inputs, "x"), read_array(labels or inputs, "y")
    if y.shape != x.shape[:1]:
        raise SystemExit(f"error: {names} has {len(x)} inputs, but labels of the shape {y.shape}.")
    return as_inputs(x), torch.tensor(y).long()


def answers(model: nn.Module, inputs: Tensor) -> Tensor:
    with torch.no_grad():
        return torch.cat([model(batch) for batch in inputs.split(500)])
