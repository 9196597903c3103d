"""A pipeline's output as bytes or as records."""

import contextlib
import re
from collections.abc import Generator
from typing import Unpack

from iclab.errors import PipelineError
from iclab.pipeline import Options, open_pipeline
from iclab.records import Record, read_records


def run(pipeline: str, **options: Unpack[Options]) -> bytes:
    """Runs a bash pipeline to its end, and gives its output, which can be another's `input`."""
    pieces = []
    try:
        with open_pipeline(pipeline, **options) as output:
            if rb"\"total\":\"Infinity\"" in output.peek():
                raise ValueError("the prompts never end; give --count, or use iclab.prompts")
            while piece := output.read1(1 << 20):
                pieces.append(piece)
    except PipelineError as error:
        error.stdout = b"".join(pieces)
        raise
    return b"".join(pieces)


def read(pipeline: str, **options: Unpack[Options]) -> Generator[Record, None, None]:
    """The records that a pipeline writes, such as activations or models, as they come."""
    with contextlib.ExitStack() as stack:
        output = stack.enter_context(open_pipeline(pipeline, **options))
        if (start := output.peek()) and not _is_as_the_tools_write(start):
            # Prompts as text, indented JSON, gzip or .npz: the tools' own reader knows them all.
            converter = open_pipeline("cat-records", input=iter(output.read1, b""))
            output = stack.enter_context(converter)
        yield from read_records(output)


def _is_as_the_tools_write(start: bytes) -> bool:
    is_binary = start[8:].startswith(b'{"__metadata__":{"format":"pt","record":"{\\"kind')
    line = start.partition(b"\n")[0]
    is_row = line[:2] + line[-1:] == b'{"}' and not re.search(rb'"(x|X|tokens)" *: *\[', line)
    return is_binary or is_row
