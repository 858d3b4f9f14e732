"""Gets a graph ready for our kernels: cut, planned, loaded and checked."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch

from . import internals, native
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

    @property
    def parts(self) -> list[Part]:
        return [step for step in self.steps if isinstance(step, Part)]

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
    device = torch.device(graph.device)
    gpu = device.index if device.type == "cuda" else None
    graph = _without_opaque_calls(graph, numerics.deterministic)
    prepared = Prepared(graph, cut(graph))
    if not prepared.parts:
        raise Unsupported("it has no op that Fusescope runs")
    Planner(graph, prepared.steps, gpu).plan_all()
    replies = native.ask(
        "load",
        handles=[part.plan["handle"] for part in prepared.parts],
        gpu=gpu,
        numerics=numerics._asdict() | {"deterministic": numerics.deterministic_libraries},
        worker=str(native.WORKER),
        libraries=internals.library_versions(device),
    )
    for part, reply in zip(prepared.parts, replies):
        part.loaded = reply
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
    future: Future[Prepared] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:  # noqa: BLE001 - whoever waits for it gets this
            future.set_exception(error)

    threading.Thread(target=run, name="fusescope").start()
    return future
