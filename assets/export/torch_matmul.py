# ---- Matmuls ----

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

_settings_lock = threading.Lock()


def _restore_fp32_precision(precision: str) -> None:
    # Reading it does not tell whether it was set or inherited. With "none" it inherits again.
    torch.backends.cuda.matmul.fp32_precision = "none"
    if torch.backends.cuda.matmul.fp32_precision != precision:
        torch.backends.cuda.matmul.fp32_precision = precision


@contextmanager
def _full_precision(dtype: torch.dtype) -> Iterator[None]:
    """The plan was checked with sums in f32 and without TF32. PyTorch has only global settings for that."""
    settings = torch.backends.cuda.matmul
    with _settings_lock, ExitStack() as undo:
        if dtype == torch.float32 and settings.fp32_precision == "tf32":
            undo.callback(_restore_fp32_precision, "tf32")
            settings.fp32_precision = "ieee"
        if dtype == torch.float16 and settings.allow_fp16_accumulation:
            undo.callback(setattr, settings, "allow_fp16_accumulation", True)
            settings.allow_fp16_accumulation = False
        narrow_sums = f"allow_{'fp16' if dtype == torch.float16 else 'bf16'}_reduced_precision_reduction"
        if dtype.itemsize == 2 and getattr(settings, narrow_sums):
            undo.callback(setattr, settings, narrow_sums, True)
            setattr(settings, narrow_sums, False)
        yield


def _product(result: torch.Tensor, a: torch.Tensor, b: torch.Tensor, added: torch.Tensor | None) -> None:
    if added is not None:
        (torch.addmm if a.dim() == 2 else torch.baddbmm)(added, a, b, out=result)
    elif result.dtype != a.dtype:
        (torch.mm if a.dim() == 2 else torch.bmm)(a, b, out_dtype=result.dtype, out=result)
    else:
        (torch.mm if a.dim() == 2 else torch.bmm)(a, b, out=result)


def _matmul(
    result: torch.Tensor,
    a: torch.Tensor,
    b: torch.Tensor,
    bias: torch.Tensor | None = None,
    addend: torch.Tensor | None = None,
    activation: str | None = None,
    before_activation: torch.Tensor | None = None,
) -> None:
    """PyTorch offers only some of cuBLASLt's epilogues, so the others take ops of their own."""
    total = result if before_activation is None else before_activation
    with _full_precision(a.dtype):
        if activation and bias is not None and addend is None and total is result and result.is_cuda:
            torch._addmm_activation(bias, a, b, use_gelu=activation == "gelu", out=result)
            return
        _product(total, a, b, addend if bias is None else bias)
    if bias is not None and addend is not None:
        total.add_(addend)
    if activation == "relu":
        result.relu_()
    elif activation == "gelu":
        torch.ops.aten.gelu.out(total, approximate="tanh", out=result)


def _scaled_matmul(
    result: torch.Tensor,
    a: torch.Tensor,
    b: torch.Tensor,
    a_scale: torch.Tensor,
    b_scale: torch.Tensor,
    fast_accumulation: bool,
    bias: torch.Tensor | None = None,
) -> bool:
    """Says whether PyTorch took it, which for FP8 depends on the GPU, the sizes and the types."""
    if a_scale.dim() > 0:
        a_scale, b_scale = a_scale.view(-1, 1), b_scale.view(1, -1)
    try:
        torch._scaled_mm(a, b, a_scale, b_scale, bias, None, result.dtype, fast_accumulation, out=result)
    except (RuntimeError, ValueError):
        return False
    return True
