"""Reading and writing records: safetensors files and lines of JSON, end to end in one stream."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BufferedIOBase
from typing import Any

import numpy as np
from numpy.typing import NDArray

# NumPy has no bfloat16, so BF16 is read as its bits and then widened.
_DTYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype(bool),
    **{f"F{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
    **{f"I{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"U{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
}
_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
_MAX_HEADER_BYTES = 16 << 20


@dataclass
class Record:
    """A JSON object, and the arrays that go with it. A row has no arrays."""

    fields: dict[str, Any] = field(default_factory=dict)
    tensors: dict[str, NDArray[Any]] = field(default_factory=dict)
    bfloat16: set[str] = field(default_factory=set)  # float32 tensors that are BF16 in the file


class RecordError(ValueError):
    """A stream is cut, or holds something other than records."""


def read_records(stream: BufferedIOBase) -> Iterator[Record]:
    """The records of a binary file or pipe, one at a time. A line of text is all fields."""
    start = b""
    while start := start + stream.read(8 - len(start)):
        if start[4:] == bytes(4):
            yield _read_binary(stream, int.from_bytes(start, "little"))
            start = b""
            continue
        line, ended, start = start.partition(b"\n")
        if not ended:
            line += stream.readline(_MAX_HEADER_BYTES)
        if line.strip():
            yield Record(_parse_object(line))


def write_record(stream: BufferedIOBase, record: Record) -> None:
    """Writes one safetensors file. The arrays may have any layout and byte order."""
    stream.writelines(encode_record(record))


def encode_record(record: Record) -> list[bytes | memoryview]:
    """That file in pieces, which share the memory of the arrays where they can."""
    arrays = {name: _as_stored(name, array) for name, array in record.tensors.items()}
    for name in record.bfloat16 & arrays.keys():
        arrays[name] = (arrays[name].view(np.uint32) >> 16).astype(np.uint16)
    # Wide types come first, so that every tensor is aligned for readers that map the file.
    order = sorted(arrays, key=lambda name: (-arrays[name].itemsize, name))
    fields = json.dumps(record.fields, allow_nan=False)
    header: dict[str, Any] = {"__metadata__": {"format": "pt", "record": fields}}
    offset = 0
    for name in order:
        array = arrays[name]
        place = [offset, offset := offset + array.nbytes]
        dtype = "BF16" if name in record.bfloat16 else _NAMES[array.dtype]
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": place}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return [len(text).to_bytes(8, "little") + text, *(_bytes_of(arrays[name]) for name in order)]


def _bytes_of(array: NDArray[Any]) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def _as_stored(name: str, array: NDArray[Any]) -> NDArray[Any]:
    dtype = array.dtype.newbyteorder("<")
    if dtype not in _NAMES:
        raise TypeError(f"'{name}' holds {array.dtype}; a record holds real numbers and booleans")
    return np.asarray(array, dtype, order="C")


def _parse_object(text: bytes | str) -> dict[str, Any]:
    try:
        parsed = json.loads(text)
    except ValueError:
        parsed = None
    if not isinstance(parsed, dict):
        raise RecordError(f"this is not a record: {text[:60]!r}")
    return parsed


def _read_exactly(stream: BufferedIOBase, to: memoryview) -> None:
    if stream.readinto(to) < len(to):
        raise RecordError("the stream is cut inside a record; did its writer fail?")


def _read_binary(stream: BufferedIOBase, header_bytes: int) -> Record:
    if header_bytes > _MAX_HEADER_BYTES:
        raise RecordError(f"a header of {header_bytes} bytes is over the limit of 16 MiB")
    text = bytearray(header_bytes)
    _read_exactly(stream, memoryview(text))
    header = _parse_object(bytes(text))
    record = Record(_parse_object(header.pop("__metadata__", {}).get("record", "{}")))
    offset = 0
    for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        dtype = "U16" if entry["dtype"] == "BF16" else entry["dtype"]
        if dtype not in _DTYPES:
            raise RecordError(f"the tensor '{name}' holds {dtype}, which is not read")
        array = np.empty(entry["shape"], _DTYPES[dtype])
        if entry["data_offsets"] != [offset, offset := offset + array.nbytes]:
            raise RecordError(f"the header is damaged: '{name}' does not fill its bytes")
        _read_exactly(stream, _bytes_of(array))
        if entry["dtype"] == "BF16":
            array = (array.astype(np.uint32) << 16).view(np.float32)
            record.bfloat16.add(name)
        record.tensors[name] = array
    return record
