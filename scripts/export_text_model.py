#!/usr/bin/env python3
"""Exports a pretrained text classifier as ONNX, with its tokenizer and a dynamic int8 twin.

    scripts/export_text_model.py FOLDER [MODEL]

MODEL is a Hugging Face name. FOLDER gets float.onnx and int8.onnx, which take token ids, and
embedded.onnx, which takes 64 embeddings and so has a gradient by its input.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.outputs import check_replaceable, staged

DEFAULT_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
POSITIONS = 64


class Logits(torch.nn.Module):
    """A transformers model whose inputs come in a fixed order."""

    def __init__(self, name: str, inputs: list[str]) -> None:
        from transformers import AutoModelForSequenceClassification

        super().__init__()
        self.model = AutoModelForSequenceClassification.from_pretrained(name)
        self.inputs = inputs
        self.eval()

    def forward(self, *arrays: torch.Tensor) -> Any:
        return self.model(**dict(zip(self.inputs, arrays, strict=True))).logits


def export(network: Logits, example: tuple[torch.Tensor, ...], path: Path) -> None:
    torch.onnx.export(
        network,
        example,
        path,
        input_names=network.inputs,
        output_names=["logits"],
        dynamic_axes={name: {0: "batch", 1: "length"} for name in network.inputs},
        dynamo=False,
    )


def main() -> None:
    from onnxruntime.quantization import quantize_dynamic
    from transformers import AutoTokenizer

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("model", nargs="?", default=DEFAULT_MODEL)
    given = parser.parse_args()
    names = ("float.onnx", "int8.onnx", "embedded.onnx", "tokenizer.json", "config.json")
    check_replaceable([given.folder / name for name in names])

    tokenizer: Any = AutoTokenizer.from_pretrained(given.model)
    network = Logits(given.model, ["input_ids", "attention_mask"])
    texts = tokenizer(
        ["A short one.", "And one that is longer."], padding=True, return_tensors="pt"
    )
    with staged(given.folder) as stage:
        tokenizer = AutoTokenizer.from_pretrained(given.model)
        tokenizer.backend_tokenizer.save(str(stage / "tokenizer.json"))
        network.model.config.to_json_file(stage / "config.json")
        export(network, (texts["input_ids"], texts["attention_mask"]), stage / "float.onnx")
        quantize_dynamic(stage / "float.onnx", stage / "int8.onnx")
        network.inputs = ["inputs_embeds"]
        width = network.model.get_input_embeddings().embedding_dim
        export(network, (torch.zeros(2, POSITIONS, width),), stage / "embedded.onnx")


if __name__ == "__main__":
    main()
