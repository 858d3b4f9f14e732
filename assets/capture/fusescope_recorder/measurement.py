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
TIMED_FIRST = 2  # few, as the script may be short
TIMED_FIRST_IN_A_LONG_JOB = 12
TIMED_IN_ALL = 24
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


class Measurement:
    """Of one kind of step: a few are timed, a few profiled, and some more timed if the script goes on."""

    def __init__(self, process: Process, step: str, device: Any) -> None:
        self.process, self.step, self.device = process, step, device
        self.wanted = process.asked_steps or DEFAULT_STEPS
        self.clock = StepClock(device)
        self.window: Window | None = None
        self._timed_first = 0  # of the clock's steps, those before any profile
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
        return self.has_profiled and self.clock.finished >= TIMED_IN_ALL

    def describe(self) -> dict[str, Any]:
        timed = {"step_us": self.clock.step_us, "timed_before_profile": self._timed_first}
        return {"steps": self.steps, **timed, **self._results}

    def start_step(self) -> bool:
        """The step that ends here was whole and warm, unless `disturb` was called. Returns whether there is news."""
        now = time.monotonic()
        if self._started is not None and not self.window:
            self.step_s = max(self.step_s, now - self._started)
        has_news = self._profile_step(self.window) if self.window else self._time_step()
        self._started = time.monotonic()
        return has_news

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
        self._steps_to_skip = 1  # after the pause, the GPU and the other ranks start from rest
        if window.steps > self.steps:
            window.save(self.process.trace, is_cut_short)
            self.steps, self.has_lines = window.steps, window.has_lines
            self.cupti_errors = [line for line in window.said if "CUPTI_ERROR" in line and self.device.type == "cuda"]
            self._results = self._at_start | {"code": window.lines.code()}
            for graph in self.process.graphs.values():
                graph.dims = window.sizes.get(graph, {})

    def _time_step(self) -> bool:
        if self._steps_to_skip:
            self._steps_to_skip -= 1
            return False
        if self.has_profiled and len(self.clock) >= TIMED_IN_ALL:
            return self.clock.finished < len(self.clock) and self.clock.collect(wait=False)
        was_warm = self._started is not None
        self.clock.lap()
        enough = TIMED_FIRST_IN_A_LONG_JOB if self.process.asked_steps else TIMED_FIRST
        if self.has_profiled:
            return self.device.type == "cpu" and len(self.clock) == TIMED_IN_ALL
        if was_warm and len(self.clock) >= enough:
            self._open()
        return False

    def _open(self) -> None:
        self.clock.discard_step()
        self.clock.collect(wait=True)
        self.attempts += 1
        self.process.paths.refresh(live(torch.nn.Module))
        self._at_start = {"resident": resident_bytes(self.device, self.process.has_cuda_graphs)}
        self._timed_first = self._timed_first or len(self.clock)
        lines = LineRanges(self.process.paths, self.process.overdue)
        self.window = Window(self.device, lines, longest_step_s=10 + 20 * self.step_s)
        if self.device.type == "cpu":
            self._record(self.window)

    def _record(self, window: Window) -> None:
        if self.device.type == "cuda":
            self._at_start["allocated_bytes"] = torch.cuda.memory_allocated(self.device)
        window.start(self.process.graphs.values())

    def _profile_step(self, window: Window) -> bool:
        if self._started is None:
            self.close()
        elif not window.is_recording:
            self._record(window)
        else:
            window.end_step()
            if window.steps == self.wanted:
                self.close(is_cut_short=False)
        return self.window is None
