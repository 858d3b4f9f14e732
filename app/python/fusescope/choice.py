"""Chooses who runs a graph, at one set of sizes and switches."""

from __future__ import annotations

import json
import warnings
from concurrent.futures import Future
from typing import Any

import torch

from . import native, tensors
from .driver import Boxed, write_driver
from .graph import Graph, Unsupported
from .prepare import Numerics, Prepared
from .reports import Entry, as_given
from .trial import StreamTimer, Trial, Verdict

# A trial that would have to copy more than this runs on the user's own calls, so as not to raise their peak.
MOST_COPIED_BYTES = 64 << 20


def report_inductor(entry: Entry, graph: Graph, why: str) -> None:
    entry["launches"] = [launch | {"why": why} for launch in graph.inductor_launches]
    unfollowed = f"Inductor runs the graph: {why}"
    outcomes = graph.inductor_outcomes or [
        {"decision": wanted.given, "followed": False, "why": wanted.why or unfollowed} for wanted in graph.wanted
    ]
    entry["decisions"] = as_given(outcomes)


def why_left(name: str, error: Exception) -> str:
    """What we are known not to run is only reported. Anything else also gets a warning."""
    if isinstance(error, Unsupported):
        return str(error)
    why = str(error) if isinstance(error, native.NativeError) else f"Fusescope failed with {error!r}"
    warnings.warn(f"Fusescope leaves the graph '{name}' to Inductor: {why}", RuntimeWarning, stacklevel=1)
    return why


def why_not_measured(graph: Graph, numerics: Numerics) -> str:
    """Why kernels="auto" must leave it with Inductor, if it must."""
    if graph.kernels != "auto" or graph.device == "cpu":
        return ""
    if numerics.deterministic:
        return "a choice by timing would not be deterministic; kernels='fusescope' is"
    if graph.calls_others and graph.in_cuda_graph:
        return "its collectives or custom ops may not be repeated to time it; kernels='fusescope' needs no timing"
    return ""


class Choice:
    """`chosen` is set by the first call, or by a later one if the trial runs on the user's own."""

    pending: Future[Prepared]
    sizes = ""  # how the report names them, if they change

    def __init__(
        self, graph: Graph, module: dict[str, Any], inductors: Boxed, entry: Entry, numerics: Numerics
    ) -> None:
        self.graph, self.module, self.inductors, self.entry, self.numerics = graph, module, inductors, entry, numerics
        self.chosen: Boxed | None = None
        self.trial: Trial | None = None

    def next_function(self, args: list[Any]) -> Boxed:
        if not self.chosen and not self.trial:
            # Our calls change the current GPU. With -1 this does nothing.
            with torch.cuda.device(-1 if self.graph.gpu is None else self.graph.gpu):
                self.begin(args)
        if self.trial and (verdict := self.trial.verdict()):
            native.ask("remember", key=self.key(), value=json.dumps(verdict))
            self.follow(verdict, "measured")
        return self.trial.run if self.trial else self.chosen or self.inductors

    def begin(self, args: list[Any]) -> None:
        try:
            self.prepared = self.pending.result()
            self.prepared.require_checked(args)
            self.ours = write_driver(self.prepared.graph, self.prepared.steps, self.module)
        except Exception as error:  # noqa: BLE001 - no fault of ours may stop the user's script
            del self.pending  # its exception would keep this stack alive, and all the tensors on it
            return self.leave(why_left(self.entry["graph"], error))
        if self.graph.kernels == "fusescope":
            self.take("kernels='fusescope' asks for it")
        elif self.graph.device == "cpu":
            self.take("the emulator was asked for, and is not timed")
        elif remembered := native.ask("recall", key=self.key()):
            self.follow(Verdict(*json.loads(remembered)), "measured in an earlier run")
        else:
            self.measure(args)

    def key(self) -> str:
        """The module's name is a hash of Inductor's code."""
        return repr((self.prepared.key(), self.module["__name__"], self.numerics, torch.__version__))

    def measure(self, args: list[Any]) -> None:
        graph, device = self.prepared.graph, torch.device(self.graph.device)
        self.trial = Trial(self.ours, self.inductors, StreamTimer(device, graph.in_cuda_graph))
        self.report("it is being timed against Inductor's code, in turns")
        storages = {graph.named[name].storage for name in graph.written_by(graph.nodes) | set(graph.donated)}
        overwritten = [i for i, node in enumerate(graph.inputs) if node.type and node.storage in storages]
        is_cheap = not graph.calls_others and sum(args[i].nbytes for i in overwritten) <= MOST_COPIED_BYTES
        if not is_cheap and not graph.in_cuda_graph:  # which is recorded in the second call
            return
        try:
            with torch.random.fork_rng(devices=[device]):
                while not self.trial.verdict():
                    self.trial.run([tensors.copy_of(each) if i in overwritten else each for i, each in enumerate(args)])
        except torch.OutOfMemoryError:
            self.leave("there was no room to time it; kernels='fusescope' needs no timing")
        except native.NativeError as error:
            self.leave(why_left(self.entry["graph"], error))

    def follow(self, verdict: Verdict, when: str) -> None:
        ours, inductors = (f"{time:,.0f} us" for time in (verdict.ours_us, verdict.inductors_us))
        times = f"{when}: the graph takes {ours} with Fusescope, and {inductors} with Inductor"
        (self.take if verdict.is_ours else self.leave)(times)

    def take(self, why: str) -> None:
        self.chosen, self.trial = self.ours, None
        self.report(why)

    def report(self, why: str) -> None:
        launches = self.prepared.launches(self.sizes + why)
        if self.sizes:
            launches += [launch | {"why": "it runs other sizes"} for launch in self.graph.inductor_launches]
        self.entry["launches"], self.entry["decisions"] = launches, as_given(self.prepared.outcomes())

    def leave(self, why: str) -> None:
        self.chosen, self.trial = self.inductors, None
        report_inductor(self.entry, self.graph, self.sizes + why)
