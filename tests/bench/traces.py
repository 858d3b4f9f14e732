"""Reads a torch.profiler trace without Fusescope, to compare with its report."""

import gzip
import json
from pathlib import Path


def kernel_times(path: Path) -> list[float]:
    """Of the kernels, copies and memsets, in microseconds and in the order of their starts."""
    with gzip.open(path) as file:
        events = json.load(file)["traceEvents"]
    kernels = [each for each in events if each.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset")]
    return [each["dur"] for each in sorted(kernels, key=lambda each: each["ts"])]
