# ---- Convolutions ----

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch

_convolution_lock = threading.Lock()


@contextmanager
def _convolving_without_tf32() -> Iterator[None]:
    """PyTorch allows TF32 by default, and has only a global setting for it."""
    settings = torch.backends.cudnn.conv
    with _convolution_lock:
        if settings.fp32_precision != "tf32":
            yield
            return
        settings.fp32_precision = "ieee"
        try:
            yield
        finally:
            settings.fp32_precision = "none"  # which inherits, as it may have done before
            if settings.fp32_precision != "tf32":
                settings.fp32_precision = "tf32"


def _convolution(
    result: str,
    x: torch.Tensor,
    w: torch.Tensor,
    y: torch.Tensor,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    groups: int,
) -> None:
    """Writes y = convolve(x, w), or the gradient of x or w from that of y. `padding` is before each axis."""
    ends = []  # as torch.nn.functional.pad takes them, from the last axis
    for axis in reversed(range(len(stride))):
        reach = (y.shape[2 + axis] - 1) * stride[axis] + (w.shape[2 + axis] - 1) * dilation[axis] + 1
        ends += [padding[axis], reach - padding[axis] - x.shape[2 + axis]]
    # PyTorch pads both ends alike, and leaves out what is less than a step.
    is_even = all(
        0 <= before - after < step and before >= 0 for before, after, step in zip(ends[::2], ends[1::2], stride[::-1])
    )
    zeros = [0] * len(stride)
    padded = x if is_even else torch.nn.functional.pad(x, ends)
    form = (stride, padding if is_even else zeros, dilation, False, zeros, groups)
    with _convolving_without_tf32():
        if result == "y":
            y.copy_(torch.ops.aten.convolution(padded, w, None, *form))
            return
        wanted = (result == "x", result == "w", False)
        of_x, of_w, _ = torch.ops.aten.convolution_backward(y, padded, w, None, *form, wanted)
    if result == "w":
        w.copy_(of_w)
    else:
        x.copy_(of_x if is_even else torch.nn.functional.pad(of_x, [-end for end in ends]))


def _finish_convolution(y: torch.Tensor, bias: torch.Tensor | None, addend: torch.Tensor | None, relu: bool) -> None:
    """Makes y relu(y + bias + addend), and rounds only once."""
    total = y.float()
    if bias is not None:
        total.movedim(1, -1).add_(bias)
    if addend is not None:
        total += addend
    y.copy_(total.relu_() if relu else total)
