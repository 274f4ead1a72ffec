"""Turns seeds and labels as users hold them into files, and findings back into that form."""

import csv
import io
import json
import os
import warnings
import wave
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from .models import is_a, is_path
from .process import InputError
from .runtimes.model import as_array

# A loader may be endless, or hold a whole training set.
MOST_FROM_LOADER = 10_000
MOST_BYTES_FROM_LOADER = 1 << 30
FULL_SCALE = 32768
LABEL_KEYS = ("label", "labels")


@dataclass
class Seeds:
    folders: list[Path] = field(default_factory=list)
    flags: dict[str, Any] = field(default_factory=dict)
    input_type: str = "float32"  # Of a model that does not declare its own.
    labels: Any = None  # Those that came with the seeds.
    restore: Callable[[Any], Any] = lambda one: one  # Gives an input the form that the seeds had.


def read_input(name: str, content: bytes) -> Any:
    """The input that an artifact holds. docs/formats.md has the formats."""
    if name.endswith(".png"):
        return np.array(Image.open(io.BytesIO(content)))
    if name.endswith(".npz"):
        archive = np.load(io.BytesIO(content))
        arrays = {key: archive[key] for key in archive.files if key != "dxp_origin"}
        return arrays["input"] if len(arrays) == 1 else arrays
    if name.endswith(".wav"):
        with wave.open(io.BytesIO(content)) as sound:
            samples = np.frombuffer(sound.readframes(sound.getnframes()), "<i2")
        return samples.astype(np.float32) / FULL_SCALE
    text = content.decode("utf-8-sig")
    if name.endswith(".csv"):
        [row] = csv.DictReader(io.StringIO(text))
        del row["dxp_origin"]
        return {unguarded(key): read_cell(cell) for key, cell in row.items()}
    sentence, _, rest = text.partition("\n")
    if rest.startswith("# dxp_origin "):
        return sentence
    return [line for line in text.splitlines() if not line.startswith("#dxp ")]


def read_cell(cell: str) -> int | float | str:
    if cell.lower() in ("true", "false"):
        return cell.lower() == "true"
    for kind in (int, float):
        try:
            return kind(cell)
        except ValueError:
            continue
    return unguarded(cell)


def unguarded(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running the text."""
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell


def of_paths(paths: Iterable[Any]) -> Seeds:
    seeds = Seeds()
    for path in map(Path, paths):
        if not os.path.exists(path):
            raise InputError(f"the seeds {str(path)[:200]!r} are no file or folder.")
        if path.is_dir():
            seeds.folders.append(path)
        else:
            seeds.flags.setdefault("seed_inputs", []).append(path)
    return seeds


def of_array(array: Any, scratch: Path) -> Seeds:
    if array.dtype.kind not in "biuf" or array.ndim < 2 or array.size == 0:
        raise InputError(
            f"the seeds are an array of {array.dtype} with the shape {array.shape}. They must be "
            "numbers, with a seed at each place of the first axis."
        )
    np.save(scratch / "seeds.npy", array, allow_pickle=False)
    dtype, shape = array.dtype, array.shape[1:]

    def restore(one: Any) -> Any:
        if one.ndim == 3 and one.shape != shape and np.moveaxis(one, -1, 0).shape == shape:
            one = np.moveaxis(one, -1, 0)
        one = one.reshape(shape) if one.size == np.prod(shape) else one
        return one if dtype.kind == "f" else one.astype(dtype)

    input_type = dtype.name if dtype in (np.int32, np.int64) else "float32"
    return Seeds([], {"seed_inputs": [scratch / "seeds.npy"]}, input_type, restore=restore)


def of_table(table: Any, scratch: Path, described: bool) -> Seeds:
    """Unless the user has described the columns, a features file is written for them."""
    import pandas

    table = table.rename(columns=str)
    table.to_csv(scratch / "seeds.csv", index=False)
    seeds = Seeds(flags={"seed_inputs": [scratch / "seeds.csv"]}, restore=pandas.Series)
    # Only a pipeline takes strings, and it names its own columns.
    if described or len(table.select_dtypes(exclude=["number", "bool"]).columns):
        return seeds
    seeds.flags["features"] = scratch / "features.csv"
    pandas.DataFrame({"name": table.columns, "change": "either"}).to_csv(
        seeds.flags["features"], index=False
    )
    return seeds


def of_texts(texts: list[str], scratch: Path) -> Seeds:
    file = scratch / "seeds.jsonl"
    file.write_text("".join(f"{json.dumps(text)}\n" for text in texts))
    return Seeds(flags={"seed_inputs": [file]})


def of_sounds(clips: list[Any], rate: int, scratch: Path) -> Seeds:
    (scratch / "seeds").mkdir()
    for index, clip in enumerate(map(as_array, clips)):
        if clip.squeeze().ndim != 1 or (clip.dtype.kind != "f" and clip.dtype != np.int16):
            raise InputError(f"the sound {index} is no list of int16, or of floats from -1 to 1.")
        samples = np.rint(clip * FULL_SCALE) if clip.dtype.kind == "f" else clip
        with wave.open(str(scratch / f"seeds/{index:06}.wav"), "wb") as sound:
            sound.setparams((1, 2, rate, 0, "NONE", ""))
            sound.writeframes(samples.clip(-FULL_SCALE, FULL_SCALE - 1).astype("<i2").tobytes())
    return Seeds([scratch / "seeds"])


def of_named(batches: list[Mapping[str, Any]], scratch: Path) -> Seeds:
    """Each holds an array for every input, with one seed or a batch of them."""
    (scratch / "seeds").mkdir()
    for index, batch in enumerate(batches):
        arrays = {name: as_array(value) for name, value in batch.items() if name not in LABEL_KEYS}
        np.savez(scratch / f"seeds/{index:06}.npz", allow_pickle=False, **arrays)
    return Seeds([scratch / "seeds"])


def of_items(items: list[Any], scratch: Path, settings: Mapping[str, Any]) -> Seeds:
    if not items:
        raise InputError("there are no seeds.")
    is_prose = all(isinstance(one, str) for one in items) and not all(map(os.path.exists, items))
    if is_prose and settings.get("tokenizer"):
        return of_texts(items, scratch)
    if all(map(is_path, items)):
        return of_paths(items)
    if isinstance(items[0], Mapping):
        return of_named(items, scratch)
    if settings.get("sample_rate"):
        return of_sounds(items, settings["sample_rate"], scratch)
    if isinstance(items[0], Image.Image):
        items = [one if one.mode in ("L", "RGB") else one.convert("RGB") for one in items]
    arrays = [as_array(item) for item in items]
    if len({array.shape for array in arrays}) == 1:
        return of_array(np.stack(arrays), scratch)
    (scratch / "seeds").mkdir()
    for index, array in enumerate(arrays):
        if array.dtype == np.uint8 and (array.ndim == 2 or array.shape[2:] == (3,)):
            Image.fromarray(array).save(scratch / f"seeds/{index:06}.png", compress_level=1)
        else:
            np.save(scratch / f"seeds/{index:06}.npy", array, allow_pickle=False)
    return Seeds([scratch / "seeds"])


def split_label(item: Any) -> tuple[Any, Any]:
    """Data sets give an input, or an input and its target as a pair or in a dictionary."""
    if isinstance(item, Mapping):
        target = next((item[key] for key in LABEL_KEYS if key in item), None)
        inputs = [key for key in item if key not in LABEL_KEYS]
        return item[inputs[0]] if len(inputs) == 1 else item, target
    # A list of lists or of numbers spells out one input.
    if isinstance(item, list | tuple) and item and not isinstance(item[0], list | int | float):
        return item[0], item[1] if len(item) > 1 else None
    return item, None


def has_label_for_each(inputs: Any, targets: Any) -> bool:
    if not (hasattr(inputs, "shape") and hasattr(targets, "shape")) or len(inputs.shape) < 2:
        return False
    return tuple(targets.shape) == tuple(inputs.shape[:1]) and as_array(targets).dtype.kind in "iu"


def labelled_seeds(source: Any) -> Iterator[tuple[Any, Any]]:
    """Each seed with its target or None, whether they come one by one or in batches."""
    batched = is_a(source, "torch.utils.data", "DataLoader") and source.batch_sampler is not None
    if isinstance(source, tuple) and len(source) == 2 and has_label_for_each(*source):
        source = [source]
    for inputs, targets in map(split_label, source):
        if isinstance(inputs, Mapping):
            yield inputs, None
        elif has_label_for_each(inputs, targets):
            yield from zip(inputs, targets, strict=True)
        else:
            yield from ((one, None) for one in inputs) if batched else [(inputs, targets)]


def of_iterable(source: Any, scratch: Path, settings: Mapping[str, Any]) -> Seeds:
    most = settings.get("max_seeds") or None
    capped = most is None and not isinstance(source, list | tuple)
    items: list[Any] = []
    labels, size = [], 0
    for item, label in islice(labelled_seeds(source), most):
        if capped and (len(items) >= MOST_FROM_LOADER or size > MOST_BYTES_FROM_LOADER):
            warnings.warn(f"only {len(items):,} seeds are used. Set max_seeds.", stacklevel=4)
            break
        items.append(item)
        labels.append(label)
        size += 3 * item.width * item.height if isinstance(item, Image.Image) else 0
        size += getattr(item, "nbytes", 0)
    seeds = of_items(items, scratch, settings)
    targets = [as_array(label) for label in labels]
    if all(target.ndim == 0 and target.dtype.kind in "iu" for target in targets):
        seeds.labels = targets
    return seeds


def write_seeds(source: Any, scratch: Path, settings: Mapping[str, Any]) -> Seeds:
    if is_path(source):
        return of_paths([source])
    if is_a(source, "pandas", "DataFrame"):
        described = any(settings.get(name) for name in ("features", "harness", "tokenizer"))
        return of_table(source, scratch, described)
    if isinstance(source, Mapping):
        return of_named([source], scratch)
    is_array = isinstance(source, np.ndarray) and source.dtype.kind not in "OU"
    if (is_array or is_a(source, "torch", "Tensor")) and not settings.get("sample_rate"):
        return of_array(as_array(source), scratch)
    if not (isinstance(source, Iterable) or hasattr(source, "__getitem__")):
        raise TypeError(
            f"a {type(source).__name__} holds no seeds. Give a path, an array, a tensor, a "
            "DataFrame, a list of images or a DataLoader."
        )
    return of_iterable(source, scratch, settings)


def write_labels(labels: Any, scratch: Path) -> Any:
    """Returns the value of -labels."""
    if labels is None or labels is False:
        return None
    if is_path(labels):
        return labels
    array = as_array(labels)
    if array.dtype.kind in "biuf":
        np.save(scratch / "labels.npy", array, allow_pickle=False)
        return scratch / "labels.npy"
    with open(scratch / "labels.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["label"], *([label] for label in array.ravel())])
    return scratch / "labels.csv"
