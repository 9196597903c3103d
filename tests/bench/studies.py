"""What a study spends outside one training step: scoring, probing, and a whole diagram."""

import os
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from timing import measure, steps_to_fill
from workloads import WORKLOADS

SCORING_WORKLOADS, SCORING_TARGET = ("linear", "gpt2-tiny"), 1.5
PROBING_TARGET = 3  # forward passes
DIAGRAM_TARGET = 60  # core-hours; the authors' code takes 1,640


def scoring_line(name: str, rounds: int) -> str:
    """Paired scoring with a head of the first layer masked, which is two whole forward passes."""
    work = WORKLOADS[name]
    batches = steps_to_fill(work)
    scorer = Path(__file__).with_name("forward_peer.py")
    ours: list[float] = []
    theirs: list[float] = []
    for _ in range(rounds):
        _, seconds, _ = measure(
            f"gen-task {work.task} | train {work.train} --steps 0 | "
            f"{{time}} eval-risk --held-out --count {batches * work.batch} --mask-head 0.0"
        )
        ours.append(1e3 * seconds / batches / 2)
        theirs.append(float(measure(f"{{time}} {sys.executable} {scorer} {name}")[0]))
    ratio = statistics.median(theirs) / statistics.median(ours)
    return (
        f"{name:<11}{statistics.median(ours):>14.4g}{statistics.median(theirs):>14.4g}"
        f"{ratio:>7.2f}{SCORING_TARGET:>7}" + ("" if ratio >= SCORING_TARGET else "  below target")
    )


def probing_line(rounds: int) -> str:
    """Every layer, kind of token and target, with the control, against one plain forward pass."""
    task = "representation --dim 4 --features 4 --examples 11"
    model = f"gen-task {task} | train --arch gpt2 --layers 6 --heads 4 --width 32 --steps 0"
    tools = {"plain": "eval-risk", "probe": "probe --target features --baseline bayes"}
    runs: dict[str, list[tuple[str, float, float]]] = {name: [] for name in tools}
    for _ in range(rounds):
        for name, tool in tools.items():
            runs[name].append(measure(f"{model} | {{time}} {tool} --held-out --count 100000"))
    plain, probe = (statistics.median(run[1] for run in runs[name]) for name in tools)
    return (
        f"probing 100,000 prompts: {probe:.1f} s, or {probe / plain:.2f} forward passes"
        f" (target {PROBING_TARGET}), in {max(run[2] for run in runs['probe']):.0f} MB"
        + ("" if probe <= PROBING_TARGET * plain else "  above target")
    )


def diagram_line() -> str:
    """The processor time of the counting paper's 5,880 runs, from a short run of every cell.

    Two run at once, as under `make -j`. Start-up is scaled up with the steps, so this errs high.
    """
    short, full, repeats = 1000, 156_500, 5
    sides = (1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64, 91, 128)
    commands = [
        f"gen-task histogram --count {32 * short} | {{time}} train --arch counting"
        f" --mixing {mixing} {softmax} --width {d} --mlp-width {p}"
        f" --steps {short} --threads 1 -o /dev/null"
        for mixing, softmax, d, p in product(("lin", "dot", "bos"), ("", "--softmax"), sides, sides)
    ]
    before = os.times()
    with ThreadPoolExecutor(2) as pool:
        megabytes = max(result[2] for result in pool.map(measure, commands))
    after = os.times()
    seconds = (after.children_user + after.children_system) - (
        before.children_user + before.children_system
    )
    hours = seconds * full / short * repeats / 3600
    return (
        f"counting diagram: {hours:.1f} core-hours for {repeats * len(commands)} runs"
        f" (target {DIAGRAM_TARGET}), at most {megabytes:.0f} MB a run"
        + ("" if hours <= DIAGRAM_TARGET else "  above target")
    )
