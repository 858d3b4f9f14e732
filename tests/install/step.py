"""A loop to capture. With only a matrix product, Inductor never runs the C++ compiler."""

import os

import torch

assert "LD_LIBRARY_PATH" not in os.environ, "capture must not change which libraries a script loads"
step = torch.compile(lambda x, w: x @ w)
for _ in range(20):
    step(torch.ones(8, 16), torch.ones(16, 4))
