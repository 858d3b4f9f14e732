"""Times PyTorch's work on a GPU as docs/measuring.md says: CUPTI's records, a cold L2, the median."""

from __future__ import annotations

import statistics
from collections.abc import Callable
from typing import Any

import torch

from graph_file import BenchError
from results import Kernel
from timeline import OPENING_CYCLES, Activity, busy_us, split_runs

WARM_UPS = 3
RUNS = 25


class Stopwatch:
    def __init__(self, device: torch.device) -> None:
        words = torch.cuda.get_device_properties(device).L2_cache_size * 5 // 16
        self._flush = torch.zeros(words, dtype=torch.int64, device=device)

    def measure(self, run: Callable[[list[Any]], Any], restored: Callable[[], list[Any]]) -> tuple[float, list[Kernel]]:
        """The median time in microseconds, and the launches of a run that took that long."""
        with torch.autograd.profiler.profile(use_cpu=False, use_device="cuda", use_kineto=True) as profile:
            for _ in range(WARM_UPS + RUNS):
                values = restored()
                self._flush.sum()  # Reading 2.5 times L2 leaves no dirty lines for the run to write back.
                torch.cuda._sleep(OPENING_CYCLES)
                run(values)
                torch.cuda._sleep(1)
                torch.cuda.synchronize()
        # The raw records: building the profiler's event tree would take longer than the runs.
        records = (e for e in profile.kineto_results.events() if e.device_type().name == "CUDA")
        activities = (Activity(e.start_ns(), e.end_ns(), e.name()) for e in records if not e.is_user_annotation())
        runs = sorted(split_runs(activities)[WARM_UPS:], key=busy_us)
        if len(runs) < RUNS // 2:
            raise BenchError(f"CUPTI recorded only {len(runs)} of {RUNS} runs")
        kernels = [Kernel(each.name[:80], busy_us([each])) for each in runs[len(runs) // 2]]
        return statistics.median(map(busy_us, runs)), kernels
