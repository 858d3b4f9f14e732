"""Gets a graph ready for our kernels: cut, planned, loaded and checked."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from . import internals, native
from .gpu_lock import lock_file
from .graph import Graph, Node, Unsupported, whole_text
from .parts import Part, Planner, Step, cut, donates, node_of
from .reports import Launch, Outcome


class Numerics(NamedTuple):
    tf32_matmuls: bool
    tf32_convolutions: bool
    deterministic_libraries: bool
    deterministic: bool


def numerics_now() -> Numerics:
    return Numerics(*internals.numerics())


@dataclass
class Prepared:
    graph: Graph  # with no symbols
    steps: list[Step]
    numerics: Numerics
    why_unchecked: str = "it is not loaded"

    @property
    def parts(self) -> list[Part]:
        return [step for step in self.steps if isinstance(step, Part)]

    def load_and_check(self, indices: dict[str, Any]) -> None:
        """`indices` are dense tensors on the host, which take the place of those seeded inputs."""
        reply = native.ask(
            "load",
            handles=[part.plan["handle"] for part in self.parts],
            gpu=self.graph.gpu,
            numerics=self.numerics._asdict() | {"deterministic": self.numerics.deterministic_libraries},
            worker=str(native.WORKER),
            lock_file=lock_file(self.graph.gpu),
            libraries=internals.library_versions(self.graph.gpu),
            indices={name: (tensor.data_ptr(), tensor.nbytes) for name, tensor in indices.items()},
        )
        self.why_unchecked = reply["unchecked"]
        for part, loaded in zip(self.parts, reply["parts"]):
            part.loaded = loaded

    def require_checked(self, args: list[Any]) -> None:
        """Seeded integers can put an index that is computed from them out of range, and real ones do not."""
        if self.why_unchecked:
            tensors = ((node.name, each) for node, each in zip(self.graph.inputs, args) if node.type)
            self.load_and_check(
                {name: each.cpu().contiguous() for name, each in tensors if not each.is_floating_point()}
            )
        if self.why_unchecked:
            raise native.NativeError(self.why_unchecked)

    def key(self) -> str:
        """Equal for the same code on the same kind of device."""
        return repr([step.plan["key"] if isinstance(step, Part) else step.code for step in self.steps])

    def launches(self, why: str) -> list[Launch]:
        found: list[Launch] = []
        for step in self.steps:
            if isinstance(step, Part):
                found += (
                    {"name": each["name"], "by": each["by"], "nodes": each["nodes"], "why": f"{why} ({each['what']})"}
                    for each in step.loaded["launches"]
                )
            elif step.kind == "call":
                reason = f"PyTorch's op is called, as Inductor would call it, because {step.why_not_ours}"
                found.append({"name": step.target, "by": "inductor", "nodes": [step.name], "why": reason})
        return found

    def outcomes(self) -> list[Outcome]:
        return [self.outcome(*wanted) for wanted in self.graph.wanted]

    def outcome(self, given: str, now: str, why: str) -> Outcome:
        offered = [part.plan["refusals"].get(now.partition("=")[0], "") for part in self.parts if now in part.offered]
        if "" in offered:
            return {"decision": given, "followed": True, "why": "" if now == given else f"it is now {now}"}
        if now and not offered:
            why = "PyTorch may still need that input" if donates(now) else f"no kernel of ours has '{node_of(now)}'"
        return {"decision": given, "followed": False, "why": offered[0] if offered else why}


def prepare(graph: Graph, numerics: Numerics) -> Prepared:
    """For a graph with no symbols. Raises Unsupported or NativeError."""
    graph = _without_opaque_calls(graph, numerics.deterministic)
    prepared = Prepared(graph, cut(graph), numerics)
    if not prepared.parts:
        raise Unsupported("it has no op that Fusescope runs")
    Planner(graph, prepared.steps).plan_all()
    prepared.load_and_check({})
    return prepared


def _without_opaque_calls(graph: Graph, deterministic: bool) -> Graph:
    found = native.ask("survey", text=whole_text(graph), schedules=[], decisions=[])
    reasons = dict.fromkeys(found["unrepeatable"] if deterministic else [], "it must be deterministic")
    reasons |= dict.fromkeys(found["opaque"], "Fusescope cannot run it")

    def marked(node: Node) -> Node:
        if node.name in reasons and not node.why_not_ours:
            return node._replace(why_not_ours=reasons[node.name], viewed="")
        return node._replace(viewed="") if node.kind == "item" and node.viewed in reasons else node

    return replace(graph, nodes=[marked(node) for node in graph.nodes])


def in_background(work: Callable[[], Prepared]) -> Future[Prepared]:
    """On a thread of its own, which ends with the work."""
    return ThreadPoolExecutor(1, "fusescope").submit(work)
