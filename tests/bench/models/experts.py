"""A mixture of experts."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from models.case import Case, case, linear, model, rand, rms_norm


class Experts(nn.Module):
    """Route, sort by expert, grouped matmuls, and add back."""

    def __init__(self, d: int, hidden: int, experts: int, chosen: int) -> None:
        super().__init__()
        self.router, self.norm, self.chosen = linear(d, experts), nn.Parameter(torch.ones(d)), chosen
        self.up = nn.Parameter(torch.randn(experts, 2 * hidden, d) * d**-0.5)
        self.down = nn.Parameter(torch.randn(experts, d, hidden) * hidden**-0.5)

    def forward(self, x: Tensor) -> Tensor:
        h = rms_norm(x, self.norm)
        weights, experts = self.router(h).float().softmax(-1).topk(self.chosen)
        experts, order = experts.flatten().sort(stable=True)
        ends = (experts[:, None] <= torch.arange(len(self.up), device=x.device)).sum(0, dtype=torch.int32)
        rows = order // self.chosen
        gate, up = torch._grouped_mm(h[rows], self.up.mT, ends).chunk(2, -1)
        routed = torch._grouped_mm(F.silu(gate) * up, self.down.mT, ends)
        return x.index_add(0, rows, routed * weights.flatten()[order, None].to(x.dtype))


@model
def experts_infer(small: bool) -> Case:
    n, d, hidden, experts = (32, 32, 16, 4) if small else (8192, 2048, 768, 32)
    return case(Experts(d, hidden, experts, 2 if small else 4), nn.Module.__call__, rand(n, d))


@model
def experts_train(small: bool) -> Case:
    n, d, hidden, experts = (32, 32, 16, 4) if small else (8192, 1024, 2048, 8)
    return case(Experts(d, hidden, experts, 2), lambda net, x: net(x).float().square().mean(), rand(n, d), train=True)
