"""Turns seeds and labels as users hold them into files, and findings back into that form."""

import csv
import io
import os
import warnings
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
        return np.load(io.BytesIO(content))["input"]
    text = content.decode("utf-8-sig")
    if name.endswith(".csv"):
        [row] = csv.DictReader(io.StringIO(text))
        del row["dxp_origin"]
        return {unguarded(key): read_cell(cell) for key, cell in row.items()}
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


def of_table(table: Any, scratch: Path, kept: Path | None) -> Seeds:
    """Without a features file of the user's, one is written to `kept`."""
    import pandas

    table = table.rename(columns=str)
    table.to_csv(scratch / "seeds.csv", index=False)
    seeds = Seeds(flags={"seed_inputs": [scratch / "seeds.csv"]}, restore=pandas.Series)
    if kept is None:
        return seeds
    if texts := list(table.select_dtypes(exclude=["number", "bool"]).columns):
        raise InputError(
            f"the column {texts[0]!r} holds no numbers. Say how the models encode it in a features "
            "file, and name that with features=."
        )
    seeds.flags["features"] = kept / "features.csv"
    pandas.DataFrame({"name": table.columns, "change": "either"}).to_csv(
        seeds.flags["features"], index=False
    )
    return seeds


def of_items(items: list[Any], scratch: Path) -> Seeds:
    if not items:
        raise InputError("there are no seeds.")
    if all(map(is_path, items)):
        return of_paths(items)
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
        target = next((item[key] for key in ("label", "labels") if key in item), None)
        inputs = [key for key in item if key not in ("label", "labels")]
        if len(inputs) != 1:
            raise InputError(f"each seed has the fields {inputs}, but only one input is fuzzed.")
        return item[inputs[0]], target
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
        if has_label_for_each(inputs, targets):
            yield from zip(inputs, targets, strict=True)
        else:
            yield from ((one, None) for one in inputs) if batched else [(inputs, targets)]


def of_iterable(source: Any, scratch: Path, most: int | None) -> Seeds:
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
    seeds = of_items(items, scratch)
    targets = [as_array(label) for label in labels]
    if all(target.ndim == 0 and target.dtype.kind in "iu" for target in targets):
        seeds.labels = targets
    return seeds


def write_seeds(source: Any, scratch: Path, kept: Path, settings: Mapping[str, Any]) -> Seeds:
    """What a replay needs goes to `kept`, and the rest to `scratch`."""
    if is_path(source):
        return of_paths([source])
    if is_a(source, "pandas", "DataFrame"):
        described = settings.get("features") or settings.get("harness")
        return of_table(source, scratch, None if described else kept)
    is_array = isinstance(source, np.ndarray) and source.dtype.kind not in "OU"
    if is_array or is_a(source, "torch", "Tensor"):
        return of_array(as_array(source), scratch)
    if isinstance(source, Mapping) or not (
        isinstance(source, Iterable) or hasattr(source, "__getitem__")
    ):
        raise TypeError(
            f"a {type(source).__name__} holds no seeds. Give a path, an array, a tensor, a "
            "DataFrame, a list of images or a DataLoader."
        )
    return of_iterable(source, scratch, settings.get("max_seeds") or None)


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
