# ---- The runtime, which is the same in every exported module. The plan follows it. ----

from __future__ import annotations

import ctypes
import functools
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import torch


class _Type(NamedTuple):
    dtype: torch.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def span(self) -> int:
        """The elements from the first to the last, gaps included."""
        return 0 if 0 in self.shape else 1 + sum((n - 1) * step for n, step in zip(self.shape, self.strides))

    def empty(self, device: torch.device) -> torch.Tensor:
        return torch.empty_strided(self.shape, self.strides, dtype=self.dtype, device=device)


class _Input(NamedTuple):
    name: str
    type: _Type
    low: float = 0  # of valid values
    high: float = 0
    updated: bool = False
    data: str = ""  # a constant's bytes from the model's file, in hex
    lacks_data: bool = False  # the model's file has its values, but they are too large to repeat
    number: bool = False  # the caller passes a Python number
    group_ends: bool = False  # of a grouped matmul, so they rise to `high`
    storage: _Input | None = None  # set when the plan works on the whole storage that this is a view of
    offset: int = 0  # in that storage, in bytes


class _Kernel(NamedTuple):
    name: str
    shared_bytes: int
    source: str
    cluster: int = 1


class _Plan(NamedTuple):
    target: str  # the GPU that its kernels are shaped for
    prelude: str
    kernels: tuple[_Kernel, ...]
    inputs: Sequence[_Input]
    results: Sequence[_Type]
    queue: Callable[..., list[torch.Tensor]]


# ---- Guards ----


def _number(name: str, value: Any, dtype: torch.dtype, device: torch.device | str) -> torch.Tensor:
    """Kernels read a number from memory, so that one plan serves every value."""
    if isinstance(value, torch.Tensor):
        if value.dim() != 0 or not torch.can_cast(value.dtype, dtype):
            raise TypeError(f"'{name}' must be a number that {dtype} holds, or a tensor of one with no axes")
        return value.to(device, dtype, copy=True)
    kinds = (bool,) if dtype == torch.bool else (int, float) if dtype.is_floating_point else (int,)
    if not isinstance(value, kinds):
        raise TypeError(f"'{name}' must be a Python {kinds[-1].__name__}")
    if torch.compiler.is_compiling():
        # torch.full would make it compile again for each float.
        return torch.ones((), dtype=dtype, device=device) * value
    if _is_captured(torch.device(device)):
        raise RuntimeError(f"a CUDA graph would freeze '{name}' at {value}; pass it as a tensor on the GPU")
    return torch.full((), value, dtype=dtype, device=device)


def _is_captured(device: torch.device) -> bool:
    return bool(device.type == "cuda" and torch.cuda.is_current_stream_capturing())


def _check_size(symbol: str, tensor: torch.Tensor, size: int) -> None:
    """For a size that PyTorch reads from a tensor. In a CUDA graph only the GPU can look at it."""
    rule = f"the plan is for {symbol} = {size}"
    if _is_captured(tensor.device):
        torch._assert_async(tensor == size, rule)
    elif (found := tensor.item()) != size:
        raise ValueError(f"{rule}, but these inputs make it {found}; export again with --dim {symbol}={found}")


def _check_types(inputs: Sequence[_Input], tensors: Sequence[torch.Tensor]) -> torch.device:
    """Returns the device that they are all on."""
    for (name, (dtype, shape, strides), *_), tensor in zip(inputs, tensors):
        if tensor.dtype != dtype:
            raise TypeError(f"'{name}' must be {dtype}, not {tensor.dtype}")
        if tuple(tensor.shape) != shape:
            raise ValueError(f"'{name}' must have the shape {shape}, not {tuple(tensor.shape)}; export again for that")
        if 0 not in shape and any(n > 1 and a != b for n, a, b in zip(shape, strides, tensor.stride())):
            raise ValueError(f"'{name}' must have the strides {strides}, not {tensor.stride()}")
        if tensor.device != tensors[0].device:
            raise ValueError(f"'{name}' is on {tensor.device}, but '{inputs[0].name}' is on {tensors[0].device}")
    return tensors[0].device if tensors else torch.device("cuda", torch.cuda.current_device())


def _round_up(value: int, step: int) -> int:
    return -(-value // step) * step


def _memories(inputs: Sequence[_Input], tensors: Sequence[torch.Tensor]) -> list[tuple[_Input, torch.Tensor]]:
    """What the plan works on: the inputs, with their storage once in place of those that are views of one."""
    memories = []
    first_views: dict[str, tuple[str, int]] = {}
    for spec, tensor in zip(inputs, tensors):
        if spec.storage is None:
            memories.append((spec, tensor))
            continue
        storage, whole = tensor.untyped_storage(), spec.storage.type
        size = whole.span() * whole.dtype.itemsize
        if tensor.storage_offset() * tensor.itemsize != spec.offset or storage.nbytes() < size:
            raise ValueError(f"'{spec.name}' must start at byte {spec.offset} of a storage of {size} bytes")
        if spec.storage.name not in first_views:
            first_views[spec.storage.name] = (spec.name, storage.data_ptr())
            memories.append((spec.storage, _window(tensor, -spec.offset, whole)))
        first, address = first_views[spec.storage.name]
        if address != storage.data_ptr():
            raise ValueError(f"'{first}' and '{spec.name}' must share a storage, as they did when traced")
    return memories


def _check_overlaps(addresses: Sequence[tuple[_Input, int]]) -> None:
    still_open: list[tuple[int, _Input]] = []
    for spec, start in sorted(addresses, key=lambda pair: pair[1]):
        size = spec.type.span() * spec.type.dtype.itemsize
        if size == 0:
            continue
        still_open = [(end, other) for end, other in still_open if end > start]
        for _, other in still_open:
            if spec.updated or other.updated:
                raise ValueError(
                    f"'{other.name}' and '{spec.name}' overlap in memory, and the plan updates one of them"
                )
        still_open.append((start + size, spec))


def _check_traced_overlaps(inputs: Sequence[_Input], tensors: Sequence[torch.Tensor]) -> None:
    """torch.compile may give the op a copy of what it updates, so only the trace shows that inputs overlap."""
    storages: dict[torch.UntypedStorage, list[tuple[_Input, int]]] = {}
    for spec, tensor in zip(inputs, tensors):
        if spec.storage is None:
            start = tensor.storage_offset() * tensor.itemsize
            storages.setdefault(tensor.untyped_storage(), []).append((spec, start))
    for addresses in storages.values():
        _check_overlaps(addresses)


def _check_gpu(plan: _Plan, gpu: Any) -> None:
    """`gpu` is what torch.cuda.get_device_properties gives."""
    for kernel in plan.kernels:
        if kernel.cluster > 1 and gpu.major < 9:
            need = "clusters of blocks"
        elif kernel.shared_bytes > gpu.shared_memory_per_block_optin:
            need = f"{kernel.shared_bytes} bytes of shared memory"
        else:
            continue
        raise RuntimeError(
            f"{kernel.name} is shaped for {plan.target} and needs {need}, which {gpu.name} lacks; "
            f"export again on this machine, or anywhere with --arch sm_{gpu.major}{gpu.minor}"
        )


# ---- NVRTC and the driver ----

# A table's words travel as a kernel's parameters, which a CUDA graph keeps and no other stream can disturb.
_TABLE_WORDS = 480
_WRITE_TABLE = _Kernel(
    "write_table",
    0,
    f"""
struct Words {{ long long count, at[{_TABLE_WORDS}]; }};
extern "C" __global__ void write_table(long long* table, const __grid_constant__ Words words) {{
  if (threadIdx.x < words.count) table[threadIdx.x] = words.at[threadIdx.x];
}}
""",
)
_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8


@functools.cache
def _nvrtc() -> ctypes.CDLL:
    name = f"libnvrtc.so.{str(torch.version.cuda).partition('.')[0]}"
    wheels = (path for folder in sys.path for path in Path(folder).glob(f"nvidia/*/lib/{name}"))
    for path in (name, *wheels):
        with suppress(OSError):
            return ctypes.CDLL(str(path))
    raise RuntimeError(f"cannot load {name}, which comes with PyTorch for CUDA")


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _cuda(function: str, *arguments: object) -> None:
    if status := getattr(_driver(), function)(*arguments):
        message = ctypes.c_char_p(b"unknown error")
        _driver().cuGetErrorString(status, ctypes.byref(message))
        raise RuntimeError(f"{function}: {(message.value or b'').decode()}")


def _nearest_known(architecture: str) -> str:
    """A GPU also runs code for an earlier minor version of its architecture, so it may be newer than NVRTC."""
    wanted, count = int(architecture.removeprefix("sm_")), ctypes.c_int()
    _nvrtc().nvrtcGetNumSupportedArchs(ctypes.byref(count))
    known = (ctypes.c_int * count.value)()
    _nvrtc().nvrtcGetSupportedArchs(known)
    usable = [each for each in known if each // 10 == wanted // 10 and each <= wanted]
    if not usable:
        raise RuntimeError(f"NVRTC {torch.version.cuda} does not know {architecture}; that takes another PyTorch")
    return f"sm_{max(usable)}"


def _compile(prelude: str, architecture: str, kernel: _Kernel) -> bytes:
    nvrtc, program = _nvrtc(), ctypes.c_void_p()

    def fetch(what: str) -> bytes:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        content = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(program, content)
        return content.raw

    source = f"{prelude}\n#line 1\n{kernel.source}".encode()
    if nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, f"{kernel.name}.cu".encode(), 0, None, None):
        raise RuntimeError(f"NVRTC cannot start on {kernel.name}")
    try:
        specific = "a" if architecture == "sm_90" and "wgmma" in kernel.source else ""
        options = (b"--std=c++17", f"--gpu-architecture={_nearest_known(architecture)}{specific}".encode())
        if nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options)):
            log = fetch("ProgramLog").rstrip(b"\0").decode(errors="replace")
            raise RuntimeError(f"{kernel.name} does not compile for {architecture}:\n{log}")
        return fetch("CUBIN")
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))


@functools.cache
def _primary_context(index: int) -> ctypes.c_void_p:
    device, context = ctypes.c_int(), ctypes.c_void_p()
    _cuda("cuDeviceGet", ctypes.byref(device), index)
    _cuda("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    return context


@contextmanager
def _using(device: torch.device) -> Iterator[None]:
    """A thread of autograd's may not have a context yet."""
    with torch.cuda.device(device):
        _cuda("cuCtxPushCurrent_v2", _primary_context(device.index))
        try:
            yield
        finally:
            _cuda("cuCtxPopCurrent_v2", ctypes.byref(ctypes.c_void_p()))


@functools.cache
def _load(prelude: str, kernels: tuple[_Kernel, ...], device: torch.device) -> dict[str, ctypes.c_void_p]:
    architecture = "sm_{}{}".format(*torch.cuda.get_device_capability(device))
    with ThreadPoolExecutor() as threads:
        images = list(threads.map(functools.partial(_compile, prelude, architecture), kernels))
    functions = {}
    for kernel, image in zip(kernels, images):
        module, function = ctypes.c_void_p(), ctypes.c_void_p()
        _cuda("cuModuleLoadData", ctypes.byref(module), image)
        _cuda("cuModuleGetFunction", ctypes.byref(function), module, kernel.name.encode())
        _cuda("cuFuncSetAttribute", function, _MAX_DYNAMIC_SHARED_SIZE_BYTES, kernel.shared_bytes)
        functions[kernel.name] = function
    return functions


# ---- Launches ----


class _Queue:
    """One call's work on the current stream. All that it writes is its own, so calls can overlap."""

    def __init__(self, plan: _Plan, device: torch.device) -> None:
        self._prelude = plan.prelude
        self._functions = _load(plan.prelude, plan.kernels, device)
        self._device = device
        self._stream = ctypes.c_void_p(torch.cuda.current_stream(device).cuda_stream)

    def empty(self, kind: _Type) -> torch.Tensor:
        return kind.empty(self._device)

    def counters(self, count: int) -> torch.Tensor:
        return torch.zeros(count, dtype=torch.int32, device=self._device)

    def table(self, *words: int) -> torch.Tensor:
        table = torch.empty(len(words), dtype=torch.int64, device=self._device)
        for first in range(0, len(words), _TABLE_WORDS):
            part = words[first : first + _TABLE_WORDS]
            block = (ctypes.c_int64 * (1 + _TABLE_WORDS))(len(part), *part)
            self._start(_WRITE_TABLE, 1, _TABLE_WORDS, [ctypes.c_void_p(table.data_ptr() + 8 * first), block])
        return table

    def launch(self, kernel: _Kernel, blocks: int, threads: int, *tensors: torch.Tensor) -> None:
        self._start(kernel, blocks, threads, [ctypes.c_void_p(tensor.data_ptr()) for tensor in tensors])

    def _start(self, kernel: _Kernel, blocks: int, threads: int, values: list[Any]) -> None:
        if kernel.name not in self._functions:  # it stands in for an op that PyTorch has refused
            self._functions.update(_load(self._prelude, (kernel,), self._device))
        parameters = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        shape = (blocks, 1, 1, threads, 1, 1, kernel.shared_bytes)
        _cuda("cuLaunchKernel", self._functions[kernel.name], *shape, self._stream, parameters, None)


def _window(tensor: torch.Tensor, offset: int, kind: _Type) -> torch.Tensor:
    """Other elements in the same memory, from `offset` bytes after the tensor's first."""
    start = (tensor.storage_offset() * tensor.itemsize + offset) // kind.dtype.itemsize
    return tensor.new_empty(0, dtype=kind.dtype).set_(tensor.untyped_storage(), start, kind.shape, kind.strides)


def _aligned(kind: _Type, tensor: torch.Tensor) -> torch.Tensor:
    """The tensor, or a copy if kernels cannot read it in vectors where it is, as with x[1:]."""
    start, storage = tensor.data_ptr(), tensor.untyped_storage()
    # A kernel reads a vector of up to 16 elements whole, even if it hangs over the end of the tensor.
    end = start + _round_up(kind.span(), 16) * tensor.itemsize
    if start % 16 == 0 and end <= _round_up(storage.data_ptr() + storage.nbytes(), 256):
        return tensor
    return _window(_window(tensor, 0, _Type(kind.dtype, (kind.span(),), (1,))).clone(), 0, kind)


# ---- The op ----


def _run_plan(plan: _Plan, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    device = _check_types(plan.inputs, tensors)
    memories = _memories(plan.inputs, tensors)
    _check_overlaps([(spec, tensor.data_ptr()) for spec, tensor in memories])
    with _open_queue(plan, device) as queue:
        operands = [_aligned(spec.type, tensor) for spec, tensor in memories]
        results = plan.queue(queue, *operands)
        for (spec, tensor), operand in zip(memories, operands):
            if spec.updated and operand is not tensor:
                tensor.copy_(operand)
        return results


@contextmanager
def _open_queue(plan: _Plan, device: torch.device) -> Iterator[_Queue]:
    if device.type != "cuda" or torch.version.cuda is None:
        raise ValueError(f"the plan runs on an NVIDIA GPU, and its inputs are on {device}")
    _check_gpu(plan, torch.cuda.get_device_properties(device))
    with _using(device):
        yield _Queue(plan, device)


def _register(name: str, plan: _Plan) -> Any:
    """The op takes a list of the inputs that it only reads, and another of those that it updates, if any."""
    inputs, results = plan.inputs, plan.results
    updates = any(spec.updated for spec in inputs)

    def in_order(lists: Sequence[Sequence[torch.Tensor]]) -> list[torch.Tensor]:
        places = sorted(range(len(inputs)), key=lambda place: inputs[place].updated)
        tensors = [tensor for each in lists for tensor in each]
        if len(tensors) != len(inputs):
            raise TypeError(f"the plan takes {len(inputs)} tensors, not {len(tensors)}")
        return [tensor for _, tensor in sorted(zip(places, tensors), key=lambda pair: pair[0])]

    def returned(tensors: list[torch.Tensor]) -> Any:
        return tuple(tensors) if len(tensors) > 1 else tensors[0] if tensors else None

    def real(*lists: Sequence[torch.Tensor]) -> Any:
        return returned(_run_plan(plan, in_order(lists)))

    def fake(*lists: Sequence[torch.Tensor]) -> Any:
        tensors = in_order(lists)
        device = _check_types(inputs, tensors)
        if updates:
            _check_traced_overlaps(inputs, tensors)
        return returned([kind.empty(device) for kind in results])

    schema = f"(Tensor[] inputs{', Tensor(a!)[] updated' * updates}) -> ({', '.join(['Tensor'] * len(results))})"
    definition = torch.library.custom_op(f"fusescope::{name}", real, mutates_args=["updated"] * updates, schema=schema)
    definition.register_fake(fake)
    return getattr(torch.ops.fusescope, name).default


# ---- Example inputs ----


def _example(spec: _Input, device: torch.device | str) -> torch.Tensor:
    dtype, shape, strides = spec.type
    if spec.data:
        flat = torch.frombuffer(bytearray.fromhex(spec.data), dtype=dtype).to(device, copy=True)
    elif spec.group_ends:
        count = spec.type.span()
        flat = (torch.arange(1, count + 1, device=device) * int(spec.high) // max(count, 1)).to(dtype)
    elif spec.low == spec.high:
        flat = torch.full((spec.type.span(),), spec.low, dtype=torch.float64, device=device).to(dtype)
    else:
        fractions = torch.rand(spec.type.span(), dtype=torch.float64, device=device)
        if dtype.is_floating_point:
            flat = (spec.low * (1 - fractions) + spec.high * fractions).to(dtype)
        else:
            flat = (fractions * (spec.high - spec.low + 1)).floor().add(spec.low).clamp(max=spec.high).to(dtype)
    return flat.as_strided(shape, strides)


def _examples(inputs: Sequence[_Input], device: torch.device | str) -> list[Any]:
    if lacking := [spec.name for spec in inputs if (spec.storage or spec).lacks_data]:
        warnings.warn(f"these have random values, and not the model's own: {', '.join(lacking)}", stacklevel=3)
    storages = {each: _example(each, device) for each in dict.fromkeys(spec.storage for spec in inputs) if each}

    def example(spec: _Input) -> Any:
        if spec.storage:
            return _window(storages[spec.storage], spec.offset, spec.type)
        return _example(spec, "cpu").item() if spec.number else _example(spec, device)

    return [example(spec) for spec in inputs]
