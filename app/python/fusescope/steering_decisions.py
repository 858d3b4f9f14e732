"""Turns decisions into requests: one for each node of an FX graph that a decision applies to."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from torch.fx import Graph, Node

from .fx_nodes import base_of, call_of, is_computed, name_of, readers_of

SHAPE_KNOBS = ("persistent", "block", "tile", "vector", "unroll")
KNOBS = ("fuse", "apart", "recompute", "memory", "inplace", "donate", "reuse", *SHAPE_KNOBS)


@dataclass(eq=False)
class Request:
    """Later passes rewrite the graph, so it has the names that the report needs."""

    node: Node  # a view's base
    knob: str
    value: str
    operands: Sequence[Node]  # the nodes that the value names
    named: bool  # False if it comes from `*`
    overruled: bool = False  # another decision stores what it would recompute
    call: str = field(init=False)
    readers: Sequence[str] = field(init=False)

    def __post_init__(self) -> None:
        self.call = call_of(self.node).name
        self.readers = list(dict.fromkeys(map(name_of, readers_of(self.node))))

    def asks(self, knob: str, value: str) -> bool:
        return (self.knob, self.value) == (knob, value)

    def partners(self) -> Sequence[str]:
        """The nodes that it joins or separates."""
        return self.readers if self.asks("fuse", "off") else [call_of(node).name for node in self.operands]


@dataclass
class Decision:
    text: str
    requests: list[Request] = field(default_factory=list)
    refusal: str = ""  # why it has no requests
    note: str = ""


def split(text: str) -> tuple[str, str, str]:
    key, _, value = text.partition("=")
    subject, _, knob = key.rpartition(".")
    return subject, knob, value


def _whole(name: str) -> str:
    """The FX node of a step such as `var_mean#sum`."""
    return re.split("[#@]", name)[0]


def _named(text: str, nodes: Mapping[str, Node]) -> Decision:
    subject, knob, value = split(text)
    names = [subject]
    if knob in ("fuse", "apart", "inplace") and value not in ("off", "auto"):
        names += value.split(",")
    if missing := [name for name in names if _whole(name) not in nodes]:
        return Decision(text, refusal=f"the graph has no node {missing[0]}")
    node, *operands = (base_of(nodes[_whole(name)]) for name in names)
    notes = [f"{name} stands for all of {_whole(name)}" for name in names if name != _whole(name)]
    return Decision(text, [Request(node, knob, value, operands, named=True)], note=", ".join(notes))


def _everywhere(text: str, nodes: Iterable[Node], named: Iterable[Decision]) -> Decision:
    _, knob, value = split(text)
    if knob == "apart" or (knob in ("fuse", "inplace") and value not in ("off", "auto")):
        return Decision(text, refusal="a decision between nodes needs their names")
    decided = {call_of(r.node) for decision in named for r in decision.requests if r.knob == knob}
    chosen = (node for node in nodes if (node.op == "placeholder" if knob == "donate" else is_computed(node)))
    requests = [Request(node, knob, value, [], named=False) for node in chosen if node not in decided]
    return Decision(text, requests, refusal="" if requests else "it applies to no node")


def resolve(texts: Sequence[str], graph: Graph) -> list[Decision]:
    nodes = {node.name: node for node in graph.nodes} if texts else {}
    last = {split(text)[:2]: text for text in texts}
    decisions: dict[str, Decision] = {}
    for text in sorted(texts, key=lambda text: text.startswith("*")):  # a named node takes precedence
        subject, knob, _ = split(text)
        if last[subject, knob] != text:
            decisions[text] = Decision(text, refusal=f"{last[subject, knob]} replaces it")
        elif knob not in KNOBS:
            decisions[text] = Decision(text, refusal=f"Inductor has no counterpart of {knob}")
        elif subject != "*":
            decisions[text] = _named(text, nodes)
        elif text not in decisions:
            decisions[text] = _everywhere(text, nodes.values(), decisions.values())
    return [decisions[text] for text in texts]
