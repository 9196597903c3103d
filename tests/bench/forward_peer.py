"""Print the milliseconds of one forward pass of a workload's batch in PyTorch, without hooks.

It is the best of eager and compiled, and of one and eight batches at a time.
"""

import dataclasses
import statistics
import sys
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import peers
import torch


def torch_operations() -> peers.Ops:
    """The peers' own, which they hand to a workload's loss."""
    seen: list[peers.Ops] = []

    def loss(ops: peers.Ops, w: peers.Params, *_: Any) -> Any:
        seen.append(ops)
        return w["w"].sum()

    one = np.ones(1, "float32")
    peers.torch_steps(SimpleNamespace(loss=loss), {"w": one}, [(one, one)], False)()
    return seen[0]


def milliseconds(forward: Callable[..., Any], *arguments: Any) -> float:
    times: list[float] = []
    with torch.inference_mode():
        forward(*arguments)
        while len(times) < 3 or sum(times) < 1:
            began = time.perf_counter()
            float(forward(*arguments))
            times.append(time.perf_counter() - began)
    return 1e3 * statistics.median(times)


def main() -> None:
    peers.keep_freed_memory()
    work, rng, ops = peers.WORKLOADS[sys.argv[1]], np.random.default_rng(0), torch_operations()
    weights = {name: 0.02 * torch.randn(shape) for name, shape in work.shapes().items()}
    timings = []
    for batches in (1, 8):
        wide = dataclasses.replace(work, batch=batches * work.batch)
        x, y = map(torch.tensor, wide.data(rng))
        for forward in (wide.loss, torch.compile(wide.loss, dynamic=False)):
            timings.append(milliseconds(forward, ops, weights, x, y) / batches)
    print(min(timings))


if __name__ == "__main__":
    main()
