"""Stands in for `call` in Inductor's generated module, and runs either that or our launches.

So PyTorch's caches, CUDA graphs and autograd treat the graph as any other of Inductor's.
"""

from __future__ import annotations

import threading
import weakref
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import torch

from .choice import Choice, report_inductor, why_not_measured
from .driver import Boxed
from .graph import Graph
from .prepare import Numerics, Prepared, in_background, numerics_now, prepare
from .reports import new_entry

# Our kernels are for fixed sizes. Inductor's run any size that has not yet come so often, and all but the first few.
CALLS_TO_SPECIALIZE, MOST_SPECIALIZED = 16, 4
MOST_COUNTED = 4096

Key = tuple[tuple[int, ...], Numerics]

_dispatchers: weakref.WeakSet[Dispatcher] = weakref.WeakSet()
_started: dict[tuple[str, Numerics], Future[Prepared]] = {}


def footer(graph: Graph) -> str:
    """The lines that end Inductor's module. Run as a script, that still times Inductor's own code."""
    return (
        '\nif __name__ != "__main__":\n'
        "    from fusescope.dispatch import take_over\n"
        f"    __getattr__ = take_over(globals(), {graph.pack()!r})\n"
    )


def take_over(module: dict[str, Any], packed: str) -> Callable[[str], Dispatcher]:
    """Inductor asks for `call` once for each compiled graph, even where they share a module."""
    inductors = module.pop("call")

    def attribute(name: str) -> Dispatcher:
        if name != "call":
            raise AttributeError(name)
        return Dispatcher(Graph.unpack(packed), module, inductors)

    return attribute


def is_settling() -> bool:
    """Whether some graph's calls still alternate between the two sides, or wait for their sizes to come again."""
    return any(
        dispatcher.is_waiting or any(choice.trial for choice in list(dispatcher.choices.values()))
        for dispatcher in list(_dispatchers)
    )


def start_early(graph: Graph) -> None:
    """So that we compile and check while Inductor does."""
    numerics = numerics_now()
    if not graph.why_inductor and not graph.symbols and not why_not_measured(graph, numerics):
        fixed = graph.at({})
        _started[_identity(graph), numerics] = in_background(lambda: prepare(fixed, numerics))


def _identity(graph: Graph) -> str:
    return replace(graph, inductor_launches=[], inductor_outcomes=[]).pack()


class Dispatcher:
    def __init__(self, graph: Graph, module: dict[str, Any], inductors: Boxed) -> None:
        self.graph, self.module, self.inductors = graph, module, inductors
        self.sizes_of = eval(f"lambda args: ({''.join(f'{place}, ' for place in graph.symbols.values())})")
        self.entry = new_entry(graph.kind)
        self.choices: dict[Key, Choice] = {}
        self.calls: Counter[Key] = Counter()
        self.is_waiting = False
        self.lock = threading.Lock()
        _dispatchers.add(self)
        report_inductor(self.entry, graph, graph.why_inductor or "it has not been called yet")
        if not graph.why_inductor and not graph.symbols:
            self.add_choice(((), numerics_now()))

    def __call__(self, args: list[Any]) -> Sequence[Any]:
        if self.graph.why_inductor:
            return self.inductors(args)
        key = self.sizes_of(args), numerics_now()
        choice = self.choices.get(key)
        if choice and choice.chosen:
            return choice.chosen(args)
        with self.lock:
            function = self.undecided(key, args)
        return function(args)

    def undecided(self, key: Key, args: list[Any]) -> Boxed:
        if self.graph.device != "cpu" and torch.cuda.is_current_stream_capturing():
            return self.while_recording(self.choices.get(key))
        if key not in self.choices and (why := self.why_not_specialized(key)):
            if not self.choices:
                report_inductor(self.entry, self.graph, why)
            return self.inductors
        if key not in self.choices:
            self.add_choice(key)
        return self.choices[key].next_function(args)

    def while_recording(self, choice: Choice | None) -> Boxed:
        """Nothing can be timed or loaded inside a CUDA graph."""
        if choice and choice.trial:
            return choice.ours
        if not any(each.chosen for each in self.choices.values()):
            report_inductor(self.entry, self.graph, "it was recorded into a CUDA graph before ours had run")
        return self.inductors

    def why_not_specialized(self, key: Key) -> str:
        if not self.graph.symbols:
            return ""
        if key[1].deterministic:
            return "its sizes change, and a change of kernels in the middle of a run would not be deterministic"
        if len(self.calls) >= MOST_COUNTED:
            self.calls.clear()
        self.calls[key] += 1
        has_room = len(self.choices) < MOST_SPECIALIZED
        self.is_waiting = has_room and self.calls[key] < CALLS_TO_SPECIALIZE
        if self.is_waiting or not has_room:
            return f"its sizes change, and none has come {CALLS_TO_SPECIALIZE} times yet"
        return ""

    def add_choice(self, key: Key) -> None:
        sizes, numerics = key
        choice = self.choices[key] = Choice(self.graph, self.module, self.inductors, self.entry, numerics)
        values = dict(zip(self.graph.symbols, sizes))
        choice.sizes = f"at {', '.join(f'{symbol}={size}' for symbol, size in values.items())}, " if values else ""
        if why := why_not_measured(self.graph, numerics):
            return choice.leave(why)
        started = _started.pop((_identity(self.graph), numerics), None) if _started else None
        choice.pending = started or in_background(lambda: prepare(self.graph.at(values), numerics))
