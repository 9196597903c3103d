"""iclab's tools from Python. Each name is imported when it is first used, so importing is quick."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from iclab.nn import load as load
    from iclab.nn import save as save

_MODULES = {"load": "nn", "save": "nn"}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'iclab' has no attribute '{name}'")
    return getattr(importlib.import_module(f"iclab.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_MODULES)
