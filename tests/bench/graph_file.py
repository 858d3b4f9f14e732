"""Finds annotated FX text files, and reads what a benchmark needs from them without running them."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"
SUFFIX = ".fx.txt"


class BenchError(Exception):
    """A failure that its message explains."""


@dataclass(frozen=True)
class TensorType:
    dtype: str  # as FX abbreviates it, such as bf16
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @staticmethod
    def parse(text: str) -> TensorType:
        match = re.fullmatch(r"([a-z]+\d+)\[([\d, ]*)\](?:\[([\d, ]*)\])?[a-z:\d]*", text)
        if not match:
            raise BenchError(f"'{text}' is not a tensor type with fixed sizes")
        shape, strides = (tuple(map(int, re.findall(r"\d+", part or ""))) for part in match.group(2, 3))
        return TensorType(match[1], shape, strides or tuple(math.prod(shape[i + 1 :]) for i in range(len(shape))))

    @property
    def span(self) -> int:
        """The elements of storage that it needs."""
        return 0 if 0 in self.shape else 1 + sum((n - 1) * step for n, step in zip(self.shape, self.strides))

    @property
    def bytes(self) -> int:
        """The size of its distinct elements."""
        bits = int(re.sub(r"\D", "", self.dtype))
        return math.prod(n for n, step in zip(self.shape, self.strides) if step) * bits // 8


@dataclass(frozen=True)
class Statement:
    name: str
    value: ast.expr
    annotation: ast.expr | None

    @property
    def op(self) -> str:
        """Such as torch.ops.aten.add.Tensor; empty if it is not a call."""
        return ast.unparse(self.value.func) if isinstance(self.value, ast.Call) else ""


class GraphFile:
    """The first `forward` function of a file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            text = path.read_text(encoding="utf-8-sig")
            tree = ast.parse(text.replace("class <lambda>(", "class Lambda("))
        except (OSError, ValueError, SyntaxError) as error:
            raise BenchError(f"{path}: {error}") from error
        forward = next((n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef) and n.name == "forward"), None)
        if forward is None or not isinstance(last := forward.body[-1], ast.Return) or last.value is None:
            raise BenchError(f"{path}: it has no forward function that returns its results")
        self.text, self.forward = text, forward
        self.inputs = {a.arg: self.type_of(a.arg, a.annotation) for a in forward.args.args if a.arg != "self"}
        self.statements = [s for line in forward.body if (s := _statement(line))]
        self.results = last.value.elts if isinstance(last.value, ast.Tuple | ast.List) else [last.value]
        self.donated = re.findall(r"\w+", " ".join(re.findall(r"^\s*# donated:(.*)", text, re.MULTILINE)))

    def type_of(self, name: str, annotation: ast.expr | None) -> TensorType:
        if not isinstance(annotation, ast.Constant):
            raise BenchError(f"{self.path}: '{name}' has no type")
        try:
            return TensorType.parse(str(annotation.value))
        except BenchError as error:
            raise BenchError(f"{self.path}:{annotation.lineno}: {error}") from None

    @property
    def has_collective(self) -> bool:
        return any("c10d" in s.op for s in self.statements)

    @property
    def updated(self) -> set[str]:
        """The inputs that an op changes in place."""
        in_place = [s.value for s in self.statements if re.search(r"[a-z]_\.\w+$", s.op)]
        return _names(call.args[0] for call in in_place if isinstance(call, ast.Call)) & self.inputs.keys()

    @property
    def compulsory_bytes(self) -> int:
        """Each input read once, and each result and each updated input written once."""
        annotations = {s.name: s.annotation for s in self.statements}
        results = _names(self.results) & annotations.keys()
        written = [self.type_of(name, annotations[name]) for name in results] + [self.inputs[n] for n in self.updated]
        return sum(each.bytes for each in [*self.inputs.values(), *written])


def _names(expressions: Iterable[ast.expr]) -> set[str]:
    return {node.id for each in expressions for node in ast.walk(each) if isinstance(node, ast.Name)}


def _statement(line: ast.stmt) -> Statement | None:
    """None for what defines no value, such as `a = b = None`."""
    match line:
        case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value, annotation=annotation):
            return Statement(name, value, annotation)
        case ast.Assign(targets=[ast.Name(id=name)], value=value) if not isinstance(value, ast.Constant):
            return Statement(name, value, None)
    return None


def graph_name(path: Path) -> str:
    return path.name.removesuffix(SUFFIX) if path.name.endswith(SUFFIX) else f"{path.parent.name}/{path.stem}"


def find_graphs(words: Iterable[str]) -> list[Path]:
    """Each word is a file, a folder of them, or the name of a graph in tests/data/bench or tests/data/offsuite."""
    found: dict[str, Path] = {}
    for word in words:
        places = [Path(word), DATA / "bench" / (word + SUFFIX), DATA / "offsuite" / (word + SUFFIX)]
        place = next((each.resolve() for each in places if each.exists()), None)
        paths = [] if place is None else sorted(place.glob("*" + SUFFIX)) if place.is_dir() else [place]
        if not paths:
            raise BenchError(f"{word}: not a file, a folder of *{SUFFIX} files, or a graph's name")
        for path in paths:
            if found.setdefault(graph_name(path), path) != path:
                raise BenchError(f"{path} and {found[graph_name(path)]} have the same name")
    return list(found.values())
