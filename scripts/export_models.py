#!/usr/bin/env python3
"""Exports pretrained image classifiers as ONNX, torch.export (.pt2) and TorchScript (.pt).

    scripts/export_models.py FOLDER [MODEL...] [--formats onnx,pt2,pt] [--int8 PHOTOS]

A MODEL is the Hugging Face name of a timm or transformers image classifier, or `untrained/` and
the name of a torchvision one, such as untrained/vgg16, which gets random weights. The exports take
normalised images, so the -mean and -std flags that each needs are printed.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.outputs import check_replaceable, staged

DEFAULT_MODELS = ["timm/resnet18.a1_in1k", "timm/resnet50.a1_in1k", "google/vit-base-patch16-224"]
PHOTO_SUFFIXES = {".jpeg", ".jpg", ".png"}


@dataclass
class Classifier:
    """A network from normalised images, N x 3 x height x width, to logits."""

    network: torch.nn.Module
    height: int
    width: int
    mean: list[float]
    std: list[float]

    def example(self) -> tuple[torch.Tensor]:
        # With a batch of one, torch.export would fix the batch size.
        return (torch.zeros(2, 3, self.height, self.width),)

    def read_photo(self, path: Path) -> Any:
        with Image.open(path) as photo:
            pixels = np.asarray(ImageOps.fit(photo.convert("RGB"), (self.width, self.height)))
        normalised = (pixels / 255 - self.mean) / self.std
        return np.ascontiguousarray(normalised.transpose(2, 0, 1)[None], np.float32)


class Logits(torch.nn.Module):
    """Unwraps the output of a transformers model, which torch.jit.trace cannot return."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: torch.Tensor) -> Any:
        return self.model(images).logits


def load_timm(name: str) -> Classifier:
    import timm
    from timm.data.config import resolve_model_data_config

    network = timm.create_model(f"hf-hub:{name}", pretrained=True).eval()
    config = resolve_model_data_config(network)
    _, height, width = config["input_size"]
    return Classifier(network, height, width, list(config["mean"]), list(config["std"]))


def load_transformers(name: str) -> Classifier:
    from transformers import AutoImageProcessor, AutoModelForImageClassification

    network = Logits(AutoModelForImageClassification.from_pretrained(name)).eval()
    processor = AutoImageProcessor.from_pretrained(name)
    height, width = processor(Image.new("RGB", (256, 256)))["pixel_values"][0].shape[-2:]
    return Classifier(network, height, width, list(processor.image_mean), list(processor.image_std))


def make_untrained(name: str) -> Classifier:
    from torchvision import models

    if name not in models.list_models(models):
        sys.exit(f"error: torchvision has no image classifier {name}.")
    torch.manual_seed(1)
    network = models.get_model(name, weights=None).eval()
    return Classifier(network, 224, 224, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])


def load(name: str) -> Classifier:
    if name.startswith("untrained/"):
        return make_untrained(name.removeprefix("untrained/"))
    return load_timm(name) if name.startswith("timm/") else load_transformers(name)


def file_stem(name: str) -> str:
    """resnet18 for timm/resnet18.a1_in1k."""
    last = name.rsplit("/", 1)[-1]
    return last.split(".")[0] if name.startswith("timm/") else last


def export_onnx(classifier: Classifier, path: Path) -> None:
    from onnxscript import optimizer

    # The whole optimiser of onnxscript 0.5.6 wrecks a ResNet: when it folds batch normalisation,
    # two convolutions that read the same tensor end up with one bias.
    program = torch.onnx.export(
        classifier.network,
        classifier.example(),
        input_names=["images"],
        output_names=["logits"],
        dynamic_shapes=({0: "batch"},),
        optimize=False,
        verbose=False,
    )
    assert program is not None
    optimizer.fold_constants(program.model, onnx_shape_inference=True)
    optimizer.remove_unused_nodes(program.model)
    program.save(path, external_data=False)


def export_pt2(classifier: Classifier, path: Path) -> None:
    shapes = ({0: torch.export.Dim.DYNAMIC},)
    program = torch.export.export(classifier.network, classifier.example(), dynamic_shapes=shapes)
    torch.export.save(program, path)


def export_torchscript(classifier: Classifier, path: Path) -> None:
    with torch.no_grad():
        torch.jit.trace(classifier.network, classifier.example(), check_trace=False).save(path)


EXPORTERS: dict[str, Callable[[Classifier, Path], None]] = {
    "onnx": export_onnx,
    "pt2": export_pt2,
    "pt": export_torchscript,
}


def quantise(classifier: Classifier, source: Path, target: Path, photos: list[Path]) -> None:
    """Writes a static QDQ twin, with ONNX Runtime's default int8 types."""
    import onnxruntime
    from onnxruntime import quantization

    class Photos(quantization.CalibrationDataReader):
        def __init__(self) -> None:
            self.feeds: Iterator[Any] = ({"images": classifier.read_photo(p)} for p in photos)

        def get_next(self) -> Any:
            return next(self.feeds, None)

    # Batch normalisation is folded first, or it would be rounded as a layer of its own.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = folded = f"{folder}/folded.onnx"
        onnxruntime.InferenceSession(source, options)
        quantization.quantize_static(
            folded, target, Photos(), quant_format=quantization.QuantFormat.QDQ, per_channel=True
        )


def find_photos(folder: Path, most: int) -> list[Path]:
    """Up to `most` photos, spread over the folder, which may be sorted by class."""
    photos = sorted(path for path in folder.rglob("*") if path.suffix.lower() in PHOTO_SUFFIXES)
    if not photos:
        sys.exit(f"error: {folder} holds no JPEG or PNG file.")
    count = min(most, len(photos))
    return [photos[i * len(photos) // count] for i in range(count)]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*", default=DEFAULT_MODELS)
    parser.add_argument("--formats", default=",".join(EXPORTERS))
    parser.add_argument(
        "--int8", type=Path, metavar="PHOTOS", help="add an int8 ONNX twin calibrated on a folder"
    )
    parser.add_argument("--photos", type=int, default=100, help="how many to calibrate on")
    arguments = parser.parse_args()
    formats = arguments.formats.split(",")
    if unknown := set(formats) - set(EXPORTERS):
        parser.error(f"there is no format {unknown.pop()}. Use {', '.join(EXPORTERS)}.")
    if arguments.int8 and "onnx" not in formats:
        parser.error("--int8 needs onnx among the formats.")
    photos = find_photos(arguments.int8, arguments.photos) if arguments.int8 else []

    for name in arguments.models:
        stem = file_stem(name)
        files = [f"{stem}.{suffix}" for suffix in formats] + [f"{stem}-int8.onnx"] * bool(photos)
        paths = [arguments.folder / file for file in files]
        check_replaceable(paths)
        classifier = load(name)
        with staged(arguments.folder) as stage:
            for suffix in formats:
                EXPORTERS[suffix](classifier, stage / f"{stem}.{suffix}")
            if photos:
                quantise(classifier, stage / f"{stem}.onnx", stage / files[-1], photos)
        mean, std = (",".join(map(str, numbers)) for numbers in (classifier.mean, classifier.std))
        print(f"-models={','.join(map(str, paths))} -mean={mean} -std={std}", flush=True)


if __name__ == "__main__":
    main()
