"""ONNX Runtime with any of its providers. On the CPU, the C++ library calls it directly."""

import os
from typing import Any

import numpy as np

from .model import PROCESSES, Arrays, Opened, Options, Refusal, choose, require

SUFFIX = "ExecutionProvider"
PACKAGES = {
    "cuda": "onnxruntime-gpu",
    "tensorrt": "onnxruntime-gpu",
    "openvino": "onnxruntime-openvino",
    "qnn": "onnxruntime-qnn",
    "migraphx": "onnxruntime-migraphx",
}


def run_session(session: Any, inputs: Arrays) -> tuple[Any, ...]:
    def as_tensor(output: Any) -> Any:
        if not isinstance(output, list):
            return output
        # ZipMap gives a dictionary for each row.
        is_maps = output and isinstance(output[0], dict)
        return np.array([[row[key] for key in sorted(row)] for row in output]) if is_maps else None

    return tuple(map(as_tensor, session.run(None, inputs)))


def of_session(session: Any, path: str) -> Opened:
    onnxruntime = require("onnxruntime", "onnxruntime")
    providers = session.get_provider_options()
    first = session.get_providers()[0]

    def run_onnx(model: bytes, inputs: Arrays) -> Any:
        settings = session.get_session_options()
        like = onnxruntime.InferenceSession(model, settings, session.get_providers())
        return run_session(like, inputs)

    # TensorRT and OpenVINO compute in 16 bits if they are told to.
    options = providers.get(first, {})
    halved = options.get("trt_fp16_enable") in ("1", "True") or options.get("precision") == "FP16"
    # CUDA rounds the factors of products to TF32, which has the digits of float16.
    halved |= options.get("use_tf32") in ("1", "True")
    on_cpu = first == f"CPU{SUFFIX}"
    return Opened(
        f"ONNX Runtime {onnxruntime.__version__} ({first.removesuffix(SUFFIX)})",
        lambda inputs: run_session(session, inputs),
        onnx_file=path,
        precision="float16" if halved else "float32",
        processes=PROCESSES if on_cpu else 1,
        run_onnx=run_onnx,
        forks=None if on_cpu else False,
    )


def open_file(path: str, form: str, options: Options) -> Opened:
    wanted = options.pop("provider", "CPU")
    short = wanted.lower().removesuffix(SUFFIX.lower())
    package = PACKAGES.get(short, "onnxruntime")
    onnxruntime = require("onnxruntime", package)
    present = {name.removesuffix(SUFFIX): name for name in onnxruntime.get_available_providers()}
    provider = next((name for key, name in present.items() if key.lower() == short), None)
    if provider is None:
        advice = f" Run: pip install {package}" if short in PACKAGES else ""
        raise Refusal(
            f"asks for the provider {wanted}, but ONNX Runtime {onnxruntime.__version__} here has "
            f"only {', '.join(present)}.{advice}"
        )

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    settings.log_severity_level = 3
    level = onnxruntime.GraphOptimizationLevel
    levels = {"none": level.ORT_DISABLE_ALL, "basic": level.ORT_ENABLE_BASIC}
    levels |= {"extended": level.ORT_ENABLE_EXTENDED, "all": level.ORT_ENABLE_ALL}
    settings.graph_optimization_level = choose(options, "opt", levels, level.ORT_ENABLE_ALL)
    folder = os.path.dirname(path) or "."
    settings.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", folder
    )
    of_provider = {}
    for key in [key for key in options if "." in key]:
        if key.startswith("provider."):
            of_provider[key.removeprefix("provider.")] = options.pop(key)
        else:
            settings.add_session_config_entry(key, options.pop(key))

    session = onnxruntime.InferenceSession(path, settings, [provider], [of_provider])
    # It would go on with the CPU, and the verdict would be about the wrong runtime.
    if provider not in session.get_providers():
        raise Refusal(f"asks for {provider}, which ONNX Runtime could not start.")
    session.disable_fallback()
    return of_session(session, path)
