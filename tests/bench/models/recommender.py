"""A recommender."""

from __future__ import annotations

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from models.case import DEVICE, Case, case, model, rand, tokens


def perceptron(*widths: int) -> nn.Module:
    layers = [each for pair in pairwise(widths) for each in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


class Recommender(nn.Module):
    """Bags of embeddings and dense features, which meet in pairs as in DLRM."""

    def __init__(self, tables: int, rows: int, d: int) -> None:
        super().__init__()
        self.bags = nn.ModuleList(nn.EmbeddingBag(rows, d, mode="sum") for _ in range(tables))
        self.bottom = perceptron(13, 4 * d, 2 * d, d)
        self.top = perceptron(d + tables * (tables + 1) // 2, 8 * d, 8 * d, 4 * d, 1)

    def forward(self, dense: Tensor, ids: Tensor, offsets: Tensor, clicks: Tensor) -> Tensor:
        x = self.bottom(dense)
        features = torch.stack([x, *(bag(each, offsets) for bag, each in zip(self.bags, ids))], 1)
        rows, columns = torch.tril_indices(len(ids) + 1, len(ids) + 1, -1, device=x.device)
        pairs = (features @ features.mT)[:, rows, columns]
        return F.binary_cross_entropy_with_logits(self.top(torch.cat([x, pairs], 1)).float().squeeze(1), clicks)


@model
def dlrm_train(small: bool) -> Case:
    tables, rows, d, b, bag = (2, 50, 8, 4, 3) if small else (8, 200_000, 128, 8192, 16)
    offsets = torch.arange(b, device=DEVICE) * bag
    arguments = rand(b, 13), tokens(rows, tables, b * bag), offsets, tokens(2, b).float()
    return case(Recommender(tables, rows, d), nn.Module.__call__, *arguments, train=True)
