"""Random inputs for a rebuilt graph, in the ranges that docs/checking.md gives for Fusescope's own.

Values matter to a time: NaNs take the slow path of a root or a division, and let a matmul run cooler.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.utils._pytree import tree_leaves

from graph_file import GraphFile
from rebuild import DTYPES

VIEWS = {"view", "reshape", "permute", "t", "transpose", "expand", "squeeze", "unsqueeze", "slice", "select"}
COPIES = VIEWS | {"clone", "convert_element_type", "_to_copy", "getitem"}
ARITHMETIC = COPIES | {"add", "mul", "div", "addcmul", "lerp", "where"}
POSITIVE_OPERAND = {"sqrt": 0, "rsqrt": 0, "log": 0, "log2": 0, "reciprocal": 0, "div": 1}
WEIGHT_OPERAND = {"mm": 1, "bmm": 1, "addmm": 2, "baddbmm": 2}


def op_name(node: Node) -> str:
    if node.target is operator.getitem:
        return "getitem"
    return str(node.target).split(".")[1].removeprefix("_foreach_") if "." in str(node.target) else ""


def sources(operand: Any, through: set[str]) -> set[Node]:
    """The operand's nodes, and all that they are made from by the given ops."""
    found: set[Node] = set()
    pending = [each for each in tree_leaves(operand) if isinstance(each, Node)]
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += node.all_input_nodes if op_name(node) in through else []
    return found


def indexed_axes(node: Node) -> Iterator[tuple[Any, int]]:
    """Each index operand of the node, with the axis of its first operand that it indexes."""
    arguments: Any = node.args
    match op_name(node).removeprefix("_unsafe_").rstrip("_"):
        case "embedding":
            yield arguments[1], 0
        case "index" | "index_put":
            yield from ((index, axis) for axis, index in enumerate(arguments[1]))
        case "gather" | "index_select" | "index_add" | "index_copy" | "scatter" | "scatter_add" | "scatter_reduce":
            yield arguments[2], arguments[1]


class Inputs:
    """`module` must have its nodes' shapes."""

    def __init__(self, file: GraphFile, module: GraphModule, device: torch.device) -> None:
        self._positive: set[Node] = set()
        self._scales: dict[Node, float] = {}
        self._bounds: dict[Node, int] = {}
        for node in module.graph.nodes:
            self._note_uses(node)
        torch.manual_seed(0)
        kinds = list(file.inputs.values())
        self._originals = [
            self._fill(node, torch.empty(kind.span, dtype=DTYPES[kind.dtype], device=device))
            for node, kind in zip(module.graph.find_nodes(op="placeholder"), kinds)
        ]
        self._storages = [each.clone() for each in self._originals]
        self._tensors = [flat.as_strided(kind.shape, kind.strides) for flat, kind in zip(self._storages, kinds)]

    def restored(self) -> list[torch.Tensor]:
        """The same tensors each time, with their first values."""
        if self._storages:
            torch._foreach_copy_(self._storages, self._originals)
        return list(self._tensors)

    def _note_uses(self, node: Node) -> None:
        name = op_name(node)
        arguments: Any = node.args
        if name in POSITIVE_OPERAND:
            self._positive |= sources(arguments[POSITIVE_OPERAND[name]], ARITHMETIC)
        if name in WEIGHT_OPERAND:
            weight = arguments[WEIGHT_OPERAND[name]]
            self._scales |= dict.fromkeys(sources(weight, COPIES), max(1, weight.meta["val"].shape[-2]) ** -0.5)
        for index, axis in indexed_axes(node):
            size = arguments[0].meta["val"].shape[axis]
            for source in sources(index, ARITHMETIC):
                self._bounds[source] = min(size, self._bounds.get(source, size))

    def _fill(self, node: Node, flat: torch.Tensor) -> torch.Tensor:
        if flat.dtype == torch.bool:
            return flat.random_(2)
        if not flat.is_floating_point():
            if node in self._bounds:
                return flat.random_(min(self._bounds[node], torch.iinfo(flat.dtype).max))
            return flat.random_(1, 10) if node in self._positive else flat.random_(100)
        reach = 1.73 * self._scales.get(node, 1)
        return flat.uniform_(0.25, 0.95) if node in self._positive else flat.uniform_(-reach, reach)
