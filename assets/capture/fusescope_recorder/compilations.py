"""Graph breaks and recompilations, each with its reason and line."""

from __future__ import annotations

import itertools
import os
import re
import traceback
from collections.abc import Sequence
from types import CodeType
from typing import Any

from .sources import TORCH, is_plumbing, text_of

Place = tuple[str, int]
# PyTorch breaks the graph in these on purpose, and the user can do nothing about it.
DELIBERATE = tuple(os.path.join(TORCH, each, "") for each in ("optim", "nn/parallel", "distributed/fsdp"))
DELIBERATE_CALLS = re.compile(r"Optimizer\.\w+|DistributedDataParallel\._")


def break_reason(message: str) -> str:
    """Dynamo's message has a heading, an explanation, hints and links."""
    heading = message.strip().partition("\n")[0].rstrip(".")
    explanation = re.search(r"^\s*Explanation: (.+?)\.?(?:(?<=\.) [A-Z].*)?$", message, re.MULTILINE)
    return f"{heading}: {explanation[1]}" if explanation else heading


def failed_guard(message: str) -> str:
    """Takes the guard out of "0/1: n == 3  # return x * n  # train.py:9 in step"."""
    guard = re.sub(r"^[\d/!_-]+: ", "", message.strip().partition("\n")[0])
    return re.split(r"\s+# |\. Guard failed on a parameter", guard)[0].strip()


def guard_places(message: str) -> list[Place]:
    return [(file, int(line)) for file, line in re.findall(r'^\s*File "(.+)", line (\d+)', message, re.MULTILINE)]


def definition(code: CodeType) -> Place:
    """A function's first line is its first decorator's."""
    line = code.co_firstlineno
    while text_of(code.co_filename, line).startswith("@"):
        line += 1
    return code.co_filename, line


def entry(reason: str, places: Sequence[Place]) -> dict[str, Any]:
    """It is at the last of the places, or else of the callers, that is outside PyTorch."""
    callers = [(frame.filename, frame.lineno or 0) for frame in traceback.extract_stack()]
    outside = [place for place in (*callers, *places) if not is_plumbing(place[0])]
    file, line = (outside or places or callers)[-1]
    return {"reason": reason, "file": file, "line": line, "code": text_of(file, line), "count": 0}


class Compilations:
    def __init__(self) -> None:
        self.breaks: dict[Place, dict[str, Any]] = {}
        self.recompilations: dict[tuple[Place, str, str], dict[str, Any]] = {}
        self._by_compile_id: dict[str, dict[str, Any]] = {}

    def add_break(self, message: str, stack: Sequence[Place]) -> None:
        inside_pytorch = itertools.takewhile(is_plumbing, (file for file, _ in reversed(stack)))
        if any(file.startswith(DELIBERATE) for file in inside_pytorch) or DELIBERATE_CALLS.search(message):
            return
        new = entry(break_reason(message), stack)
        self.breaks.setdefault((new["file"], new["line"]), new)["count"] += 1

    def add_recompilation(self, message: str, code: CodeType, compile_id: str) -> None:
        new = entry(failed_guard(message), [definition(code), *guard_places(message)])
        # "step == 3" and "step == 4" are one reason.
        key = (definition(code), code.co_name, re.sub(r"\b\d[\d.e-]*", "N", new["reason"]))
        known = self.recompilations.setdefault(key, new | {"function": code.co_name, "seconds": 0.0})
        known["count"] += 1
        self._by_compile_id[compile_id] = known

    def add_time(self, compile_id: str, seconds: float) -> None:
        if known := self._by_compile_id.get(compile_id):
            known["seconds"] = round(known["seconds"] + seconds, 3)
