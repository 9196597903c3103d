"""Time the whole pipeline on a GPU beside the peers of peers_gpu.py, alternating in one run.

Our time includes start-up and sampling. The peers' leaves out compiling and drawing data.
"""

import argparse
import json
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from timing import measure
from workloads import WORKLOADS, Workload

PEERS = [("torch", "fp32"), ("torch", "tf32"), ("torch-graph", "tf32"), ("jax-scan", "tf32")]
SECONDS = 20  # long enough for CUDA's start-up not to matter


def our_seconds(work: Workload, steps: int) -> float:
    train = f"train {work.train} --steps {steps} --device cuda --math tf32 -o /dev/null"
    return measure(f"gen-task {work.task} | {{time}} {train}")[1]


def peer_ms(name: str, peer: str, math: str) -> float:
    program = Path(__file__).with_name("peers_gpu.py")
    printed = subprocess.check_output([sys.executable, program, name, peer, "--math", math])
    return float(json.loads(printed)["ms_per_step"])


def peers_ms(name: str) -> list[float]:
    """They compile side by side, and take turns on the GPU to be timed."""
    with ThreadPoolExecutor(len(PEERS)) as pool:
        return list(pool.map(lambda peer: peer_ms(name, *peer), PEERS))


def report_line(name: str, rounds: int) -> str:
    work = WORKLOADS[name]
    steps = 1000
    while (seconds := our_seconds(work, steps)) < SECONDS / 4:
        steps *= 4
    steps = round(steps * SECONDS / seconds)
    runs = [[1e3 * our_seconds(work, steps) / steps, *peers_ms(name)] for _ in range(rounds)]
    ours, *theirs = (statistics.median(times) for times in zip(*runs, strict=True))
    times = "".join(f"{ms:>18.4g}" for ms in [ours, *theirs])
    return f"{name:<14}{times}{min(theirs) / ours:>14.2f}{theirs[0] / ours:>12.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["gpt2-standard", "gpt2-small"])
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_intermixed_args()
    if unknown := set(args.workloads) - set(WORKLOADS):
        parser.error(f"unknown workload {unknown.pop()}; valid: {', '.join(WORKLOADS)}")
    names = "".join(f"{' '.join(peer):>18}" for peer in [("iclab", "tf32"), *PEERS])
    print(f"{'ms per step':<14}{names}{'over fastest':>14}{'over eager':>12}", flush=True)
    for name in args.workloads:
        print(report_line(name, args.rounds), flush=True)


if __name__ == "__main__":
    main()
