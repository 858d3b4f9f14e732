"""Which FX nodes each of Inductor's operations computes, and whose value each buffer holds."""

from collections import defaultdict
from collections.abc import Iterable

from torch.fx import Node

from .fx_nodes import base_of, call_of, is_computed, is_item, name_of
from .inductor_plan import Operation


def _root(operation: Operation) -> Node | None:
    """The node whose lowering made it."""
    return max(operation.origins, default=None)


def _value(operation: Operation, last: Node | None) -> Node | None:
    """The node whose result a buffer holds. None for a partial result, or a copy with other strides."""
    root = _root(operation)
    if root is None or not is_computed(root):
        return None
    if last is None:
        return root if operation.mutates or operation.library else None
    if is_item(base_of(last)) and call_of(last) is root:
        return base_of(last)
    return root if last >= root else None


class Operations:
    def __init__(self, operations: Iterable[Operation]) -> None:
        # They are numbered as they are made. That order could run, and is the same before fusion and after it.
        self.by_name = {op.name: op for op in sorted(operations, key=lambda op: (len(op.name), op.name))}
        self.writers = {buffer: op for op in self.by_name.values() for buffer in op.buffers}
        self._library_calls = {_root(op) for op in self.by_name.values() if op.library}
        self._nodes = {name: self._computed_by(op) for name, op in self.by_name.items()}
        self._computing = defaultdict(list)
        for name, nodes in self._nodes.items():
            for node in dict.fromkeys(map(name_of, nodes)):
                self._computing[node].append(name)
        self._buffers = defaultdict(list)
        for buffer, op in self.writers.items():
            if (value := _value(op, op.buffers[buffer])) is not None:
                for name in {name_of(value), name_of(call_of(value))}:
                    self._buffers[name].append(buffer)

    def _computed_by(self, operation: Operation) -> set[Node]:
        """Its origins also have what lies behind the buffers that it reads, so the walk stops at those."""
        root = _root(operation)
        if root is None:
            return set()
        sources = {_root(self.writers[read]) if read in self.writers else None for read in operation.reads}
        if operation.library or sources == {root}:
            return {root} if operation.library or root not in self._library_calls else set()
        found, todo = {root}, [root]
        while todo:
            operands = [n for n in todo.pop().all_input_nodes if n in operation.origins and n not in sources]
            todo += [operand for operand in operands if operand not in found]
            found.update(operands)
        return {node for node in found if is_computed(node) and node not in self._library_calls}

    def nodes_of(self, operations: Iterable[str]) -> set[str]:
        return {name_of(node) for name in operations for node in self._nodes.get(name, ())}

    def listed(self, operations: Iterable[str]) -> list[str]:
        """Their nodes in the graph's order. An operation that only copies goes by the node that needs the copy."""
        nodes = {node for name in operations for node in self._nodes[name] or [_root(self.by_name[name])]}
        return list(dict.fromkeys(map(name_of, sorted(node for node in nodes if node is not None))))

    def computing(self, node: str) -> list[str]:
        return self._computing.get(node, [])

    def home(self, node: str) -> str | None:
        """The operation made for a node, or else the first that computes it."""
        names = self.computing(node)
        made = [name for name in names if (root := _root(self.by_name[name])) and name_of(root) == node]
        return next(iter(made + names), None)

    def buffers(self, node: str) -> list[str]:
        return self._buffers.get(node, [])

    def owner(self, buffer: str) -> str:
        """The node that a buffer was made for. An input's buffer has the input's name."""
        root = _root(self.writers[buffer]) if buffer in self.writers else None
        return buffer if root is None else name_of(root)

    def holds(self, buffer: str, node: Node) -> bool:
        """Whether a buffer has a node's value or, if none has, a step toward it."""
        own = self.buffers(node.name)
        return buffer in own if own else self.owner(buffer) == call_of(node).name

    def path(self, one: str, two: str) -> list[str]:
        """Two operations, with all that must run between them, in order."""
        order = list(self.by_name)
        start, end = sorted(map(order.index, (one, two)))
        span = order[start : end + 1]
        after, before = {span[0]}, {span[-1]}
        for name in span:
            if after & self._producers(name):
                after.add(name)
        for name in reversed(span):
            if name in before:
                before |= self._producers(name)
        return [name for name in span if name in (one, two) or name in after & before]

    def _producers(self, name: str) -> set[str]:
        return {self.writers[read].name for read in self.by_name[name].reads if read in self.writers}
