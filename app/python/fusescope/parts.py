"""Cuts a graph at the calls that PyTorch must make. What lies between two of them is a part, which the engine plans."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from . import native
from .draws import DRAWS
from .graph import Graph, Node, Type, Unsupported, as_text


@dataclass(eq=False)
class Part:
    nodes: list[Node]  # not the views, which each part that needs one makes for itself
    results: dict[str, Type] = field(default_factory=dict)  # what later steps need, and how it must lie
    inputs: dict[str, Type] = field(default_factory=dict)
    # The results that the plan would lay out otherwise. Each is copied into a further input, `target_of(name)`.
    copied: list[str] = field(default_factory=list)
    offered: list[str] = field(default_factory=list)  # decisions
    plan: dict[str, Any] = field(default_factory=dict)  # as in app/python/native/replies.h
    loaded: dict[str, Any] = field(default_factory=dict)

    @property
    def returned(self) -> list[str]:
        return [name for name in self.results if name not in self.copied]


Step = Part | Node


def target_of(name: str) -> str:
    return f"{name}__result"


def cut(graph: Graph) -> list[Step]:
    """In the graph's order, which collectives must keep. So as not to cut a part, seeds are drawn before it, and an
    assertion waits for the next effect."""
    steps: list[Step] = []
    assertions: list[Step] = []
    for node in graph.nodes:
        if node.kind in ("input", "constant") or node.viewed:
            continue
        if node.why_not_ours == DRAWS and not node.reads and steps and isinstance(steps[-1], Part):
            steps.insert(-1, node)
            continue
        if node.writes or (node.why_not_ours and not node.target.startswith("aten._assert")):
            steps += assertions
            assertions.clear()
        if node.target.startswith("aten._assert"):
            assertions.append(node)
        elif node.why_not_ours or (node.kind == "item" and isinstance(steps[-1], Node)):
            steps.append(node)
        elif steps and isinstance(steps[-1], Part):
            steps[-1].nodes.append(node)
        else:
            steps.append(Part([node]))
    steps += assertions
    _find_results(graph, steps)
    return steps


def _find_results(graph: Graph, steps: list[Step]) -> None:
    owners = {node.name: step for step in steps if isinstance(step, Part) for node in step.nodes}

    def need(name: str, reader: Step | None, strides: list[int] | None = None) -> None:
        name = graph.base_of(name) if _is_drivers_view(graph, name) else name
        owner, traced = owners.get(graph.base_of(name)), graph.named[name].type
        if owner is not None and owner is not reader and traced and traced.device == graph.device:
            owner.results.setdefault(name, traced._replace(strides=strides or traced.strides))

    # These keep their traced layouts: a write through a view, PyTorch's op or the driver's view depends on that.
    as_traced = graph.written_by(graph.nodes) | {
        name for step in steps if isinstance(step, Node) for name in step.reads
    }
    as_traced |= {graph.base_of(node.name) for node in graph.nodes if _is_drivers_view(graph, node.name)}
    for name, _, strides, _ in graph.outputs:
        if name:
            need(name, None, None if {name, graph.base_of(name)} & as_traced else strides)
    for step in steps:
        for name in step.reads if isinstance(step, Node) else _bases_read(graph, step):
            need(name, step)


def _is_drivers_view(graph: Graph, name: str) -> bool:
    """The engine would copy a view of another type, and cannot copy into one that broadcasts."""
    view, base = graph.named[name].type, graph.named[graph.base_of(name)].type
    return bool(graph.named[name].viewed and view and base and (view.dtype != base.dtype or 0 in view.strides))


def _bases_read(graph: Graph, part: Part) -> list[str]:
    return [graph.base_of(name) for node in part.nodes for name in node.reads]


class Planner:
    """Plans the parts of one graph, in order."""

    def __init__(self, graph: Graph, steps: list[Step]) -> None:
        self.graph = graph
        self.parts = [step for step in steps if isinstance(step, Part)]
        self.layouts = {name: layout for part in self.parts for name, layout in part.results.items()}
        self.written, self.donated = graph.written_by(graph.nodes), set(graph.donated)
        self.sharers = Counter(node.storage for node in graph.nodes if not node.viewed)
        # A collective may still be reading these, and a custom op may have kept them.
        self.lent = {graph.base_of(name) for step in steps if isinstance(step, Node) for name in step.reads}
        self.last_reader: dict[str, Step | None] = {}
        for step in steps:
            for name in step.reads if isinstance(step, Node) else _bases_read(graph, step):
                self.last_reader[graph.base_of(name)] = step
        self.last_reader |= {graph.base_of(output.name): None for output in graph.outputs if output.name}

    def plan_all(self) -> None:
        for part in self.parts:
            own = {node.name for node in part.nodes}
            outside = {name: None for name in _bases_read(self.graph, part) if name not in own}
            part.inputs = {name: self.layouts.get(name) or self.graph.type_of(name) for name in outside}
            self.require_separate_writes(part)
            self.plan(part)
            if misfits := self.misfits(part):
                part.copied = misfits
                self.plan(part)
            if self.misfits(part):
                raise Unsupported(f"the plan cannot lay out '{self.misfits(part)[0]}' as Inductor does")

    def require_separate_writes(self, part: Part) -> None:
        """The engine takes a part's inputs to be separate. AOTAutograd has merged those of the graph that are not."""
        nodes = [self.graph.named[name] for name in part.inputs]
        sharers = Counter(node.storage for node in nodes)
        computed = {node.storage for node in nodes if node.kind != "input"}
        for name in self.graph.written_by(part.nodes) & part.inputs.keys():
            if (storage := self.graph.named[name].storage) in computed and sharers[storage] > 1:
                raise Unsupported(f"it writes to '{name}', and reads the same memory through another tensor")

    def plan(self, part: Part) -> None:
        nodes = self.with_views(part)
        inputs = [Node(name, "input", layout) for name, layout in part.inputs.items()]
        inputs += [Node(target_of(name), "input", part.results[name]) for name in part.copied]
        for name in part.copied:
            code = f"torch.ops.aten.copy_.default({target_of(name)}, {name})"
            nodes.append(
                Node(f"{name}__copy", "call", part.results[name], code=code, source=self.graph.named[name].source)
            )
        donated = [name for name in part.inputs if self.is_donated(name, part)]
        part.offered = self.decisions_for({node.name for node in (*inputs, *nodes)}, donated)
        part.plan = native.ask(
            "plan",
            text=as_text(inputs, nodes, part.returned, donated),
            gpu=self.graph.gpu,
            decisions=part.offered,
            freed=[i for i, name in enumerate(part.inputs) if self.is_freed(name, part)],
            late=list(range(len(part.inputs), len(inputs))),
        )
        if "unsupported" in part.plan:
            raise Unsupported(part.plan["unsupported"])
        native.close_with(part, part.plan["handle"])
        if part.plan["inputs"] != [node.name for node in inputs]:
            raise Unsupported("the plan needs inputs that the graph does not have")

    def with_views(self, part: Part) -> list[Node]:
        """Its nodes and the views that they and its results need, in the graph's order."""
        wanted = {node.name for node in part.nodes}
        for name in [*part.results, *(name for node in part.nodes for name in node.reads)]:
            while self.graph.named[name].viewed:
                wanted.add(name)
                name = self.graph.named[name].viewed
        nodes = [node for node in self.graph.nodes if node.name in wanted]
        # A strided window counts in the traced layout. Otherwise an annotation can ask for another order of axes.
        if any("as_strided" in node.target for node in nodes):
            return nodes
        orders = {name: layout for name, layout in part.results.items() if layout.is_dense()}
        return [node if node.viewed else node._replace(type=orders.get(node.name, node.type)) for node in nodes]

    def is_freed(self, name: str, part: Part) -> bool:
        is_transient = self.graph.named[name].kind in ("call", "item") or name in self.donated
        return self.last_reader[name] is part and (is_transient or name.startswith("tangents"))

    def is_donated(self, name: str, part: Part) -> bool:
        """A backward's saved tensors can be views of one storage, and AOTAutograd donates them all."""
        if name not in self.donated or self.last_reader[name] is not part or name in self.written or name in self.lent:
            return False
        layout, is_alone = part.inputs[name], self.sharers[self.graph.named[name].storage] == 1
        return is_alone and layout.is_dense() and layout.device == self.graph.device

    def decisions_for(self, names: set[str], donated: list[str]) -> list[str]:
        offered = []
        for decision in (wanted.now for wanted in self.graph.wanted if wanted.now):
            node = node_of(decision)
            if (node == "*" or node in names) and (not donates(decision) or node in donated):
                offered.append(decision)
        return offered

    def misfits(self, part: Part) -> list[str]:
        """The results with the wrong strides, or in memory that is another tensor's."""
        owners = {i: name for i, name in enumerate(part.inputs) if not self.is_donated(name, part)}
        allocations: dict[str, int] = {}
        found = []
        for name, output in zip(part.returned, part.plan["outputs"]):
            base, allocation = self.graph.base_of(name), output["allocation"]
            if allocations.setdefault(base, allocation) != allocation:
                self.require_no_alias(name, part)
            if not part.results[name].lies_as(output["strides"]) or owners.setdefault(allocation, base) != base:
                self.require_no_alias(name, part)
                found.append(name)
        return found

    def require_no_alias(self, name: str, part: Part) -> None:
        """A copy would no longer share its memory."""
        base = self.graph.base_of(name)
        visible = {each.name for each in self.graph.outputs if each.is_visible and each.name}
        sharers = {other for other in part.results if self.graph.base_of(other) == base}
        if len(sharers & visible) > 1 or (len(sharers) > 1 and base in self.written):
            raise Unsupported(f"the plan cannot give '{name}' as a view")


def node_of(decision: str) -> str:
    """The call that it is about: "softmax" for "softmax#max.fuse=off"."""
    return decision.partition("=")[0].rpartition(".")[0].partition("#")[0].partition("@")[0]


def donates(decision: str) -> bool:
    return decision.endswith(".donate=on")
