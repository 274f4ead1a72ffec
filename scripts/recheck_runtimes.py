"""Opens the models of a findings log in their Python runtimes, for recheck_findings.py."""

import os
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.jit._fuser import optimized_execution

Json = dict[str, Any]
Runner = Callable[[torch.Tensor], Any]


class CannotCheck(Exception):
    """A fault in the arguments or the files, not in a finding."""


def named_leaves(result: Any, name: str = "") -> list[tuple[str, Any]]:
    """The tensors in a PyTorch result, each with its key or field if it has one."""
    if hasattr(result, "_asdict"):
        result = result._asdict()
    if isinstance(result, dict):
        return [leaf for key, item in result.items() for leaf in named_leaves(item, str(key))]
    if isinstance(result, (list, tuple)):
        return [leaf for item in result for leaf in named_leaves(item)]
    if not isinstance(result, torch.Tensor):
        return []
    result = result.dequantize() if result.is_quantized else result
    return [(name, (result.double() if result.is_floating_point() else result).numpy())]


def choose_output(outputs: list[tuple[str, Any]], model: Json) -> Any:
    """The one that the run named, else `logits`, else the first with real numbers."""
    wanted = model.get("output") or "logits"
    for index, (name, output) in enumerate(outputs):
        if wanted in (name, str(index)):
            return output
    real = (output for _, output in outputs if output.dtype.kind == "f")
    return next(real, outputs[0][1])


def refuse_more_inputs(path: Path, count: int) -> None:
    if count > 1:
        raise CannotCheck(f"{path} has {count} inputs. Only models with one are re-checked.")


def open_onnx(path: Path, model: Json) -> Runner:
    import onnxruntime

    levels = {
        "none": onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL,
        "basic": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC,
        "extended": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED,
        "all": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL,
    }
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    for key, value in (model["options"] or {}).items():
        if key == "opt":
            options.graph_optimization_level = levels[value]
        elif key != "timeout":
            options.add_session_config_entry(key, value)
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    refuse_more_inputs(path, len(session.get_inputs()))
    (port,) = session.get_inputs()
    rows = port.shape[0] if port.shape and isinstance(port.shape[0], int) else 1

    def run(values: torch.Tensor) -> Any:
        copies = rows // len(values) or 1
        results = session.run(None, {port.name: torch.cat([values] * copies).numpy()})
        # ZipMap gives a dictionary of probabilities for each input.
        arrays = [np.array([*r[0].values()] if isinstance(r[0], dict) else r) for r in results]
        names = [output.name for output in session.get_outputs()]
        scores = choose_output(list(zip(names, arrays, strict=True)), model)
        return scores if copies == 1 else scores[0]

    return run


def open_exported(path: Path, model: Json) -> Runner:
    # It registers the operators of quantised exports.
    import torch.ao.quantization.fx._decomposed

    with path.open("rb") as file:
        program = torch.export.load(file)
    examples, keywords = program.example_inputs
    tensors = [one for one in (*examples, *keywords.values()) if isinstance(one, torch.Tensor)]
    refuse_more_inputs(path, len(tensors))
    module = program.module()
    # The example's batch size suits the program whether that is fixed or not.
    rows = len(tensors[0]) if tensors[0].dim() else 1

    def run(values: torch.Tensor) -> Any:
        copies = rows // len(values) or 1
        batch = torch.cat([values] * copies)
        with torch.no_grad():
            result = module(
                *(batch if one is tensors[0] else one for one in examples),
                **{key: batch if one is tensors[0] else one for key, one in keywords.items()},
            )
        return choose_output(named_leaves(result), model).reshape(copies, -1)[0]

    return run


def open_torchscript(path: Path, model: Json) -> Runner:
    module = torch.jit.load(path, "cpu")
    parameters = module.forward.schema.arguments[1:]
    refuse_more_inputs(path, sum(not one.has_default_value() for one in parameters))

    def run(values: torch.Tensor) -> Any:
        with torch.no_grad(), optimized_execution(False):
            return choose_output(named_leaves(module(values)), model)

    return run


def open_model(model: Json, moved_to: str | None) -> Runner:
    source = moved_to or model["source"]
    if source.startswith("cmd:"):
        raise CannotCheck(f"{source} is a program. Replay the artifacts with dxp-fuzz.")
    source = os.path.expanduser(source)
    # Options follow the path: a.onnx:opt=none.
    while not Path(source).exists() and "=" in source.rpartition(":")[2] and ":" in source:
        source = source.rpartition(":")[0]
    path = Path(source)
    if not path.is_file():
        raise CannotCheck(f"{path} is missing. Name the files with --models.")
    if not zipfile.is_zipfile(path):
        return open_onnx(path, model)
    with zipfile.ZipFile(path) as archive:
        exported = any(Path(name).name == "archive_format" for name in archive.namelist())
    return open_exported(path, model) if exported else open_torchscript(path, model)
