"""Shows which pixels dxp-fuzz reads from a folder of images."""

import io
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from PIL import Image

from tests.support.cli import fuzz, read_log


def contrary_models(height, width, channels):
    """Two models that disagree on everything, so that each seed is written out as it was read."""
    for label in (0, 1):
        nodes = [
            helper.make_node("Flatten", ["pixels"], ["flat"]),
            helper.make_node("Gemm", ["flat", "weight", "bias"], ["logits"]),
        ]
        weight = np.tile(np.float32([1e-4, -1e-4]), (height * width * channels, 1))
        graph = helper.make_graph(
            nodes,
            "contrary",
            [helper.make_tensor_value_info("pixels", 1, ["batch", channels, height, width])],
            [helper.make_tensor_value_info("logits", 1, ["batch", 2])],
            [
                numpy_helper.from_array(weight, "weight"),
                numpy_helper.from_array(9 * np.eye(2, dtype=np.float32)[label], "bias"),
            ],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        onnx.save(model, f"says{label}.onnx")
    return ["says0.onnx", "says1.onnx"]


def read_seeds(shape, **flags):
    """The run on seeds/, and the pixels of each seed by its name."""
    usual = {"models": contrary_models(*shape), "runs": 1, "max_per_bucket": 0}
    run = fuzz("work", "seeds", artifact_prefix="found/", **(usual | flags))
    files = {line["seed"]: Path("found", line["artifact"]) for line in read_log()}
    return run, {seed: np.asarray(Image.open(file)).astype(int) for seed, file in files.items()}


def photo(number, height=12, width=16):
    """A smooth picture that is like no other number's, nor like itself when turned."""
    corners = np.random.default_rng(number).integers(0, 256, (3, 4, 3), np.uint8)
    return Image.fromarray(corners).resize((width, height), Image.Resampling.BICUBIC)


def encoded(image, format_name, **options):
    file = io.BytesIO()
    image.save(file, format_name, **options)
    return file.getvalue()


def write_seeds(files):
    for name, content in files.items():
        Path("seeds", name).parent.mkdir(parents=True, exist_ok=True)
        Path("seeds", name).write_bytes(content)


def distance(pixels, image):
    assert pixels.shape == np.shape(image)
    return np.abs(pixels - np.asarray(image)).max()
