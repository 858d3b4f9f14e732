"""Times steps without the profiler, and without making the host wait for the GPU."""

from __future__ import annotations

import time
from typing import Any

import torch


class StepClock:
    """On a GPU it uses events, as the host may be many steps ahead. They also keep pace with a slow host."""

    def __init__(self, device: Any) -> None:
        self._device = device
        self._start: Any = None
        self._pending: list[tuple[Any, Any]] = []
        self._step_us: list[float] = []

    def __len__(self) -> int:
        return len(self._step_us) + len(self._pending)

    def lap(self) -> None:
        """Ends the step that is being timed, if any, and starts the next."""
        if self._device.type == "cuda":
            now = torch.cuda.Event(enable_timing=True)
            now.record(torch.cuda.current_stream(self._device))
            if self._start is not None:
                self._pending.append((self._start, now))
        else:
            now = time.perf_counter()
            if self._start is not None:
                self._step_us.append((now - self._start) * 1e6)
        self._start = now

    def discard_step(self) -> None:
        self._start = None

    def collect(self) -> None:
        """Waits for the events, and reads them."""
        for start, end in self._pending:
            start.synchronize()
            end.synchronize()
            self._step_us.append(start.elapsed_time(end) * 1e3)
        self._pending.clear()

    @property
    def step_us(self) -> list[float]:
        return [round(each, 1) for each in self._step_us]
