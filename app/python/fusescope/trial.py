"""Times our code and Inductor's in turns, until one is clearly the faster."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from . import internals
from .driver import Boxed
from .gpu_lock import Turns, lock_file

# Another process can only slow a run, so each side's best counts. The better must also lead by so many pairs.
LEAD, MOST_PAIRS = 3, 15
# A tie goes to us. Ours also frees the host sooner, which a busy GPU's times do not show.
TIE = 1.01

# Runs a function, and gives its result and a way to get its time in microseconds, which may wait.
Timer = Callable[[Boxed, list[Any]], tuple[Sequence[Any], Callable[[], float]]]


class Verdict(NamedTuple):
    is_ours: bool
    ours_us: float
    inductors_us: float


class Trial:
    def __init__(self, ours: Boxed, inductors: Boxed, timer: Timer) -> None:
        self.functions, self.timer = (ours, inductors), timer
        self.times: list[Callable[[], float]] = []
        self.lock = threading.Lock()

    def run(self, args: list[Any]) -> Sequence[Any]:
        with self.lock:
            result, time_us = self.timer(self.functions[len(self.times) % 2], args)
            self.times.append(time_us)
        return result

    def verdict(self) -> Verdict | None:
        times = self.times[2:]  # each side's first run loads and tunes
        if len(times) < 2 * LEAD or len(times) % 2:
            return None
        ours, inductors = [each() for each in times[::2]], [each() for each in times[1::2]]
        lead = sum(1 if a <= b * TIE else -1 for a, b in zip(ours, inductors))
        best = Verdict(min(ours) <= min(inductors) * TIE, min(ours), min(inductors))
        return best if lead * (1 if best.is_ours else -1) >= LEAD or len(ours) >= MOST_PAIRS else None


class StreamTimer:
    """How long the stream takes over a call, with any waits for the host. A CUDA graph will have none of those, so
    with `hides_host` the stream is held until the host is through."""

    CYCLES_PER_SECOND = 3e9  # more than any GPU's clock

    def __init__(self, device: Any, hides_host: bool) -> None:
        self.device, self.hides_host, self.turns = device, hides_host, Turns(lock_file(device.index))
        self.host_seconds: dict[Boxed, list[float]] = {}

    def __call__(self, function: Boxed, args: list[Any]) -> tuple[Sequence[Any], Callable[[], float]]:
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        earlier = self.host_seconds.setdefault(function, [])
        with self.turns.alone(), torch.cuda.device(self.device):
            if self.hides_host and earlier:
                internals.hold_stream(int(min(*earlier, 0.1) * self.CYCLES_PER_SECOND))
            start.record()
            began = time.perf_counter()
            result = function(args)
            earlier.append(time.perf_counter() - began)
            end.record()

        def time_us() -> float:
            end.synchronize()
            return float(start.elapsed_time(end)) * 1000

        return result, time_us
