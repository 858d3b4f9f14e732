"""Trains a small network on the CPU, with batches of two sizes, so that the second pair of graphs has a symbol."""

import sys

import torch
from torch import nn

torch.manual_seed(0)
net = nn.Sequential(nn.Linear(16, 32), nn.LayerNorm(32), nn.Tanh(), nn.Linear(32, 8))


@torch.compile
def loss_of(x, labels):
    return nn.functional.cross_entropy(net(x), labels)


for batch in (12, 20, *[24] * 8):
    loss_of(torch.randn(batch, 16), torch.randint(8, (batch,))).backward()
    print("stepped with", batch, file=sys.stderr)
