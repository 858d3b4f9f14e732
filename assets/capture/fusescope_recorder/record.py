"""A process's files in the capture folder."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any


def create(path: Path, flags: int = os.O_TRUNC) -> IO[bytes]:
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | flags, 0o600), "wb")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A reader finds the old file or the new one, whenever the process dies."""
    unfinished = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with create(unfinished) as file:
            yield file
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as file:
        file.write(json.dumps(value, indent=1, ensure_ascii=False).encode(errors="replace") + b"\n")


class RankFiles:
    """Claims a number: the rank, or else the next free one, for a process that then counts as being alone."""

    def __init__(self, folder: Path, rank: int, world_size: int) -> None:
        for number in itertools.chain([rank], itertools.count(world_size)):
            self.rank, self.step = number, folder / f"rank{number}.step.json"
            with contextlib.suppress(FileExistsError), create(self.step, os.O_EXCL):
                break
        self.world_size = world_size if self.rank == rank else 1
        self.trace = folder / f"rank{self.rank}.trace.json.gz"


def blank_record(torch_version: str) -> dict[str, Any]:
    """rankR.step.json, when nothing is known."""
    return {
        "version": 1,
        "torch": torch_version.partition("+")[0],
        "rank": 0,
        "world_size": 1,
        "device": "cpu",
        "device_index": 0,
        "memory_bytes_per_s": None,
        "steps": 0,
        "step_us": [],
        "graphs": [],
        "resident": {"weights": 0, "buffers": 0, "optimizer": 0, "cuda_graphs": 0},
        "code": {},
        "graph_breaks": [],
        "recompilations": [],
        "notes": [],
    }
