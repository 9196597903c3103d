"""Scoring a Python function as eval-risk scores a model."""

import contextlib
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from io import BufferedIOBase
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from iclab.batches import Prompts, as_prompts, prompts, read_blocks
from iclab.inputs import as_array
from iclab.pipeline import Options
from iclab.quoting import quote
from iclab.records import Record, write_record
from iclab.tables import rows

_FROM_ENDLESS = 4096  # as many prompts as eval-risk takes
_SEEN_BY_MODELS = ("x", "y", "tokens", "token_types", "lengths")


def score(
    predict: Callable[[Prompts], Any],
    pipeline: str,
    flags: str = "",
    *,
    name: str | None = None,
    count: int | None = None,
    batch: int = 256,
    oracle: bool = False,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """The rows of `eval-risk FLAGS` for a function, on the first `count` prompts of a pipeline.

    `predict` gets a batch of prompts, and returns an array for its queries or for all positions,
    or a dict such as {"logits": array}. Unless it is an `oracle`, it sees only what a model does:
    no latents, no targets, and zeros for the labels of the queries.

    score(lambda p: p["y"][:, -2], "gen-task linear-regression --split test", "--baseline ols")
    """
    if count is not None and count < 1:
        raise ValueError(f"count must be at least 1, not {count}")
    if name is None:
        name = getattr(predict, "__name__", type(predict).__name__).strip("<>")
    with tempfile.TemporaryDirectory(prefix="iclab-") as folder:
        path = Path(folder, "prompts").absolute()
        with path.open("wb") as file:
            _keep_prompts(file, pipeline, count, options)
        batches = prompts(f"cat {quote(path)}", batch)
        counted = "" if count is None else f"--count {count}"
        plain = re.sub(r"\W", "_", name) or "_"  # the = in a name such as lr=0.1 would end it
        command = f"eval-risk {quote(path)} --predictions {plain}=- {counted} {flags}"
        with contextlib.closing(batches):
            risks = rows(command, **options | {"input": _predictions(predict, batches, oracle)})
    return risks.replace({"model.name": {plain: name}})


def _keep_prompts(file: BufferedIOBase, pipeline: str, count: int | None, options: Options) -> None:
    """The function and the baselines need the same prompts, which a rerun might not give."""
    kept = 0
    with contextlib.closing(read_blocks(pipeline, **options)) as blocks:
        for block in blocks:
            if count is None and block.fields.get("total") == "Infinity":
                count = kept + _FROM_ENDLESS
            part = as_prompts(block).slice(0, None if count is None else count - kept)
            write_record(file, Record(part.fields, part))
            kept += part.count
            if kept == count:
                return


def _predictions(
    predict: Callable[[Prompts], Any], batches: Iterator[Prompts], oracle: bool
) -> Iterator[Record]:
    for batch in batches:
        count = batch.count
        returned = predict(batch if oracle else _as_a_model_sees(batch))
        named = returned if isinstance(returned, Mapping) else {"returned": returned}
        arrays = {name: as_array(value) for name, value in named.items()}
        for array in arrays.values():
            if array.shape[:1] != (count,):
                got = "None" if returned is None else f"the shape {list(array.shape)}"
                raise ValueError(f"the function returned {got} for a batch of {count} prompts")
        yield Record({}, arrays)


def _as_a_model_sees(batch: Prompts) -> Prompts:
    seen = Prompts({name: batch[name] for name in _SEEN_BY_MODELS if name in batch}, batch.fields)
    if "x" in seen:
        seen["y"] = seen["y"].copy()
        seen["y"][:, -batch.fields.get("queries", 1) :] = 0
    else:
        seen.pop("y", None)
    return seen
