"""iclab's tools from Python. Each name is imported when it is first used, so importing is quick."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from iclab.batches import Prompts as Prompts
    from iclab.batches import prompts as prompts
    from iclab.dataset import PromptDataset as PromptDataset
    from iclab.errors import PipelineError as PipelineError
    from iclab.figures import figure as figure
    from iclab.nn import load as load
    from iclab.nn import save as save
    from iclab.outputs import read as read
    from iclab.outputs import run as run
    from iclab.quoting import quote as quote
    from iclab.records import Record as Record
    from iclab.scoring import score as score
    from iclab.tables import rows as rows

_MODULES = {
    "PipelineError": "errors",
    "PromptDataset": "dataset",
    "Prompts": "batches",
    "Record": "records",
    "figure": "figures",
    "load": "nn",
    "prompts": "batches",
    "quote": "quoting",
    "read": "outputs",
    "rows": "tables",
    "run": "outputs",
    "save": "nn",
    "score": "scoring",
}

if not TYPE_CHECKING:  # a type checker would take any misspelt name for an attribute

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'iclab' has no attribute '{name}'")
        try:
            return getattr(importlib.import_module(f"iclab.{_MODULES[name]}"), name)
        except ModuleNotFoundError as error:
            if error.name == "torch":
                error.msg = f"iclab.{name} needs PyTorch, an optional extra: pip install torch"
            raise


def __dir__() -> list[str]:
    return sorted(_MODULES)
