"""-max_seeds on folders of classes."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from tests.support.cli import fuzz, read_log
from tests.support.networks import dense


def save(files):
    """`files` maps a name to its number of rows. No two rows are alike."""
    start = 1
    for name, rows in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        np.save(name, np.float32([[start + row, 0] for row in range(rows)]))
        start += rows


def seeds_of(*paths, most):
    models = [dense("a.onnx", np.eye(2)), dense("b.onnx", 1 - np.eye(2))]
    flags = {"runs": 1, "max_per_bucket": 0, "artifact_prefix": "found/"}
    run = fuzz("work", *paths, models=models, max_seeds=most, **flags)
    assert "duplicate" not in run.text
    return [line["seed"] for line in read_log()]


SIZES = {"ant": 6, "bee": 1, "cat": 6}
FILES = {f"seeds/{kind}/{kind}{i}.npy": 1 for kind, size in SIZES.items() for i in range(size)}


@pytest.mark.parametrize("paths", [["seeds"], [f"seeds/{kind}" for kind in SIZES]])
@pytest.mark.parametrize(("most", "counts"), [(3, [1, 1, 1]), (8, [4, 1, 3]), (99, [6, 1, 6])])
def test_every_class_gives_its_first_files(paths, most, counts):
    save(FILES)
    first = [f"{kind}{i}" for kind, count in zip(SIZES, counts, strict=True) for i in range(count)]
    assert sorted(Path(seed).stem for seed in seeds_of(*paths, most=most)) == first


@pytest.mark.parametrize(("most", "counts"), [(6, [3, 1, 2]), (13, [6, 1, 6])])
def test_a_file_of_many_rows_leaves_room_for_the_other_classes(most, counts):
    save({f"seeds/{kind}/rows.npy": size for kind, size in SIZES.items()})
    taken = Counter(seed.split("/")[0] for seed in seeds_of("seeds", most=most))
    assert taken == dict(zip(SIZES, counts, strict=True))
