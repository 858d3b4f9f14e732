"""Writes the Python function that runs a graph's steps. It allocates each tensor late and lets go of it early."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from . import internals, native, tensors
from .graph import Graph, Node, Output, Type
from .parts import Part, Step, target_of

# It empties its list, as AOTAutograd expects, so that an input is freed after its last use.
Boxed = Callable[[list[Any]], Sequence[Any]]


@dataclass
class Statement:
    code: str
    uses: Sequence[str]  # the variables that it reads or sets


class Writer:
    """A tensor's variable has its node's name. Our own names start with two underscores, which no node's does."""

    def __init__(self, graph: Graph, constants: dict[str, Any]) -> None:
        self.graph, self.device = graph, torch.device(graph.device)
        self.statements: list[Statement] = []
        self.layouts = {node.name: node.type for node in graph.nodes if node.kind in ("input", "constant")}
        self.unverified = {node.name for node in graph.inputs if node.type and node.type.device == graph.device}
        self.constants = {node.name: constants[node.target] for node in graph.nodes if node.kind == "constant"}
        self.scope: dict[str, Any] = {
            "torch": torch,
            "device": torch.device,
            "inf": math.inf,
            "nan": math.nan,
            "__empty": internals.allocator_for(self.device),
            "__view": internals.view_of,
            "__verify": internals.assert_size_stride,
            "__window": tensors.window_on,
            "__conform": tensors.conformed,
            "__device": self.device,
            "__stream": internals.stream_getter(self.device),
            **self.constants,
        }

    def write(self, steps: list[Step]) -> Boxed:
        inputs = [node.name for node in self.graph.inputs]
        self.add(f"[{', '.join(inputs)}] = __args; __args.clear(); __on = __stream()", *inputs)
        for index, step in enumerate(steps):
            if isinstance(step, Part):
                self.add_part(step, f"__part{index}")
            else:
                self.add_call(step)
        results = [self.result(output) for output in self.graph.outputs]
        self.add(f"return [{', '.join(results)}]", *(output.name for output in self.graph.outputs if output.name))
        exec(compile(self.source(), f"<fusescope {self.graph.kind}>", "exec"), self.scope)  # noqa: S102
        function: Boxed = self.scope.pop("__run")
        return function

    def source(self) -> str:
        last_use = {name: statement for statement in self.statements for name in statement.uses}
        lines = ["def __run(__args):"]
        for statement in self.statements:
            dead = {name: None for name in statement.uses if last_use[name] is statement and name not in self.constants}
            lines.append(f"    {statement.code}" + (f"; del {', '.join(dead)}" if dead else ""))
        return "\n".join(lines)

    def add(self, code: str, *uses: str) -> None:
        self.statements.append(Statement(code, uses))

    def provide(self, name: str) -> None:
        """Gives it a variable. All that has none by now is a view, or a number that no kernel computes."""
        node = self.graph.named[name]
        if name in self.unverified:
            self.unverified.remove(name)
            self.add(f"__verify({name}, {_geometry(self.graph.type_of(name))})", name)
        if name in self.layouts:
            return
        layout = self.layouts[name] = self.graph.type_of(name)
        if node.viewed:
            base = self.graph.base_of(name)
            self.provide(base)
            self.add_view(name, layout, base, self.graph.type_of(base).dtype, layout.offset)
        else:  # the generator's state that attention keeps on the host, and never reads with no dropout
            self.add(f"{name} = torch.zeros({layout.shape}, dtype=torch.{layout.dtype}, device='cpu')", name)

    def add_view(self, name: str, layout: Type, base: str, dtype: str, offset: int) -> None:
        if layout.dtype == dtype:
            self.add(f"{name} = __view({base}, {_geometry(layout)}, {offset})", name, base)
        else:
            self.add(f"{name} = __window({base}, torch.{layout.dtype}, {_geometry(layout)}, {offset})", name, base)

    def add_call(self, node: Node) -> None:
        for name in node.reads:
            self.provide(name)
        # An op may not lay out its result as it was traced, and kernels are compiled for that layout.
        code = f"__conform({node.code}, {_geometry(node.type)})" if node.type and not node.writes else node.code
        self.add(f"{node.name} = {code}", node.name, *node.reads)
        self.layouts[node.name] = node.type

    def result(self, output: Output) -> str:
        if not output.name:
            return repr(output.number)
        self.provide(output.name)
        layout = self.layouts[output.name]
        if layout is None or output.strides is None or layout.strides == output.strides:
            return output.name
        return f"__conform({output.name}, {_geometry(layout._replace(strides=output.strides))})"

    def add_part(self, part: Part, prefix: str) -> None:
        memory = Memory(self, part, prefix)
        for index, run in enumerate(part.loaded["runs"]):
            operands = [memory.variable(allocation) for allocation in run["tensors"]]
            self.scope[f"{prefix}_{index}"] = _launcher(part, index, self.scope["__empty"])
            self.add(f"{prefix}_{index}(__on, {', '.join(operands)})", *operands)
        for name, output in zip(part.returned, part.plan["outputs"]):
            base = memory.variable(output["allocation"])
            if base != name:
                self.add_view(name, part.results[name], base, memory.dtypes[base], output["offset"])
        for index, name in enumerate(part.copied, len(part.inputs)):
            self.add(f"{name} = {memory.variable(index)}", name, target_of(name))
        self.layouts |= part.results


class Memory:
    """The variables of a part's allocations. Each is made where it is first asked for."""

    def __init__(self, writer: Writer, part: Part, prefix: str) -> None:
        self.writer, self.part, self.prefix = writer, part, prefix
        self.inputs = list(part.inputs)
        self.variables: dict[int, str] = {}
        self.dtypes: dict[str, str] = {}
        self.results: dict[int, list[tuple[str, int]]] = {}
        for name, output in zip(part.returned, part.plan["outputs"]):
            self.results.setdefault(output["allocation"], []).append((name, output["offset"]))

    def variable(self, allocation: int) -> str:
        if allocation not in self.variables:
            name, layout = self.take(allocation) if allocation < len(self.inputs) else self.allocate(allocation)
            self.variables[allocation], self.dtypes[name] = name, layout.dtype
        return self.variables[allocation]

    def take(self, allocation: int) -> tuple[str, Type]:
        name = self.inputs[allocation]
        layout = self.part.inputs[name]
        self.writer.provide(name)
        if layout.device == self.writer.graph.device:
            return name, layout
        moved = f"{self.prefix}_{name}"
        self.writer.add(f"{moved} = {name}.to(__device, non_blocking=True)", moved, name)
        return moved, layout

    def allocate(self, allocation: int) -> tuple[str, Type]:
        name, layout = self.layout_for(allocation)
        self.writer.add(f"{name} = __empty({_geometry(layout)}, torch.{layout.dtype})", name)
        return name, layout

    def layout_for(self, allocation: int) -> tuple[str, Type]:
        """A result that fills the allocation is allocated as it is, which saves making a view."""
        if allocation < len(self.inputs) + len(self.part.copied):
            name = self.part.copied[allocation - len(self.inputs)]
            return target_of(name), self.part.results[name]
        size = self.part.loaded["bytes"][allocation]
        flat = Type("uint8", [size], [1], 0, "")
        for name, offset in self.results.get(allocation, []):
            layout = self.part.results[name]
            if offset == 0 and layout.span * layout.itemsize == size:
                return name, layout
            flat = Type(layout.dtype, [-(-size // layout.itemsize)], [1], 0, "")
        return f"{self.prefix}_memory{allocation}", flat


def _geometry(layout: Type) -> str:
    return f"{tuple(layout.shape)}, {tuple(layout.strides)}"


def _launcher(part: Part, index: int, empty: Callable[..., Any]) -> Callable[..., None]:
    """One call enqueues all of a run's launches."""
    run = part.loaded["runs"][index]
    pack, address = struct.Struct(f"{len(run['tensors']) + 1}P").pack, torch.Tensor.data_ptr
    scratch_shape = (run["scratch_bytes"],)
    written = [run["tensors"].index(allocation) for allocation in run["written"]]

    def launch(stream: int, *operands: Any) -> None:
        scratch = empty(scratch_shape, (1,), torch.uint8)
        status = native.enqueue(part.plan["handle"], index, pack(*map(address, operands), address(scratch)), stream)
        if status == native.MISALIGNED:
            del scratch
            tensors.call_aligned(lambda *aligned: launch(stream, *aligned), operands, written)
        elif status != 0:
            raise native.last_error()

    return launch


def write_driver(graph: Graph, steps: list[Step], constants: dict[str, Any]) -> Boxed:
    """`constants` are the variables of Inductor's module."""
    run = Writer(graph, constants).write(steps)
    device = torch.device(graph.device)
    if device.type != "cuda":
        return run

    def on_device(args: list[Any]) -> Sequence[Any]:
        with torch.cuda.device(device.index):
            return run(args)

    return on_device
