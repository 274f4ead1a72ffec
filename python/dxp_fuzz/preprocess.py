"""Restates preprocessing as users hold it in a config file, which the C++ library reads."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from .models import is_path
from .process import InputError
from .runtimes.model import as_array

# Pillow's numbers for its filters.
FILTERS = {"nearest": 0, "nearest-exact": 0, "lanczos": 1, "bilinear": 2, "bicubic": 3}
# The steps must come in the order of these stages.
RESIZE, CROP, NORMALIZE = range(1, 4)
SCALING = {"ToTensor", "MaybeToTensor", "ConvertImageDtype"}
NEUTRAL = {"ToImage", "PILToTensor", "MaybePILToTensor", "ToPILImage", "ToPureTensor", "RGB"}


def steps_of(transform: Any) -> Iterator[Any]:
    if type(transform).__name__ in ("Compose", "Sequential"):
        for step in getattr(transform, "transforms", transform):
            yield from steps_of(step)
    else:
        yield transform


def sides(size: Any) -> list[int]:
    return [size] if isinstance(size, int) else list(size)


def resizing(size: Any, step: Any) -> dict[str, Any]:
    if getattr(step, "max_size", None) is not None or step.antialias is False:
        raise InputError("a Resize with max_size, or without antialiasing, cannot be reproduced.")
    method = getattr(step.interpolation, "value", step.interpolation)
    size = sides(size)
    return {
        "do_resize": True,
        "size": {"shortest_edge": size[0]} if len(size) == 1 else size,
        "resample": FILTERS.get(method, method),
    }


def cropping(size: Any) -> dict[str, Any]:
    return {"do_center_crop": True, "crop_size": (sides(size) * 2)[:2]}


def normalizing(step: Any) -> dict[str, Any]:
    mean, std = (as_array(numbers).ravel().tolist() for numbers in (step.mean, step.std))
    return {"do_normalize": True, "image_mean": mean, "image_std": std}


def of_transform(transform: Any) -> dict[str, Any]:
    config: dict[str, Any] = {"torchvision": True, "do_resize": False, "do_rescale": False}
    reached = 0
    for step in steps_of(transform):
        name = type(step).__name__
        if name == "ImageClassification":  # What `weights.transforms()` gives.
            config |= resizing(step.resize_size, step) | cropping(step.crop_size)
            stage, more = NORMALIZE, normalizing(step) | {"do_rescale": True}
        elif name == "Resize":
            stage, more = RESIZE, resizing(step.size, step)
        elif name == "CenterCrop":
            stage, more = CROP, cropping(step.size)
        elif name == "Normalize":
            stage, more = NORMALIZE, normalizing(step)
        elif name in SCALING | NEUTRAL | {"ToDtype"}:
            config["do_rescale"] |= name in SCALING or getattr(step, "scale", False)
            continue
        else:
            raise InputError(
                f"the transform has a step {name}, which cannot be reproduced. Apply it to the "
                "seeds beforehand. Resize, CenterCrop, ToTensor and Normalize are known."
            )
        if stage <= reached:
            raise InputError(
                f"{name} comes out of turn. The order is Resize, CenterCrop, Normalize."
            )
        config, reached = config | more, stage
    return config


def write_config(preprocess: Any, folder: Path) -> Any:
    """Returns the value of -preprocess."""
    if preprocess is None or is_path(preprocess):
        return preprocess
    if hasattr(preprocess, "pretrained_cfg"):
        preprocess = preprocess.pretrained_cfg
    if hasattr(preprocess, "to_json_string"):
        text = getattr(preprocess, "image_processor", preprocess).to_json_string()
    else:
        config = dict(preprocess) if isinstance(preprocess, Mapping) else of_transform(preprocess)
        text = json.dumps(config, default=str)
    (folder / "preprocess.json").write_text(text, encoding="utf-8")
    return folder / "preprocess.json"
