"""The demo's models and seeds, as a user of Python holds them."""

import numpy as np
import onnxruntime

from scripts.onnx_module import OnnxModule
from tests.support.cli import DEMO, DIGITS, ORIGINAL
from tests.support.paths import read_digits

INT8, WRAPPING = DEMO / "int8.onnx", DEMO / "int8-wrapping.onnx"
IMAGES = read_digits(DIGITS)
LABELS = np.loadtxt(DEMO / "labels.txt", int, usecols=1)
BRIEF = {"seeds": IMAGES[:40], "runs": 1500, "seed": 1, "threads": 2}


def module(path=ORIGINAL):
    return OnnxModule(path)


def session(path=ORIGINAL):
    return onnxruntime.InferenceSession(path)


def function(path=ORIGINAL):
    opened = session(path)
    return lambda batch: opened.run(None, {"pixels": batch})[0]


def label(path, image):
    return function(path)(np.float32(image / 255).reshape(1, 1, 28, 28)).argmax()
