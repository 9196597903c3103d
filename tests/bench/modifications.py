"""The cost of a training step of one block with each modification, over that of a plain block."""

import statistics
import subprocess
import time
from itertools import pairwise

TARGET, STEPS = 2, 4
BLOCK = "--arch gpt2 --layers 1 --width 768 --heads 12 --mask full --batch 2"
MODIFICATIONS = (
    "--alpha 0.1",
    "--alpha 0.1 --alpha-form dual",
    "--augment values",
    "--augment both",
    "--augment both --augment-form serial",
    "--negatives 0.2",
    "--negatives 0.2 --negatives-form dual",
)


def seconds_per_step(flags: str) -> float:
    """The median time between the rows of the log, which leaves out start-up and the first step."""
    command = (
        "gen-task sorting --alphabet 8 --length 512 | "
        f"train {BLOCK} {flags} --steps {STEPS} --log - -o /dev/null"
    )
    with subprocess.Popen(["bash", "-c", command], stdout=subprocess.PIPE) as run:
        assert run.stdout
        times = [time.perf_counter() for _ in run.stdout]
    if run.returncode != 0:
        raise SystemExit(command)
    return statistics.median(after - before for before, after in pairwise(times))


def report_lines(rounds: int) -> str:
    lines = ["a block of width 768 on 512 tokens, over a plain one:"]
    for flags in MODIFICATIONS:
        ratio = statistics.median(
            seconds_per_step(flags) / seconds_per_step("") for _ in range(rounds)
        )
        lines.append(f"  {flags:<40}{ratio:>5.2f}" + ("" if ratio <= TARGET else "  above target"))
    return "\n".join(lines)
