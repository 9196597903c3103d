"""How many cores a training step could use: its work over its critical path, from timed jobs.

One thread runs the jobs of a pool of 48 in turn. So the figure leaves out what real threads lose
to each other: waking, and sharing the caches and the memory's bandwidth.
"""

import tempfile
from pathlib import Path
from statistics import median

from timing import measure
from workloads import WORKLOADS

HEADING = f"{'':<14}{'work, ms':>10}{'path, ms':>10}{'ratio':>7}{'target':>7}"
TARGETS = {"gpt2-small": 24, "gpt2-standard": 40}


def report_line(name: str, program: Path) -> str:
    work = WORKLOADS[name]
    with tempfile.TemporaryDirectory() as folder:
        output = measure(
            f"gen-task {work.task} --count {work.batch} -o {folder}/prompts &&"
            f" train {folder}/prompts {work.train} --steps 0 -o {folder}/model &&"
            f" {{time}} {program} {folder}/model {folder}/prompts"
        )[0]
    steps = [[float(word) for word in line.split()] for line in output.splitlines()]
    total, path = (1e3 * median(column) for column in zip(*steps, strict=True))
    line = f"{name:<14}{total:>10.4g}{path:>10.4g}{total / path:>7.1f}{TARGETS.get(name, ''):>7}"
    return line + ("" if total >= TARGETS.get(name, 0) * path else "  below target")
