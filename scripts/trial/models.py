"""Public models, each with seeds for dxp-fuzz and with the same seeds as the model takes them."""

import subprocess
import wave
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray
from PIL import Image, ImageOps
from scipy.signal import resample_poly
from torchvision.ops import box_iou

from scripts import export_models
from scripts.bench import workloads
from scripts.bench.common import SHARED

Feed = dict[str, NDArray[Any]]
Outputs = list[NDArray[Any]]
Differs = Callable[[Outputs, Outputs], bool]  # Whether the answer to a seed changes.
SENTENCES = SHARED / "data/text/sentences.txt"
PHOTOS = 24


def other_labels(first: Outputs, second: Outputs) -> bool:
    return bool((first[0].argmax(-1) != second[0].argmax(-1)).any())


def other_embedding(first: Outputs, second: Outputs) -> bool:
    a, b = (one[0].reshape(-1, one[0].shape[-1]).mean(0) for one in (first, second))
    return bool(a @ b < 0.95 * np.linalg.norm(a) * np.linalg.norm(b))


def other_numbers(first: Outputs, second: Outputs) -> bool:
    return bool(np.linalg.norm(first[0] - second[0]) > 0.1 * np.linalg.norm(first[0]))


def other_mask(first: Outputs, second: Outputs) -> bool:
    """By a quarter of their union, or of 2% of the picture."""
    a, b = first[0] > 0.5, second[0] > 0.5
    return bool((a ^ b).sum() > 0.25 * max(float((a | b).sum()), 0.02 * a.size))


def other_faces(first: Outputs, second: Outputs) -> bool:
    a, b = (torch.tensor(boxes[scores[..., 1] > 0.5]) for scores, boxes in (first, second))
    matches = box_iou(a, b) > 0.5
    return not (matches.any(0).all() and matches.any(1).all())


@dataclass
class Subject:
    file: Path  # In ONNX: as published, or from one of PyTorch's exporters.
    flags: dict[str, object]
    seeds: list[Feed]
    calibration: list[Feed]
    differs: Differs
    network: torch.nn.Module | None = None
    varying: dict[int, str] = field(default_factory=lambda: {0: "batch"})

    def example(self) -> tuple[torch.Tensor, ...]:
        return tuple(torch.from_numpy(np.concatenate([one] * 2)) for one in self.seeds[0].values())

    def export(self, file: Path, dynamo: bool) -> None:
        assert self.network
        names = list(self.seeds[0])
        sizes: dict[str, Any] = {"dynamic_axes": dict.fromkeys(names, self.varying)}
        if dynamo:
            sizes = {"dynamic_shapes": [self.varying] * len(names), "verbose": False}
        torch.onnx.export(
            self.network, self.example(), file, input_names=names, dynamo=dynamo, **sizes
        )


def on_photos(
    folder: Path, size: tuple[int, int], mean: list[float], std: list[float], **more: Any
) -> Subject:
    """`size` is the width and the height. The seeds are scaled here, so that all see the same."""
    file = more.pop("file", folder / "torchscript-exporter.onnx")
    name, last = "images", False
    if "network" not in more:
        port = onnxruntime.InferenceSession(file).get_inputs()[0]
        name, last = port.name, port.shape[-1] == 3

    def read(photos: list[Path]) -> NDArray[np.uint8]:
        return np.array([ImageOps.fit(Image.open(one).convert("RGB"), size) for one in photos])

    def feeds(pixels: NDArray[np.uint8]) -> list[Feed]:
        values = ((pixels / 255 - mean) / std).astype(np.float32)
        return [
            {name: np.ascontiguousarray(x if last else x.transpose(2, 0, 1))[None]} for x in values
        ]

    _, calibration, others = workloads.photos()
    seeds = read(export_models.find_photos(others, PHOTOS))
    np.save(folder / "seeds.npy", seeds)
    flags = {"seed_inputs": folder / "seeds.npy", "mean": mean, "std": std}
    return Subject(file, flags, feeds(seeds), feeds(read(sorted(calibration.iterdir()))), **more)


def classifier(name: str) -> Callable[[Path], Subject]:
    def make(folder: Path) -> Subject:
        one = export_models.load(name)
        return on_photos(
            folder,
            (one.width, one.height),
            one.mean,
            one.std,
            network=one.network,
            differs=other_labels,
        )

    return make


class Embedding(torch.nn.Module):
    def __init__(self, name: str) -> None:
        from transformers import AutoModel

        super().__init__()
        self.model = AutoModel.from_pretrained(name)

    def forward(self, images: torch.Tensor) -> Any:
        return self.model(images).pooler_output


def dinov2(folder: Path) -> Subject:
    network = Embedding("facebook/dinov2-small").eval()
    file = folder / "dynamo-exporter.onnx"  # ONNX Runtime cannot run the other export.
    mean, std = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    return on_photos(folder, (98, 98), mean, std, network=network, file=file, differs=other_numbers)


def published(
    path: str, size: tuple[int, int], mean: float, std: float, differs: Differs
) -> Callable[[Path], Subject]:
    return lambda folder: on_photos(
        folder, size, [mean] * 3, [std] * 3, file=SHARED / path, differs=differs
    )


class OnTokens(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> Any:
        return self.model(input_ids=input_ids, attention_mask=attention_mask)[0]


def text_model(name: str, classes: bool) -> Callable[[Path], Subject]:
    def make(folder: Path) -> Subject:
        from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

        tokenizer: Any = AutoTokenizer.from_pretrained(name)
        tokenizer.save_pretrained(folder)
        model = (AutoModelForSequenceClassification if classes else AutoModel).from_pretrained(name)
        encoded = (
            tokenizer(line, return_tensors="np") for line in SENTENCES.read_text().splitlines()
        )
        feeds = [{key: one[key] for key in ("input_ids", "attention_mask")} for one in encoded]
        flags = {"seed_inputs": SENTENCES, "tokenizer": folder}
        file, network = folder / "torchscript-exporter.onnx", OnTokens(model).eval()
        differs = other_labels if classes else other_embedding
        return Subject(file, dict(flags), feeds, feeds, differs, network, {0: "batch", 1: "length"})

    return make


def wav2vec2(folder: Path) -> Subject:
    """The clips are the first second of some sentences, as eSpeak NG says them."""
    from transformers import AutoModelForCTC, AutoProcessor

    name, rate = "facebook/wav2vec2-base-960h", 16000
    processor: Any = AutoProcessor.from_pretrained(name)
    processor.tokenizer.save_pretrained(folder)
    processor.feature_extractor.save_pretrained(folder)
    (folder / "seeds").mkdir(exist_ok=True)
    feeds = []
    for number, line in enumerate(SENTENCES.read_text().splitlines()[:10]):
        path = str(folder / f"seeds/{number}.wav")
        subprocess.run(["espeak-ng", "-w", path, "--", line], check=True)
        with wave.open(path) as spoken:
            samples = np.frombuffer(spoken.readframes(spoken.getnframes()), np.int16)
            clip = resample_poly(samples.astype(float), rate, spoken.getframerate())[:rate]
        whole = clip.clip(-32768, 32767).astype(np.int16)
        with wave.open(path, "wb") as saved:
            saved.setparams((1, 2, rate, 0, "NONE", ""))
            saved.writeframes(whole.tobytes())
        values = processor(whole / 32768, sampling_rate=rate, return_tensors="np").input_values
        feeds.append({"input_values": values.astype(np.float32)})
    network = export_models.Logits(AutoModelForCTC.from_pretrained(name)).eval()
    file, varying = folder / "torchscript-exporter.onnx", {0: "batch", 1: "length"}
    return Subject(
        file, {"seed_inputs": folder / "seeds"}, feeds, feeds, other_labels, network, varying
    )


def pdf(folder: Path) -> Subject:
    workload = workloads.pdf()
    arrays = workloads.rows(workload, 1500)
    rows = arrays.prepare(arrays.seeds).numpy()[
        np.random.default_rng(0).permutation(len(arrays.seeds))
    ]
    np.save(folder / "seeds.npy", rows[:500])
    name = onnxruntime.InferenceSession(workload.models[0]).get_inputs()[0].name
    feeds = [{name: row[None]} for row in rows]
    return Subject(
        workload.models[0],
        {"seed_inputs": folder / "seeds.npy"},
        feeds[:500],
        feeds[500:],
        other_labels,
    )


SUBJECTS: dict[str, Callable[[Path], Subject]] = {
    "resnet18": classifier("timm/resnet18.a1_in1k"),
    "mobilenetv3": classifier("timm/mobilenetv3_small_100.lamb_in1k"),
    "dinov2": dinov2,
    "wake-words": published("models/zoo/vww_96_float.onnx", (96, 96), 0, 1, other_labels),
    "ultraface": published("vision/ultraface.onnx", (320, 240), 127 / 255, 128 / 255, other_faces),
    "selfie": published("vision/selfie.onnx", (256, 256), 0, 1, other_mask),
    "minilm": text_model("sentence-transformers/all-MiniLM-L6-v2", classes=False),
    "distilbert": text_model("distilbert/distilbert-base-uncased-finetuned-sst-2-english", True),
    "wav2vec2": wav2vec2,
    "pdf": pdf,
}
