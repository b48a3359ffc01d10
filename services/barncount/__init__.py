"""Count pigs and chickens in farm pictures: `from barncount import Counter`."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from barncount.local import BarncountError, Counter, Result, Zone

__all__ = ["BarncountError", "Counter", "Result", "Zone"]


def __getattr__(name: str) -> Any:
    # On demand, so that importing any one module doesn't load ONNX Runtime.
    if name in __all__:
        return getattr(importlib.import_module("barncount.local"), name)
    raise AttributeError(f"module 'barncount' has no attribute '{name}'")
