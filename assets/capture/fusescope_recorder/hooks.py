"""Connects PyTorch to the process's recorder, so that no failure of the recorder reaches the script."""

from __future__ import annotations

import atexit
import multiprocessing.util
import os
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from . import applying, internals, our_backend
from .graphs import Graph
from .guard import failure_handlers, guarded
from .on_import import after_import
from .quiet import ignore_warning
from .recorder import Recorder
from .resident import live
from .startup import FOLDER


@dataclass
class CudaGraph:
    """What was called while a CUDA graph was captured."""

    graphs: list[str] = field(default_factory=list)
    updates_weights: bool = False


class ThisThread(threading.local):
    depth = 0  # of calls to compiled graphs


@dataclass
class State:
    recorder: Recorder | None = None  # made at the first compilation, so that other processes write nothing
    failure: str | None = None
    is_users_profile_on: bool = False
    has_user_profiled: bool = False
    compile_started: float = 0.0
    capturing: CudaGraph | None = None
    cuda_graphs: weakref.WeakKeyDictionary[Any, CudaGraph] = field(default_factory=weakref.WeakKeyDictionary)
    inherited: dict[str, Graph] = field(default_factory=dict)  # from the parent, after a fork
    thread: ThisThread = field(default_factory=ThisThread)


state = State()


def fail(note: str) -> None:
    if state.failure is None:
        state.failure = note
        if state.recorder:
            state.recorder.stop(note)


def claimed() -> Recorder | None:
    """The recorder, which is made if there is none. A DataLoader's worker gets none."""
    if state.recorder is None and torch.utils.data.get_worker_info() is None:
        recorder = state.recorder = Recorder(FOLDER, int(os.environ.get("FUSESCOPE_CAPTURE_STEPS", "0")))
        recorder.is_users_profile_on = state.is_users_profile_on
        recorder.process.has_been_profiled = state.is_users_profile_on or state.has_user_profiled
        recorder.save()
        atexit.register(finish)
        multiprocessing.util.Finalize(None, finish, exitpriority=100)  # a forked child runs no atexit function
        if state.failure:
            recorder.stop(state.failure)
    return state.recorder


def measuring() -> Recorder | None:
    recorder = state.recorder
    if recorder and recorder.is_stopped:
        recorder.interrupt()  # it may have been stopped from a thread that could not end the profile
        return None
    return recorder


@guarded
def finish() -> None:
    if state.recorder:
        state.recorder.stop()


@guarded
def forked() -> None:
    """The child starts afresh, but knows its parent's graphs, which it may call."""
    parent, state.recorder = state.recorder, None
    if parent:
        state.inherited.update(parent.process.graphs)
        if parent.window:
            parent.window.abandon()
            internals.mute_profiler()
            state.is_users_profile_on = True  # as good as: it cannot be stopped here


def compile_started() -> None:
    if recorder := claimed():
        recorder.interrupt()
    state.compile_started = time.monotonic()


def compile_ended(compile_id: str) -> None:
    if recorder := state.recorder:
        recorder.compilations.add_time(compile_id, time.monotonic() - state.compile_started)
        recorder.save()


def graph_broke(message: str, stack: Sequence[tuple[str, int]]) -> None:
    if recorder := claimed():
        recorder.compilations.add_break(message, stack)


def recompiling(message: str, code: CodeType) -> None:
    if recorder := claimed():
        recorder.compilations.add_recompilation(message, code, internals.current_compilation()[0])


def graph_transformed(folder: str, module: Any) -> None:
    internals.restart_provenance()
    if recorder := claimed():
        recorder.add_graph(folder, module)


def graph_compiled(compiled: Any) -> None:
    if state.recorder and (graph := state.recorder.process.graphs.get(internals.tag_with_folder(compiled))):
        graph.device, graph.mutated, graph.namespace = internals.describe_compiled(compiled)
        if our_backend.is_dispatcher(function := internals.function_of(compiled)):
            report = our_backend.GraphReport(function)
            graph.read_backend, graph.namespace = report.read, report.namespace
        state.recorder.save()


@guarded
def enter_graph(compiled: Any, inputs: Sequence[Any]) -> Callable[[], None] | None:
    folder = internals.folder_of(compiled)
    if state.recorder is None and folder in state.inherited and (child := claimed()):
        child.process.graphs.update(state.inherited)
    recorder = measuring()
    if not recorder or not (graph := recorder.process.graphs.get(folder)):
        return None
    if state.capturing:
        state.capturing.graphs.append(graph.folder.name)
        state.capturing.updates_weights |= graph.updates_weights
        return None
    recorder.graph_called(graph, inputs, is_nested=state.thread.depth > 0)
    return recorder.enter_range("graph", graph.folder.name)


def call_graph(call: Callable[..., Any], compiled: Any, inputs: Sequence[Any]) -> Any:
    leave = enter_graph(compiled, inputs)
    state.thread.depth += 1
    try:
        return call(compiled, inputs)
    finally:
        state.thread.depth -= 1
        if leave:
            leave()


def capture_begins(cuda_graph: Any) -> None:
    if recorder := state.recorder:
        recorder.interrupt()
        recorder.process.has_cuda_graphs = True
    state.capturing = state.cuda_graphs[cuda_graph] = CudaGraph()


def capture_ended() -> None:
    state.capturing = None


@guarded
def enter_replay(cuda_graph: Any) -> Callable[[], None] | None:
    recorder = measuring()
    if not recorder or state.thread.depth or state.capturing:
        return None
    contents = state.cuda_graphs.get(cuda_graph, CudaGraph())
    recorder.replayed(id(cuda_graph), contents.updates_weights)
    return recorder.enter_range("replay", " ".join(contents.graphs))


def replay(call: Callable[..., Any], cuda_graph: Any) -> Any:
    leave = enter_replay(cuda_graph)
    try:
        return call(cuda_graph)
    finally:
        if leave:
            leave()


@guarded
def updated() -> None:
    if state.capturing:
        state.capturing.updates_weights = True
    elif state.recorder:
        state.recorder.updated()


@internals.hidden_from_dynamo
def optimizer_stepped(*_: Any) -> None:
    if not torch.compiler.is_dynamo_compiling():  # a compiled optimizer is known by its graph, which changes weights
        updated()


def users_profile_starts() -> None:
    state.is_users_profile_on = True
    if state.recorder:
        state.recorder.yield_to_users_profile()


def users_profile_ended() -> None:
    state.is_users_profile_on, state.has_user_profiled = False, True
    if state.recorder:
        state.recorder.is_users_profile_on = False


def install() -> None:
    internals.watch_compilation(compile_started, compile_ended)
    failure_handlers[:] = [fail]  # from here on a process that compiles has a record to put the note in
    applying.install()
    internals.watch_dynamo(graph_broke, recompiling)
    internals.watch_cuda_graphs(capture_begins, capture_ended, replay)
    internals.watch_profilers(users_profile_starts, users_profile_ended)
    state.is_users_profile_on = internals.is_any_profile_on(live(torch.autograd.profiler.profile))
    ignore_warning("dynamo_pgo force disabled")  # by `capture`
    register_optimizer_step_post_hook(optimizer_stepped)
    os.register_at_fork(after_in_child=forked)
    after_import(internals.DEBUG_MODULE, guarded(lambda: internals.watch_debug_folders(graph_transformed)))
    after_import(internals.GRAPH_MODULE, guarded(lambda: internals.watch_graphs(graph_compiled, call_graph)))
