"""What Fusescope's back end says of itself, if the process uses it."""

from __future__ import annotations

import sys
import weakref
from typing import Any

DISPATCH = "fusescope.dispatch"


def is_settling() -> bool:
    """Whether some graph still alternates between Inductor's code and ours, to time both."""
    return DISPATCH in sys.modules and bool(sys.modules[DISPATCH].is_settling())


def is_dispatcher(function: Any) -> bool:
    return type(function).__module__ == DISPATCH


class GraphReport:
    """A graph's entry in fusescope.report(), and who runs it. It does not keep the graph alive."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = weakref.ref(dispatcher)
        self._last: dict[str, Any] = {}

    def namespace(self) -> dict[str, Any]:
        """Of Inductor's code."""
        return getattr(self._dispatcher(), "module", {})

    def read(self) -> dict[str, Any]:
        if dispatcher := self._dispatcher():
            is_ours = any(each.chosen not in (None, dispatcher.inductors) for each in list(dispatcher.choices.values()))
            launches = dispatcher.entry["launches"]
            self._last = {
                "by": "fusescope" if is_ours else "inductor",
                "why": why_ours(launches) if is_ours else next((each["why"] for each in launches), ""),
                "launches": launches,
                "decisions": dispatcher.entry["decisions"],
            }
        return self._last


def why_ours(launches: list[dict[str, Any]]) -> str:
    """Each launch gives the graph's reason, and then in brackets what it is."""
    why: str = next((each["why"].partition(" (")[0] for each in launches if each["by"] != "inductor"), "")
    left = sum(each["by"] == "inductor" for each in launches)
    return f"{why}; PyTorch runs {left} of its ops" if left else why
