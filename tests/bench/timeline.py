"""Turns the GPU's activity records into the times of runs, as docs/measuring.md defines them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

# A long spin opens a run, and holds the GPU while the host queues it. A short one closes it.
MARK = "spin_kernel"
OPENING_CYCLES = 1_000_000
LEAST_OPENING_NS = 100_000


class Activity(NamedTuple):
    start_ns: int
    end_ns: int
    name: str


def split_runs(activities: Iterable[Activity]) -> list[list[Activity]]:
    """What lies between each pair of marks. A run that lost a mark is left out."""
    runs: list[list[Activity]] = []
    current: list[Activity] | None = None
    for activity in sorted(activities):
        if MARK in activity.name and activity.end_ns - activity.start_ns >= LEAST_OPENING_NS:
            current = []
        elif current is not None and MARK in activity.name:
            runs.append(current)
            current = None
        elif current is not None:
            current.append(activity)
    return runs


def busy_us(activities: Iterable[Activity]) -> float:
    """The length of their union."""
    total = reached = 0
    for start, end, _ in sorted(activities):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total / 1000
