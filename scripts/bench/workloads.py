"""The models and seeds of each domain. Those that must be trained or exported are made once, in
$DXP_WORKLOADS (default build/workloads)."""

import csv
import gzip
import itertools
import os
import shutil
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from PIL import Image, ImageOps
from torch import Tensor

from scripts.bench import common
from scripts.bench.common import ROOT, SHARED
from scripts.bench.peer import Additions, Box, Model
from scripts.export_models import find_photos

FOLDER = Path(os.environ.get("DXP_WORKLOADS", ROOT / "build/workloads")).resolve()
MANIFEST = ("feature", "permission", "activity", "service_receiver", "provider", "intent")


@dataclass
class Workload:
    models: list[Path]
    seeds: Path
    flags: dict[str, object]  # For dxp-fuzz, beside those two.

    def arguments(self, **more: object) -> dict[str, object]:
        return {"models": self.models, "seed_inputs": self.seeds} | self.flags | more


@dataclass
class Arrays:
    """The same for the peer."""

    seeds: Tensor
    prepare: Model
    domain: Box | Additions


def make(result: str, script: str, *words: object) -> Path:
    FOLDER.mkdir(parents=True, exist_ok=True)
    if not (FOLDER / result).exists():
        command = [sys.executable, str(ROOT / "scripts" / script), *map(str, words)]
        subprocess.run(command, cwd=FOLDER, stdout=subprocess.DEVNULL, check=True)
    return FOLDER / result


def digits() -> Workload:
    return Workload(common.LENETS, common.DIGITS, {})


def pdf() -> Workload:
    models = common.models(*(f"paper/pdf_c{i}" for i in (1, 2, 3)))
    data = SHARED / "data/pdf"
    return Workload(
        models, data / "test.csv.gz", {"harness": "pdf", "features": data / "features.csv"}
    )


def drebin(width: int = 545333) -> Workload:
    name = f"drebin-{width}"
    folder = make(name, "train_drebin.py", SHARED / "data/drebin", name, f"--width={width}")
    flags: dict[str, object] = {"harness": "drebin", "features": folder / "names.txt"}
    return Workload(sorted(folder.glob("*.onnx")), folder / "seeds", flags)


def driving() -> Workload:
    folder = make("driving", "train_driving.py", SHARED / "data/driving", "driving")
    return Workload(sorted(folder.glob("*.onnx")), folder / "seeds", {"harness": "driving"})


CLASSIFIERS = {
    "resnet18": "timm/resnet18.a1_in1k",
    "resnet50": "timm/resnet50.a1_in1k",
    "mobilenetv3_small_100": "timm/mobilenetv3_small_100.lamb_in1k",
    "vit-base-patch16-224": "google/vit-base-patch16-224",
}


def photos() -> tuple[Path, Path, Path]:
    """Folders of all 200, of the 32 that calibrate the int8 twins, and of the others."""
    every, some, others = FOLDER / "photos", FOLDER / "calibration", FOLDER / "held-out"
    if not others.exists():
        with tarfile.open(SHARED / "data/imagenet/photos.tar") as archive:
            archive.extractall(FOLDER, filter="data")
        chosen = find_photos(every, 32)
        for photo in find_photos(every, 200):
            folder = some if photo in chosen else others
            folder.mkdir(exist_ok=True)
            shutil.copy(photo, folder)
    return every, some, others


def imagenet(stem: str = "resnet18") -> Workload:
    """A classifier and its int8 twin: static, or dynamic for a transformer, as is usual."""
    every, some, _ = photos()
    transformer = stem.startswith("vit")
    words = [CLASSIFIERS[stem], "--formats=onnx", *([] if transformer else [f"--int8={some}"])]
    reference = make(f"imagenet/{stem}.onnx", "export_models.py", "imagenet", *words)
    twin = reference.with_stem(f"{stem}-int8")
    if not twin.exists():
        model = onnx.load(reference)
        del model.graph.value_info[
            :
        ]  # The quantiser transposes weights, and keeps their old shapes.
        quantize_dynamic(model, twin, op_types_to_quantize=["MatMul", "Gemm"])
    scaling = {"mean": 0.5, "std": 0.5} if transformer else {}
    return Workload([reference, twin], every, {"harness": "imagenet", **scaling})


def distilbert() -> Workload:
    folder = make("distilbert", "export_text_model.py", "distilbert")
    seeds = SHARED / "data/text/sentences.txt"
    return Workload([folder / "float.onnx", folder / "int8.onnx"], seeds, {})


def within(linf: int) -> Box:
    return Box(lambda x: ((x - linf).clamp_min(0), (x + linf).clamp_max(255)))


def pictures(folder: Path, side: int, count: int, mean: list[float], std: list[float]) -> Arrays:
    images = [
        ImageOps.fit(Image.open(f).convert("RGB"), (side, side))
        for f in sorted(folder.glob("[!.]*"))[:count]
    ]
    shift, scale = (torch.tensor(one).view(3, 1, 1) for one in (mean, std))
    return Arrays(
        torch.tensor(np.array(images)).permute(0, 3, 1, 2),
        lambda x: (x / 255 - shift) / scale,
        within(8),
    )


def rows(workload: Workload, count: int) -> Arrays:
    with (SHARED / "data/pdf/features.csv").open() as file:
        columns = list(csv.DictReader(file))
    with gzip.open(workload.seeds, "rt") as file:
        table = list(itertools.islice(csv.DictReader(file), count))
    words = {"TRUE": 1, "FALSE": 0}
    cells = [
        [float(words.get(row[one["name"]], row[one["name"]])) for one in columns] for row in table
    ]
    seeds = torch.tensor(cells).unique(dim=0)
    mean, std = (torch.tensor([float(one[key]) for one in columns]) for key in ("mean", "std"))
    up, down = (
        (2 * std).floor() * torch.tensor([one["change"] in ways for one in columns])
        for ways in (("increase", "either"), ("either",))
    )
    least, divisor = seeds.amin(0), std.where(std > 0, 1)
    return Arrays(
        seeds, lambda x: (x - mean) / divisor, Box(lambda x: ((x - down).maximum(least), x + up))
    )


def sets(workload: Workload, count: int) -> Arrays:
    names = (workload.seeds.parent / "names.txt").read_text().splitlines()
    places = {name: place for place, name in enumerate(names)}
    apps = {
        frozenset(file.read_text().splitlines())
        for file in sorted(workload.seeds.glob("[!.]*"))[:count]
    }
    seeds = torch.zeros(len(apps), len(names), dtype=torch.bool)
    for row, app in enumerate(sorted(map(sorted, apps))):
        seeds[row, [places[name] for name in app if name in places]] = True
    addable = torch.tensor([name.partition("::")[0] in MANIFEST for name in names]).float()
    return Arrays(seeds, lambda x: x, Additions(addable, 20))
