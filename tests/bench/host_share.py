"""What the host does in a GPU's training step, under an emulator that computes nothing."""

import resource
import statistics
import tempfile
from collections import Counter

from timing import measure
from workloads import WORKLOADS

GPT2_STANDARD = WORKLOADS["gpt2-standard"]


def run(steps: int, variables: str = "") -> tuple[float, float]:
    """The seconds of the whole pipeline: by the clock, and of all its threads together."""
    work = GPT2_STANDARD
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    _, seconds, _ = measure(
        f"gen-task {work.task} | ICLAB_EMULATED_MODE=idle {variables} {{time}} train {work.train}"
        f" --steps {steps} --device emulated --math tf32 -o /dev/null"
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def trace(steps: int) -> list[tuple[str, int]]:
    with tempfile.NamedTemporaryFile("r") as file:
        run(steps, f"ICLAB_EMULATED_TRACE={file.name}")
        return [(call, int(number)) for call, number in map(str.split, file)]


def report_lines(rounds: int, steps: int = 5000) -> str:
    calls = trace(11)
    steady = Counter(call for call, _ in calls) - Counter(call for call, _ in trace(10))
    graph = Counter(calls[calls.index(("capture", 0)) : calls.index(("replay", 0))])
    main, sides = graph["launch", 0], graph["launch", 1] + graph["launch", 2]
    megabytes = sum(size for call, size in calls if call == "allocate") / 1e6
    clock, processor = (
        1e3 * statistics.median(seconds) / steps
        for seconds in zip(*(run(steps) for _ in range(rounds)), strict=True)
    )
    return (
        f"a steady step of gpt2-standard on a GPU: {steady['upload']} upload,"
        f" {steady['replay']} graph launch, {steady['launch']} other launches,"
        f" {steady['allocate'] + steady['pin']} allocations\n"
        f"  in the graph: {main} launches on the main stream"
        f" ({main / GPT2_STANDARD.layers:.1f} a layer), {sides} beside it; {megabytes:.0f} MB\n"
        f"  the host, with gen-task: {clock:.2f} ms by the clock, {processor:.2f} of processor time"
    )
