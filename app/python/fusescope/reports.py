"""What `fusescope.report()` gives."""

from __future__ import annotations

import copy
import itertools
import threading
from collections.abc import Iterable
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


def as_given(outcomes: Iterable[Outcome]) -> list[Outcome]:
    """A `like:` has an outcome for each repeat of its layer, and the user wrote one decision."""
    merged: list[Outcome] = []
    for decision, group in itertools.groupby(outcomes, lambda outcome: outcome["decision"]):
        repeats = list(group)
        merged += [_of_all(repeats)] if decision.startswith("like:") and len(repeats) > 1 else repeats
    return merged


def _of_all(repeats: list[Outcome]) -> Outcome:
    reasons = [each["why"] for each in repeats if not each["followed"]]
    if len(reasons) == len(repeats):
        return repeats[0]
    why = f"it holds in {len(repeats) - len(reasons)} of {len(repeats)} repeats"
    if reasons:
        why += f"; in the first that is left out, {reasons[0]}"
    return {"decision": repeats[0]["decision"], "followed": True, "why": why}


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
