"""Time iclab on two cores, or on --cores, beside its peers and beside itself at other sizes."""

import argparse
import os
import subprocess
from pathlib import Path

import bert
import critical_path
import generation
import host_share
import inspection
import modifications
import recurrent
import streaming
import studies
import time_to_result
import training
from variations import VARIATIONS
from workloads import NEIGHBOURS, WORKLOADS


def main() -> None:
    others = ["scoring", "probing", "diagram", "modifications", "gpu-host", "bert"]
    others += ["generation", "streaming", "critical-path", "time-to-result"]
    choices = [*WORKLOADS, *VARIATIONS, *recurrent.ARCHS, *inspection.NAMES, *others]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(choices)}; default all")
    parser.add_argument("--rounds", type=int, help="default 3, and 1 for bert")
    parser.add_argument("--cores", type=int, default=2, help="for iclab and for the peers")
    args = parser.parse_intermixed_args()
    if unknown := set(args.workloads) - set(choices):
        parser.error(f"unknown workload {unknown.pop()}; valid: {', '.join(choices)}")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: args.cores])
    print(
        subprocess.check_output(["train", "--version"], text=True).strip()
        + f", {len(os.sched_getaffinity(0))} cores"
    )
    rounds = args.rounds or 3
    chosen = args.workloads or choices
    named = [name for name in chosen if name in WORKLOADS]
    if named:
        print(training.HEADING, flush=True)
    for name in named:
        print(training.report_line(name, rounds, args.build / "tests" / "peak-flops"), flush=True)
    for variation in (VARIATIONS[name] for name in chosen if name in VARIATIONS):
        print(variation.heading, flush=True)
        for name in (name for name in named or WORKLOADS if name in NEIGHBOURS):
            print(variation.report_line(name, rounds), flush=True)
    if "critical-path" in chosen:
        print(critical_path.HEADING, flush=True)
        for name in named or WORKLOADS:
            print(critical_path.report_line(name, args.build / "tests/critical-path"), flush=True)
    if mixers := [name for name in chosen if name in recurrent.ARCHS]:
        print(recurrent.HEADING, flush=True)
    for name in mixers:
        print(recurrent.report_line(name, rounds), flush=True)
    for name in (name for name in chosen if name in inspection.NAMES):
        print(inspection.report_line(name, rounds), flush=True)
    if "scoring" in chosen:
        print(f"ms per pass{'with hooks':>14}{'best PyTorch':>14}  ratio target", flush=True)
        for name in studies.SCORING_WORKLOADS:
            print(studies.scoring_line(name, rounds), flush=True)
    if "probing" in chosen:
        print(studies.probing_line(rounds), flush=True)
    if "diagram" in chosen:
        print(studies.diagram_line(), flush=True)
    if "modifications" in chosen:
        print(modifications.report_lines(rounds), flush=True)
    if "gpu-host" in chosen:
        print(host_share.report_lines(rounds), flush=True)
    if "generation" in chosen:
        print(generation.report_line(rounds), flush=True)
    if "streaming" in chosen:
        print(streaming.report_lines(rounds), flush=True)
    for line in time_to_result.report_lines(rounds) if "time-to-result" in chosen else ():
        print(line, flush=True)
    if "bert" in chosen:
        print(bert.report_line(os.environ.get("GLUE"), args.rounds or 1))


if __name__ == "__main__":
    main()
