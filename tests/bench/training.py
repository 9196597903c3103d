"""A training step beside every peer, alternating in one run.

Our time is the wall time of a pipeline of several seconds, start-up and sampling included. The
peers' leaves out compiling and drawing data. Each figure is the median over the rounds. A peer
can run at two speeds on one machine, so "least" is the ratio to the best single run of any peer.
The peak of a shared machine moves too, so it is the best of those measured before each of our runs.
"""

import json
import statistics
import subprocess
import sys
from pathlib import Path

import peers
from timing import SECONDS, Timing, measure, steps_to_fill, time_ours
from workloads import TARGETS, WORKLOADS

HEADING = (
    "ms per step   "
    + "".join(f"{name:>14}" for name in ["iclab", *peers.PEERS])
    + "  ratio  least target   peak of GFLOP/s    MB  peer MB"
)


def time_peer(name: str, peer: str) -> Timing:
    output, _, megabytes = measure(
        f"{{time}} {sys.executable} {peers.__file__} {name} {peer} --seconds {SECONDS}"
    )
    return Timing(json.loads(output)["ms_per_step"], megabytes)


def median(timings: list[Timing]) -> Timing:
    return Timing(
        statistics.median(t.ms_per_step for t in timings), max(t.megabytes for t in timings)
    )


def report_line(name: str, rounds: int, peak_program: Path) -> str:
    work, target = WORKLOADS[name], TARGETS[name]
    steps = steps_to_fill(work)
    our_runs: list[Timing] = []
    peer_runs: dict[str, list[Timing]] = {peer: [] for peer in peers.PEERS}
    peak_flops = 0.0
    for _ in range(rounds):
        for peer, runs in peer_runs.items():
            peak_flops = max(peak_flops, float(subprocess.check_output([peak_program])))
            our_runs.append(time_ours(work, steps))
            runs.append(time_peer(name, peer))
    ours, theirs = median(our_runs), [median(runs) for runs in peer_runs.values()]
    fastest = min(theirs, key=lambda timing: timing.ms_per_step)
    ratio = fastest.ms_per_step / ours.ms_per_step
    least = min(run.ms_per_step for runs in peer_runs.values() for run in runs) / ours.ms_per_step
    return (
        f"{name:<14}"
        + "".join(f"{t.ms_per_step:>14.4g}" for t in [ours, *theirs])
        + f"{ratio:>7.2f}{least:>7.2f}{target:>7}"
        + f"{work.flops / peak_flops / ours.ms_per_step * 1e3:>7.0%}"
        + f"{peak_flops / 1e9:>11.0f}{ours.megabytes:>6.0f}{fastest.megabytes:>9.0f}"
        + ("" if ratio >= target else "  below target")
    )
