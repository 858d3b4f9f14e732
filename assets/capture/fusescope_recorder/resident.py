"""What the process holds between steps."""

from __future__ import annotations

import gc
from collections.abc import Iterable, Iterator
from typing import Any

import torch

from . import internals


def live(*kinds: Any) -> list[Any]:
    # Unlike isinstance, this runs no property of a proxy or a lazy module.
    return [each for each in gc.get_objects() if issubclass(type(each), kinds)]


def tensors_in(value: Any) -> Iterator[Any]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, (dict, list, tuple)):
        for each in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(each)


def resident_bytes(device: Any, has_cuda_graphs: bool) -> dict[str, int]:
    objects = live(torch.Tensor, torch.nn.Module, torch.optim.Optimizer)
    counted: set[int] = set()

    def size(tensors: Iterable[Any]) -> int:
        storages = [storage for tensor in tensors for storage in internals.storages(tensor) if storage.device == device]
        new = {each.data_ptr(): each.nbytes() for each in storages if each.data_ptr() not in counted}
        counted.update(new)
        return sum(new.values())

    def held(kind: Any, attribute: str) -> Iterator[Any]:
        return tensors_in([vars(each).get(attribute) for each in objects if isinstance(each, kind)])

    return {
        "weights": size(each for each in objects if isinstance(each, torch.nn.Parameter)),
        "optimizer": size(held(torch.optim.Optimizer, "state")),  # before buffers, which Dynamo may make of it
        "buffers": size(held(torch.nn.Module, internals.BUFFERS)),
        "cuda_graphs": private_pool_bytes(device) if has_cuda_graphs and device.type == "cuda" else 0,
    }


def private_pool_bytes(device: Any) -> int:
    segments = [each for each in torch.cuda.memory_snapshot() if each["device"] == device.index]
    return sum(each["total_size"] for each in segments if any(each["segment_pool_id"]))
