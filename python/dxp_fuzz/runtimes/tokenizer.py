"""Serves a Hugging Face tokenizer. Each request holds a `text`, and its answer the `ids`."""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .messages import Message, Pipes

FILES = ["tokenizer.json", "tokenizer_config.json", "config.json", "vocab.txt", "vocab.json"]
NO_LIMIT = 10**6  # Configs spell that as a huge number.


def read_json(file: Path) -> dict[str, Any]:
    return dict(json.loads(file.read_bytes())) if file.is_file() else {}


def locate(source: str) -> Path:
    if Path(source).exists():
        return Path(source)
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(source, allow_patterns=FILES))


def load(place: Path, config: dict[str, Any]) -> Any:
    import tokenizers

    if place.is_file() or (place := place / "tokenizer.json").is_file():
        return tokenizers.Tokenizer.from_file(str(place))
    if (words := place.with_name("vocab.txt")).is_file():
        return tokenizers.BertWordPieceTokenizer(
            str(words),
            lowercase=config.get("do_lower_case", True),
            strip_accents=config.get("strip_accents"),
        )
    # A speech model has only letters, which are never encoded.
    letters = read_json(place.with_name("vocab.json"))
    if letters and all(len(one) == 1 or one[0] in "<[" for one in letters):
        return tokenizers.Tokenizer(tokenizers.models.WordLevel(letters, "<unk>"))
    raise ValueError(
        "it has no tokenizer.json or vocab.txt. AutoTokenizer's save_pretrained writes one"
    )


def describe(tokenizer: Any, config: dict[str, Any], model: dict[str, Any]) -> dict[str, Any]:
    ids = {number: token for token, number in tokenizer.get_vocab().items()}
    tokens = [ids.get(number, "") for number in range(max(ids) + 1)]
    if type(getattr(tokenizer, "decoder", None)).__name__ == "ByteLevel":
        tokens = [tokenizer.decoder.decode([token]) for token in tokens]
    pad = config.get("pad_token") or "[PAD]"
    limits = [config.get("model_max_length")]
    limits += [model.get(key) for key in ("max_position_embeddings", "n_positions")]
    return {
        "processes": 1,
        "tokens": tokens,
        "padding": tokenizer.token_to_id(pad["content"] if isinstance(pad, dict) else pad) or 0,
        "longest": min((int(one) for one in limits if one and one < NO_LIMIT), default=0),
    }


def serve(pipes: Pipes, source: str) -> str | None:
    """Returns why it cannot, if it cannot."""
    if find_spec("tokenizers") is None:
        return "is read in Python, which lacks a package. Run: pip install tokenizers"
    try:
        place = locate(source)
    except Exception as error:
        return f"is no folder, and no tokenizer that the Hub gives: {str(error).splitlines()[0]}"
    try:
        folder = place.parent if place.is_file() else place
        config = read_json(folder / "tokenizer_config.json")
        tokenizer = load(place, config)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        pipes.send(Message(describe(tokenizer, config, read_json(folder / "config.json"))))
    except Exception as error:
        return f"cannot be read as a tokenizer: {str(error).splitlines()[0]}."
    while request := pipes.receive():
        pipes.send(Message({"ids": tokenizer.encode(request.fields["text"]).ids}))
    return None
