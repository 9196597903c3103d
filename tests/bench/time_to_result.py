"""The time until gpt2 has learned linear regression, with `--recipe fast` and with the defaults.

Learned means an error / d of 0.01 on new prompts of 2 d examples. The recipe's steps are doubled
until a run gets there. The defaults then get twice that run's time, with their schedule stretched
over it: if they have not learned by then, the recipe at least halves the time. The recipe was
chosen with seed 100 in 5 and 8 dimensions, which is not what runs here.
"""

import json
import math
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass

from timing import measure

GOAL, TARGET = 0.01, 2
DIMS = (5, 10)
STEPS = (2000, 4000, 8000)
HEADING = (
    f"{'d':>3}{'seed':>5}"
    + "".join(f"{name + ': steps':>18}{'s':>6}{'error / d':>18}" for name in ("fast", "defaults"))
    + "  time ratio"
)


@dataclass(frozen=True)
class Run:
    steps: int
    seconds: float
    error: float
    se: float

    def __str__(self) -> str:
        return f"{self.steps:>18}{self.seconds:>6.0f}{self.error:>9.4f} ± {self.se:.4f}"


def run(dim: int, seed: int, steps: int, options: str = "") -> Run:
    with tempfile.TemporaryDirectory() as folder:
        _, seconds, _ = measure(
            f"gen-task linear-regression --dim {dim} --examples {2 * dim} --seed {seed} |"
            f" {{time}} train --arch gpt2 {options} --steps {steps} --seed {seed} -o {folder}/model"
        )
        rows = measure(f"{{time}} eval-risk {folder}/model --held-out --at queries")[0]
    risk = next(row for row in map(json.loads, rows.splitlines()) if row["metric"] == "mse")
    return Run(steps, seconds, risk["value"] / dim, risk["se"] / dim)


def report_line(dim: int, seed: int) -> str:
    for steps in STEPS:
        fast = run(dim, seed, steps, "--recipe fast")
        if fast.error <= GOAL:
            break
    plain = run(dim, seed, 200)
    while plain.seconds < TARGET * fast.seconds:
        steps = math.ceil(1.1 * TARGET * fast.seconds / plain.seconds * plain.steps)
        plain = run(dim, seed, steps)
    line = f"{dim:>3}{seed:>5}{fast}{plain}{plain.seconds / fast.seconds:>12.1f}"
    return line + ("" if fast.error <= GOAL < plain.error else "  below target")


def report_lines(seeds: int) -> Iterator[str]:
    yield HEADING
    for dim in DIMS:
        for seed in range(1, seeds + 1):
            yield report_line(dim, seed)
