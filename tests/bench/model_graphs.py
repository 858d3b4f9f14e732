"""Runs a model under torch.compile, and keeps each graph as Inductor received and compiled it."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch._inductor import config
from torch._inductor.compile_fx import compile_fx, compile_fx_inner
from torch._inductor.utils import fresh_cache, get_donated_idxs

from graph_file import SUFFIX, BenchError
from models import SUITE
from results import Kernel
from stopwatch import Stopwatch


def copied(value: Any) -> Any:
    if not isinstance(value, torch.Tensor) or 0 in value.stride():
        return value
    return torch.empty_strided(value.shape, value.stride(), dtype=value.dtype, device=value.device).copy_(value)


@dataclass
class ModelGraph:
    text: str
    is_backward: bool
    donated: list[int]
    run: Callable[[list[Any]], Any]
    seconds: float  # to compile it, with its first run
    inputs: list[Any] = field(default_factory=list)  # of that run

    def restored(self) -> list[Any]:
        return [copied(each) for each in self.inputs]

    def peak_bytes(self) -> int:
        """The allocator's peak beyond the inputs. Those that are donated are freed as the graph goes."""
        values = self.restored()
        held = [value for index, value in enumerate(values) if index not in self.donated]
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        self.run(values)
        del held
        return int(torch.cuda.max_memory_allocated() - before)


class ModelGraphs:
    """Holds one model. A small one is only traced, which needs no GPU."""

    def __init__(self) -> None:
        self._graphs: dict[Path, ModelGraph] = {}

    def compile(self, name: str, folder: Path, small: bool = False) -> dict[Path, float]:
        """Writes the model's graphs, and gives the seconds that Inductor took for each."""
        torch.manual_seed(0)
        torch.compiler.reset()
        case = SUITE[name](small)
        graphs: list[ModelGraph] = []

        def keep(module: torch.fx.GraphModule, examples: list[Any], **options: Any) -> Any:
            graphs.append(compiled_graph(module, examples, small, options))
            return first_run_of(graphs[-1])

        def backend(module: torch.fx.GraphModule, examples: list[Any]) -> Any:
            return compile_fx(module, examples, inner_compile=keep)

        with fresh_cache(), config.patch({"force_disable_caches": True}), torch.set_grad_enabled(case.trains):
            result = torch.compile(case.function, backend=backend, dynamic=False)(*case.arguments)
            if case.trains:
                result.backward()
        if len(graphs) != 1 + case.trains:
            raise BenchError(f"{name} has a graph break: it gave {len(graphs)} graphs")
        for graph in graphs:
            half = "_backward" if graph.is_backward else "_forward" if case.trains else ""
            path = folder / f"{name}{half}{SUFFIX}"
            path.write_text(graph.text)
            self._graphs[path] = graph
        torch.set_grad_enabled(False)
        torch.cuda.empty_cache()
        return {path: graph.seconds for path, graph in self._graphs.items()}

    def describe(self) -> dict[str, str]:
        return {"gpu": torch.cuda.get_device_name(), "pytorch": torch.__version__}

    def measure(self, path: Path) -> tuple[float, list[Kernel], int]:
        """The median time in microseconds, the launches of such a run, and the peak."""
        graph = self._graphs[path]
        time_us, kernels = Stopwatch(torch.device("cuda")).measure(graph.run, graph.restored)
        peak = graph.peak_bytes()
        torch.cuda.empty_cache()
        return time_us, kernels, peak


def compiled_graph(
    module: torch.fx.GraphModule, examples: list[Any], eager: bool, options: dict[str, Any]
) -> ModelGraph:
    is_backward = bool(options.get("is_backward"))
    donated = (get_donated_idxs() or []) if is_backward else []
    names = [node.name for node in module.graph.find_nodes(op="placeholder")]
    text = module.print_readable(print_output=False, include_stride=True, include_device=True)
    if donated:
        text = f"# donated: {', '.join(names[index] for index in donated)}\n{text}"
    start = time.perf_counter()
    run = (lambda values: module(*values)) if eager else compile_fx_inner(module, examples, **options)
    return ModelGraph(text, is_backward, donated, run, time.perf_counter() - start)


def first_run_of(graph: ModelGraph) -> Callable[[list[Any]], Any]:
    def run(values: list[Any]) -> Any:
        graph.inputs = [copied(each) for each in values]
        start = time.perf_counter()
        results = graph.run(values)
        graph.seconds += time.perf_counter() - start
        return results

    run._boxed_call = True  # type: ignore[attr-defined]
    return run
