"""One attempt at profiling some whole steps."""

from __future__ import annotations

import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import torch

from . import internals, trace_file
from .graphs import Graph
from .lines import LineRanges
from .quiet import ignore_warning, profiler_silenced
from .resident import live


def in_range(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        opened = internals.open_range(name)
        try:
            return function(*arguments)
        finally:
            internals.close_range(opened)

    return call


def end_users_ranges() -> None:
    """A range that starts in one profile and ends in another makes PyTorch write to freed memory."""
    for each in live(torch.profiler.record_function):
        internals.end_early(each)


class Window:
    """It is made a step ahead on a GPU, where the profiler's first step is slow. One thread makes every call."""

    def __init__(self, device: Any, lines: LineRanges, longest_step_s: float) -> None:
        self.device, self.lines = device, lines
        self.is_recording = False
        self.has_lines = False
        self.steps = 0  # that have ended
        self.sizes: dict[Graph, dict[str, int | None]] = {}  # in those steps
        self._step_sizes: list[tuple[Graph, dict[str, int]]] = []
        self._longest_step_s = longest_step_s
        self._thread = threading.get_ident()
        self._kernels: list[tuple[dict[str, Any], str, Any]] = []
        self.said: list[str] = []  # by the profiler
        with profiler_silenced(self.said):
            self._profiler = internals.Profiler(device)

    def start(self, graphs: Iterable[Graph]) -> None:
        end_users_ranges()
        namespaces = [graph.namespace() for graph in graphs]
        for namespace in {id(each): each for each in namespaces}.values():  # equal graphs share their code
            self._name_cpp_kernels(namespace)
        self._synchronize()
        with profiler_silenced(self.said):
            self._profiler.start()
        self.is_recording = True
        self.has_lines = self.lines.start()
        self._mark()

    def enter(self, name: str) -> Callable[[], None]:
        """Opens a range around a graph's call, on any thread, and returns what closes it."""
        is_traced = threading.get_ident() == self._thread
        if is_traced:
            self.lines.tracer.pause()
        opened = internals.open_range(name)

        def leave() -> None:
            internals.close_range(opened)
            if is_traced:
                self.lines.tracer.resume()

        return leave

    def see(self, graph: Graph, inputs: Sequence[Any]) -> None:
        if graph.symbols:
            self._step_sizes.append((graph, graph.sizes(inputs)))

    def end_step(self) -> None:
        self._mark()
        self.steps += 1
        for graph, sizes in self._step_sizes:
            known = self.sizes.setdefault(graph, dict(sizes))
            known.update({name: None for name, size in sizes.items() if known[name] != size})
        self._step_sizes.clear()

    def stop(self) -> None:
        self.abandon()
        try:
            self._synchronize()
            end_users_ranges()
        finally:
            # It warns of the ranges that PyTorch has open around the graph's call.
            ignore_warning(r".*Triggered internally at .*profiler/collection\.cpp")
            with profiler_silenced(self.said):
                self._profiler.stop()

    def abandon(self) -> None:
        """Undoes all but the profiler, which a forked child cannot stop."""
        self.lines.stop()
        for namespace, name, kernel in self._kernels:
            namespace[name] = kernel

    def save(self, path: Path, is_cut_short: bool) -> None:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
            exported = Path(folder, path.stem)
            with profiler_silenced(self.said):
                self._profiler.export(exported)
            trace_file.store(exported, path, self.steps if is_cut_short else None)

    def _mark(self) -> None:
        internals.close_range(internals.open_range(trace_file.STEP_MARKER))
        self.lines.next_step()
        self.lines.deadline = time.monotonic() + self._longest_step_s

    def _synchronize(self) -> None:
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)

    def _name_cpp_kernels(self, namespace: dict[str, Any]) -> None:
        for name, kernel in list(namespace.items()):
            if name.startswith("cpp_") and callable(kernel):
                self._kernels.append((namespace, name, kernel))
                namespace[name] = in_range(name, kernel)
