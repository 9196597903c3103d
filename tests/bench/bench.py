"""Time the whole `gen-task | train` pipeline beside every peer, alternating in one run.

Our time is the wall time of a pipeline of several seconds, start-up and sampling included. The
peers' leaves out compiling and drawing data. Each figure is the median over the rounds.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import bert
import modifications
import peers

SECONDS = 3
SCORING_WORKLOADS, SCORING_TARGET = ("linear", "gpt2-tiny"), 1.5
PROBING_TARGET = 3  # forward passes
DIAGRAM_TARGET = 60  # core-hours; the authors' code takes 1,640


@dataclass(frozen=True)
class Workload:
    task: str
    train: str
    target: float  # times faster than the fastest peer
    multiply_adds: int  # of the peers' forward pass, for one prompt


def gpt2_multiply_adds(layers: int, width: int, tokens: int) -> int:
    return layers * tokens * (12 * width * width + 2 * tokens * width)


WORKLOADS = {
    "counting": Workload(
        "histogram --alphabet 32 --length 10",
        "--arch counting --mixing dot --softmax --width 32 --mlp-width 32 --batch 32",
        2.5,
        10 * 32 * (3 * 32 + 11 + 2 * 10),
    ),
    "lsa": Workload(
        "linear-regression --dim 5 --examples 20",
        "--arch lsa --layers 3 --batch 1024",
        3,
        10 * 6**3 + 3 * 6**2 + 20 * 6**2 // 3,
    ),  # the first Gram matrix has no backward pass
    "linear": Workload(
        "linear-regression --dim 8 --examples 6 --queries 4",
        "--arch linear --layers 4 --heads 8 --width 64 --batch 64",
        2,
        4 * (2 * (10 + 6) * 64 * 64 + 2 * 10 * 6 * 64),
    ),
    "gpt2-tiny": Workload(
        "linear-regression --dim 5 --examples 10",
        "--arch gpt2 --layers 3 --heads 2 --width 64 --batch 64",
        1.6,
        gpt2_multiply_adds(3, 64, 22),
    ),
    "gpt2-small": Workload(
        "linear-regression --dim 20 --examples 40",
        "--arch gpt2 --layers 6 --heads 4 --width 128 --batch 64",
        1.1,
        gpt2_multiply_adds(6, 128, 82),
    ),
}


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


def time_peer(name: str, peer: str) -> Timing:
    output, _, megabytes = measure(
        f"{{time}} {sys.executable} {peers.__file__} {name} {peer} --seconds {SECONDS}"
    )
    return Timing(json.loads(output)["ms_per_step"], megabytes)


def steps_to_fill_the_time(work: Workload) -> int:
    steps = 2
    while (ms := time_ours(work, steps).ms_per_step) * steps < 300:
        steps *= 4
    return max(8, round(1e3 * SECONDS / ms))


def median(timings: list[Timing]) -> Timing:
    return Timing(
        statistics.median(t.ms_per_step for t in timings), max(t.megabytes for t in timings)
    )


def report_line(name: str, rounds: int, peak_flops: float) -> str:
    work = WORKLOADS[name]
    steps = steps_to_fill_the_time(work)
    our_runs: list[Timing] = []
    peer_runs: dict[str, list[Timing]] = {peer: [] for peer in peers.PEERS}
    for _ in range(rounds):
        for peer, runs in peer_runs.items():
            our_runs.append(time_ours(work, steps))
            runs.append(time_peer(name, peer))
    ours, theirs = median(our_runs), [median(runs) for runs in peer_runs.values()]
    fastest = min(theirs, key=lambda timing: timing.ms_per_step)
    ratio = fastest.ms_per_step / ours.ms_per_step
    flops = 2 * 3 * work.multiply_adds * peers.WORKLOADS[name].batch  # backward is twice forward
    return (
        f"{name:<11}"
        + "".join(f"{t.ms_per_step:>14.4g}" for t in [ours, *theirs])
        + f"{ratio:>7.2f}{work.target:>7}{flops / peak_flops / ours.ms_per_step * 1e3:>7.0%}"
        + f"{ours.megabytes:>6.0f}{fastest.megabytes:>9.0f}"
        + ("" if ratio >= work.target else "  below target")
    )


def scoring_line(name: str, rounds: int) -> str:
    """Paired scoring with a head of the first layer masked, which is two whole forward passes."""
    work, batch = WORKLOADS[name], peers.WORKLOADS[name].batch
    batches = steps_to_fill_the_time(work)
    scorer = Path(__file__).with_name("forward_peer.py")
    ours: list[float] = []
    theirs: list[float] = []
    for _ in range(rounds):
        _, seconds, _ = measure(
            f"gen-task {work.task} | train {work.train} --steps 0 | "
            f"{{time}} eval-risk --held-out --count {batches * batch} --mask-head 0.0"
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


def main() -> None:
    choices = [*WORKLOADS, "scoring", "probing", "diagram", "modifications", "bert"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(choices)}; default all")
    parser.add_argument("--rounds", type=int, help="default 3, and 1 for bert")
    args = parser.parse_args()
    if unknown := set(args.workloads) - set(choices):
        parser.error(f"unknown workload {unknown.pop()}; valid: {', '.join(choices)}")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    peak_flops = float(subprocess.check_output([args.build / "tests" / "peak-flops"]))
    print(
        subprocess.check_output(["train", "--version"], text=True).strip()
        + f", {len(os.sched_getaffinity(0))} cores, peak {peak_flops / 1e9:.0f} GFLOP/s"
    )
    rounds = args.rounds or 3
    chosen = args.workloads or choices
    if training := [name for name in chosen if name in WORKLOADS]:
        columns = "".join(f"{name:>14}" for name in ["iclab", *peers.PEERS])
        print(f"ms per step{columns}  ratio target   peak    MB  peer MB", flush=True)
        for name in training:
            print(report_line(name, rounds, peak_flops), flush=True)
    if "scoring" in chosen:
        print(f"ms per pass{'with hooks':>14}{'best PyTorch':>14}  ratio target", flush=True)
        for name in SCORING_WORKLOADS:
            print(scoring_line(name, rounds), flush=True)
    if "probing" in chosen:
        print(probing_line(rounds), flush=True)
    if "diagram" in chosen:
        print(diagram_line(), flush=True)
    if "modifications" in chosen:
        print(modifications.report_lines(rounds), flush=True)
    if "bert" in chosen:
        print(bert.report_line(os.environ.get("GLUE"), args.rounds or 1))


if __name__ == "__main__":
    main()
