"""Saying why a pipeline failed.

One failure often causes others: the next tool finds its input cut, and the one before loses its
reader. A tool writes its error before it closes its pipes, so the first error is the cause.
"""

import os
import re
import shutil
import signal
from collections.abc import Sequence

from iclab.messages import blames_its_input
from iclab.tools import search_path

READER_LEFT = 128 + signal.SIGPIPE
# The exit code of a shell that has reported a failure inside it.
REPORTED = 125
_MOST_LINES = 20


class PipelineError(RuntimeError):
    """A command failed, and this is its message. `stdout` is set by `run` and `rows`."""

    pipeline = ""
    codes: tuple[int, ...] = ()  # the exit code of each command in the line that failed first
    stderr = ""
    stdout = b""


def failure(pipeline: str, codes: Sequence[Sequence[int]], lines: Sequence[str]) -> PipelineError:
    """`codes` has the exit codes of every line that failed, and `lines` are those of stderr."""
    error = PipelineError(_cause(codes, [line for line in lines if ": warning: " not in line]))
    error.pipeline, error.codes, error.stderr = pipeline, tuple(codes[0]), "\n".join(lines)
    return error


def _cause(codes: Sequence[Sequence[int]], lines: Sequence[str]) -> str:
    if list(codes[0]) == [READER_LEFT]:
        return "a command lost its reader, so what follows && was not run; write ; instead"
    a_tool = shutil.which("gen-task", path=search_path())
    tools = os.listdir(os.path.dirname(a_tool)) if a_tool else []
    errors = [at for at, line in enumerate(lines) if _speaker(line) in tools]
    failed = sum(code not in (0, READER_LEFT, REPORTED) for line in codes for code in line)
    if errors and len(errors) >= failed:
        return lines[errors[0]]

    # Some other program failed, or a tool was killed. Whatever it said came before the errors.
    said = lines[: errors[0] + 1] if errors else lines
    said = [line for line in said[-_MOST_LINES:] if not blames_its_input(line)]
    if not said or any(code > 128 and code != READER_LEFT for code in codes[0]):
        said.append(_how_it_ended(codes[0]))
    elif any(line.startswith("BrokenPipeError") for line in said):
        said.append("the script's reader had all it needed; let the script exit quietly on SIGPIPE")
    elif not a_tool:
        said.append(
            "iclab's tools are not on PATH; add build/bin to it, or pip install iclab's folder"
        )
    return "\n".join(said)


def _speaker(line: str) -> str | None:
    """The program whose error this line seems to be."""
    named = re.match(r"([\w-]+): (?!waiting for )", line)
    return named[1] if named else None


def _how_it_ended(codes: Sequence[int]) -> str:
    place, code = next((at, c) for at, c in enumerate(codes, 1) if c not in (0, READER_LEFT))
    command = f"command {place} of {len(codes)}" if len(codes) > 1 else "a command"
    if code - 128 in list(signal.Signals):
        return f"{command} was ended by {signal.Signals(code - 128).name}"
    return f"{command} exited with code {code}"
