"""Says whether a quantised, converted or retrained model is safe to ship, and where it is broken.

result = dxp_fuzz.compare(module, "int8.onnx", seeds=images, seconds=30)
result.assert_healthy()
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .campaign import compare, replay
    from .models import Model
    from .process import InputError
    from .program import serve
    from .result import Cause, Finding, ModelVerdict, Result

__all__ = [
    "Cause",
    "Finding",
    "InputError",
    "Model",
    "ModelVerdict",
    "Result",
    "compare",
    "replay",
    "serve",
]

_HOMES = {
    "compare": "campaign",
    "replay": "campaign",
    "Model": "models",
    "InputError": "process",
    "serve": "program",
}


def __getattr__(name: str) -> Any:
    """The command imports this package too, and should not wait for NumPy."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES.get(name, 'result')}", __name__), name)


def __dir__() -> list[str]:
    return __all__
