"""Times one graph in each mode. Only one thing runs at a time, so that nothing disturbs a timing or a tuner."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from fusescope_cli import Fusescope
from graph_file import BenchError, GraphFile, graph_name
from inductor_process import InductorProcess
from results import OURS, THEIRS, Kernel, Mode, Row, Timing

DEVICE = ("--device", "cuda:0")


def record_run(answer: dict[str, Any], timing: Timing) -> None:
    """Adds a round from the answer of `fusescope run`. Raises BenchError if its time does not count."""
    timing.check = answer["check"]
    if timing.check == "failed":
        raise BenchError("it failed its check")
    if answer["opaque"]:
        raise BenchError(f"its time would leave out {len(answer['opaque'])} opaque ops")
    if not answer["measured"] or answer["measurement"]["method"] != "cupti":
        raise BenchError("it was not timed by CUPTI")
    timing.rounds_us.append(answer["time_us"])
    timing.kernels = [
        Kernel(each["name"], each["time_us"], each.get("estimate_us") if each["kind"] == "generated" else None)
        for each in answer["launches"]
    ]


class Contest:
    """Every method raises TimeoutError once `deadline`, a time.monotonic() value, has passed."""

    def __init__(self, fusescope: Fusescope | None, modes: Sequence[Mode], rounds: int, deadline: float | None) -> None:
        self.setup: dict[str, str] = {}
        self._fusescope = fusescope
        self._modes = modes
        self._rounds = rounds
        self._deadline = deadline
        self._inductor: InductorProcess | None = None
        self._loaded: Path | None = None

    def run(self, path: Path) -> Row:
        """A mode that fails holds its error, and the others go on."""
        row = Row(graph_name(path), path.parent.name, timings={mode: Timing() for mode in self._modes})
        try:
            file = GraphFile(path)
        except BenchError as error:
            row.timings = {mode: Timing(error=str(error)) for mode in self._modes}
            return row
        self._each(self._prepare, self._modes, file, row)
        for index in range(self._rounds):
            self._each(self._measure, self._modes[:: -1 if index % 2 else 1], file, row)
        return row

    def close(self) -> None:
        if self._inductor:
            self._inductor.close()

    @staticmethod
    def _each(step: Callable[[Mode, GraphFile, Row], None], modes: Sequence[Mode], file: GraphFile, row: Row) -> None:
        for mode in modes:
            try:
                if not row.timings[mode].error:
                    step(mode, file, row)
            except BenchError as error:
                row.timings[mode].error = str(error)

    def _left(self) -> float | None:
        if self._deadline is not None and time.monotonic() >= self._deadline:
            raise TimeoutError
        return None if self._deadline is None else self._deadline - time.monotonic()

    def _prepare(self, mode: Mode, file: GraphFile, row: Row) -> None:
        timing = row.timings[mode]
        if mode in THEIRS:
            timing.seconds = self._inductor_with(file)("compile", mode, timeout=self._left())
        elif mode == "tuned" and self._fusescope:
            start = time.monotonic()
            schedule = self._fusescope.folder / "tuned.json"
            answer = self._fusescope("tune", file.path, *DEVICE, "-o", schedule, timeout=self._left())
            timing.seconds, timing.schedule = time.monotonic() - start, answer["best"]
            if answer["check"] == "failed":
                timing.check = "failed"
                raise BenchError("tuning found no schedule that passes its check")

    def _inductor_with(self, file: GraphFile) -> InductorProcess:
        if not self._inductor or not self._inductor.alive:
            self._inductor, self._loaded = InductorProcess(), None
            try:
                self.setup |= self._inductor("start", timeout=self._left())
            except BenchError as error:
                raise ChildProcessError(error) from None  # No graph is to blame, and none would fare better.
        if self._loaded != file.path:
            self._inductor("load", file.path, timeout=self._left())
            self._loaded = file.path
        return self._inductor

    def _measure(self, mode: Mode, file: GraphFile, row: Row) -> None:
        timing = row.timings[mode]
        if mode in THEIRS and self._inductor:
            time_us, timing.kernels = self._inductor("measure", mode, timeout=self._left())
            timing.rounds_us.append(time_us)
        elif mode in OURS:
            self._measure_ours(mode, file, row)

    def _measure_ours(self, mode: Mode, file: GraphFile, row: Row) -> None:
        assert self._fusescope
        timing = row.timings[mode]
        # When tuning changes nothing, both modes are one program, and one run serves both.
        twins = [each for m, each in row.timings.items() if m in OURS and each.schedule == timing.schedule]
        ahead = max(twins, key=lambda each: len(each.rounds_us))
        if len(ahead.rounds_us) > len(timing.rounds_us):
            timing.rounds_us, timing.check, timing.kernels = list(ahead.rounds_us), ahead.check, ahead.kernels
            return
        schedule = ("--schedule", str(self._fusescope.folder / "tuned.json")) if timing.schedule else ()
        answer = self._fusescope("run", file.path, *DEVICE, *schedule, timeout=self._left())
        record_run(answer, timing)
        self.setup.setdefault("gpu", answer["device"])
        launches = answer["launches"]
        if launches and not file.has_collective and all(each["limit_us"] for each in launches):
            row.limit_us = file.compulsory_bytes * launches[0]["limit_us"] / launches[0]["bytes"]
