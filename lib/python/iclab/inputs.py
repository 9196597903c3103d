"""Turning Python's data into the bytes that a pipeline reads."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from iclab.records import Record, encode_record

Input: TypeAlias = bytes | str | Record | Mapping[str, Any] | Iterable[Any]

_BLOCK_AXES = {"x": 3, "X": 3, "tokens": 2}


def encode(data: Input) -> Iterator[bytes | memoryview]:
    """The data in pieces. A generator is asked for its next item only when these are used up."""
    if isinstance(data, bytes):
        yield data
    elif isinstance(data, str):
        yield data.encode()
    elif isinstance(data, Record):
        yield from encode_record(data)
    elif isinstance(data, Mapping):
        yield from _encode_mapping({**getattr(data, "fields", {}), **data})
    elif _is_instance(data, "pandas", "DataFrame"):
        yield from map(_line, _rows_of(data))
    elif _is_array(data):
        yield from encode_record(Record({}, {"array": as_array(data)}))
    elif isinstance(data, Iterable):
        items: Iterable[Any] = data
        for item in items:
            yield from encode(item)
    else:
        raise TypeError(
            "an input is a dict of arrays, a DataFrame, text, bytes or a generator of these, "
            f"not {type(data).__name__}"
        )


def as_array(value: Any) -> NDArray[Any]:
    """Also takes a tensor of PyTorch, on any device and with or without a gradient."""
    if _is_instance(value, "torch", "Tensor"):
        is_bfloat16 = value.dtype == sys.modules["torch"].bfloat16
        value = (value.float() if is_bfloat16 else value).numpy(force=True)
    return np.asarray(value)


def _is_instance(value: object, module: str, name: str) -> bool:
    """Without importing the module: if nobody has, then nothing is of its types."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def _is_array(value: object) -> bool:
    return hasattr(value, "__array__") and getattr(value, "ndim", 0) > 0


def _axes(value: Any) -> int:
    if isinstance(value, list | tuple):
        return 1 + (_axes(value[0]) if value else 0)
    return int(getattr(value, "ndim", 0))


def _encode_mapping(items: dict[str, Any]) -> Iterator[bytes | memoryview]:
    """A block of prompts, or other arrays, make a binary record; one prompt or a row, a line."""
    inputs = next((name for name in _BLOCK_AXES if _axes(items.get(name)) > 0), None)
    is_block = inputs is not None and _axes(items[inputs]) >= _BLOCK_AXES[inputs]
    if not is_block and (inputs is not None or not any(map(_is_array, items.values()))):
        yield _line(items)
        return
    record = Record()
    for name, value in items.items():
        are_names = isinstance(value, list | tuple) and all(isinstance(v, str) for v in value)
        if _axes(value) == 0 or are_names:
            record.fields[name] = json.loads(_line(value))
            continue
        try:
            record.tensors[name] = as_array(value)
        except ValueError as error:
            raise ValueError(f"'{name}' is ragged; pad it, or give one prompt at a time") from error
    yield from encode_record(record)


def _line(value: object) -> bytes:
    return json.dumps(value, default=_as_plain).encode() + b"\n"


def _as_plain(value: object) -> Any:
    if not hasattr(value, "__array__") or (array := as_array(value)).dtype.kind not in "biufU":
        raise TypeError(f"a record holds real numbers and text, not {type(value).__name__}")
    return array.tolist()


def _rows_of(frame: Any) -> Iterator[dict[str, Any]]:
    """Undoes what `rows` does: empty cells are left out, and model.width goes back into model."""
    if any(frame.index.names):
        frame = frame.reset_index()  # as after groupby
    for cells, present in zip(frame.to_dict("records"), frame.notna().to_numpy(), strict=True):
        row: dict[str, Any] = {}
        for (column, value), is_present in zip(cells.items(), present, strict=True):
            outer, dot, inner = str(column).partition(".")
            if is_present and dot and outer in ("model", "task") and outer not in cells:
                row.setdefault(outer, {})[inner] = value
            elif is_present:
                row[str(column)] = value
        yield row
