"""Turns the profiler's export into the capture's trace."""

from __future__ import annotations

import gzip
import json
import shutil
from pathlib import Path
from typing import Any

from .record import replacing

STEP_MARKER = "fusescope::step"
ON_THE_GPU = ("kernel", "gpu_memcpy", "gpu_memset")

Event = dict[str, Any]


def whole_steps(events: list[Event], steps: int) -> list[Event]:
    """Drops what the host began after those steps. The GPU runs later, so its work goes by its launch."""
    markers = sorted((event for event in events if event.get("name") == STEP_MARKER), key=lambda event: event["ts"])
    end = markers[steps]["ts"] + markers[steps]["dur"]
    launched = {event.get("args", {}).get("correlation") for event in events if event.get("ts", 0) <= end} - {None}

    def belongs(event: Event) -> bool:
        if event.get("cat") in ON_THE_GPU:
            return event["args"].get("correlation") in launched
        if event.get("cat") == "ac2g":
            return event["id"] in launched
        return event.get("ph") == "M" or event.get("ts", 0) <= end

    kept = list(filter(belongs, events))
    for event in kept:
        if "dur" in event and event.get("cat") not in ON_THE_GPU and event["ts"] + event["dur"] > end:
            event["dur"] = round(end - event["ts"], 3)
    return kept


def store(exported: Path, path: Path, cut_after: int | None) -> None:
    with replacing(path) as file, gzip.GzipFile("", "wb", compresslevel=3, fileobj=file) as packed:
        if cut_after is None:
            with exported.open("rb") as plain:
                shutil.copyfileobj(plain, packed)
        else:
            trace = json.loads(exported.read_text(encoding="utf-8", errors="replace"), strict=False)
            trace["traceEvents"] = whole_steps(trace["traceEvents"], cut_after)
            packed.write(json.dumps(trace).encode())
