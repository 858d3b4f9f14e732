"""Decides, step by step, whether to time, to profile or to leave the script alone."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from .clock import StepClock
from .graphs import Graph
from .lines import LineRanges
from .module_paths import ModulePaths
from .resident import live, resident_bytes
from .window import Window

DEFAULT_STEPS = 3
TIMED_FIRST = {"cpu": 2, "cuda": 3}  # few, as the script may be short
TIMED_IN_ALL = 20
MOST_ATTEMPTS = 5


@dataclass
class Process:
    """What a measurement needs to know of the process, and how it answers."""

    trace: Path
    asked_steps: int  # by --steps, or 0
    overdue: Callable[[], None]
    paths: ModulePaths = field(default_factory=ModulePaths)
    graphs: dict[str, Graph] = field(default_factory=dict)
    has_cuda_graphs: bool = False
    attempts: int = 0  # at any kind of step
    has_been_profiled: bool = False  # by us or by the user


class Measurement:
    """Of one kind of step: a few are timed, then a few profiled. On the CPU more are timed afterwards."""

    def __init__(self, process: Process, step: str, device: Any) -> None:
        self.process, self.step, self.device = process, step, device
        self.wanted = process.asked_steps or DEFAULT_STEPS
        self.clock = StepClock(device)
        self.window: Window | None = None
        self.was_timed_after_a_profile = False
        self.attempts = 0
        self.steps = 0  # in the trace
        self.has_lines = True
        self.cupti_errors: list[str] = []
        self._results: dict[str, Any] = {}
        self.step_s = 0.0  # roughly, on the host
        self._at_start: dict[str, Any] = {}
        self._started: float | None = None
        self._steps_to_skip = 0

    @property
    def has_profiled(self) -> bool:
        return self.window is None and (self.steps >= self.wanted or self.attempts >= MOST_ATTEMPTS)

    @property
    def is_complete(self) -> bool:
        return self.has_profiled and not self._wants_timing

    @property
    def _wants_timing(self) -> bool:
        # CUPTI stays attached, and slows each later launch. Detaching it is unsafe with CUDA graphs.
        return len(self.clock) < TIMED_IN_ALL and not (self.device.type == "cuda" and self.attempts)

    def describe(self) -> dict[str, Any]:
        return {"steps": self.steps, "step_us": self.clock.step_us, **self._results}

    def start_step(self) -> bool:
        """The step that ends here was whole and warm, unless `disturb` was called. Returns whether a profile ended."""
        now = time.monotonic()
        if self._started is not None and not self.window:
            self.step_s = max(self.step_s, now - self._started)
        was_profiling = self.window is not None
        if self.window:
            self._profile_step(self.window)
        else:
            self._time_step()
        self._started = time.monotonic()
        return was_profiling and self.window is None

    def disturb(self) -> None:
        """The step under way does not count. Any thread may say so, but `close` must follow."""
        self._started = None
        self.clock.discard_step()

    def close(self, is_cut_short: bool = True) -> None:
        """Ends the profile, if one is open, and keeps its whole steps if they are the most so far."""
        window, self.window = self.window, None
        if window is None:
            return
        window.stop()
        self._steps_to_skip = 1  # the other ranks may still be writing their traces
        if window.steps > self.steps:
            window.save(self.process.trace, is_cut_short)
            self.steps, self.has_lines = window.steps, window.has_lines
            self.cupti_errors = [line for line in window.said if "CUPTI_ERROR" in line and self.device.type == "cuda"]
            self._results = self._at_start | {"code": window.lines.code()}
            for graph in self.process.graphs.values():
                graph.dims = window.sizes.get(graph, {})
                graph.profiled_backend = graph.read_backend()

    def _time_step(self) -> None:
        if self._steps_to_skip:
            self._steps_to_skip -= 1
            return
        if self._wants_timing:
            self.clock.lap()
            self.was_timed_after_a_profile |= self.process.has_been_profiled and self.device.type == "cuda"
        enough = min(max(self.process.asked_steps, TIMED_FIRST[self.device.type]), TIMED_IN_ALL)
        if not self.has_profiled and self._started is not None and len(self.clock) >= enough:
            self._open()

    def _open(self) -> None:
        self.clock.discard_step()
        self.clock.collect()
        self.attempts += 1
        self.process.attempts += 1
        self.process.paths.refresh(live(torch.nn.Module))
        self._at_start = {"resident": resident_bytes(self.device, self.process.has_cuda_graphs)}
        self.process.has_been_profiled = True
        lines = LineRanges(self.process.paths, self.process.overdue)
        self.window = Window(self.device, lines, longest_step_s=10 + 20 * self.step_s)
        if self.device.type == "cpu":
            self._record(self.window)

    def _record(self, window: Window) -> None:
        if self.device.type == "cuda":
            self._at_start["allocated_bytes"] = torch.cuda.memory_allocated(self.device)
        window.start(self.process.graphs.values())

    def _profile_step(self, window: Window) -> None:
        if self._started is None:
            self.close()
        elif not window.is_recording:
            self._record(window)
        else:
            window.end_step()
            if window.steps == self.wanted:
                self.close(is_cut_short=False)
