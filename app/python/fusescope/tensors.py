"""What a driver does to tensors that do not lie as the kernels need."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from . import internals
from .graph import same_layout, span

ALIGNMENT = 16  # the runtime's kAddressAlignment


def window_on(base: Any, dtype: Any, shape: Sequence[int], strides: Sequence[int], offset: int) -> Any:
    """A view of another type. `offset` counts its own elements from the base's first."""
    first = base.storage_offset() * base.itemsize // dtype.itemsize
    return base.new_empty(0, dtype=dtype).set_(base.untyped_storage(), first + offset, shape, strides)


def conformed(tensor: Any, shape: tuple[int, ...], strides: tuple[int, ...]) -> Any:
    if tensor.shape != shape:
        raise RuntimeError(f"an op gave a tensor of shape {tuple(tensor.shape)}, and its fake version one of {shape}")
    tensor = tensor.resolve_neg()  # a kernel sees only the memory
    if tensor.stride() == strides:
        return tensor
    if same_layout(shape, tensor.stride(), strides):
        return internals.view_of(tensor, shape, strides, 0)
    copy = tensor.new_empty_strided(shape, strides)
    once = tuple(slice(1 if step == 0 else None) for step in strides)  # a broadcast axis has one element to write
    copy[once].copy_(tensor[once])
    return copy


def copy_of(tensor: Any) -> Any:
    """With the same strides, even where it has gaps or broadcasts."""
    memory = internals.view_of(tensor, (span(tensor.shape, tensor.stride()),), (1,), 0)
    return internals.view_of(memory.clone(), tuple(tensor.shape), tensor.stride(), 0)


def call_aligned(launch: Callable[..., None], operands: Sequence[Any], written: list[int]) -> None:
    aligned = [copy_of(tensor) if tensor.data_ptr() % ALIGNMENT else tensor for tensor in operands]
    launch(*aligned)
    for position in written:
        tensor = operands[position]
        if aligned[position] is not tensor:
            # A new view has a version counter of its own, which AOTAutograd does not expect to move.
            internals.view_of(tensor, tuple(tensor.shape), tensor.stride(), 0).copy_(aligned[position])
