"""Runs a function through the back end, found by its name alone, and prints who ran it."""

import json

import torch


def f(x):
    return x.sin().sum(1)


x = torch.randn(8, 32)
compiled = torch.compile(f, backend="fusescope", options={"device": "emulator", "kernels": "fusescope"})
torch.testing.assert_close(compiled(x), f(x))

import fusescope

print(json.dumps({"package": fusescope.__file__, "report": fusescope.report()}))
