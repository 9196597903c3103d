"""Running a pipeline in bash, as a file that gives its output.

There are no threads. Reading also feeds the input and passes stderr on, so a generator runs in
the caller's thread, and its errors and interrupts reach the caller as they are.
"""

import contextlib
import fcntl
import io
import os
import selectors
import signal
import subprocess
import time
import tty
import weakref
from collections.abc import Container, Iterator
from typing import TYPE_CHECKING, TypedDict, Unpack

from iclab.errors import READER_LEFT, REPORTED, failure
from iclab.inputs import Input, encode
from iclab.messages import Messages, is_watched
from iclab.tools import search_path

if TYPE_CHECKING:
    from _typeshed import StrPath, WriteableBuffer

# This is `set -e`, except that a command may lose its reader, as before `head`. The exit codes of
# every line that does not succeed go to the descriptor `iclab_report`.
_PRELUDE = f"""set -E -o pipefail
iclab_check() {{
  echo "$@" >&$iclab_report
  local code
  for code; do ((code == 0 || code == {READER_LEFT})) || exit {REPORTED}; done
}}
trap 'iclab_check "${{PIPESTATUS[@]}}"' ERR
shift
"""
# The first process of the group. Its input ends when Python does, however that happens.
_WATCHDOG = "read -r; kill -TERM 0"
_PIPE_BYTES = 1 << 20
_SECONDS_TO_SAVE = 30  # for a checkpoint, between SIGTERM and SIGKILL


class Options(TypedDict, total=False):
    """What every function that runs a pipeline takes."""

    input: Input | None  # what its first command reads
    cwd: "StrPath | None"
    progress: bool  # unset, bars are shown in a terminal or a notebook


@contextlib.contextmanager
def open_pipeline(pipeline: str, **options: Unpack[Options]) -> Iterator[io.BufferedReader]:
    """Reading to the end raises if a command failed. Leaving earlier ends every process."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unknown option '{unknown.pop()}'; valid: input, cwd, progress")
    with _Output() as output:
        output.start(pipeline, options)
        yield io.BufferedReader(output)


class _Output(io.RawIOBase):
    def __init__(self) -> None:
        self._files = contextlib.ExitStack()
        self._selector = self._files.enter_context(selectors.PollSelector())
        self._processes: list[subprocess.Popen[bytes]] = []  # the watchdog, and then bash
        self._messages = Messages()
        self._reports = b""
        self._unsent = memoryview(b"")

    def start(self, pipeline: str, options: Options) -> None:
        self._pipeline = pipeline
        data = options.get("input")
        self._input = encode(() if data is None else data)
        with contextlib.ExitStack() as theirs:
            lifeline, self._lifeline = self._pipe(theirs, self._files)
            stdin, self._stdin = self._pipe(theirs, self._files)
            self._stdout, stdout = self._pipe(self._files, theirs)
            self._report, report = self._pipe(self._files, theirs)
            # The tools draw their progress only on a terminal.
            is_terminal = options.get("progress", is_watched())
            self._stderr, stderr = self._pipe(self._files, theirs, is_terminal)
            for stream in (stdin, stdout):
                with contextlib.suppress(OSError):  # past the user's quota, it stays small
                    fcntl.fcntl(stream, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
            os.set_blocking(self._stdin.fileno(), False)
            self._selector.register(self._stdin, selectors.EVENT_WRITE)
            for stream in (self._stdout, self._stderr, self._report):
                self._selector.register(stream, selectors.EVENT_READ)
            _open_outputs.add(self)

            watchdog = subprocess.Popen(["bash", "-c", _WATCHDOG], stdin=lifeline, process_group=0)
            self._processes.append(watchdog)
            # A high number leaves the low ones, such as 3 and 9, to the pipeline's redirections.
            descriptor = fcntl.fcntl(report, fcntl.F_DUPFD_CLOEXEC, 100)
            theirs.callback(os.close, descriptor)
            prelude = f"iclab_report={descriptor}; {_PRELUDE}"
            shell = subprocess.Popen(
                [
                    "bash",
                    "-c",
                    f'eval "$1"; {pipeline}',
                    "bash",
                    prelude,
                ],  # lines keep their numbers
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                pass_fds=[descriptor],
                cwd=options.get("cwd"),
                env=os.environ | {"PATH": search_path()},
                process_group=watchdog.pid,
            )
            self._processes.append(shell)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        while self._is_running():
            ready = [key.fileobj for key, _ in self._selector.select()]
            self._listen(ready)
            if self._stdout in ready:
                if count := self._stdout.readinto(buffer):
                    return count
                self._selector.unregister(self._stdout)
            if self._stdin in ready:
                self._feed()
        self._messages.finish()
        self._check(self._processes[-1].wait())
        return 0

    def close(self) -> None:
        """Stdin closes last, so that no tool takes a failed generator for a finished one."""
        with self._files:
            super().close()
            if not self._processes:
                return
            processes, self._processes = self._processes, []
            try:
                os.killpg(processes[0].pid, signal.SIGTERM)
                self._wait_for_stop()
            finally:  # a second interrupt comes straight here
                os.killpg(processes[0].pid, signal.SIGKILL)
                for process in processes:
                    process.wait()

    def disown(self) -> None:
        """For a forked child, whose copies of the pipes would keep them open."""
        self._processes = []
        self.close()

    @staticmethod
    def _pipe(
        reader: contextlib.ExitStack, writer: contextlib.ExitStack, is_terminal: bool = False
    ) -> tuple[io.FileIO, io.FileIO]:
        """The two ends, each of which is closed with its stack."""
        source, sink = os.openpty() if is_terminal else os.pipe()
        if is_terminal:
            tty.setraw(sink)
        return reader.enter_context(io.FileIO(source)), writer.enter_context(io.FileIO(sink, "w"))

    def _is_running(self) -> bool:
        """Every process inherits the report's pipe, so it ends only when all of them have."""
        return any(key.fileobj is not self._stdin for key in self._selector.get_map().values())

    def _listen(self, ready: Container[object]) -> None:
        if self._stderr in ready:
            self._messages.add(self._take(self._stderr))
        if self._report in ready:
            self._reports += self._take(self._report)

    def _take(self, stream: io.FileIO) -> bytes:
        data = b""
        with contextlib.suppress(OSError):  # a terminal ends with EIO
            data = stream.read(1 << 16)
        if not data:
            self._selector.unregister(stream)
        return data

    def _feed(self) -> None:
        if not self._unsent:
            piece = next(self._input, None)
            if piece is None:
                return self._end_input()
            self._unsent = memoryview(piece)
        try:
            self._unsent = self._unsent[self._stdin.write(self._unsent) or 0 :]
        except BrokenPipeError:  # the reader has all that it needs
            self._end_input()

    def _end_input(self) -> None:
        self._selector.unregister(self._stdin)
        self._stdin.close()

    def _wait_for_stop(self) -> None:
        if not self._stdin.closed:
            self._selector.unregister(self._stdin)
        deadline = time.monotonic() + _SECONDS_TO_SAVE
        while self._is_running() and (left := deadline - time.monotonic()) > 0:
            ready = [key.fileobj for key, _ in self._selector.select(left)]
            self._listen(ready)
            if self._stdout in ready:
                self._take(self._stdout)
        self._messages.finish()

    def _check(self, code: int) -> None:
        reports = [[int(word) for word in line.split()] for line in self._reports.splitlines()]
        failed = [codes for codes in reports if set(codes) - {0, READER_LEFT}]
        if not failed and code != 0 and not (code == READER_LEFT and reports):
            failed = [[code if code > 0 else 128 - code]]  # bash reports nothing before &&
        if failed:
            raise failure(self._pipeline, failed, self._messages.lines)


def _disown_all() -> None:
    for output in list(_open_outputs):
        output.disown()


_open_outputs: weakref.WeakSet[_Output] = weakref.WeakSet()
os.register_at_fork(after_in_child=_disown_all)
