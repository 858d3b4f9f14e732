"""Follows one process's compilations and calls, and keeps its rankR.step.json current."""

from __future__ import annotations

import os
import threading
import time
import weakref
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any

import torch

from . import applying, internals, notes, our_backend
from .compilations import Compilations
from .ending import Ending, exit_process
from .graphs import Graph, is_optimizers, write_lines, write_modules
from .guard import guarded
from .measurement import MOST_ATTEMPTS, Measurement, Process
from .record import RankFiles, blank_record, write_json
from .resident import live
from .steps import BACKWARD, UPDATE, Place, StepFinder
from .window import Window

MOST_CALLS_IN_VAIN = 50_000
LONGEST_YIELD_S = 30
MOST_SETTLING_STEPS = 64  # a graph that is not in the step may never be called often enough


def rank_and_world_size() -> tuple[int, int]:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank(), torch.distributed.get_world_size()
    rank, size = os.environ.get("RANK", ""), os.environ.get("WORLD_SIZE", "")
    return (int(rank), int(size)) if rank.isdecimal() and size.isdecimal() and int(rank) < int(size) else (0, 1)


def describe_device(device: Any) -> dict[str, Any]:
    if device is None or device.type != "cuda":
        return {}
    card = torch.cuda.get_device_properties(device)
    rate = 2 * card.memory_clock_rate * 1000 * card.memory_bus_width // 8  # two transfers a cycle; kHz and bits
    return {
        "device": "cuda",
        "device_index": device.index,
        "device_name": card.name,
        "memory_bytes_per_s": rate or None,
    }


class Recorder:
    def __init__(self, folder: Path, asked_steps: int) -> None:
        self.folder = folder
        self.files = RankFiles(folder, *rank_and_world_size())
        self.process = Process(self.files.trace, asked_steps, guarded(self.interrupt))
        self.compilations = Compilations()
        self.is_stopped = False
        self.is_users_profile_on = False
        self._notes: list[str] = []
        self._measurement: Measurement | None = None
        self._kept: Measurement | None = None  # the one whose trace is on disk
        self._ending: Ending | None = None
        self._device: Any = None
        self._has_optimizer = self._met_profiler = self._waits_for_optimizer = False
        self._settling_steps = 0
        self._is_settling = False
        self._since_last_call: set[str] = set()
        self._callers: dict[str, str] = {}  # by compile id, as a backward graph is compiled outside any module
        self._threads = threading.local()
        self._owner: int | None = None  # the thread whose steps are followed
        self._saving = threading.RLock()

    @property
    def window(self) -> Window | None:
        return self._measurement.window if self._measurement else None

    def enter_range(self, kind: str, text: str) -> Callable[[], None] | None:
        window = self.window
        return window.enter(internals.range_name(kind, text)) if window and window.is_recording else None

    def add_graph(self, folder: str, module: Any) -> None:
        self._settling_steps = 0
        objects = live(torch.nn.Module, torch.optim.Optimizer)
        self._has_optimizer |= any(isinstance(each, torch.optim.Optimizer) for each in objects)
        paths = self.process.paths
        paths.refresh([each for each in objects if isinstance(each, torch.nn.Module)])
        compile_id, order = internals.current_compilation()
        caller = self._callers.setdefault(compile_id, paths.path(internals.place_in_module()[0]))
        graph = self.process.graphs[folder] = Graph(Path(folder), order, caller, internals.symbol_places(module))
        graph.updates_weights = is_optimizers(module)
        write_modules(graph, module, paths)
        write_lines(graph, module)

    def graph_called(self, graph: Graph, inputs: Sequence[Any], is_nested: bool) -> None:
        is_first = not graph.has_run
        if is_first:
            graph.see_first_inputs(inputs)
        if self._device is None or self._device.type == "cpu":
            self._device = graph.device
        if internals.is_in_backward():
            self._since_last_call.add(BACKWARD)
        elif not is_nested:
            self._called(graph.key(inputs), graph.order)
        if graph.updates_weights:
            self.updated()
        if is_first:  # its kernels are tuned as they first run
            self.disturb()
            self.save()
        if self.window and self.window.is_recording:
            self.window.see(graph, inputs)

    def replayed(self, key: Hashable, updates_weights: bool) -> None:
        if self._device is None or self._device.type == "cpu":
            self._device = torch.device("cuda", torch.cuda.current_device())
        if internals.is_in_backward():
            self._since_last_call.add(BACKWARD)
        else:
            self._called(key, 0)
        if updates_weights:
            self.updated()

    def updated(self) -> None:
        self._has_optimizer = True
        self._since_last_call.add(UPDATE)

    def disturb(self) -> None:
        if self._measurement:
            self._measurement.disturb()

    def interrupt(self) -> None:
        """Ends an open profile now if this thread can, or else at the owner's next line or step."""
        self.disturb()
        if not (self._measurement and self.window):
            return
        if threading.get_ident() == self._owner and internals.can_stop_profiler(self._measurement.device):
            self._measurement.close()
            self.save()
        else:
            self.window.lines.deadline = 0

    def yield_to_users_profile(self) -> None:
        self.is_users_profile_on = self.process.has_been_profiled = True
        self._met_profiler |= self._measurement is not None
        self.interrupt()
        deadline = time.monotonic() + LONGEST_YIELD_S
        while internals.Profiler.is_ours_on and threading.get_ident() != self._owner and time.monotonic() < deadline:
            time.sleep(0.01)

    def stop(self, note: str | None = None) -> None:
        """Measures no more, and keeps what there is."""
        self.is_stopped = True
        if note:
            self._notes.append(note)
        try:
            self.interrupt()
            if self._measurement and not note:
                self._measurement.clock.collect()
        finally:
            self.save()

    def save(self) -> None:
        with self._saving:
            if self._measurement and self._measurement.steps:
                self._kept = self._measurement
            write_json(self.files.step, self._describe(self._kept or self._measurement))

    def _describe(self, measurement: Measurement | None) -> dict[str, Any]:
        found = self._notes + (notes.shortcomings(measurement) if measurement else [])
        if not self._kept and not self._notes and (self._met_profiler or not found):
            found = [notes.why_nothing(self._device is not None, self._met_profiler, self._waits_for_optimizer)]
        if not self._kept and not self._notes and self._is_settling:
            found = [notes.STILL_SETTLING]
        inside = [each for each in list(self.process.graphs.values()) if each.is_under(self.folder)]
        return {
            **blank_record(str(torch.__version__)),
            "rank": self.files.rank,
            "world_size": self.files.world_size,
            **describe_device(measurement.device if measurement else self._device),
            **(measurement.describe() if measurement else {}),
            "graphs": [graph.describe(self.folder) for graph in inside],
            **({"compile_options": applying.scripts_options} if applying.OPTIONS else {}),
            "graph_breaks": list(self.compilations.breaks.values()),
            "recompilations": list(self.compilations.recompilations.values()),
            "notes": found + (notes.doubts_about_timing(measurement) if measurement else []),
        }

    def _finder(self) -> StepFinder:
        if not hasattr(self._threads, "finder"):
            self._threads.finder = StepFinder()
            # Only the thread that started a profile can stop it, so it must before it ends.
            weakref.finalize(self._threads.finder, guarded(self._let_go), threading.get_ident()).atexit = False
        finder: StepFinder = self._threads.finder
        return finder

    def _let_go(self, thread: int) -> None:
        if self._owner == thread:
            self.interrupt()
            self._owner = thread if self.window else None

    def _called(self, key: Hashable, order: int) -> None:
        thread = threading.get_ident()
        if self._owner != thread and self.window:
            return
        finder = self._finder()
        finder.has_optimizer = self._has_optimizer
        events, self._since_last_call = self._since_last_call, set()
        for event in sorted(events):
            finder.add(event)
        place = finder.call(key, order)
        self._waits_for_optimizer = finder.waits_for_optimizer
        if place is Place.START and self._may_follow(thread):
            self._start_step(finder)
        elif place is Place.UNKNOWN:
            self._let_go(thread)
            if finder.calls_in_vain > MOST_CALLS_IN_VAIN:
                self.stop(None if self._kept else notes.NO_PERIOD)

    def _may_follow(self, thread: int) -> bool:
        """Of several threads that repeat a step, the first is followed, unless the main thread has one too."""
        if self._owner != thread and (self._owner is None or thread == threading.main_thread().ident):
            self._owner = thread
            self.disturb()
        return self._owner == thread

    def _start_step(self, finder: StepFinder) -> None:
        if self._ending and self._ending.is_due():
            self._end()
        measurement = self._measurement_of(finder)
        if measurement is None or self._ending:
            return
        self._is_settling = self._settling_steps < MOST_SETTLING_STEPS and our_backend.is_settling()
        if self._is_settling:
            self._settling_steps += 1
            self.interrupt()
        elif self.is_users_profile_on:
            self._met_profiler = True
            self.interrupt()
        elif measurement.start_step():
            self.save()
        if self._has_enough(measurement, finder):
            self._ending = Ending(measurement.device, patience_s=2 + 3 * measurement.step_s)
            if self._ending.is_alone:
                self._end()
        elif measurement.is_complete and finder.trains:
            self.stop()

    def _has_enough(self, measurement: Measurement, finder: StepFinder) -> bool:
        """`apply` measures the step that `capture` did, and as often, but never runs the rest of the script."""
        if self.process.asked_steps:
            return measurement.has_profiled
        return applying.OPTIONS is not None and measurement.is_complete and (finder.trains or not self._has_optimizer)

    def _measurement_of(self, finder: StepFinder) -> Measurement | None:
        """A step that has been profiled gives way only to a training step, as when a script evaluates first."""
        if self._measurement and self._measurement.step == finder.step:
            return self._measurement
        if self._kept and self._kept.step == finder.step:
            self._measurement = self._kept
            self.disturb()
            return self._kept
        if self._kept:
            was_training = UPDATE in self._kept.step
            if (was_training and not finder.trains) or (self._kept.has_profiled and was_training == finder.trains):
                return None
        if self.process.attempts >= 2 * MOST_ATTEMPTS:  # the script keeps changing its step
            self.stop(None if self._kept else notes.NO_PERIOD)
            return None
        if self._device.type not in ("cpu", "cuda"):
            self.stop(f"Steps are measured on CUDA and on the CPU, and this one ran on {self._device.type}.")
            return None
        self._measurement = Measurement(self.process, finder.step, self._device)
        return self._measurement

    def _end(self) -> None:
        self.save()
        exit_process()
