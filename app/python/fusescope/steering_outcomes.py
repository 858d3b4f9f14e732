"""Reads back from Inductor's final plan whether it followed each decision."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from .fx_nodes import is_pointwise
from .inductor_operations import Operations
from .inductor_plan import Plan, launches_of
from .steering_decisions import SHAPE_KNOBS, Decision, Request
from .triton_shapes import Shape


class Verdict(NamedTuple):
    followed: bool | None  # None if the request means nothing at this node
    why: str


class Outcomes:
    def __init__(
        self,
        plan: Plan,
        operations: Operations,
        refusals: Mapping[tuple[str, str], str],
        shapes: Mapping[str, Shape],
    ) -> None:
        """`refusals` are Inductor's, by pair of nodes. `shapes` are those asked for, by operation."""
        self._plan, self._operations, self._refusals, self._shapes = plan, operations, refusals, shapes
        self._launches = launches_of(plan)
        self._group = {name: at for at, group in enumerate(plan.groups) for name in group.operations}
        self._launch = {name: at for at, launch in enumerate(self._launches) for name in launch.operations}

    def of(self, decision: Decision) -> Verdict:
        if not decision.requests:
            return Verdict(False, decision.refusal)
        verdicts = [self._verdict(request) for request in decision.requests]
        followed, why = verdicts[0] if decision.requests[0].named else _summary(decision.requests, verdicts)
        return Verdict(bool(followed), f"{why} ({decision.note})" if decision.note else why)

    def _verdict(self, request: Request) -> Verdict:
        if request.value == "auto":
            return Verdict(True, "it is left to Inductor")
        if request.knob == "donate":
            return self._donate(request)
        nodes = [request.call, *(request.partners() if request.operands and request.knob != "inplace" else [])]
        if absent := [node for node in nodes if not self._operations.computing(node)]:
            return Verdict(None, f"no launch computes {absent[0]}")
        judges: dict[str, Callable[[Request], Verdict]] = {
            "fuse": self._apart if request.value == "off" else self._fuse,
            "apart": self._apart,
            "recompute": self._recompute if request.value == "on" else self._compute_once,
            "memory": self._memory,
            "inplace": self._inplace,
            "reuse": self._reuse,
        }
        return (judges | dict.fromkeys(SHAPE_KNOBS, self._shape))[request.knob](request)

    def _groups_of(self, node: str) -> set[int]:
        return {self._group[name] for name in self._operations.computing(node) if name in self._group}

    def _launches_of(self, node: str) -> set[int]:
        return {self._launch[name] for name in self._operations.computing(node) if name in self._launch}

    def _is_library_call(self, node: str) -> bool:
        return any(self._operations.by_name[name].library for name in self._operations.computing(node))

    def _stored(self, request: Request) -> list[str]:
        return [name for name in self._operations.buffers(request.node.name) if name not in self._plan.unstored]

    def _fuse(self, request: Request) -> Verdict:
        for other in request.partners():
            if not self._groups_of(request.call) & self._groups_of(other):
                reason = self._refusals.get((request.call, other), "it gave no reason")
                return Verdict(False, f"Inductor cannot fuse {request.call} with {other}: {reason}")
        return Verdict(True, "they share a kernel")

    def _apart(self, request: Request) -> Verdict:
        for other in request.partners():
            if other == request.call:
                return Verdict(None, f"Inductor lowers {other} as a whole")
            if shared := self._launches_of(request.call) & self._launches_of(other):
                kernel = self._launches[min(shared)].name
                return Verdict(False, f"Inductor put {request.call} and {other} in {kernel} anyway")
        return Verdict(True, "they run in different launches" if request.operands else "no reader shares its launch")

    def _recompute(self, request: Request) -> Verdict:
        if not is_pointwise(request.node):
            return Verdict(None, "Inductor repeats only pointwise ops")
        own = self._groups_of(request.call)
        for reader in request.readers:
            if self._is_library_call(reader):
                return Verdict(None, f"{reader} is a library call, which reads it from memory")
            if self._groups_of(reader) - own:
                cause = "another decision stores it" if request.overruled else "Inductor stored it anyway"
                return Verdict(False, f"{cause}, and {reader} loads it")
        return Verdict(True, "each kernel that reads it computes it")

    def _compute_once(self, request: Request) -> Verdict:
        # The stages of a split reduction are several kernels, but no repeat.
        count = len(self._groups_of(request.call))
        if count > 1 and (is_pointwise(request.node) or not self._operations.buffers(request.node.name)):
            return Verdict(False, f"Inductor computes it in {count} kernels anyway")
        return Verdict(True, "it is computed once")

    def _memory(self, request: Request) -> Verdict:
        if request.value == "shared":
            return Verdict(None, "Inductor has no way to ask for shared memory")
        stored = self._stored(request)
        if request.value == "local":
            return Verdict(not stored, "Inductor stores it" if stored else "Inductor chose not to store it")
        return Verdict(bool(stored), f"it is stored in {stored[0]}" if stored else "Inductor dropped the store anyway")

    def _overwritten(self, buffer: str) -> str | None:
        """The operand that a buffer is written over, perhaps by way of values that never leave its kernel."""
        old = self._plan.overwrites.get(buffer)
        return self._overwritten(old) if old is not None and old in self._plan.unstored else old

    def _inplace(self, request: Request) -> Verdict:
        if not (stored := self._stored(request)):
            return Verdict(None, "Inductor gives it no buffer")
        owner = self._operations.owner
        updated = [old for name in stored for old in self._operations.writers[name].mutates]
        overwritten = [old for old in (*updated, *map(self._overwritten, stored)) if old and owner(old) != request.call]
        if request.value != "off":
            wanted = request.operands[0]
            if any(self._operations.holds(old, wanted) for old in overwritten):
                return Verdict(True, f"it overwrites {wanted.name}")
            return Verdict(False, f"Inductor does not write it over {wanted.name}, and that cannot be forced")
        if not overwritten:
            return Verdict(True, "it overwrites no operand")
        if overwritten[0] in updated:
            return Verdict(None, f"Inductor made it an update of {owner(overwritten[0])}")
        return Verdict(False, f"Inductor writes it over {owner(overwritten[0])} anyway")

    def _reuse(self, request: Request) -> Verdict:
        if not (stored := self._stored(request)):
            return Verdict(None, "Inductor gives it no buffer")
        if self._plan.pooled:
            return Verdict(False, "memory_planning places the buffers in pools")
        old = [self._operations.owner(self._plan.takes[name]) for name in stored if name in self._plan.takes]
        if request.value == "off":
            return Verdict(not old, f"it takes the bytes of {old[0]} anyway" if old else "it takes no buffer's bytes")
        if old:
            return Verdict(True, f"Inductor chose to give it the bytes of {old[0]}")
        return Verdict(False, "Inductor gives it no dead buffer, and that cannot be forced")

    def _donate(self, request: Request) -> Verdict:
        name = request.node.name
        if request.node.op != "placeholder":
            return Verdict(None, f"{name} is not an input")
        if request.value == "on":
            if name in self._plan.donated:
                return Verdict(True, "autograd donates it already")
            return Verdict(None, "only autograd can donate an input to Inductor")
        if takers := [new for new, old in self._plan.takes.items() if old == name]:
            return Verdict(False, f"Inductor writes {self._operations.owner(takers[0])} over it anyway")
        return Verdict(True, "nothing takes its bytes" if name in self._plan.donated else "it was not donated")

    def _shape(self, request: Request) -> Verdict:
        home = self._operations.home(request.call) or ""
        if self._is_library_call(request.call):
            return Verdict(None, f"{request.call} is a library call")
        if home not in self._shapes or home not in self._launch:
            return Verdict(None, "only Triton's pointwise and reduction kernels take a launch shape")
        shape, kernel = self._shapes[home], self._launches[self._launch[home]].name
        if request.knob in shape.refusals:
            return Verdict(None, shape.refusals[request.knob])
        if (value := shape.taken.get(request.knob)) != request.value:
            return Verdict(None, f"another decision sets {request.knob}={value} for {kernel}")
        if not _has_shape(self._plan.sources.get(kernel, ""), shape):
            return Verdict(False, f"Inductor wrote {kernel} with a shape of its own anyway")
        if request.knob == "persistent":
            return Verdict(True, f"{kernel} {'holds' if shape.persistent else 'loops over'} its row")
        return Verdict(True, f"{kernel} has " + ", ".join(f"{key}={n}" for key, n in shape.config.items()))


def _has_shape(source: str, shape: Shape) -> bool:
    loops = "for r0_offset in" in source
    return (not shape.config or f"config={shape.config!r}" in source) and shape.persistent in (None, not loops)


def _summary(requests: Sequence[Request], verdicts: Sequence[Verdict]) -> Verdict:
    """The verdict on `*`, which leaves out the nodes where it means nothing."""
    judged = [(request, verdict) for request, verdict in zip(requests, verdicts) if verdict.followed is not None]
    if not judged:
        return Verdict(False, f"it applies to no node, as at {requests[0].call}: {verdicts[0].why}")
    failed = [(request, verdict) for request, verdict in judged if not verdict.followed]
    why = f"it holds at {len(judged) - len(failed)} of the {len(judged)} nodes where it applies"
    return Verdict(not failed, f"{why}, but not at {failed[0][0].call}: {failed[0][1].why}" if failed else why)
