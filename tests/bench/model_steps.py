#!/usr/bin/env python3
"""A user's script, for steps.py: it compiles one model, runs its step, and prints the step's times as JSON."""

from __future__ import annotations

import argparse
import fcntl
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch

from models import SUITE, Case
from remedies import REMEDIES
from traces import kernel_times

ROUNDS, STEPS, LONG_RUN = 3, 10, 40
REST_S = 0.5


def stepper(case: Case, mode: str | None) -> Callable[[], None]:
    compiled = torch.compile(case.function, mode=mode)

    def step() -> None:
        with torch.set_grad_enabled(case.trains):
            result = compiled(*case.arguments)
        if case.trains:
            torch.autograd.grad(
                result, [each for each in case.net.parameters() if each.requires_grad], allow_unused=True
            )

    return step


def wall_us(step: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(STEPS):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / STEPS * 1e6


def gpu_times(step: Callable[[], None]) -> dict[str, float]:
    """A step's kernels, copies and memsets, with no ops recorded on the host.

    First for the steps that `capture` takes, after a rest and one more, and then for the last of a long run, when a
    busy GPU has lowered its clock.
    """
    time.sleep(REST_S)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(LONG_RUN):
            step()
        torch.cuda.synchronize()
    with tempfile.TemporaryDirectory() as folder:
        profile.export_chrome_trace(f"{folder}/trace.json.gz")
        times = kernel_times(Path(folder, "trace.json.gz"))
    each = round(len(times) / LONG_RUN)
    return {"gpu_us": sum(times[each : 4 * each]) / 3, "sustained_us": sum(times[-STEPS * each :]) / STEPS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=SUITE)
    parser.add_argument("lock", type=Path, help="shared while compiling, and then held alone")
    parser.add_argument("--mode", help="torch.compile's")
    parser.add_argument("--remedy", choices=REMEDIES)
    parser.add_argument("--profile", action="store_true", help="also measure the GPU time and the peak")
    arguments = parser.parse_args()
    with arguments.lock.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        torch.manual_seed(0)
        mode = (REMEDIES[arguments.remedy].apply() if arguments.remedy else None) or arguments.mode
        step = stepper(SUITE[arguments.model](False), mode)
        step()
        torch.cuda.synchronize()
        fcntl.flock(lock, fcntl.LOCK_EX)
        time.sleep(REST_S)  # the process before this one is still ending
        times = {"step_us": statistics.median(wall_us(step) for _ in range(ROUNDS))}
        if arguments.profile:
            torch.cuda.reset_peak_memory_stats()
            times |= gpu_times(step)
            times["peak_bytes"] = torch.cuda.max_memory_allocated()
    print(json.dumps(times))


if __name__ == "__main__":
    main()
