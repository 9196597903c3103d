"""Timing whole pipelines, start-up and sampling included."""

import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

from workloads import Workload

SECONDS = 3


@dataclass(frozen=True)
class Timing:
    ms_per_step: float
    megabytes: float


def measure(command: str) -> tuple[str, float, float]:
    """Its output, its seconds, and the peak megabytes of the part that follows {time}."""
    with tempfile.NamedTemporaryFile("r") as memory:
        line = command.format(time=f"env time -f %M -o {memory.name}")
        began = time.perf_counter()
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", line], capture_output=True, text=True
        )
        seconds = time.perf_counter() - began
        if done.returncode != 0:
            sys.exit(f"{line}\n{done.stderr}")
        return done.stdout, seconds, int(memory.read()) * 1024 / 1e6


def time_ours(work: Workload, steps: int) -> Timing:
    _, seconds, megabytes = measure(
        f"gen-task {work.task} | {{time}} train {work.train} --steps {steps} -o /dev/null"
    )
    return Timing(1e3 * seconds / steps, megabytes)


def steps_to_fill(work: Workload, seconds: float = SECONDS) -> int:
    steps = 1
    while (ms := time_ours(work, steps).ms_per_step) * steps < 100 * seconds:
        steps *= 4
    return max(3, round(1e3 * seconds / ms))
