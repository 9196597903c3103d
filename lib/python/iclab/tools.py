"""Finding the tools, and starting one as a command of the Python environment."""

import os
import signal
import sys

import iclab


def search_path() -> str:
    """PATH, with the tools that pip installed first, and a wheel's own make and jq last."""
    folders = os.get_exec_path()
    # A notebook's kernel runs without its environment activated, yet `python3` should be its own.
    if (interpreters := os.path.dirname(sys.executable)) not in folders:
        folders.insert(0, interpreters)
    if installed := _installed():
        folders = [f"{installed}/tools", *folders, f"{installed}/helpers"]
    return os.pathsep.join(folders)


def main() -> None:
    """The entry point of every command: becomes the tool whose name it was called by."""
    tool = f"{_installed()}/tools/{os.path.basename(sys.argv[0])}"
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execve(tool, [tool, *sys.argv[1:]], os.environ | {"PATH": search_path()})


def _installed() -> str | None:
    """What CMake added to the package. A source tree has no such folder."""
    folders = (f"{package}/installed" for package in iclab.__path__)
    return next(filter(os.path.isdir, folders), None)
