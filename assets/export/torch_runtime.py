# ---- The runtime, which is the same in every exported module. The plan follows it. ----

from __future__ import annotations

import ctypes
import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import torch

# The torch.distributed group that the plan's collectives run in, if it has any.
process_group: Any = None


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
    low: float  # of valid values
    high: float
    updated: bool = False
    data: str = ""  # a constant's bytes from the model's file, in hex


class _Kernel(NamedTuple):
    name: str
    shared_bytes: int
    source: str


# ---- Guards ----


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


def _check_addresses(inputs: Sequence[_Input], tensors: Sequence[torch.Tensor]) -> None:
    extents = []
    for spec, tensor in zip(inputs, tensors):
        start, size = tensor.data_ptr(), spec.type.span() * tensor.itemsize
        if size == 0:
            continue
        if start % 16:
            raise ValueError(f"'{spec.name}' must start at a multiple of 16 bytes; pass a clone of it")
        # A kernel reads a pack of up to 16 elements whole, even if it hangs over the end of the tensor.
        storage = tensor.untyped_storage()
        if start + _round_up(size, 16 * tensor.itemsize) > _round_up(storage.data_ptr() + storage.nbytes(), 256):
            raise ValueError(f"'{spec.name}' is too near the end of its storage to read in packs; pass a clone of it")
        extents.append((start, start + size, spec))

    still_open: list[tuple[int, _Input]] = []
    for start, end, spec in sorted(extents, key=lambda extent: extent[0]):
        still_open = [(other_end, other) for other_end, other in still_open if other_end > start]
        for _, other in still_open:
            if spec.updated or other.updated:
                raise ValueError(
                    f"'{other.name}' and '{spec.name}' overlap in memory, and the plan updates one of them"
                )
        still_open.append((end, spec))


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
        options = (b"--std=c++17", b"--prec-div=false", f"--gpu-architecture={architecture}".encode())
        if nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options)):
            log = fetch("ProgramLog").rstrip(b"\0").decode(errors="replace")
            raise RuntimeError(f"{kernel.name} does not compile for {architecture}; export again on this GPU:\n{log}")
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

    def __init__(self, functions: dict[str, ctypes.c_void_p], device: torch.device) -> None:
        self._functions = functions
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
        parameters = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        shape = (blocks, 1, 1, threads, 1, 1, kernel.shared_bytes)
        _cuda("cuLaunchKernel", self._functions[kernel.name], *shape, self._stream, parameters, None)


def _window(tensor: torch.Tensor, offset: int, kind: _Type) -> torch.Tensor:
    """Other elements in the same memory, from `offset` of them after the tensor's first."""
    offset += tensor.storage_offset() * tensor.itemsize // kind.dtype.itemsize
    return tensor.new_empty(0, dtype=kind.dtype).set_(tensor.untyped_storage(), offset, kind.shape, kind.strides)


def _matmul(result: torch.Tensor, a: torch.Tensor, b: torch.Tensor, bias: torch.Tensor | None = None) -> None:
    if bias is None:
        (torch.mm if a.dim() == 2 else torch.bmm)(a, b, out=result)
    else:
        (torch.addmm if a.dim() == 2 else torch.baddbmm)(bias, a, b, out=result)


def _collective(kind: str, reduction: str, result: torch.Tensor, operand: torch.Tensor) -> Any:
    """Starts one between flat tensors. The caller waits for what this returns."""
    if process_group is None:
        raise RuntimeError(f"the plan has collectives: set {__name__}.process_group, such as to dist.group.WORLD")
    dist, common = torch.distributed, {"group": process_group, "async_op": True}
    if kind == "all_reduce":
        if result.data_ptr() != operand.data_ptr():
            result.copy_(operand)
        return dist.all_reduce(result, getattr(dist.ReduceOp, reduction), **common)
    fewer, more = sorted((operand.numel(), result.numel()))
    if fewer * dist.get_world_size(process_group) != more:
        raise ValueError(f"the {kind} was traced with {more // fewer} ranks, not {dist.get_world_size(process_group)}")
    if kind == "all_gather":
        return dist.all_gather_into_tensor(result, operand, **common)
    return dist.reduce_scatter_tensor(result, operand, getattr(dist.ReduceOp, reduction), **common)


# ---- The op ----


def _register(
    name: str,
    prelude: str,
    kernels: tuple[_Kernel, ...],
    inputs: Sequence[_Input],
    results: Sequence[_Type],
    queue_plan: Callable[..., list[torch.Tensor]],
) -> Any:
    """The op takes a list of the inputs that it only reads, and another of those that it updates, if any."""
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
        tensors = in_order(lists)
        device = _check_types(inputs, tensors)
        if device.type != "cuda" or torch.version.cuda is None:
            raise ValueError(f"the plan runs on an NVIDIA GPU, and its inputs are on {device}")
        _check_addresses(inputs, tensors)
        with _using(device):
            return returned(queue_plan(_Queue(_load(prelude, kernels, device), device), *tensors))

    def fake(*lists: Sequence[torch.Tensor]) -> Any:
        device = _check_types(inputs, in_order(lists))
        return returned([kind.empty(device) for kind in results])

    schema = f"(Tensor[] inputs{', Tensor(a!)[] updated' * updates}) -> ({', '.join(['Tensor'] * len(results))})"
    definition = torch.library.custom_op(f"fusescope::{name}", real, mutates_args=["updated"] * updates, schema=schema)
    definition.register_fake(fake)
    return getattr(torch.ops.fusescope, name).default


def _example(spec: _Input, device: torch.device | str) -> torch.Tensor:
    dtype, shape, strides = spec.type
    if spec.data:
        flat = torch.frombuffer(bytearray.fromhex(spec.data), dtype=dtype).to(device)
    else:
        fractions = torch.rand(spec.type.span(), dtype=torch.float64, device=device)
        if dtype.is_floating_point:
            flat = (spec.low * (1 - fractions) + spec.high * fractions).to(dtype)
        else:
            flat = (fractions * (spec.high - spec.low + 1)).floor().add(spec.low).clamp(max=spec.high).to(dtype)
    return flat.as_strided(shape, strides)
