"""Tiny detectors, segmenters, text models and speech models, each with ways to go wrong."""

import json
import wave
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto
from PIL import Image

from tests.harnesses.models.onnx.making import model, node, random, tensor

INT64 = TensorProto.INT64


def write(path, *parts, **named):
    onnx.save(model(*parts, **named), path)
    return path


def pictures(count=6):
    """Grey, with one bright cell of a 4 x 4 grid."""
    Path("pictures").mkdir(exist_ok=True)
    for index in range(count):
        cells = np.full((4, 4), 60, np.uint8)
        cells.flat[1 + 2 * index] = 230
        Image.fromarray(np.kron(cells, np.ones((8, 8), np.uint8))).convert("RGB").save(
            f"pictures/{index}.png"
        )
    return "pictures"


CORNERS = np.array([[x, y, x + 1, y + 1] for y in range(4) for x in range(4)], np.float32) / 4
CENTRES = np.hstack([(CORNERS[:, :2] + CORNERS[:, 2:]) / 2, CORNERS[:, 2:] - CORNERS[:, :2]])


def detector(path, style, bias=0.0, shift=0.0, label=0, overlap=0.5):
    """It sees an object of one of two classes in each bright cell. `shift` moves its boxes."""
    logits = np.full((2, 3, 8, 8), 0, np.float32)
    logits[label] = 20 / 192
    biases = np.full(2, -14, np.float32)
    biases[label] += bias
    boxes = (CORNERS if style in ("ssd", "nms", "lists") else CENTRES)[None].copy()
    boxes[..., 0] += shift
    if style in ("ssd", "nms", "lists"):
        boxes[..., 2] += shift
    weights = {
        "w": logits,
        "b": biases,
        "shape": [1, 2, 16],
        "anchors": boxes,
        "zero": np.float32(0),
    }
    nodes = [
        node("Conv", "x,w,b", "map", strides=[8, 8], name="head"),
        node("Reshape", "map,shape", "by_class"),
        node("Transpose", "by_class", "z", perm=[0, 2, 1]),
        node("ReduceMax", "z", "most", keepdims=0),
        node("Mul", "most,zero", "nothing"),
        node("Add", "anchors,nothing", "boxes"),
    ]
    outputs = ["scores", "boxes"]
    if style == "ssd":
        weights["background"] = np.zeros((1, 16, 1), np.float32)
        nodes += [node("Concat", "background,z", "all", axis=2), node("Softmax", "all", "scores")]
    elif style == "detr":
        weights["background"] = np.full((1, 16, 1), 0.01, np.float32)
        nodes += [node("Concat", "z,background", "logits", axis=2)]
        outputs = ["logits", "boxes"]
    elif style == "yolov8":
        nodes += [node("Sigmoid", "z", "p"), node("Concat", "boxes,p", "rows", axis=2)]
        nodes += [node("Transpose", "rows", "output0", perm=[0, 2, 1])]
        outputs = ["output0"]
    elif style == "yolov5":
        weights |= {"axis": [2], "classes": np.tile(np.float32([0.01, 0.01]), (1, 16, 1))}
        weights["classes"][..., label] = 0.99
        nodes += [node("ReduceMax", "z,axis", "any"), node("Sigmoid", "any", "objectness")]
        nodes += [node("Concat", "boxes,objectness,classes", "output", axis=2)]
        outputs = ["output"]
    else:
        weights |= {"many": [50], "overlap": np.float32([overlap]), "least": np.float32([0.5])}
        weights |= {"one": np.int64(1), "two": np.int64(2), "first": [0], "second": [1]}
        nodes += [
            node("Sigmoid", "by_class", "p"),
            node("NonMaxSuppression", "boxes,p,many,overlap,least", "kept", name="nms"),
            node("Gather", "kept,two", "places", axis=1),
            node("Gather", "kept,one", "labels", axis=1),
            node("GatherND", "p,kept", "scores"),
            node("Squeeze", "boxes,first", "table"),
            node("Gather", "table,places", "found"),
        ]
        outputs = ["found", "labels", "scores"]
        if style == "nms":
            nodes += [node("Cast", "labels", "real", to=1)]
            nodes += [node("Unsqueeze", f"{one},second", f"{one}_") for one in ("scores", "real")]
            nodes += [node("Concat", "found,scores_,real_", "dets", axis=1)]
            outputs = ["dets"]
    declared = [tensor(one, kind=INT64 if one == "labels" else 1) for one in outputs]
    return write(path, nodes, [1, 3, 32, 32], weights, declared)


def segmenter(path, bias=0.0, classes=1):
    """Bright pixels are in the mask, or of the last class."""
    weight = np.zeros((classes, 3, 1, 1), np.float32)
    weight[-1] = 10 / 3
    biases = np.zeros(classes, np.float32)
    biases[-1] = bias - 6
    nodes = [node("Conv", "x,w,b", "z", name="head")]
    nodes += [node("Sigmoid", "z") if classes == 1 else node("Softmax", "z", axis=1)]
    return write(path, nodes, ["N", 3, 32, 32], {"w": weight, "b": biases})


SENTENCES = ["The film was good.", "This story was very bad.", "Good food, and very good staff"]
WORDS = ["the", "film", "was", "good", "this", "story", "very", "bad", "food", "and", "staff"]
LETTERS = "abcdefghijklmnopqrstuvwxyz"
TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, "fine", *".,!;-"]
TOKENS += [*LETTERS, *(f"##{one}" for one in LETTERS)]


def tokenizer(folder="tokenizer", tokens=TOKENS, longest=40):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "vocab.txt").write_text("\n".join(tokens) + "\n")
    Path(folder, "tokenizer_config.json").write_text(json.dumps({"model_max_length": longest}))
    Path("sentences.txt").write_text("\n".join(SENTENCES) + "\n")
    return folder


def reader(path, task="classes", changed=(), masks=True, length="T"):
    """It adds the mean of a text's embeddings to each. Those of the tokens in `changed` differ."""
    table = random(len(TOKENS), 8)
    for token in changed:
        table[TOKENS.index(token)] *= -12
    weights = {"table": table, "w": random(8, 8), "head": random(8, 3), "time": [1], "last": [2]}
    nodes = [
        node("Gather", "table,input_ids", "embedded"),
        node("Cast", "attention_mask", "flags", to=1),
        node("Unsqueeze", "flags,last", "column"),
        node("Mul", "embedded,column", "kept") if masks else node("Identity", "embedded", "kept"),
        node("ReduceSum", "kept,time", "sum"),
        node("ReduceSum", "column,time", "count"),
        node("Div", "sum,count", "mean"),
        node("Add", "embedded,mean", "mixed"),
        node("MatMul", "mixed,w", "last_hidden_state", name="hidden"),
    ]
    if task == "classes":
        nodes[-2:] = [node("Flatten", "mean", "pooled"), node("MatMul", "pooled,head", "logits")]
    elif task == "tokens":
        nodes.append(node("MatMul", "last_hidden_state,head", "logits"))
    inputs = [tensor(one, ["N", length], INT64) for one in ("input_ids", "attention_mask")]
    output = "last_hidden_state" if task == "embeddings" else "logits"
    return write(path, nodes, inputs, weights, [tensor(output)])


RATE = 16000


def write_wav(path, samples, rate=RATE, channels=1):
    with wave.open(str(path), "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes(np.rint(samples).astype("<i2").tobytes())


def read_wav(path):
    with wave.open(str(path)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2").astype(float)


def beeps(levels, rate=RATE):
    """A tenth of a second of 400 Hz for each level."""
    loudness = np.repeat(levels, rate // 10)
    return 32768 * loudness * np.sin(2 * np.pi * 400 * np.arange(loudness.size) / rate)


def clips():
    Path("clips").mkdir(exist_ok=True)
    write_wav("clips/0.wav", beeps([0, 0.2, 0, 0.48, 0, 0, 0]))
    write_wav("clips/1.wav", beeps([0, 0.48, 0, 0, 0.2, 0, 0.2, 0, 0]))
    Path("vocab.json").write_text(json.dumps({"<pad>": 0, "A": 1, "B": 2}))
    return "clips"


def listener(path, border=0.33, transcribes=True):
    """It hears an A in a quiet beep, and a B in one whose mean size is above the border."""
    weights = {"second": [1], "w": np.float32([[0, 400, 800]])}
    weights["b"] = np.float32([0, -20, -20 - 400 * border])
    nodes = [
        node("Unsqueeze", "audio,second", "channel"),
        node("Conv", "channel,difference", "tone"),
        node("Abs", "tone", "size"),
        node("AveragePool", "size", "level", kernel_shape=[800], strides=[800]),
        node("Transpose", "level", "frames", perm=[0, 2, 1]),
        node("MatMul", "frames,w", "product", name="head"),
        node("Add", "product,b", "logits" if transcribes else "each"),
    ]
    # It passes 400 Hz as it is, and hardly any of the fixed input from which the blank is told.
    weights["difference"] = np.float32(np.cos(np.arange(40) * np.pi / 20) / 20).reshape(1, 1, 40)
    if not transcribes:
        nodes.append(node("ReduceMax", "each,second", "logits", keepdims=0))
    return write(path, nodes, [tensor("audio", ["N", "T"])], weights, [tensor("logits")])
