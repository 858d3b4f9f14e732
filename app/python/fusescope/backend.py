"""The back end. Inductor compiles each graph as usual, and our hooks add what a Dispatcher needs to its module."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import torch

from . import dispatch, internals, native
from .choice import why_left
from .describe import Describer
from .draws import follow_inductors_draws
from .graph import Graph, Size, Unsupported, Wanted, whole_text
from .options import Options, read_options
from .reports import Outcome
from .steering import Steering


def compile_graph(
    module: Any,
    example_inputs: list[Any],
    *,
    mode: str | None = None,
    options: dict[str, Any] | None = None,
    name: str | None = None,
) -> Callable[..., Any]:
    """What `torch.compile(model, backend="fusescope")` calls for each of Dynamo's graphs."""
    ours = read_options(options or {})
    return internals.compile_with_inductor(
        module,
        example_inputs,
        settings=internals.inductor_settings(mode, ours.for_inductor),
        name=name,
        key=f"{_package_hash()} {ours.key()}",
        hooks_for=functools.partial(Compilation, ours),
    )


compile_graph.reset = internals.reset_cuda_graphs  # type: ignore[attr-defined]  # for torch.compiler.reset()


@functools.cache
def _package_hash() -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(native.PACKAGE.glob("*.py")))).hexdigest()


class Compilation:
    """The hooks for one forward, backward or inference graph, in the order that Inductor calls them."""

    def __init__(self, options: Options, job: internals.Job) -> None:
        self.options, self.job = options, job
        self.steering = Steering()
        self.wanted: list[Wanted] = []
        self.graph = self.blank()

    def around(self) -> AbstractContextManager[None]:
        return self.steering.hooks()

    def may_run(self) -> bool:
        return not self.why_never_ours() and not self.job.why_unsupported

    def after_passes(self, fx_graph: Any) -> None:
        if not self.why_never_ours():
            internals.draw_our_numbers(fx_graph)
        if self.options.kernels == "inductor":
            self.wanted = self.wanted_in(fx_graph)
        self.steering.edit_graph(fx_graph, [wanted.now for wanted in self.wanted if wanted.now])

    def before_fusion(self, fx_graph: Any, nodes: list[Any]) -> list[Any]:
        self.strides = internals.output_strides()
        self.graph = self.described(fx_graph, self.strides)
        dispatch.start_early(self.graph)
        return self.steering.before_fusion(nodes)

    def footer(self, fx_graph: Any) -> str:
        if internals.output_strides() != self.strides:
            self.graph = self.described(fx_graph, internals.output_strides())
        self.add_inductors_report()
        follow_inductors_draws(self.graph)
        return dispatch.footer(self.graph)

    def add_inductors_report(self) -> None:
        self.graph.inductor_launches, outcomes = self.steering.report()
        steered = iter(outcomes)
        for given, now, why in self.wanted:
            outcome = next(steered) if now else Outcome(decision=given, followed=False, why=why)
            self.graph.inductor_outcomes.append(outcome | {"decision": given})

    def blank(self) -> Graph:
        return Graph(self.job.kind, self.options.kernels, self.job.device, in_cuda_graph=self.job.in_cuda_graph)

    def described(self, fx_graph: Any, strides: list[list[Size] | None]) -> Graph:
        graph = self.blank()
        try:
            graph.wanted = [] if self.options.kernels == "inductor" else self.wanted_in(fx_graph)
            if not self.may_run():
                raise Unsupported(self.why_never_ours() or self.job.why_unsupported)
            Describer(graph, internals.name_constant).describe(fx_graph, strides)
            inputs = graph.inputs
            graph.donated = [inputs[index].name for index in self.job.donated]
        except Exception as error:  # noqa: BLE001 - no fault of ours may stop the user's script
            graph.leave(why_left(graph.kind, error))
        return graph

    def why_never_ours(self) -> str:
        """What holds for every graph of this model."""
        device = self.job.device
        if self.options.kernels == "inductor":
            return "kernels='inductor' asks for it"
        if self.options.emulates:
            return "" if device == "cpu" else "the emulator needs its tensors on the CPU"
        if device == "cpu":
            return "its tensors are on the CPU"
        if not (device.startswith("cuda") and torch.version.cuda):
            return f"{device} is not an NVIDIA GPU"
        return "align_random_eager asks for eager's random numbers" if internals.draws_as_eager() else ""

    def wanted_in(self, fx_graph: Any) -> list[Wanted]:
        """The user's decisions under this graph's names, at the sizes of its first call."""
        asked = {"schedules": self.options.schedules_for(self.job.kind), "decisions": self.options.decisions}
        if not any(asked.values()):
            return []
        describer = Describer(self.blank(), lambda tensor: "")
        text, why = "", ""
        try:
            describer.describe(fx_graph, [])
            text = whole_text(describer.graph.at(describer.hints))
            found = native.ask("survey", text=text, **asked)
        except (Unsupported, native.NativeError) as error:
            why = f"Fusescope cannot read this graph: {error}"
            found = native.ask("survey", text="", **asked)
        return [Wanted(each["given"], "" if why else each["now"], why or each["why"]) for each in found["decisions"]]
