"""Finds the steps of a script, which has no markers, as the period of its calls to compiled graphs."""

from __future__ import annotations

from collections.abc import Hashable
from enum import Enum

# The history is a string with a character for each event, which makes comparing long stretches cheap.
BACKWARD, UPDATE = "\0", "\1"
LONGEST_HISTORY = 1 << 15
MOST_PERIODS_TRIED = 600

# While there is an optimizer, a period in which it does not step is probably part of a step, or an evaluation.
REPEATS_WHILE_ACCUMULATING = 260
REPEATS_WHILE_EVALUATING = 16


class Place(Enum):
    UNKNOWN = "no step is known, or this call does not belong to it"
    START = "a step starts with this call"
    INSIDE = "the step goes on"


class StepFinder:
    def __init__(self) -> None:
        self.has_optimizer = False
        self.step = ""  # the events of the last step that was found
        self.waits_for_optimizer = False
        self.calls_in_vain = 0
        self._history = ""
        self._next: int | None = None  # the index in `step` of the event that is due
        self._symbols: dict[Hashable, str] = {}
        self._order: dict[str, int] = {}

    @property
    def trains(self) -> bool:
        return UPDATE in self.step

    def add(self, event: str) -> None:
        self._history = self._history[-LONGEST_HISTORY:] + event
        if self._next is not None:
            self._next = (self._next + 1) % len(self.step) if self.step[self._next] == event else None

    def call(self, key: Hashable, order: int = 0) -> Place:
        """Calls with equal keys do the same work. Of a step's calls, one with the lowest `order` starts it."""
        symbol = self._symbols.setdefault(key, chr(2 + len(self._symbols)))
        self._order[symbol] = order
        was_following = self._next is not None
        if was_following and self.step[self._next or 0] != symbol:
            self._next = None
        elif not was_following and not self._interrupted():
            self._search(symbol)
        place = Place.UNKNOWN if self._next is None else Place.INSIDE if self._next else Place.START
        self.calls_in_vain = self.calls_in_vain + 1 if place is Place.UNKNOWN else 0
        self.add(symbol)
        return place

    def _interrupted(self) -> bool:
        """Whether the last call was in a step, which a backward or an update has broken since."""
        return bool(self.step) and self.calls_in_vain == 0

    def _search(self, symbol: str) -> None:
        history = self._history
        if self.step.startswith(symbol) and history.endswith(self.step):
            self._next = 0
            return
        start = len(history)
        for _ in range(MOST_PERIODS_TRIED):
            start = history.rfind(symbol, len(history) // 2, start)
            if start < 0:
                return
            period = history[start:]
            if history.endswith(period, 0, start) and self._is_a_step(period):
                first = self._first_call(period)
                self.step, self._next = period[first:] + period[:first], -first % len(period)
                return

    def _is_a_step(self, period: str) -> bool:
        if self.has_optimizer and UPDATE not in period:
            repeats = REPEATS_WHILE_ACCUMULATING if BACKWARD in period else REPEATS_WHILE_EVALUATING
            self.waits_for_optimizer = len(period) * repeats > len(self._history) or not self._history.endswith(
                period * repeats
            )
        else:
            self.waits_for_optimizer = False
        return not self.waits_for_optimizer

    def _first_call(self, period: str) -> int:
        calls = [at for at, event in enumerate(period) if event not in (BACKWARD, UPDATE)]
        after_update = [at for at in calls if period[at - 1] == UPDATE]
        return min(after_update or calls, key=lambda at: (self._order[period[at]], period[at]))
