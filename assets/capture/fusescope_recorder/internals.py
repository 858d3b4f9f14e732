"""Every use of PyTorch's private API. It holds from 2.11 to 2.16."""

from __future__ import annotations

import functools
import importlib
import re
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, TypeVar

import torch

from .guard import guarded

Function = TypeVar("Function", bound=Callable[..., Any])

DEBUG_MODULE = "torch._inductor.debug"
GRAPH_MODULE = "torch._inductor.output_code"
MODULE_CALL: CodeType = torch.nn.Module._call_impl.__code__
BUFFERS = "_buffers"


def hidden_from_dynamo(function: Function) -> Function:
    """Dynamo compiles neither the function nor what it calls, even when it runs amid a compiled function."""
    frames = torch._C._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))
    return function


# Hooks


def around(owner: Any, name: str, wrapper: Callable[..., Any]) -> Any:
    """`wrapper` gets the original function, and then its arguments."""
    original = getattr(owner, name)

    @functools.wraps(original)
    @hidden_from_dynamo
    def call(*arguments: Any, **options: Any) -> Any:
        return wrapper(original, *arguments, **options)

    setattr(owner, name, call)
    return call


def before(owner: Any, name: str, hook: Callable[..., Any]) -> None:
    def wrapper(original: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        guarded(hook)(*arguments, **options)
        return original(*arguments, **options)

    around(owner, name, wrapper)


def after(owner: Any, name: str, hook: Callable[..., Any]) -> None:
    """`hook` gets the result, and then the arguments."""

    def wrapper(original: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        result = original(*arguments, **options)
        guarded(hook)(result, *arguments, **options)
        return result

    around(owner, name, wrapper)


def watch_compilation(started: Callable[[], None], ended: Callable[[str], None]) -> None:
    """Callbacks that are registered in the public way are lost at torch.compiler.reset()."""
    handler = sys.modules["torch._dynamo.callback"].callback_handler
    before(handler, "run_start_callbacks", lambda _: started())
    before(handler, "run_end_callbacks", lambda event: ended(event.compile_id))


def watch_dynamo(broke: Callable[..., None], recompiling: Callable[..., None]) -> None:
    def on_break(_tracer: Any, _code_options: Any, reason: str, exc: Any) -> None:
        if not exc.logged:
            stack = getattr(exc, "real_stack", None) or torch._guards.TracingContext.extract_stack()
            broke(getattr(exc, "msg", reason), [(frame.filename, frame.lineno or 0) for frame in stack])

    def on_reasons(reasons: list[str], _cache: Any, frame: Any, *_: Any, skip_logging: bool = False) -> None:
        if not skip_logging:
            resumed = sys.modules["torch._dynamo.resume_execution"].ContinueExecutionCache.generated_code_metadata
            code = resumed[frame.f_code].code if frame.f_code in resumed else frame.f_code  # the rest, after a break
            recompiling(reasons[0] if reasons else "PyTorch gave no reason", code)

    before(sys.modules["torch._dynamo.symbolic_convert"].InstructionTranslatorBase, "log_graph_break", on_break)
    after(sys.modules["torch._dynamo.convert_frame"], "get_and_maybe_log_recompilation_reasons", on_reasons)


def watch_debug_folders(transformed: Callable[[str, Any], None]) -> None:
    def on_written(_result: None, formatter: Any, module: Any, *_: Any) -> None:
        transformed(formatter.handler._path, module)

    after(sys.modules[DEBUG_MODULE].DebugFormatter, "fx_graph_transformed", on_written)


def watch_graphs(compiled: Callable[[Any], None], call: Callable[..., Any]) -> None:
    kind = sys.modules[GRAPH_MODULE].CompiledFxGraph
    after(kind, "__init__", lambda _result, graph, *_, **__: compiled(graph))
    around(kind, "__call__", call)


def watch_cuda_graphs(begins: Callable[[Any], None], ended: Callable[[], None], replay: Callable[..., Any]) -> None:
    before(torch.cuda.CUDAGraph, "capture_begin", lambda graph, *_, **__: begins(graph))
    before(torch.cuda.CUDAGraph, "capture_end", lambda *_, **__: ended())
    around(torch.cuda.CUDAGraph, "replay", replay)._torchdynamo_disable = True  # Dynamo never traced into it


def watch_profilers(starts: Callable[[], None], ended: Callable[[], None]) -> None:
    """Every profiler of the user's goes through these, and `Profiler` below does not."""
    for name in ("_prepare_profiler", "_run_on_profiler_start"):
        before(torch.autograd.profiler, name, lambda *_, **__: starts())
    after(torch.autograd.profiler, "_disable_profiler", lambda *_, **__: ended())


def redirect_compilation(compile_graph: Callable[[Any, Any, dict[str, Any]], Any]) -> None:
    """torch.compile's graphs for Inductor or for "fusescope" go to `compile_graph`, with their mode as options."""
    inductor, other = torch._TorchCompileInductorWrapper, torch._TorchCompileWrapper

    def ours(module: Any, inputs: Any, mode: str | None = None, options: Any = None, **_: Any) -> Any:
        of_mode = importlib.import_module("torch._inductor").list_mode_options(mode) if mode else {}
        return compile_graph(module, inputs, {**of_mode, **(options or {})})

    def call(original: Callable[..., Any], wrapper: Any, module: Any, inputs: Any, **more: Any) -> Any:
        if type(wrapper) is not inductor:  # the subclass is AOTInductor's
            return original(wrapper, module, inputs, **more)
        return ours(module, inputs, options={**wrapper.config, **(more.get("config_patches") or {})})

    def make(original: Callable[..., Any], wrapper: Any, backend: Any, *rest: Any, **more: Any) -> None:
        is_ours = backend == "fusescope" or getattr(backend, "__module__", "") == "fusescope.backend"
        original(wrapper, ours if is_ours else backend, *rest, **more)

    around(inductor, "__call__", call)
    around(other, "__init__", make)


# Compiled graphs


def current_compilation() -> tuple[str, int]:
    """Its id, and the number of its Python function."""
    compile_id = torch._guards.CompileContext.current_compile_id()
    return str(compile_id), getattr(compile_id, "frame_id", None) or 0


def restart_provenance() -> None:
    """Inductor writes no provenance file for a backward that it compiles late, and mixes in the forward's otherwise."""
    debug: Any = sys.modules[DEBUG_MODULE]
    debug._pre_grad_graph_id = debug._pre_grad_graph_id or -1
    debug._inductor_triton_kernel_to_post_grad_node_info = {}


def tag_with_folder(compiled: Any) -> str:
    folder = sys.modules["torch._inductor.virtualized"].V.debug._path
    compiled._fusescope_folder = folder if isinstance(folder, str) else ""
    return folder_of(compiled)


def folder_of(compiled: Any) -> str:
    return getattr(compiled, "_fusescope_folder", "")


def function_of(compiled: Any) -> Any:
    return compiled.current_callable


def describe_compiled(compiled: Any) -> tuple[Any, list[int], Callable[[], dict[str, Any]]]:
    """Its device, the inputs that it changes, and a way to its code's globals that does not keep them alive."""
    kind = next((each for each in compiled.device_types if each not in ("cpu", "meta")), "cpu")
    device = torch.device(kind) if kind == "cpu" else torch.device(kind, next(iter(compiled.device_idxs), 0))
    function = weakref.ref(getattr(compiled.current_callable, "__func__", compiled.current_callable))
    return device, list(compiled.mutated_input_idxs), lambda: getattr(function(), "__globals__", {})


def generated_code_folder() -> str:
    return str(sys.modules["torch._inductor.runtime.cache_dir_utils"].cache_dir())


def symbol_places(module: Any) -> dict[str, tuple[int, int | None]]:
    places: dict[str, tuple[int, int | None]] = {}
    for at, node in enumerate(module.graph.find_nodes(op="placeholder")):
        value = node.meta.get("val")
        sizes: list[tuple[int | None, Any]] = [*enumerate(value.shape)] if torch.is_tensor(value) else [(None, value)]
        for axis, size in sizes:
            if isinstance(size, torch.SymInt) and size.node.expr.is_Symbol:
                places.setdefault(str(size.node.expr), (at, axis))
    return places


# Modules and tensors


def module_ids(node: Any) -> list[int]:
    """Of the modules that a node is in, outermost first. Dynamo's keys are "ID" or "ID@CALL"."""
    stack = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack") or {}
    return [int(found[0]) for key in stack if (found := re.match(r"\d+", key))]


def callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame := frame and frame.f_back:
        yield frame


def place_in_module() -> tuple[int, int]:
    """The id of the innermost module that is being called eagerly, and a number for the place in it; or zeros."""
    place = 0
    for frame in callers():
        if frame.f_code is MODULE_CALL:
            return id(frame.f_locals["self"]), place
        if "self" in frame.f_code.co_varnames[:1] and frame.f_code.co_name == "forward":
            place = frame.f_lineno
    return 0, 0


def children(module: Any) -> list[tuple[str, Any]]:
    return [(name, child) for name, child in vars(module).get("_modules", {}).items() if child is not None]


def wrapped_module(module: Any) -> Any:
    """What torch.compile or a parallel or checkpointing wrapper holds, or None for any other module."""
    inner = dict(children(module))
    if issubclass(type(module), (torch.nn.parallel.DistributedDataParallel, torch.nn.DataParallel)):
        return inner.get("module")
    names = ("_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module")
    return next((inner[name] for name in names if name in inner), None)


def unwrapped(module: Any) -> Any:
    inner = wrapped_module(module)
    return module if inner is None else unwrapped(inner)


def storages(tensor: Any) -> list[Any]:
    """A distributed or quantized tensor keeps its data in others. A fake tensor's storage is on the meta device."""
    if hasattr(type(tensor), "__tensor_flatten__"):
        parts = (getattr(tensor, name) for name in tensor.__tensor_flatten__()[0])
        return [storage for part in parts if torch.is_tensor(part) for storage in storages(part)]
    with torch._C.DisableTorchFunction():
        is_plain = torch._C._has_storage(tensor) and not torch._C._dispatch_keys(tensor).has(
            torch._C.DispatchKey.Python
        )
        return [tensor.untyped_storage()] if is_plain else []


def distributed_store() -> Any:
    return torch.distributed.distributed_c10d._get_default_store()


# The profiler


def is_in_backward() -> bool:
    return bool(torch._C._current_graph_task_id() != -1)


def can_stop_profiler(device: Any) -> bool:
    """Autograd puts the thread's profiler back after each node, and a capturing stream cannot be waited for."""
    return not is_in_backward() and not (device.type == "cuda" and torch.cuda.is_current_stream_capturing())


def is_any_profile_on(profiles: Sequence[Any]) -> bool:
    is_prepared = any(getattr(each, "entered", False) and each.kineto_results is None for each in profiles)
    return is_prepared or bool(torch.autograd._profiler_enabled())


def mute_profiler() -> None:
    torch.autograd._enable_record_function(False)
    torch.autograd.profiler._set_is_profiler_enabled(False)


def range_name(kind: str, text: str) -> str:
    """The profiler writes names into its JSON as they are."""
    return f"fusescope::{kind} " + re.sub(r'["\\\x00-\x1f\ud800-\udfff]', "?", text)


def open_range(name: str) -> Any:
    opened = torch._C._profiler._RecordFunctionFast(name)
    opened.__enter__()
    return opened


def close_range(opened: Any) -> None:
    if opened is not None:
        opened.__exit__(None, None, None)


def end_early(record_function: Any) -> None:
    """Ending a range twice is harmless."""
    if getattr(record_function, "record", None) is not None and record_function.run_callbacks_on_exit:
        with torch._C.DisableTorchFunction():
            torch.ops.profiler._record_function_exit._RecordFunction(record_function.record)


class Profiler:
    """Kineto, without torch.profiler's warnings, step counter and changes to the environment."""

    is_ours_on = False

    def __init__(self, device: Any) -> None:
        self._profile = torch.autograd.profiler.profile(
            use_device="cuda" if device.type == "cuda" else None,
            use_kineto=True,
            record_shapes=True,
            profile_memory=True,
        )
        self._is_started = False
        self._result: Any = None
        torch.autograd._prepare_profiler(self._profile.config(), self._profile.kineto_activities)
        Profiler.is_ours_on = True

    def start(self) -> None:
        torch.autograd._enable_profiler(self._profile.config(), self._profile.kineto_activities)
        torch.autograd.profiler._set_is_profiler_enabled(True)
        self._is_started = True

    def stop(self) -> None:
        try:
            if not self._is_started:  # there is no other way to undo the preparation
                self.start()
            self._result = torch.autograd._disable_profiler()
        finally:
            torch.autograd.profiler._set_is_profiler_enabled(False)
            Profiler.is_ours_on = False

    def export(self, path: Path) -> None:
        self._result.save(str(path))
