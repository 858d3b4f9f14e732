"""Rebuilds a GraphModule from its text. It evaluates the file's expressions, so the file must be trusted."""

from __future__ import annotations

import ast
import math
import operator
from typing import Any

import torch
from torch.fx import Graph, GraphModule

from graph_file import BenchError, GraphFile

DTYPES = {
    "b8": torch.bool,
    "u8": torch.uint8,
    "i8": torch.int8,
    "i16": torch.int16,
    "i32": torch.int32,
    "i64": torch.int64,
    "u64": torch.uint64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}


def rebuild(file: GraphFile, device: torch.device) -> GraphModule:
    """Every device that the text names becomes `device`, and every constant, whose value it lacks, is ones."""
    graph = Graph()
    constants: dict[str, torch.Tensor] = {}
    nodes = {name: graph.placeholder(name) for name in file.inputs}
    scope = {"torch": torch, "inf": math.inf, "nan": math.nan, "device": lambda *_, **__: device}

    def evaluate(expression: ast.expr) -> Any:
        return eval(compile(ast.Expression(expression), file.path, "eval"), scope, nodes)

    for statement in file.statements:
        name = statement.name
        match statement.value:
            case ast.Call(func=function, args=arguments, keywords=keywords):
                options = {str(each.arg): evaluate(each.value) for each in keywords}
                node = graph.call_function(evaluate(function), tuple(map(evaluate, arguments)), options, name=name)
            case ast.Subscript(value=items, slice=index):
                node = graph.call_function(operator.getitem, (evaluate(items), evaluate(index)), name=name)
            case ast.Attribute(value=ast.Name(id="self")):
                kind = file.type_of(name, statement.annotation)
                constants[name] = torch.ones(kind.shape, dtype=DTYPES[kind.dtype], device=device)
                node = graph.get_attr(name)
            case other:
                raise BenchError(f"{file.path}:{other.lineno}: '{name}' is not an op, an item or a constant")
        nodes[name] = node
    graph.output(tuple(map(evaluate, file.results)))
    return GraphModule(constants, graph)
