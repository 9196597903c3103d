"""Streaming prompts into Python with iclab.prompts, beside drawing them there with NumPy.

Both sides give x, y, y_clean and w in float32. Ours includes starting gen-task. NumPy draws a
whole batch in each call, with its fastest generator.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[2] / "lib/python"))
import iclab  # noqa: E402

BATCHES, NOISE, TARGET = (64, 1024), 0.1, 1
NORMALS = 50_000_000  # in each timing


@dataclass(frozen=True)
class Task:
    dim: int
    examples: int
    queries: int
    sparsity: int | None = None

    @property
    def name(self) -> str:
        return "sparse-regression" if self.sparsity else "linear-regression"

    def streamed(self, count: int, batch: int) -> Iterator[dict[str, Any]]:
        sizes = f"--dim {self.dim} --examples {self.examples} --queries {self.queries}"
        sparse = f"--sparsity {self.sparsity}" if self.sparsity else ""
        command = f"gen-task {self.name} {sizes} {sparse} --noise {NOISE} --count {count}"
        return iclab.prompts(command, batch)

    def drawn(self, count: int, batch: int) -> Iterator[dict[str, Any]]:
        rng = np.random.Generator(np.random.SFC64(0))
        points, rows = self.examples + self.queries, np.arange(batch)[:, None]
        for _ in range(count // batch):
            x = rng.standard_normal((batch, points, self.dim), np.float32)
            if self.sparsity:
                support = rng.random((batch, self.dim), np.float32).argsort()[:, : self.sparsity]
                w = np.zeros((batch, self.dim), np.float32)
                w[rows, support] = rng.standard_normal(support.shape, np.float32)
            else:
                w = rng.standard_normal((batch, self.dim), np.float32)
            y_clean = np.einsum("bnd,bd->bn", x, w)
            y = y_clean + NOISE * rng.standard_normal((batch, points), np.float32)
            yield {"x": x, "y": y, "y_clean": y_clean, "w": w}


TASKS = (Task(20, 40, 1), Task(8, 6, 4, sparsity=2))  # those of Garg et al. and of the README


def seconds_of(
    source: Callable[[int, int], Iterator[dict[str, Any]]], count: int, batch: int
) -> tuple[float, float]:
    """On the clock, and of the processor with the children included."""
    began, used = time.perf_counter(), sum(os.times()[:4])
    assert sum(len(prompts["x"]) for prompts in source(count, batch)) == count
    return time.perf_counter() - began, sum(os.times()[:4]) - used


def report_line(task: Task, batch: int, rounds: int) -> str:
    count = NORMALS // (task.dim * (task.examples + task.queries)) // batch * batch
    sides = (task.streamed, task.drawn)
    runs = [[seconds_of(side, count, batch) for side in sides] for _ in range(rounds)]
    ours, theirs = (median(run[side][0] for run in runs) for side in (0, 1))
    by_processor = median(run[1][1] / run[0][1] for run in runs)
    return (
        f"streaming {task.name} in batches of {batch}: {count / ours:,.0f} prompts/s,"
        f" NumPy {count / theirs:,.0f}; ratio {theirs / ours:.2f} (target {TARGET}),"
        f" {by_processor:.2f} by processor time"
    ) + ("" if theirs / ours >= TARGET else "  below target")


def report_lines(rounds: int) -> str:
    return "\n".join(report_line(task, batch, rounds) for task in TASKS for batch in BATCHES)
