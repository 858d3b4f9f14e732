"""What the models share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@dataclass
class Case:
    """A step and its arguments. One that trains has a backward too."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    trains: bool
    net: nn.Module


SUITE: dict[str, Callable[[bool], Case]] = {}


def model(build: Callable[[bool], Case]) -> Callable[[bool], Case]:
    SUITE[build.__name__] = build
    return build


def case(net: nn.Module, call: Callable[..., Any], *arguments: Any, train: bool = False) -> Case:
    net.to(DEVICE, torch.bfloat16).train(train).requires_grad_(train)
    return Case(lambda *values: call(net, *values), arguments, train, net)


def rand(*shape: int) -> Tensor:
    return torch.randn(*shape, device=DEVICE).to(torch.bfloat16)


def tokens(vocabulary: int, *shape: int) -> Tensor:
    return torch.randint(vocabulary, shape, device=DEVICE)


def linear(inputs: int, outputs: int) -> nn.Linear:
    return nn.Linear(inputs, outputs, bias=False)


def rms_norm(x: Tensor, weight: Tensor) -> Tensor:
    wide = x.float()
    return (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6) * weight.float()).to(x.dtype)
