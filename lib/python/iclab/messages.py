"""A pipeline's stderr: passing it on, progress bars included, and keeping its end."""

import codecs
import re
import sys
from collections import deque

_ERASE = "\033[K"
_ESCAPE = re.compile(r"\033\[[0-9;]*[A-Za-z]")
_LINE_END = re.compile(r"([\r\n])")


def is_watched() -> bool:
    """Whether stderr is a terminal or a notebook, where a progress bar can redraw itself."""
    return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")


def blames_its_input(line: str) -> bool:
    """Whether this is a tool's complaint that the command before it stopped early."""
    return line.endswith(("did its writer fail?", "did the command that writes it fail?"))


class Messages:
    """Writes what it is given to sys.stderr. `lines` are the last whole ones, without any bar."""

    def __init__(self) -> None:
        self.lines: deque[str] = deque(maxlen=1000)
        self._decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
        self._unfinished = ""
        self._bar_width = 0

    def add(self, data: bytes) -> None:
        *parts, self._unfinished = _LINE_END.split(self._unfinished + self._decoder.decode(data))
        for text, end in zip(parts[::2], parts[1::2], strict=True):
            if end == "\n":
                # A bar ends by erasing the rest of its line, and another program may write next.
                self._say(_ESCAPE.sub("", text.rpartition(_ERASE)[2]))
            elif text:
                self._draw(text)
        if self._unfinished.endswith(_ERASE):
            self._draw(self._unfinished)
            self._unfinished = ""

    def finish(self) -> None:
        if self._unfinished:
            self.add(b"\n")
        self._draw("")

    def _say(self, line: str) -> None:
        self.lines.append(line)
        if not blames_its_input(line):  # it would only hide the cause
            self._draw("")
            print(line, file=sys.stderr, flush=True)

    def _draw(self, bar: str) -> None:
        """Notebooks know the carriage return but not the code for erasing, so spaces erase."""
        bar = _ESCAPE.sub("", bar)
        if bar or self._bar_width:
            text = "\r" + bar.ljust(self._bar_width) + ("" if bar else "\r")
            print(text, end="", file=sys.stderr, flush=True)
        self._bar_width = len(bar)
