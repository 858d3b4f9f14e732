"""Inference that never ends by itself, with the back end that its argument names."""

import sys
from pathlib import Path

import torch


def layer(x, w):
    return (x @ w).sin().cos()


steps = 0
if sys.argv[1:] == ["fusescope"]:
    import fusescope.dispatch

    fusescope.dispatch.is_settling = lambda: steps < 30  # as on a GPU, while both kinds of kernel are timed
    step = torch.compile(layer, backend="fusescope", options={"device": "emulator"})
else:
    step = torch.compile(layer, mode="reduce-overhead")
x, w = torch.ones(8, 8), torch.ones(8, 8)
try:
    while True:
        step(x, w).sum()
        steps += 1
finally:
    Path("steps.txt").write_text(str(steps))
