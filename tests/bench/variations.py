"""Each workload against itself: at neighbouring sizes, at ten times the size, and twice at once.

Every run has one of the workload itself on either side. A figure is the median over the rounds.
"""

import statistics
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial

from timing import steps_to_fill, time_ours
from workloads import NEIGHBOURS, WORKLOADS, Workload

NEIGHBOUR_TARGET, TOGETHER_TARGET, SCALING_TARGET = 0.7, 0.4, 1


@cache
def steps_of(work: Workload) -> int:
    return steps_to_fill(work, seconds=1)


def flops_per_ms(work: Workload) -> float:
    return work.needed_flops / time_ours(work, steps_of(work)).ms_per_step


def slower_of_two(work: Workload) -> float:
    with ThreadPoolExecutor(2) as pool:
        return min(pool.map(flops_per_ms, [work, work]))


def speeds_over_own(
    work: Workload, others: dict[str, Callable[[], float]], rounds: int
) -> dict[str, float]:
    ratios: dict[str, list[float]] = {label: [] for label in others}
    before = flops_per_ms(work)
    for _ in range(rounds):
        for label, other in others.items():
            speed, after = other(), flops_per_ms(work)
            ratios[label].append(2 * speed / (before + after))
            before = after
    return {label: statistics.median(values) for label, values in ratios.items()}


def at_sizes(work: Workload, changes: list[dict[str, int]]) -> dict[str, Callable[[], float]]:
    return {
        " ".join(f"{size} {value}" for size, value in change.items()): partial(
            flops_per_ms, work.changed(change)
        )
        for change in changes
    }


def tenfold(work: Workload) -> list[dict[str, int]]:
    return [{size: 10 * getattr(work, size)} for size in ("length", "batch", "layers")]


@dataclass(frozen=True)
class Variation:
    what: str
    target: float
    others: Callable[[str], dict[str, Callable[[], float]]]

    @property
    def heading(self) -> str:
        return f"{self.what}, as a multiple of the workload's share of peak (target {self.target}):"

    def report_line(self, name: str, rounds: int) -> str:
        ratios = speeds_over_own(WORKLOADS[name], self.others(name), rounds)
        cells = ", ".join(f"{label}: {ratio:.2f}" for label, ratio in ratios.items())
        meets_target = min(ratios.values()) >= self.target
        return f"  {name:<11}{cells}" + ("" if meets_target else "  below target")


VARIATIONS = {
    "neighbours": Variation(
        "sizes next to these",
        NEIGHBOUR_TARGET,
        lambda name: at_sizes(WORKLOADS[name], NEIGHBOURS[name]),
    ),
    "together": Variation(
        "two pipelines at once",
        TOGETHER_TARGET,
        lambda name: {"the slower": partial(slower_of_two, WORKLOADS[name])},
    ),
    "scaling": Variation(
        "ten times the size",
        SCALING_TARGET,
        lambda name: at_sizes(WORKLOADS[name], tenfold(WORKLOADS[name])),
    ),
}
