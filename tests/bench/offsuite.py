"""Writes the graphs of tests/data/offsuite: other shapes, dtypes and axes than tests/data/bench has.

    python3 tests/bench/offsuite.py FOLDER [NAME...]

Each is written as torch.compile hands it to Inductor. The tensors are fake, so no GPU is needed.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch._inductor.compile_fx import compile_fx
from torch._inductor.utils import get_donated_idxs
from torch._subclasses import FakeTensorMode

BF16, F16, F32 = torch.bfloat16, torch.float16, torch.float32


@dataclass
class Workload:
    """A call. If an argument requires a gradient, the graph that is kept is the backward one."""

    function: Callable[..., Any]
    arguments: list[Tensor]


WORKLOADS: dict[str, Workload] = {}
FAKE = FakeTensorMode()


def tensor(dtype: torch.dtype, *shape: int, grad: bool = False, **options: Any) -> Tensor:
    with FAKE:
        return torch.empty(shape, dtype=dtype, requires_grad=grad, **options)


def workload(*arguments: Tensor) -> Callable[[Callable[..., Any]], None]:
    def register(function: Callable[..., Any]) -> None:
        WORKLOADS[function.__name__] = Workload(function, list(arguments))

    return register


@workload(tensor(BF16, 8, 4096, 24, 64), tensor(BF16, 64))
def head_rmsnorm(query: Tensor, gain: Tensor) -> Tensor:
    wide = query.float()
    scale = torch.rsqrt(wide.square().mean(-1, keepdim=True) + 1e-6)
    return gain * (wide * scale).to(query.dtype)


@workload(tensor(F16, 40000, 1279), tensor(F16, 1279), tensor(F16, 1279))
def odd_layernorm(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return F.layer_norm(x, weight.shape, weight, bias)


@workload(tensor(F16, 12288, 5120), tensor(F16, 5120))
def int8_quantize(x: Tensor, smoothing: Tensor) -> tuple[Tensor, Tensor]:
    smooth = (x * smoothing).float()
    scale = smooth.abs().amax(-1, keepdim=True).clamp(min=1e-5) / 127
    return (smooth / scale).round().clamp(-128, 127).to(torch.int8), scale


@workload(tensor(F32, 192, 200000))
def vocab_log_softmax(logits: Tensor) -> Tensor:
    return torch.log_softmax(logits, -1)


@workload(tensor(F16, 2048, 32001))
def temperature_softmax(logits: Tensor) -> Tensor:
    return torch.softmax(logits.float() / 0.7, -1)


@workload(tensor(F16, 2, 12, 1536, 1536))
def window_softmax(scores: Tensor) -> Tensor:
    position = torch.arange(scores.shape[-1], device=scores.device)
    distance = position.unsqueeze(1) - position.unsqueeze(0)
    hidden = (distance < 0) | (distance >= 512)
    return torch.softmax(scores.masked_fill(hidden, -torch.inf), -1)


# On the CPU, PyTorch decomposes a group norm in another way.
@workload(*(tensor(F16, *shape, device="cuda") for shape in [(32, 320, 64, 64), (320,), (320,)]))
def groupnorm_silu(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return F.silu(F.group_norm(x, 32, weight, bias))


@workload(tensor(F16, 256, 192, 28, 28, memory_format=torch.channels_last), *(tensor(F32, 192) for _ in range(4)))
def channels_last_batchnorm(x: Tensor, mean: Tensor, variance: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return F.hardswish(F.batch_norm(x, mean, variance, weight, bias, training=True))


@workload(tensor(F32, 96, 499, 1536))
def statistics_pooling(frames: Tensor) -> Tensor:
    variance, mean = torch.var_mean(frames, dim=1)
    return torch.cat([mean, torch.sqrt(variance + 1e-5)], -1)


@workload(tensor(BF16, 96, 12, 197, 197, grad=True))
def softmax_backward(scores: Tensor) -> Tensor:
    return torch.softmax(scores, -1)


@workload(tensor(F32, 48, 96, 113, 113))
def permute_cast(image: Tensor) -> Tensor:
    return image.permute(0, 2, 3, 1).to(F16).contiguous()


@workload(
    *(tensor(BF16, 48, 256, 3001) for _ in range(2)),
    *(tensor(BF16, 48, 256, 1) for _ in range(2)),
    tensor(BF16, 256, 1),
    tensor(BF16, 48, 1, 3001),
)
def film_gate(x: Tensor, skip: Tensor, scale: Tensor, shift: Tensor, gain: Tensor, keep: Tensor) -> Tensor:
    return (skip + gain * F.silu(x * (1 + scale) + shift)) * keep


@workload(tensor(F32, 24000, 1001, grad=True), tensor(F32, 1001, grad=True), tensor(F32, 1001, grad=True))
def odd_layernorm_backward(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return F.layer_norm(x, weight.shape, weight, bias)


def trace(work: Workload) -> str:
    """The text of the last graph that Inductor would be asked to compile."""
    texts: list[str] = []

    def record(module: torch.fx.GraphModule, _examples: Any, is_backward: bool = False, **_: Any) -> Any:
        inputs = [node.name for node in module.graph.find_nodes(op="placeholder")]
        donated = [inputs[i] for i in get_donated_idxs() or []] if is_backward else []
        text = module.print_readable(print_output=False, include_stride=True, include_device=True)
        texts.append((f"# donated: {', '.join(donated)}\n" if donated else "") + text)

        def run(values: list[Any]) -> Any:
            with FAKE:
                return module(*values)

        vars(run)["_boxed_call"] = True
        return run

    def backend(module: torch.fx.GraphModule, examples: list[Any]) -> Any:
        return compile_fx(module, examples, inner_compile=record, config_patches={"force_disable_caches": True})

    with torch._functorch.config.patch(force_non_lazy_backward_lowering=True):
        torch.compile(work.function, backend=backend, dynamic=False)(*work.arguments)
    return (
        texts[-1].replace(f"{Path(__file__).resolve().parent}/", "").replace(f"{Path(torch.__file__).parents[1]}/", "")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    arguments = parser.parse_args()
    for name in arguments.names or WORKLOADS:
        (arguments.folder / f"{name}.fx.txt").write_text(trace(WORKLOADS[name]))


if __name__ == "__main__":
    main()
