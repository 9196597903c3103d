"""Model files. Both ways they pass through edit-model, so they are checked as in every tool."""

import copy
import itertools
import os
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray

from iclab.nn.model import Model
from iclab.outputs import read, run
from iclab.quoting import quote
from iclab.records import Record

_HALVES = (torch.float16, torch.bfloat16)


def load(path: str | os.PathLike[str]) -> Model:
    """The model or checkpoint in a file, as a trainable module on the CPU, in evaluation mode.

    It computes in the model's `dtype`; weights that are stored in 16 bits are widened.
    """
    os.stat(path)  # so that a missing file is Python's usual error
    record, *others = itertools.islice(read(f"edit-model --format binary {quote(Path(path))}"), 2)
    if others:
        raise ValueError(f"{path}: holds several models; pick one with cat-records --split")
    # The last entry is that of reading it, and names what was read.
    record.fields["checksum"] = record.fields["history"].pop()["model"]
    weights = {}
    for name in [name for name in record.tensors if not name.startswith("files.")]:
        weight = torch.from_numpy(record.tensors.pop(name))
        weights[name] = weight.bfloat16() if name in record.bfloat16 else weight
    return Model(record, weights).eval()


def save(model: Model, path: str | os.PathLike[str], name: str | None = None) -> None:
    """Writes a model for the tools, whole or not at all, under a new `name` if one is given.

    Its vocabulary, task and training prompts are kept, and its history gains the checksum of the
    model that was loaded. Its options say `edited`, and no longer name a construction.
    """
    if not isinstance(model, Model):
        raise TypeError(f"only a model from iclab.load can be saved, not a {type(model).__name__}")
    weights = {key: weight.detach().cpu() for key, weight in model.weights().items()}
    record = Record(_edited_fields(model, name), dict(model.record.tensors))
    for key, weight in weights.items():
        dtype = _type_to_store(weight, model.stored_dtypes.get(key))
        record.tensors[key] = _as_array(weight, dtype)
        if dtype == torch.bfloat16:
            record.bfloat16.add(key)
    run(f"edit-model --format binary -o {quote(Path(path))}", input=record)


def _edited_fields(model: Model, name: str | None) -> dict[str, Any]:
    fields = copy.deepcopy(model.record.fields)
    fields["name"] = name or fields["name"]
    fields["dtype"] = "f64" if model.dtype == torch.float64 else "f32"
    entry = {"tool": "iclab.save", "options": {}, "model": fields.pop("checksum")}
    fields["history"].append(entry)
    options = fields["options"]
    options["edited"] = "pytorch"
    options.pop("construction", None)
    if "dtype" in options:
        options["dtype"] = fields["dtype"]
    fields.get("trained_on", {}).pop("longest", None)  # it may have been trained on longer prompts
    return fields


def _type_to_store(weight: torch.Tensor, earlier: torch.dtype | None) -> torch.dtype:
    """A weight that came in 16 bits goes back in them, unless that would lose digits."""
    if weight.dtype == torch.float32 and earlier in _HALVES:
        return earlier if torch.equal(weight.to(earlier).float(), weight) else weight.dtype
    return weight.dtype


def _as_array(weight: torch.Tensor, dtype: torch.dtype) -> NDArray[Any]:
    return weight.to(torch.float32 if dtype == torch.bfloat16 else dtype).numpy()
