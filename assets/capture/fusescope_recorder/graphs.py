"""What is known of each graph that Inductor compiles."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from . import internals
from .module_paths import ModulePaths
from .record import write_json
from .sources import OPTIMIZERS, is_plumbing, text_of

FRAME = re.compile(r'^ *File "(.+)", line (\d+), in (.+)$', re.MULTILINE)


@dataclass(eq=False)
class Graph:
    folder: Path
    order: int  # of its Python function, among those that Dynamo has compiled
    module: str  # in whose eager call it was compiled
    symbols: dict[str, tuple[int, int | None]]  # where each is found: an input, and its axis if it is a tensor
    device: Any = None
    mutated: Sequence[int] = ()
    namespace: Callable[[], dict[str, Any]] = dict  # of its output_code.py
    has_run: bool = False
    updates_weights: bool = False
    first_weight: int | None = None
    dims: dict[str, int | None] = field(default_factory=dict)  # in the trace that is kept
    read_backend: Callable[[], dict[str, Any]] = dict  # who runs it, if our back end compiled it
    profiled_backend: dict[str, Any] = field(default_factory=dict)  # who did in the trace that is kept

    def see_first_inputs(self, inputs: Sequence[Any]) -> None:
        self.has_run = True
        weights = [at for at, value in enumerate(inputs) if isinstance(value, torch.nn.Parameter)]
        self.first_weight = weights[0] if weights else None
        self.updates_weights |= any(inputs[at].requires_grad for at in weights if at in self.mutated)

    def key(self, inputs: Sequence[Any]) -> Hashable:
        """Layers that share a graph differ in their weights, or else in the module that calls it."""
        return self, internals.place_in_module() if self.first_weight is None else id(inputs[self.first_weight])

    def sizes(self, inputs: Sequence[Any]) -> dict[str, int]:
        places = self.symbols.items()
        return {name: int(inputs[at] if axis is None else inputs[at].shape[axis]) for name, (at, axis) in places}

    def is_under(self, capture: Path) -> bool:
        """The script may have sent PyTorch's debug folders elsewhere."""
        return self.folder.resolve().is_relative_to(capture.resolve())

    def describe(self, capture: Path) -> dict[str, Any]:
        backend = self.profiled_backend or self.read_backend()
        dims = {name: self.dims.get(name) for name in self.symbols}
        return {
            "folder": str(self.folder.resolve().relative_to(capture.resolve())),
            "dims": None if None in dims.values() else dims,
            "module": self.module,
            **({"backend": backend} if backend else {}),
        }


def is_optimizers(module: Any) -> bool:
    """Sharded weights reach a graph as plain tensors, so only its source tells."""
    return any(OPTIMIZERS in (node.stack_trace or "") for node in module.graph.nodes)


def write_modules(graph: Graph, module: Any, paths: ModulePaths) -> None:
    """Writes modules.json. A node that is in none of the graph's own modules is in the one that calls the graph."""
    found = {}
    for node in module.graph.nodes:
        if node.op not in ("placeholder", "output"):
            innermost = next(filter(None, map(paths.path, reversed(internals.module_ids(node)))), graph.module)
            if innermost:
                found[node.name] = innermost
    write_json(graph.folder / "modules.json", found)


def write_lines(graph: Graph, module: Any) -> None:
    """Writes lines.json. A graph's comments quote the innermost frame, which may be PyTorch's and not the model's."""
    found = {}
    for node in module.graph.nodes:
        frames = FRAME.findall(node.stack_trace or "")
        own = [frame for frame in frames if not is_plumbing(frame[0])]
        if own and own[-1] is not frames[-1]:
            file, line, function = own[-1]
            found[node.name] = {"file": file, "line": int(line), "function": function, "code": text_of(file, int(line))}
    write_json(graph.folder / "lines.json", found)
