"""What Inductor made of a graph, as plain data."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from torch.fx import Node


@dataclass(frozen=True)
class Operation:
    """One loop body or one library call, before fusion."""

    name: str
    origins: Collection[Node]  # what it computes, and often more
    buffers: Mapping[str, Node | None]  # what it writes, each with the last node that stood for it
    reads: Collection[str]
    mutates: Sequence[str]
    library: bool


@dataclass(frozen=True)
class Group:
    """Operations that were fused."""

    operations: Sequence[str]
    calls: Sequence[str]  # the generated kernels called between its start and the next group's
    library_call: str | None
    deferred: bool  # C++ loops are collected, and called later as one function


@dataclass(frozen=True)
class Plan:
    groups: Sequence[Group]  # in run order
    sources: Mapping[str, str]  # by kernel name
    unstored: Collection[str]  # buffers that never leave their kernel
    overwrites: Mapping[str, str]  # the operand that a buffer is written over
    takes: Mapping[str, str]  # the buffer whose bytes it takes, in place or after its death
    donated: Collection[str]
    pooled: bool  # whether `memory_planning` placed the buffers


@dataclass(frozen=True)
class Loops:
    """The loops of a Triton kernel that is about to be written."""

    sizes: Mapping[str, int | None]  # by axis: "x", "y", "r0_". None if it varies
    columns: bool  # whether it reduces along a strided axis
    persistent: bool  # Inductor's own choice
    special: bool  # a scan, a sort or another kernel whose code depends on its blocks


@dataclass(frozen=True)
class Launch:
    name: str
    library: bool
    operations: Sequence[str]


def launches_of(plan: Plan) -> list[Launch]:
    launches = []
    waiting: list[str] = []
    for group in plan.groups:
        calls = list(group.calls)
        if group.deferred:
            waiting += group.operations
        if waiting and calls:
            launches.append(Launch(calls.pop(0), False, waiting))
            waiting = []
        if group.library_call and not calls:
            calls = [group.library_call]
        launches += [Launch(call, group.library_call is not None, group.operations) for call in calls]
    return launches
