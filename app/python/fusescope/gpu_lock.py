"""Keeps the checks of other processes from running on a GPU while a graph is timed there."""

from __future__ import annotations

import contextlib
import fcntl
import time
from collections.abc import Iterator

import torch

from . import native


def lock_file(gpu: int | None) -> str:
    """A check shares its lock. Empty for the emulator, or with no cache folder."""
    return "" if gpu is None else str(native.ask("lock", name=str(torch.cuda.get_device_properties(gpu).uuid)))


class Turns:
    """Waits only so long in all, as a disturbed time is better than a stalled script."""

    def __init__(self, file: str, patience_s: float = 8) -> None:
        self.file, self.patience_s = file, patience_s

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        if not self.file:
            yield
            return
        with open(self.file, "r+") as lock:
            while _is_taken(lock.fileno()) and self.patience_s > 0:
                time.sleep(0.01)
                self.patience_s -= 0.01
            yield


def _is_taken(descriptor: int) -> bool:
    """If not, this takes it."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:  # any other comes from a file system with no locks
        return isinstance(error, BlockingIOError)
    return False
