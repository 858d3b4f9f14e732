"""What `fusescope.report()` gives."""

from __future__ import annotations

import copy
import threading
from typing import TypedDict


class Launch(TypedDict):
    name: str
    by: str  # "fusescope", "inductor" or "library"
    nodes: list[str]
    why: str


class Outcome(TypedDict):
    decision: str
    followed: bool
    why: str


class Entry(TypedDict):
    graph: str
    launches: list[Launch]
    decisions: list[Outcome]


_entries: list[Entry] = []
_lock = threading.Lock()


def new_entry(kind: str) -> Entry:
    """Its owner keeps it up to date."""
    with _lock:
        number = sum(entry["graph"].startswith(kind) for entry in _entries)
        _entries.append({"graph": f"{kind} {number}", "launches": [], "decisions": []})
        return _entries[-1]


def report() -> list[Entry]:
    """For each graph that this process has compiled: who runs each launch and why, and the decisions followed."""
    with _lock:
        return copy.deepcopy(_entries)
