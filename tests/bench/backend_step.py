#!/usr/bin/env python3
"""For backend.py: compiles one model with each back end, and with --lock times their steps in turns. Prints JSON."""

from __future__ import annotations

import argparse
import fcntl
import json
import statistics
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

import fusescope
from model_steps import wall_us
from models import SUITE, Case

ROUNDS = 5
# A backward that is too large to copy is timed on real calls, and this many always settle it.
SETTLING_STEPS = 33

Step = Callable[[], list[Tensor]]


def step_of(case: Case, function: Callable[..., Any]) -> Step:
    weights = [each for each in case.net.parameters() if each.requires_grad]

    def step() -> list[Tensor]:
        with torch.set_grad_enabled(case.trains):
            result = function(*case.arguments)
        gradients = torch.autograd.grad(result, weights, materialize_grads=True) if case.trains else ()
        return [result.detach(), *gradients]

    return step


def flat(tensors: list[Tensor]) -> Tensor:
    return torch.cat([each.flatten().cpu().float() for each in tensors])


def peak_bytes(step: Step) -> int:
    torch.cuda.reset_peak_memory_stats()
    resident = torch.cuda.memory_allocated()
    step()
    return int(torch.cuda.max_memory_allocated() - resident)


def compare(case: Case, steps: dict[str, Step], rows: dict[str, Any]) -> None:
    """This leaves the model in f32."""
    rounds = [{side: wall_us(step) for side, step in steps.items()} for _ in range(ROUNDS)]
    results = {side: flat(step()) for side, step in steps.items()}
    for side, step in steps.items():
        rows[side] |= {"step_us": statistics.median(each[side] for each in rounds), "peak_bytes": peak_bytes(step)}
    case.net.float()
    case.arguments = tuple(each.float() if each.is_floating_point() else each for each in case.arguments)
    exact = flat(step_of(case, case.function)())
    for side, result in results.items():
        rows[side]["error"] = float((result - exact).norm() / exact.norm())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=SUITE)
    parser.add_argument("backends", nargs="+")
    parser.add_argument("--mode")
    parser.add_argument("--lock", type=Path, help="shared while compiling, and then held alone")
    arguments = parser.parse_args()
    with open(arguments.lock or __file__, "a" if arguments.lock else "r") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        torch.manual_seed(0)
        case = SUITE[arguments.model](False)
        steps, rows = {}, dict[str, Any]()
        for side in arguments.backends:
            start = time.perf_counter()
            step = steps[side] = step_of(case, torch.compile(case.function, backend=side, mode=arguments.mode))
            step()
            step()  # a CUDA graph is recorded in the second
            torch.cuda.synchronize()
            rows[side] = {"compile_s": time.perf_counter() - start}
            for _ in range(SETTLING_STEPS):
                step()
        if arguments.lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            compare(case, steps, rows)
    rows["graphs"] = [
        {
            "graph": graph["graph"],
            "by": Counter(each["by"] for each in graph["launches"]),
            "why": graph["launches"][-1]["why"],
        }
        for graph in fusescope.report()
        if graph["launches"]
    ]
    print(json.dumps(rows))


if __name__ == "__main__":
    main()
