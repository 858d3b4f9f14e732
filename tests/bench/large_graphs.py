"""Writes large graphs as FX text: copies of a given graph, and shapes that strain one stage of the compiler each."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence

from graph_file import BenchError, GraphFile

ATEN = "torch.ops.aten"


def module_text(
    inputs: Sequence[str], lines: Sequence[str], results: Sequence[str], donated: Sequence[str] = ()
) -> str:
    head = [f"# donated: {', '.join(donated)}"] if donated else []
    head += ["class GraphModule(torch.nn.Module):", f"    def forward(self, {', '.join(inputs)}):"]
    return "\n".join([*head, *lines, f"        return ({', '.join(results)},)\n"])


class Copier:
    """Repeats a graph's text, comments included, under new names."""

    def __init__(self, graph: GraphFile) -> None:
        self.graph = graph
        self.lines = [line.encode() for line in graph.text.splitlines()]  # ast counts columns in bytes
        self.names = graph.inputs.keys() | {statement.name for statement in graph.statements}
        found = (node for node in ast.walk(graph.forward) if isinstance(node, ast.Name) and node.id in self.names)
        self.mentions = sorted(found, key=lambda name: (name.lineno, name.col_offset))
        self.types = {a.arg: ast.unparse(a.annotation) for a in graph.forward.args.args if a.annotation}

    def link(self) -> tuple[str, str]:
        """The first float input that is read and not updated, and the last float result."""
        graph = self.graph
        free = {name for name, tensor in graph.inputs.items() if "f" in tensor.dtype} - graph.updated
        start = next((mention.id for mention in self.mentions if mention.id in free), None)
        floats = [s.name for s in graph.statements if s.annotation and "f" in ast.unparse(s.annotation).split("[")[0]]
        if start is None or not floats:
            raise BenchError(f"{graph.path}: chaining needs a float input that is only read, and a float value")
        return start, floats[-1]

    def body(self, renamed: dict[str, str]) -> list[str]:
        lines = list(self.lines)
        for mention in reversed(self.mentions):
            line, new = lines[mention.lineno - 1], renamed[mention.id].encode()
            lines[mention.lineno - 1] = line[: mention.col_offset] + new + line[mention.end_col_offset :]
        statements = self.graph.forward.body
        indent = statements[0].col_offset
        return [
            " " * 8 + line[indent:].decode() for line in lines[statements[0].lineno - 1 : statements[-1].lineno - 1]
        ]

    def copies(self, count: int, *, chained: bool, tied: bool = False) -> str:
        """When chained, each copy's first input depends on all of the last value of the copy before.

        When tied, the copies share the inputs that are neither donated nor updated, as an unrolled loop does.
        """
        graph = self.graph
        shared = graph.inputs.keys() - graph.updated - set(graph.donated) if tied else set()
        inputs: dict[str, str] = {}
        lines: list[str] = []
        results: list[str] = []
        donated: list[str] = []
        for copy in range(count):
            renamed = {name: name if name in shared else f"{name}_c{copy}" for name in self.names}
            inputs |= {renamed[name]: tensor for name, tensor in self.types.items()}
            donated += [renamed[name] for name in graph.donated]
            if chained and copy > 0:
                start, end = self.link()
                lines.append(f"        carry_{copy} = {ATEN}.mean.default({end}_c{copy - 1})")
                lines.append(f"        link_{copy} = {ATEN}.add.Tensor({renamed[start]}, carry_{copy})")
                renamed[start] = f"link_{copy}"
            lines += self.body(renamed)
            results += [renamed[result.id] for result in graph.results if isinstance(result, ast.Name)]
        return module_text(
            [f"{name}: {tensor}" for name, tensor in inputs.items()], lines, results or ["None"], donated
        )


ARRANGEMENTS: dict[str, Callable[[Copier, int], str]] = {
    "chained": lambda copier, count: copier.copies(count, chained=True),
    "tied": lambda copier, count: copier.copies(count, chained=True, tied=True),
    "side by side": lambda copier, count: copier.copies(count, chained=False),
}


class Sketch:
    """A graph of f32 tensors, written one op at a time."""

    def __init__(self) -> None:
        self.inputs: list[str] = []
        self.lines: list[str] = []
        self.donated: list[str] = []

    def input(self, *shape: int, donated: bool = False) -> str:
        name = f"x{len(self.inputs)}"
        self.inputs.append(f'{name}: "f32{list(shape or (64, 64))}"')
        self.donated += [name] if donated else []
        return name

    def define(self, expression: str) -> str:
        name = f"v{len(self.lines)}"
        self.lines.append(f"        {name} = {expression}")
        return name

    def op(self, name: str, *arguments: str | float | list[str] | list[int]) -> str:
        return self.define(f"{ATEN}.{name}({', '.join(str(each) for each in arguments)})".replace("'", ""))

    def items(self, call: str, count: int) -> list[str]:
        return [self.define(f"{call}[{i}]") for i in range(count)]


def pointwise_chain(graph: Sketch, ops: int) -> Iterator[str]:
    value = graph.input()
    for i in range(ops):
        value = graph.op("add.Tensor", value, i) if i % 2 else graph.op("relu.default", value)
    yield value


def view_chain(graph: Sketch, ops: int) -> Iterator[str]:
    value = graph.op("relu.default", graph.input())
    for _ in range(ops):
        value = graph.op("permute.default", value, [1, 0])
    yield graph.op("relu.default", value)


def fan_out(graph: Sketch, ops: int) -> Iterator[str]:
    source = graph.op("tanh.default", graph.input())
    return (graph.op("mul.Tensor", source, i) for i in range(ops))


def shared_scalar(graph: Sketch, ops: int) -> Iterator[str]:
    total = graph.op("sum.default", graph.input())
    return (graph.op("div.Tensor", graph.input(100 + i % 50), total) for i in range(ops))


def fan_in(graph: Sketch, ops: int) -> Iterator[str]:
    yield graph.op("cat.default", [graph.op("relu.default", graph.input()) for _ in range(ops)])


def long_lifetimes(graph: Sketch, ops: int) -> Iterator[str]:
    """As a training step does, it reads the layers of its first half again in its second, the last one first."""
    weight, value = graph.input(), graph.input()
    saved = [value := graph.op("relu.default", graph.op("mm.default", value, weight)) for _ in range(ops // 4)]
    for earlier in reversed(saved):
        value = graph.op("mul.Tensor", graph.op("mm.default", value, weight), earlier)
    yield value


def donated_inputs(graph: Sketch, ops: int) -> Iterator[str]:
    value = graph.input()
    for _ in range(ops):
        yield (value := graph.op("mm.default", value, graph.input(donated=True)))


def foreach(graph: Sketch, ops: int) -> Iterator[str]:
    """An optimiser's step, with the gradients clipped."""
    count = ops // 5
    weights, gradients = ([graph.input(100 + i % 50) for i in range(count)] for _ in range(2))
    norms = graph.items(graph.op("_foreach_norm.Scalar", gradients), count)
    total = graph.op("sum.default", graph.op("stack.default", norms))
    clipped = graph.items(graph.op("_foreach_div.Tensor", gradients, total), count)
    for weight, new in zip(weights, graph.items(graph.op("_foreach_sub.List", weights, clipped), count)):
        graph.op("copy_.default", weight, new)
    yield total


SHAPES = {
    shape.__name__: shape
    for shape in (pointwise_chain, view_chain, fan_out, shared_scalar, fan_in, long_lifetimes, donated_inputs, foreach)
}


def shaped_graph(name: str, ops: int) -> str:
    graph = Sketch()
    results = list(SHAPES[name](graph, ops))
    return module_text(graph.inputs, graph.lines, results, graph.donated)
