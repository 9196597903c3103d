"""A pipeline's prompts as dicts of arrays."""

import contextlib
from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from iclab.outputs import read
from iclab.pipeline import Options
from iclab.records import Record, RecordError


class Prompts(dict[str, NDArray[Any]]):
    """Arrays whose first axis counts the prompts. `fields` has the rest, such as `queries`.

    The fields stay with it as an input, and through `prompts | {"y": new_labels}`.
    """

    def __init__(self, arrays: Any = (), fields: Mapping[str, Any] | None = None) -> None:
        super().__init__(arrays)
        self.fields = dict(fields or {})

    @property
    def count(self) -> int:
        return len(next(iter(self.values())))

    def slice(self, begin: int, end: int | None = None) -> "Prompts":
        return Prompts({name: array[begin:end] for name, array in self.items()}, self.fields)

    def copy(self) -> "Prompts":
        return Prompts(self, self.fields)

    def __or__(self, arrays: Any) -> "Prompts":  # type: ignore[override]
        return Prompts({**self, **arrays}, self.fields)


def prompts(
    pipeline: str, batch: int | None = None, **options: Unpack[Options]
) -> Generator[Prompts, None, None]:
    """Streams the prompts of a bash pipeline, `batch` at a time, or else in the writer's blocks.

    A batch is smaller at the end, and where the task or the length of the prompts changes.
    The pipeline ends when the generator is closed or dropped.
    """
    if batch is not None and batch < 1:
        raise ValueError(f"batch must be at least 1, not {batch}")
    with contextlib.closing(read_blocks(pipeline, **options)) as records:
        blocks = map(as_prompts, records)
        yield from blocks if batch is None else _in_batches(blocks, batch)


def read_blocks(pipeline: str, **options: Unpack[Options]) -> Generator[Record, None, None]:
    """The blocks of prompts that a pipeline writes."""
    record = None
    with contextlib.closing(read(pipeline, **options)) as records:
        for record in records:
            if (kind := record.fields.get("kind")) != "prompts" or not record.tensors:
                raise RecordError(
                    f"the pipeline writes a record of the kind '{kind}', not a block of prompts; "
                    "use iclab.rows or iclab.read"
                )
            yield record
    if record is None:
        raise RecordError("the pipeline writes no prompts; is its file empty, or has it an -o?")


def as_prompts(block: Record) -> Prompts:
    """Without their place in the run, blocks can be dropped or reordered and then fed back."""
    fields = {name: v for name, v in block.fields.items() if name not in ("first", "total")}
    return Prompts(block.tensors, fields)


def _in_batches(blocks: Iterable[Prompts], batch: int) -> Iterator[Prompts]:
    parts: list[Prompts] = []
    held = 0
    for block in blocks:
        if parts and _layout(block) != _layout(parts[0]):
            yield _joined(parts)
            parts, held = [], 0
        begin = 0
        while begin < block.count:
            parts.append(block.slice(begin, begin + batch - held))
            begin += parts[-1].count
            held += parts[-1].count
            if held == batch:
                yield _joined(parts)
                parts, held = [], 0
    if parts:
        yield _joined(parts)


def _layout(block: Prompts) -> object:
    return block.fields, {name: (array.shape[1:], array.dtype) for name, array in block.items()}


def _joined(parts: list[Prompts]) -> Prompts:
    if len(parts) == 1:
        return parts[0]
    return parts[0] | {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
