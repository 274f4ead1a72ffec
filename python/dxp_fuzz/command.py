"""The dxp-fuzz command: the C++ library, on the user's own PyTorch and ONNX Runtime."""

import ctypes
import os
import signal
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

LIBRARIES = Path(__file__).parent / "lib"
# dxp_fuzz.compare names a file in this variable, and reads the run's events from it.
EVENTS = "DXP_FUZZ_EVENTS"


def folder_of(package: str) -> Path | None:
    """Finds a package without importing it, which takes seconds for PyTorch."""
    spec = find_spec(package)
    return Path(spec.origin).parent if spec and spec.origin else None


def has_gpu_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def load_libraries() -> None:
    """The module asks for these by name, and gets the ones that are loaded already."""
    torch = folder_of("torch")
    if torch is None:
        sys.exit("ERROR: PyTorch is not installed. Install dxp-fuzz with its dependencies.")
    # Ours is newer than that of most systems, and serves the others too.
    ctypes.CDLL(str(LIBRARIES / "libstdc++.so.6"))
    ctypes.CDLL(str(torch / "lib/libtorch_cpu.so"))
    cuda = torch / "lib/libtorch_cuda.so"
    if cuda.exists() and "-device=cpu" not in sys.argv and has_gpu_driver():
        ctypes.CDLL(str(torch / "lib/libtorch_global_deps.so"), ctypes.RTLD_GLOBAL)
        ctypes.CDLL(str(cuda))
    runtime = folder_of("onnxruntime")
    for library in sorted(runtime.glob("capi/libonnxruntime.so*"))[-1:] if runtime else []:
        ctypes.CDLL(str(library))


def die_with_parent() -> None:
    """Nothing of a campaign outlives the interpreter that has asked for it."""
    set_parent_death_signal = 1
    ctypes.CDLL(None).prctl(set_parent_death_signal, signal.SIGKILL)


def open_listener() -> Callable[[str], object] | None:
    if EVENTS not in os.environ:
        return None
    die_with_parent()
    file = os.open(os.environ[EVENTS], os.O_WRONLY | os.O_APPEND)
    return lambda event: os.write(file, f"{event}\n".encode())


def main() -> NoReturn:
    for changed_by_python in (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(changed_by_python, signal.SIG_DFL)
    os.environ.setdefault("DXP_FUZZ_PYTHON", sys.executable)
    # ONNX Runtime would report each model that it opens to its makers.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        load_libraries()
        from . import _native
    except (ImportError, OSError) as error:
        sys.exit(f"ERROR: {error}. Each wheel needs its own version of PyTorch; run pip check.")
    sys.exit(_native.main([b"dxp-fuzz", *map(os.fsencode, sys.argv[1:])], open_listener()))
