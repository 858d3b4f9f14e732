"""Gives eager work its line and module, as ranges in the profile."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from . import internals
from .module_paths import ModulePaths
from .sources import is_users, text_of
from .tracing import tracer_for

# In one step. Beyond it a line is a loop of plain Python that would swamp the trace, and its time goes to its caller.
MOST_RANGES_OF_A_LINE = 1000


class LineRanges:
    """For the calling thread. It calls `overdue` from the user's code once `deadline` is past."""

    def __init__(self, paths: ModulePaths, overdue: Callable[[], None]) -> None:
        self.deadline = float("inf")
        self.tracer = tracer_for(self)
        self._paths, self._overdue = paths, overdue
        self._generated = internals.generated_code_folder()
        self._is_users: dict[str, bool] = {}
        self._open: dict[FrameType, Any] = {}  # outermost first
        self._names: dict[tuple[str, int], str] = {}
        self._uses: Counter[str] = Counter()

    def start(self) -> bool:
        """Returns False if another tool leaves no way to follow the script."""
        running = [frame for frame in internals.callers() if self.wants(frame.f_code)][::-1]
        if not self.tracer.start(running):
            return False
        for frame in running:
            self.enter(frame)
            self.line(frame)
        return True

    def next_step(self) -> None:
        self._uses.clear()

    def stop(self) -> None:
        self.tracer.stop()
        while self._open:
            internals.close_range(self._open.popitem()[1])

    def code(self) -> dict[str, str]:
        return {name.partition(" ")[2]: text_of(*place) for place, name in self._names.items()}

    def wants(self, code: CodeType) -> bool:
        wanted = self._is_users.get(code.co_filename)
        if wanted is None:
            wanted = self._is_users[code.co_filename] = is_users(code.co_filename, self._generated)
        return wanted or code is internals.MODULE_CALL

    def enter(self, frame: FrameType) -> None:
        if frame.f_code is internals.MODULE_CALL and (path := self._paths.path(id(frame.f_locals["self"]))):
            self._open[frame] = internals.open_range(internals.range_name("module", path))

    def line(self, frame: FrameType) -> None:
        if frame.f_code is internals.MODULE_CALL:
            return
        self.leave(frame)
        place = frame.f_code.co_filename, frame.f_lineno or frame.f_code.co_firstlineno
        name = self._names.get(place)
        if name is None:
            name = self._names[place] = internals.range_name("line", f"{place[0]}:{place[1]}")
        self._uses[name] += 1
        if self._uses[name] <= MOST_RANGES_OF_A_LINE:
            self._open[frame] = internals.open_range(name)
        if time.monotonic() > self.deadline:
            self._overdue()

    def leave(self, frame: FrameType) -> None:
        internals.close_range(self._open.pop(frame, None))
