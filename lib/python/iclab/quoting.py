"""Putting a Python value into a shell pipeline."""

import numbers
import os
import shlex
from collections.abc import Iterable

import numpy as np


def quote(value: object) -> str:
    """The value as one word of a pipeline, whatever it holds; a list gives a word for each item.

    rows(f"eval-risk {quote(path)} --held-out")
    """
    if isinstance(value, os.PathLike):
        path = os.fsdecode(value)
        return shlex.quote(f"./{path}" if path.startswith("-") else path)  # not an option
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, str | numbers.Real):
        return shlex.quote(str(value))
    if isinstance(value, Iterable) and not isinstance(value, bytes | dict):
        return " ".join(map(quote, value))
    raise TypeError(f"quote takes text, a path, a number or a list, not {type(value).__name__}")
