"""Figures that a notebook shows inline."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

from iclab.outputs import run
from iclab.pipeline import Options


@dataclass(frozen=True)
class Figure:
    svg: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        if Path(path).suffix.lower() != ".svg":
            raise ValueError(f"{path}: a figure is an .svg file; rsvg-convert makes a PNG or PDF")
        Path(path).write_text(self.svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg


def figure(pipeline: str = "plot-results", **options: Unpack[Options]) -> Figure:
    """The figure of a pipeline that ends in plot-results.

    figure("plot-results --x model.layers", input=risks)
    """
    output = run(pipeline, **options)
    if not output.startswith((b"<svg", b"<?xml")):
        raise ValueError("the pipeline writes no figure; end it with plot-results, without -o")
    return Figure(output.decode())
