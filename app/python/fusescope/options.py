"""The `options` of torch.compile."""

from __future__ import annotations

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import native

KERNELS = ("auto", "fusescope", "inductor")


@dataclass(frozen=True)
class Options:
    kernels: str
    emulates: bool
    schedules: list[str]
    decisions: list[str]
    for_inductor: dict[str, Any]

    def schedules_for(self, kind: str) -> list[str]:
        """A backward recomputes some of its forward's nodes, but what was tuned for one does not suit the other."""
        others = "forward|inference" if kind == "backward" else "backward"
        origins = {file: str(json.loads(Path(file).read_bytes()).get("graph")) for file in self.schedules}
        return [file for file, origin in origins.items() if not re.search(rf"__\d+_({others})_\d", origin)]

    def key(self) -> str:
        """All of ours that shapes a compiled graph."""
        return repr((self.kernels, self.emulates, self.decisions, [Path(file).read_bytes() for file in self.schedules]))


def read_options(given: dict[str, Any]) -> Options:
    """Raises ValueError. What is not ours is Inductor's."""
    rest = dict(given)
    kernels, device = rest.pop("kernels", "auto"), rest.pop("device", "auto")
    if kernels not in KERNELS:
        raise ValueError(f"Fusescope: kernels is {kernels!r}, and must be 'auto', 'fusescope' or 'inductor'")
    if device not in ("auto", "emulator"):
        raise ValueError(f"Fusescope: device is {device!r}, and must be 'auto' or 'emulator'. Tensors choose the GPU")
    # A backward is compiled later, perhaps from another folder.
    schedules = [os.path.abspath(os.path.expanduser(file)) for file in _listed("schedule", rest.pop("schedule", None))]
    decisions = _listed("set", rest.pop("set", None))
    try:
        native.ask("survey", text="", schedules=schedules, decisions=decisions)
    except native.NativeError as error:
        raise ValueError(f"Fusescope: {error}") from None
    return Options(kernels, device == "emulator", schedules, decisions, rest)


def _listed(name: str, value: Any) -> list[str]:
    values = [] if value is None else value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(each, str | os.PathLike) for each in values):
        raise ValueError(f"Fusescope: {name} is {value!r}, and must be a string or a list of them")
    return [os.fspath(each) for each in values]
