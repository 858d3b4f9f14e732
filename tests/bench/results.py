"""What a benchmark measured, its JSON file, and the figures drawn from it."""

from __future__ import annotations

import json
import statistics
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from graph_file import BenchError

Mode = Literal["default", "tuned", "inductor", "max-autotune"]
OURS: tuple[Mode, ...] = ("default", "tuned")
THEIRS: tuple[Mode, ...] = ("inductor", "max-autotune")
MODES = OURS + THEIRS
RIVALS: dict[Mode, tuple[Mode, ...]] = {"default": ("inductor",), "tuned": THEIRS}


@dataclass
class Kernel:
    name: str
    time_us: float
    estimate_us: float | None = None  # the cost model's, for a kernel that Fusescope generated


@dataclass
class Timing:
    """One graph in one mode."""

    rounds_us: list[float] = field(default_factory=list)
    seconds: float | None = None  # to compile or tune, from empty caches
    peak_bytes: int | None = None  # beyond the inputs
    check: str | None = None
    schedule: list[str] = field(default_factory=list)
    kernels: list[Kernel] = field(default_factory=list)
    error: str | None = None

    @property
    def time_us(self) -> float | None:
        return statistics.median(self.rounds_us) if self.rounds_us and not self.error else None


@dataclass
class Row:
    name: str
    suite: str  # the folder that the graph is in
    limit_us: float | None = None
    timings: dict[Mode, Timing] = field(default_factory=dict)

    def time_us(self, mode: Mode) -> float | None:
        return self.timings[mode].time_us if mode in self.timings else None

    def seconds(self, mode: Mode) -> float | None:
        return self.timings[mode].seconds if mode in self.timings else None

    def peak_mib(self, mode: Mode) -> float | None:
        peak = self.timings[mode].peak_bytes if mode in self.timings else None
        return None if peak is None else peak / 2**20

    def speedup(self, mode: Mode) -> float | None:
        """Default over Inductor's default; tuned over the better of Inductor's modes, if both were timed."""
        ours = self.time_us(mode)
        theirs = [time for rival in RIVALS[mode] if (time := self.time_us(rival))]
        return min(theirs) / ours if ours and len(theirs) == len(RIVALS[mode]) else None

    def share_of_limit(self, mode: Mode) -> float | None:
        time = self.time_us(mode)
        return self.limit_us / time if self.limit_us and time else None


@dataclass
class Results:
    setup: dict[str, str] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)

    def suites(self) -> dict[str, list[Row]]:
        ordered = sorted(self.rows, key=lambda row: row.name)
        return {suite: [r for r in ordered if r.suite == suite] for suite in sorted({r.suite for r in ordered})}

    def save(self, path: Path) -> None:
        draft = path.with_suffix(".tmp")
        draft.write_text(json.dumps(asdict(self), indent=1) + "\n")
        draft.replace(path)

    @staticmethod
    def load(path: Path) -> Results:
        def timing(fields: dict[str, Any]) -> Timing:
            kernels = [Kernel(**each) for each in fields.pop("kernels")]
            return Timing(**fields, kernels=kernels)

        def row(fields: dict[str, Any]) -> Row:
            timings = {mode: timing(each) for mode, each in fields.pop("timings").items()}
            return Row(**fields, timings=timings)

        try:
            document = json.loads(path.read_text())
            return Results(document["setup"], [row(each) for each in document["rows"]])
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise BenchError(f"{path}: cannot read it as a benchmark's results: {error}") from error


def merge(parts: Iterable[Results]) -> Results:
    """A later row replaces an earlier one whole, so that no ratio spans two runs."""
    setup: dict[str, str] = {}
    rows: dict[tuple[str, str], Row] = {}
    for part in parts:
        for key, value in part.setup.items():
            if setup.setdefault(key, value) != value:
                raise BenchError(f"these results differ in their {key}: {setup[key]} and {value}")
        rows |= {(row.suite, row.name): row for row in part.rows}
    return Results(setup, list(rows.values()))


def speedups(rows: Iterable[Row], mode: Mode) -> dict[str, float]:
    return {row.name: ratio for row in rows if (ratio := row.speedup(mode))}


def estimated_kernels(rows: Iterable[Row], mode: Mode) -> list[tuple[Row, Kernel, float]]:
    """Each generated kernel, with its estimate's relative error."""
    return [
        (row, kernel, kernel.estimate_us / kernel.time_us - 1)
        for row in rows
        if row.time_us(mode)
        for kernel in row.timings[mode].kernels
        if kernel.estimate_us is not None and kernel.time_us > 0
    ]
