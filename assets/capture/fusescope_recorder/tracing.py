"""Follows one thread through chosen Python code, at the least cost to all other code."""

from __future__ import annotations

import sys
import threading
from types import CodeType, FrameType
from typing import Any, Protocol

from .internals import hidden_from_dynamo


class Follower(Protocol):
    def wants(self, code: CodeType) -> bool: ...
    def enter(self, frame: FrameType) -> None: ...
    def line(self, frame: FrameType) -> None: ...
    def leave(self, frame: FrameType) -> None: ...


class TraceFunction:
    """For Python before 3.12. It slows all of the thread's code, so it is paused while a compiled graph runs."""

    def __init__(self, follower: Follower) -> None:
        self._follower = follower
        self._is_on = False

    def start(self, running: list[FrameType]) -> bool:
        """Returns False if a debugger or a coverage tool has the thread's one trace function."""
        self._is_on = sys.gettrace() is None
        if self._is_on:
            for frame in running:
                frame.f_trace = self._on_event
            self.resume()
        return self._is_on

    def pause(self) -> None:
        if sys.gettrace() == self._on_call:
            sys.settrace(None)

    def resume(self) -> None:
        if self._is_on and sys.gettrace() is None:
            sys.settrace(self._on_call)

    def stop(self) -> None:
        self._is_on = False
        self.pause()

    @hidden_from_dynamo
    def _on_call(self, frame: FrameType, _event: str, _argument: Any) -> Any:
        if not self._follower.wants(frame.f_code):
            return None
        self._follower.enter(frame)
        return self._on_event

    @hidden_from_dynamo
    def _on_event(self, frame: FrameType, event: str, _argument: Any) -> None:
        if not self._is_on:
            frame.f_trace = None
        elif event == "line":
            self._follower.line(frame)
        elif event == "return":
            self._follower.leave(frame)


class Monitor:
    """From Python 3.12, where a trace function would slow Inductor's long functions several times, in every thread."""

    TOOLS = (4, 3)  # the two that Python has not set aside

    def __init__(self, follower: Follower) -> None:
        self._follower = follower
        self._api: Any = vars(sys)["monitoring"]
        self._thread = threading.get_ident()
        self._tool: int | None = None
        self._watched: dict[int, CodeType] = {}

    def start(self, running: list[FrameType]) -> bool:
        self._tool = next((tool for tool in self.TOOLS if self._api.get_tool(tool) is None), None)
        if self._tool is None:
            return False
        self._api.use_tool_id(self._tool, "fusescope")
        for event, callback in self._callbacks().items():
            self._api.register_callback(self._tool, event, callback)
        events = self._api.events
        self._api.set_events(self._tool, events.PY_START | events.PY_RESUME | events.PY_UNWIND)
        for frame in running:
            self._watch(frame.f_code)
        return True

    def pause(self) -> None:
        pass

    def resume(self) -> None:
        pass

    def stop(self) -> None:
        tool, self._tool = self._tool, None
        if tool is not None:
            self._api.set_events(tool, 0)
            for code in self._watched.values():
                self._api.set_local_events(tool, code, 0)
            for event in self._callbacks():
                self._api.register_callback(tool, event, None)
            self._api.free_tool_id(tool)

    def _callbacks(self) -> dict[int, Any]:
        events = self._api.events
        leaving = dict.fromkeys((events.PY_RETURN, events.PY_YIELD, events.PY_UNWIND), self._on_leave)
        return {
            events.PY_START: self._on_start,
            events.PY_RESUME: self._on_start,
            events.LINE: self._on_line,
            **leaving,
        }

    def _watch(self, code: CodeType) -> None:
        if id(code) not in self._watched:
            self._watched[id(code)] = code
            events = self._api.events
            self._api.set_local_events(self._tool, code, events.LINE | events.PY_RETURN | events.PY_YIELD)

    @hidden_from_dynamo
    def _on_start(self, code: CodeType, _offset: int) -> Any:
        if not self._follower.wants(code):
            return self._api.DISABLE
        if threading.get_ident() == self._thread:
            self._watch(code)
            self._follower.enter(sys._getframe(1))
        return None

    @hidden_from_dynamo
    def _on_line(self, _code: CodeType, _line: int) -> None:
        if threading.get_ident() == self._thread:
            self._follower.line(sys._getframe(1))

    @hidden_from_dynamo
    def _on_leave(self, code: CodeType, _offset: int, _value: Any) -> None:
        if threading.get_ident() == self._thread and id(code) in self._watched:
            self._follower.leave(sys._getframe(1))


def tracer_for(follower: Follower) -> TraceFunction | Monitor:
    return Monitor(follower) if hasattr(sys, "monitoring") else TraceFunction(follower)
