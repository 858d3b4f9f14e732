"""Steers Inductor's compilation of one graph by decisions, and reports what it then did."""

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeVar

from torch.fx import Graph, Node

from . import internals
from .fx_nodes import call_of, copy_for_each_user, is_pointwise, results_of
from .inductor_operations import Operations
from .inductor_plan import Loops, launches_of
from .reports import Launch, Outcome
from .steering_decisions import SHAPE_KNOBS, Decision, Request, resolve
from .steering_outcomes import Outcomes
from .triton_shapes import Shape, shape_for

Nodes = TypeVar("Nodes")


def _needs_stored(request: Request) -> list[Node]:
    """What must be an operation of its own. Lowering inlines the rest, and the scheduler never sees it."""
    if request.knob == "apart":
        return [min(request.node, other) for other in request.operands if call_of(other).name != request.call]
    if request.asks("fuse", "off") or request.asks("recompute", "off") or request.asks("memory", "global"):
        return [request.node]
    return []


class Steering:
    """Call `edit_graph`, `before_fusion` and `report` in that order, inside `hooks`, and not for subgraphs."""

    def __init__(self) -> None:
        self._stack = contextlib.ExitStack()
        self._decisions: list[Decision] = []
        self._requests: list[Request] = []
        self._scheduler: internals.Scheduler | None = None
        self._refusals: dict[tuple[str, str], str] = {}
        self._shapes: dict[str, Shape] = {}

    @contextlib.contextmanager
    def hooks(self) -> Iterator[None]:
        """Undoes what steering sets on the compiling thread."""
        with self._stack:
            yield

    def edit_graph(self, graph: Graph, decisions: Sequence[str]) -> None:
        """For the post-grad pass."""
        self._decisions = resolve(decisions, graph)
        self._requests = [r for decision in self._decisions for r in decision.requests if r.value != "auto"]
        stored = {node for request in self._requests if request.named for node in _needs_stored(request)}
        repeated = {r.node for r in self._asking("recompute", "on") if r.named} - stored
        stored |= {node for request in self._requests for node in _needs_stored(request)} - repeated
        repeated |= {request.node for request in self._asking("recompute", "on")} - stored
        for request in self._asking("recompute", "on"):
            request.overruled = request.node in stored
        for node in sorted(filter(is_pointwise, repeated), reverse=True):  # readers first: their copies are users too
            copy_for_each_user(node)
        for node in stored:
            for result in results_of(node):
                internals.store(result)

    def before_fusion(self, nodes: Nodes) -> Nodes:
        """For the pre-fusion pass."""
        scheduler = self._scheduler = internals.Scheduler()
        if self._requests:
            operations = Operations(scheduler.operations())
            self._separate(scheduler, operations)
            scheduler.around_fusion(lambda: self._join(scheduler, operations))
            self._steer_memory(scheduler, operations)
            self._steer_shapes(scheduler, operations)
        return nodes

    def report(self) -> tuple[list[Launch], list[Outcome]]:
        """The launches in run order, and an outcome for each decision. Call it after memory planning."""
        if self._scheduler is None:
            raise RuntimeError("Inductor has not scheduled the graph")
        plan, operations = self._scheduler.plan(), Operations(self._scheduler.operations())
        launches: list[Launch] = [
            {
                "name": launch.name,
                "by": "library" if launch.library else "inductor",
                "nodes": operations.listed(launch.operations),
                "why": "",
            }
            for launch in launches_of(plan)
        ]
        outcomes = Outcomes(plan, operations, self._refusals, self._shapes)
        judged = ((decision.text, outcomes.of(decision)) for decision in self._decisions)
        return launches, [{"decision": text, "followed": bool(each.followed), "why": each.why} for text, each in judged]

    def _asking(self, knob: str, value: str) -> list[Request]:
        return [request for request in self._requests if request.asks(knob, value)]

    def _joins(self) -> list[tuple[str, str]]:
        return [(r.call, other) for r in self._requests if r.knob == "fuse" and r.operands for other in r.partners()]

    def _separate(self, scheduler: internals.Scheduler, operations: Operations) -> None:
        joined = set(map(frozenset, self._joins()))
        shunned: dict[str, set[str]] = defaultdict(set)
        for request in self._requests:
            if request.knob == "apart" or request.asks("fuse", "off"):
                for other in request.partners():
                    if other != request.call and (request.named or {request.call, other} not in joined):
                        shunned[request.call].add(other)
                        shunned[other].add(request.call)

        def forbidden(one: Sequence[str], two: Sequence[str]) -> bool:
            others = operations.nodes_of(two)
            return any(shunned[node] & others for node in operations.nodes_of(one))

        if shunned:
            scheduler.keep_apart(forbidden)

    def _join(self, scheduler: internals.Scheduler, operations: Operations) -> None:
        for pair in self._joins():
            one, two = map(operations.home, pair)
            if not one or not two or set(operations.computing(pair[0])) & set(operations.computing(pair[1])):
                continue
            path = operations.path(one, two)
            if calls := operations.listed(name for name in path if operations.by_name[name].library):
                self._refusals[pair] = f"{calls[0]} is a library call"
                continue
            for first, second in itertools.pairwise(path):
                if refusal := scheduler.fuse(first, second):
                    self._refusals[pair] = refusal
                    break

    def _steer_memory(self, scheduler: internals.Scheduler, operations: Operations) -> None:
        def buffers(requests: list[Request]) -> set[str]:
            return {buffer for request in requests for buffer in operations.buffers(request.node.name)}

        kept, fresh = buffers(self._asking("memory", "global")), buffers(self._asking("reuse", "off"))
        spared = kept | {request.node.name for request in self._asking("donate", "off")}
        # The only buffers that an operation may overwrite.
        limited = fresh | buffers(self._asking("inplace", "off"))
        allowed: dict[str, list[str]] = {operations.writers[buffer].name: [] for buffer in limited}
        for request in self._requests:
            if request.knob == "inplace" and request.operands:
                for writer in (operations.writers[buffer] for buffer in buffers([request])):
                    if wanted := [read for read in writer.reads if operations.holds(read, request.operands[0])]:
                        allowed[writer.name] = wanted

        def forbidden(operation: str, buffer: str) -> bool:
            return buffer in spared or buffer not in allowed.get(operation, [buffer])

        scheduler.keep_stores(kept)
        scheduler.allocate_afresh(fresh)
        scheduler.forbid_overwrites(forbidden)

    def _steer_shapes(self, scheduler: internals.Scheduler, operations: Operations) -> None:
        requests = sorted((r for r in self._requests if r.knob in SHAPE_KNOBS), key=lambda request: request.named)
        homes = [operations.home(request.call) for request in requests]

        def choose(names: Sequence[str], loops: Loops) -> tuple[dict[str, int], bool | None]:
            knobs = {request.knob: request.value for request, home in zip(requests, homes) if home in names}
            shape = shape_for(loops, {knob: knobs[knob] for knob in SHAPE_KNOBS if knob in knobs})
            self._shapes |= dict.fromkeys(names, shape)
            return shape.config, shape.persistent

        if requests:
            self._stack.enter_context(scheduler.shaping(choose))
