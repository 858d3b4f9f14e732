"""Ends the job for `--steps`, on every rank at the same step."""

from __future__ import annotations

import ctypes
import threading
import time
from typing import Any, NoReturn

import torch

from . import internals

FINISHED, PARKED = "fusescope/finished", "fusescope/parked"
POLL_S = 0.01


def parked(value: bytes) -> int:
    return int(value.split()[0])


def exit_process() -> NoReturn:
    main = threading.main_thread()
    if threading.current_thread() is not main:
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(main.ident or 0), ctypes.py_object(SystemExit))
    raise SystemExit(0)


class Ending:
    """Made when this rank has its profile. Ranks agree through their store, as a collective of ours could hang.

    A rank goes on stepping until all have finished, and then parks between two steps. If another has just begun the
    next step and needs this one for it, the wait runs out, and they meet a step later.
    """

    def __init__(self, device: Any, patience_s: float) -> None:
        self._device, self._patience_s = device, patience_s
        distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
        self._ranks = torch.distributed.get_world_size() if distributed else 1
        self._is_due = self._ranks == 1
        if not self._is_due:
            self._store = internals.distributed_store()
            self._store.compare_set(PARKED, "", "0")
            self._store.add(FINISHED, 1)

    @property
    def is_alone(self) -> bool:
        return self._ranks == 1

    def is_due(self) -> bool:
        """Call it between steps."""
        if not self._is_due:
            if self._device.type == "cuda":
                torch.cuda.synchronize(self._device)  # so that no rank's host is steps ahead
            self._is_due = self._store.add(FINISHED, 0) >= self._ranks and self._park()
        return self._is_due

    def _park(self) -> bool:
        deadline = time.monotonic() + self._patience_s
        self._change_parked(+1)
        while parked(self._store.get(PARKED)) < self._ranks:
            if time.monotonic() > deadline and self._change_parked(-1):
                return False
            time.sleep(POLL_S)
        time.sleep(20 * POLL_S)  # the store may end with this process, and the others have yet to read it
        return True

    def _change_parked(self, change: int) -> bool:
        """Once every rank is parked, none can leave. The writer's rank tells whose change took effect."""
        while parked(seen := self._store.get(PARKED)) < self._ranks:
            wanted = f"{parked(seen) + change} by {torch.distributed.get_rank()}"
            if self._store.compare_set(PARKED, seen.decode(), wanted).decode() == wanted:
                return True
        return False
