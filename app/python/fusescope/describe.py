"""Describes Inductor's post-grad graph as a Graph. It is the one that `capture` saves, so the names agree."""

from __future__ import annotations

import operator
import re
import sysconfig
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from . import internals
from .draws import DRAWS
from .graph import SHORT_DTYPES, Graph, Node, Output, Size, Type, Unsupported

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
LITERALS = (type(None), bool, int, float, complex, str, torch.dtype, torch.device, torch.layout, torch.memory_format)
# They only restate what the guards ensure.
IDLE = ("aten._assert_scalar.", "aten._assert_tensor_metadata.", "aten.sym_constrain_range")
# As Inductor draws them. The op's own implementation has another range.
SEEDS = "torch.ops.aten.randint.low(-9223372036854775808, 9223372036854775807, [{}], device={!r})"
SEEDED = ("prims.inductor_random.", "prims.inductor_randint.", "prims.inductor_lookup_seed.")
FRAME = re.compile(r'^\s*File "(.+)", line (\d+), in (.+)\n(?!\s*File ")(.*)', re.MULTILINE)


class Describer:
    def __init__(self, graph: Graph, name_constant: Callable[[Any], str]) -> None:
        """`name_constant` gives a tensor's name in Inductor's module."""
        self.graph, self.name_constant = graph, name_constant
        self.hints: dict[str, int] = {}  # each symbol's value in the first call
        self.nodes: dict[str, Node] = {}
        self.aliases: dict[Any, Any] = {}  # an in-place op's result is its operand
        self.values: dict[Any, Any] = {}  # those that differ from the nodes' own
        self.storages: dict[int, int] = {}

    def describe(self, fx_graph: Any, strides: list[list[Size] | None]) -> None:
        """Fills in the graph, given the strides of its outputs. Raises Unsupported."""
        for position, node in enumerate(fx_graph.find_nodes(op="placeholder")):
            self.add_input(node, f"args[{position}]")
        for node in fx_graph.nodes:
            if node.op == "get_attr":
                self.add_constant(node)
            elif node.op not in ("placeholder", "output") and node.target is not operator.getitem:
                self.add_call(node)
        self.graph.nodes = list(self.nodes.values())
        returned = fx_graph.output_node()
        visible = internals.visible_outputs(returned)
        self.graph.outputs = [
            self.output(value, strides[i] if strides else None, i in visible)
            for i, value in enumerate(returned.args[0])
        ]
        if unknown := self.hints.keys() - self.graph.symbols.keys():
            raise Unsupported(f"no input gives the size {min(unknown)} alone")

    def size(self, size: Any) -> Size:
        if not isinstance(size, SYMBOLIC):
            return size
        text, hints = internals.spell_size(size)
        if None in hints.values():
            raise Unsupported("it reads a number from a tensor, or has a size that depends on the data")
        self.hints |= hints
        return text

    def type_of(self, value: Any) -> Type | None:
        if not isinstance(value, torch.Tensor):
            return None
        if value.layout != torch.strided or value.is_nested or value.is_quantized:
            raise Unsupported("it has a sparse, nested or quantized tensor")
        shape, strides = ([self.size(size) for size in sizes] for sizes in (value.shape, value.stride()))
        dtype = str(value.dtype).removeprefix("torch.")
        # Nothing of ours depends on an input's own offset, so its symbols need not be known.
        return Type(dtype, shape, strides, 0, str(value.device))

    def storage_of(self, value: Any) -> int:
        if not isinstance(value, torch.Tensor):
            return 0
        return self.storages.setdefault(internals.storage_key(value), len(self.storages) + 1)

    def add(self, node: Any, kind: str, **fields: Any) -> None:
        value = self.value_of(node)
        added = Node(node.name, kind, self.type_of(value), storage=self.storage_of(value), **fields)
        if added.viewed and added.type:
            added = added._replace(type=added.type._replace(offset=self.offset_in_base(node)))
        self.nodes[node.name] = added

    def offset_in_base(self, view: Any) -> Size:
        """In the view's elements."""
        base = self.operand(view.all_input_nodes[0])
        while self.nodes[base.name].viewed:
            base = self.operand(base.all_input_nodes[0])
        value, first = self.value_of(view), self.value_of(base)
        return self.size(value.storage_offset() - first.storage_offset() * first.itemsize // value.itemsize)

    def add_input(self, node: Any, place: str) -> None:
        value = node.meta.get("val")
        sizes = {place: value}
        if isinstance(value, torch.Tensor):
            sizes = {f"{place}.size({axis})": size for axis, size in enumerate(value.shape)}
            sizes |= {f"{place}.stride({axis})": step for axis, step in enumerate(value.stride())}
        elif node.users and not isinstance(value, (*SYMBOLIC, int, float)):
            raise Unsupported(f"its input '{node.name}' is neither a tensor nor a number")
        for where, size in sizes.items():
            if isinstance(size, SYMBOLIC) and (spelled := internals.spell_size(size))[0] in spelled[1]:
                self.graph.symbols.setdefault(self.size(size), where)
        self.add(node, "input")

    def add_constant(self, node: Any) -> None:
        value = operator.attrgetter(node.target)(node.graph.owning_module)
        if isinstance(value, torch.Tensor):  # any other is a subgraph or an object, whose reader is refused
            storage = self.storage_of(node.meta.get("val", value))
            self.nodes[node.name] = Node(
                node.name, "constant", self.type_of(value), self.name_constant(value), storage=storage
            )

    def add_call(self, node: Any) -> None:
        value = node.meta.get("val")
        if isinstance(value, SYMBOLIC):
            self.size(value)  # its readers get its value
            return
        op = internals.describe_op(node)
        if isinstance(op, str):
            raise Unsupported(op)
        if op.name.startswith(IDLE):
            return
        sizes: list[Size] = []
        arguments = [self.spell(argument, sizes) for argument in node.args]
        arguments += [f"{name}={self.spell(argument, sizes)}" for name, argument in node.kwargs.items()]
        reads = [self.operand(each).name for each in node.all_input_nodes if _is_tensor(each)]
        why_not_ours = self.why_not_ours(node, op, reads)
        if op.returned is not None or op.may_view:
            self.refresh(node, op.returned)
        is_view = op.may_view and not why_not_ours and self.shares_storage(node, node.args[0])
        seeds = SEEDS.format(*node.args) if op.name == "prims.inductor_seeds.default" else ""
        self.add(
            node,
            "call",
            target=op.name,
            code=seeds or f"torch.ops.{op.name}({', '.join(arguments)})",
            sizes=sizes,
            reads=reads,
            writes=[self.operand(each).name for each in op.written],
            viewed=reads[0] if is_view else "",
            source=_source_of(node),
            why_not_ours=why_not_ours,
        )
        if op.returned is not None:
            self.aliases[node] = self.operand(op.returned)
        else:
            self.add_items(node)

    def value_of(self, node: Any) -> Any:
        return self.values[node] if node in self.values else node.meta.get("val")

    def refresh(self, node: Any, returned: Any) -> None:
        """PyTorch 2.11 makes an op work in place, but leaves it and its views with the values of a fresh result."""
        if returned is not None:
            self.values[node] = self.value_of(returned)
        elif node.args[0] in self.values:
            args, kwargs = torch.fx.node.map_arg((node.args, node.kwargs), self.value_of)
            self.values[node] = node.target(*args, **kwargs)

    def shares_storage(self, a: Any, b: Any) -> bool:
        return self.storage_of(_first(self.value_of(a))) == self.storage_of(self.value_of(b))

    def add_items(self, call: Any) -> None:
        """Straight after their call, so that they stay in its part."""
        whole = self.nodes[call.name]
        for item in call.users:
            if item.target is operator.getitem and not isinstance(item.meta.get("val"), (*SYMBOLIC, int)):
                code, viewed = f"{call.name}[{item.args[1]}]", call.name if whole.viewed else ""
                if call in self.values:
                    self.refresh(item, None)
                self.add(item, "item", code=code, reads=[call.name], viewed=viewed, source=whole.source)
                self.add_items(item)

    def why_not_ours(self, node: Any, op: internals.Op, reads: list[str]) -> str:
        if op.draws_numbers and not op.name.startswith(SEEDED):
            return DRAWS
        if not op.name.startswith(("aten.", "prims.")):
            self.graph.calls_others = True
            return "it uses your process group" if "c10d" in op.name else "it is a custom op"
        if op.name.startswith("aten._assert"):
            return "it is an assertion"
        result = self.type_of(_first(node.meta.get("val")))
        if result and result.device != self.graph.device:
            return f"its result is on the {result.device} device"
        if any(
            each and each.dtype not in SHORT_DTYPES for each in (result, *(self.nodes[name].type for name in reads))
        ):
            return "Fusescope has no arithmetic on its type"
        return ""

    def operand(self, node: Any) -> Any:
        return self.aliases.get(node, node)

    def spell(self, argument: Any, sizes: list[Size]) -> str:
        if isinstance(argument, torch.fx.Node):
            if _is_tensor(argument):
                return str(self.operand(argument).name)
            if "val" not in argument.meta and argument.target is not operator.getitem:
                raise Unsupported(f"the value of '{argument.name}' is not known")
            return self.spell(argument.meta.get("val"), sizes)
        if isinstance(argument, SYMBOLIC):
            sizes.append(self.size(argument))
            return f"{{{len(sizes) - 1}}}"
        if isinstance(argument, list | tuple):
            return f"[{', '.join(self.spell(each, sizes) for each in argument)}]"
        if not isinstance(argument, LITERALS):
            raise Unsupported(f"an op takes a {type(argument).__name__}")
        return repr(argument).replace("{", "{{").replace("}", "}}")

    def output(self, value: Any, strides: list[Size] | None, is_visible: bool) -> Output:
        if not isinstance(value, torch.fx.Node):
            return Output("", self.size(value))
        if not _is_tensor(value):
            return Output("", self.size(value.meta.get("val")))
        return Output(self.operand(value).name, None, strides, is_visible)


def _is_tensor(node: Any) -> bool:
    if node.op == "get_attr":
        return isinstance(operator.attrgetter(node.target)(node.graph.owning_module), torch.Tensor)
    return isinstance(node.meta.get("val"), torch.Tensor)


def _first(value: Any) -> Any:
    return value[0] if isinstance(value, list | tuple) and value else value


def _source_of(node: Any) -> str:
    """The innermost line outside PyTorch, as `capture` has it, since a schedule finds its nodes by that."""
    frames = FRAME.findall(node.stack_trace or "")
    if not frames:
        return "No stacktrace found for following nodes"
    file, line, function, code = next((frame for frame in reversed(frames) if not _is_plumbing(frame[0])), frames[-1])
    return f"File: {Path(file).name}:{line} in {function}, code: {code.strip()}"


def _is_plumbing(
    file: str, torchs: str = f"{Path(torch.__file__).parent}/", pythons: str = sysconfig.get_path("stdlib")
) -> bool:
    return file.startswith((torchs, "<")) or (file.startswith(pythons) and "-packages/" not in file)
