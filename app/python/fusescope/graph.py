"""A graph as plain data, which Inductor's caches keep inside its generated module."""

from __future__ import annotations

import base64
import functools
import json
import math
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import torch

from .reports import Launch, Outcome

# A number, or Python's text for one in terms of the graph's symbols. `Graph.at` leaves only numbers.
Size = Any

SHORT_DTYPES = {"bool": "b8", "bfloat16": "bf16", "float8_e4m3fn": "f8e4m3fn", "float8_e5m2": "f8e5m2"}
SHORT_DTYPES |= {f"{kind}{bits}": f"{kind[0]}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)}
SHORT_DTYPES |= {f"float{bits}": f"f{bits}" for bits in (16, 32, 64)}


class Unsupported(Exception):
    """The whole graph stays with Inductor. The message ends the sentence "Inductor runs it, as ..."."""


def span(shape: Sequence[int], strides: Sequence[int]) -> int:
    """The elements from a tensor's first to its last."""
    return 0 if 0 in shape else 1 + sum((size - 1) * step for size, step in zip(shape, strides))


def same_layout(shape: Sequence[int], strides: Sequence[int], others: Sequence[int]) -> bool:
    """The stride of an axis of size 1 does not matter, nor does any of an empty tensor."""
    return 0 in shape or all(size == 1 or a == b for size, a, b in zip(shape, strides, others))


class Type(NamedTuple):
    dtype: str  # as in "bfloat16"
    shape: list[Size]
    strides: list[Size]
    offset: Size
    device: str

    @property
    def itemsize(self) -> int:
        return int(getattr(torch, self.dtype).itemsize)

    @property
    def span(self) -> int:
        return span(self.shape, self.strides)

    def is_dense(self) -> bool:
        expected = 1
        for step, size in sorted((step, size) for size, step in zip(self.shape, self.strides) if size != 1):
            if step != expected:
                return False
            expected *= size
        return True

    def lies_as(self, strides: list[int]) -> bool:
        return same_layout(self.shape, self.strides, strides)

    def annotation(self) -> str:
        """As PyTorch prints it."""
        dtype = SHORT_DTYPES.get(self.dtype) or self.dtype.replace("complex", "c").replace("float", "f").replace(
            "_", ""
        )
        return f'"{dtype}{self.shape}{self.strides}"'


class Node(NamedTuple):
    name: str
    kind: str  # "input", "constant", "call", or "item" for one of a call's several results
    type: Type | None = None
    target: str = ""  # a call's op, or a constant's name in Inductor's module
    code: str = ""  # what computes it, with a field of str.format for each of `sizes`
    sizes: Sequence[Size] = ()
    reads: Sequence[str] = ()
    writes: Sequence[str] = ()
    viewed: str = ""  # the operand that it is a view of
    storage: int = 0  # equal for tensors that share memory
    source: str = ""  # the comment that quotes the model
    why_not_ours: str = ""  # set if PyTorch's own op must run it


class Output(NamedTuple):
    name: str  # empty for None or a number
    number: Size = None
    strides: list[Size] | None = None  # those that Inductor's code gives it, which the backward expects
    is_visible: bool = False  # the user gets it, and not only the backward


class Wanted(NamedTuple):
    """A decision of the user's. A `like:` has one for each repeat of its layer."""

    given: str
    now: str  # under this graph's names; empty if it is not for this graph
    why: str


@dataclass
class Graph:
    kind: str  # "forward", "backward" or "inference"
    kernels: str  # as in the options
    device: str = ""
    why_inductor: str = ""  # set if all of it stays with Inductor
    nodes: list[Node] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)
    symbols: dict[str, str] = field(default_factory=dict)  # how to read each from `args`
    donated: list[str] = field(default_factory=list)
    calls_others: bool = False  # collectives or custom ops
    in_cuda_graph: bool = False
    wanted: list[Wanted] = field(default_factory=list)
    inductor_launches: list[Launch] = field(default_factory=list)
    inductor_outcomes: list[Outcome] = field(default_factory=list)

    @functools.cached_property
    def named(self) -> dict[str, Node]:
        return {node.name: node for node in self.nodes}

    @property
    def gpu(self) -> int | None:
        """None for the emulator."""
        return int(self.device.removeprefix("cuda:")) if self.device.startswith("cuda:") else None

    @property
    def inputs(self) -> list[Node]:
        return [node for node in self.nodes if node.kind == "input"]

    def leave(self, why: str) -> None:
        self.why_inductor, self.nodes, self.outputs, self.symbols = why, [], [], {}

    def type_of(self, name: str) -> Type:
        found = self.named[name].type
        if found is None:
            raise Unsupported(f"'{name}' is not a tensor")
        return found

    def base_of(self, name: str) -> str:
        while self.named[name].viewed:
            name = self.named[name].viewed
        return name

    def written_by(self, nodes: Iterable[Node]) -> set[str]:
        return {self.base_of(name) for node in nodes for name in node.writes}

    def at(self, values: dict[str, int]) -> Graph:
        """With these values for its symbols, and each node's code complete."""
        scope = {"math": math, "torch": torch, **values}
        value = functools.cache(lambda size: eval(size, scope) if isinstance(size, str) else size)
        outputs = [
            output._replace(number=value(output.number), strides=output.strides and [*map(value, output.strides)])
            for output in self.outputs
        ]
        return replace(self, nodes=[_evaluated(node, value) for node in self.nodes], outputs=outputs, symbols={})

    def pack(self) -> str:
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return base64.b64encode(zlib.compress(json.dumps(fields).encode(), 1)).decode()

    @staticmethod
    def unpack(text: str) -> Graph:
        graph = Graph(**json.loads(zlib.decompress(base64.b64decode(text))))
        nodes = (Node(*fields) for fields in graph.nodes)
        graph.nodes = [node._replace(type=node.type and Type(*node.type)) for node in nodes]
        graph.outputs = [Output(*fields) for fields in graph.outputs]
        graph.wanted = [Wanted(*fields) for fields in graph.wanted]
        return graph


def _evaluated(node: Node, value: Callable[[Size], Size]) -> Node:
    old = node.type
    new = old and Type(old.dtype, [*map(value, old.shape)], [*map(value, old.strides)], value(old.offset), old.device)
    return node._replace(type=new, code=node.code.format(*map(value, node.sizes)), sizes=[])


def as_text(inputs: Iterable[Node], nodes: Iterable[Node], outputs: list[str], donated: list[str]) -> str:
    """In the form that PyTorch prints and the engine reads."""

    def declared(node: Node) -> str:
        return f"{node.name}: {node.type.annotation()}" if node.type else node.name

    lines = [f"# donated: {', '.join(donated)}", f"def forward({', '.join(['self', *map(declared, inputs)])}):"]
    for node in nodes:
        lines += [f"    # {node.source}", f"    {declared(node)} = {node.code}"]
    return "\n".join([*lines, f"    return [{', '.join(outputs)}]", ""])


def whole_text(graph: Graph) -> str:
    inputs = [node for node in graph.nodes if node.kind in ("input", "constant") and node.type]
    calls = [node for node in graph.nodes if node.kind in ("call", "item")]
    return as_text(inputs, calls, [output.name for output in graph.outputs if output.name], [])
