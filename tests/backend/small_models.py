"""Small models, each of which takes a batch and gives its loss."""

import torch
import torch.nn.functional as F
from torch import nn


class LlamaLayer(nn.Module):
    def __init__(self, d, heads, groups):
        super().__init__()
        self.width = d // heads
        self.q, self.out = nn.Linear(d, d, bias=False), nn.Linear(d, d, bias=False)
        self.k, self.v = (nn.Linear(d, groups * self.width, bias=False) for _ in range(2))
        self.gate, self.up = (nn.Linear(d, 2 * d, bias=False) for _ in range(2))
        self.down = nn.Linear(2 * d, d, bias=False)
        self.norms = nn.ModuleList(nn.RMSNorm(d, 1e-5) for _ in range(2))

    def forward(self, x, cos, sin):
        h = self.norms[0](x)
        q, k, v = (f(h).unflatten(-1, (-1, self.width)).transpose(1, 2) for f in (self.q, self.k, self.v))
        q, k = (t * cos + torch.cat([-t[..., self.width // 2 :], t[..., : self.width // 2]], -1) * sin for t in (q, k))
        seen = F.scaled_dot_product_attention(q.to(v.dtype), k.to(v.dtype), v, is_causal=True, enable_gqa=True)
        x = x + self.out(seen.transpose(1, 2).flatten(2))
        h = self.norms[1](x)
        return x + self.down(F.silu(self.gate(h)) * self.up(h))


class Llama(nn.Module):
    def __init__(self, vocabulary=32, d=16, layers=1, heads=2, groups=1, length=8):
        super().__init__()
        self.embed, self.head = nn.Embedding(vocabulary, d), nn.Linear(d, vocabulary, bias=False)
        self.layers = nn.ModuleList(LlamaLayer(d, heads, groups) for _ in range(layers))
        rates = 10000 ** -torch.linspace(0, 1, d // heads // 2)
        self.angles = nn.Buffer(torch.outer(torch.arange(length), rates).repeat(1, 2))

    def forward(self, ids):
        x = self.embed(ids)
        for layer in self.layers:
            x = layer(x, self.angles.cos(), self.angles.sin())
        return F.cross_entropy(self.head(x)[:, :-1].flatten(0, 1).float(), ids[:, 1:].flatten())


class ResNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.block = nn.Sequential(nn.Conv2d(8, 8, 3, padding=1, bias=False), nn.BatchNorm2d(8))
        self.head = nn.Linear(8, 5)

    def forward(self, images, labels):
        x = self.stem(images)
        return F.cross_entropy(self.head(F.relu(x + self.block(x)).mean((2, 3))), labels)


class ViT(nn.Module):
    def __init__(self, d=16):
        super().__init__()
        self.patches, self.token = nn.Conv2d(3, d, 4, 4), nn.Parameter(torch.randn(1, 1, d))
        self.layer = nn.TransformerEncoderLayer(d, 2, 2 * d, 0, "gelu", batch_first=True, norm_first=True)
        self.head = nn.Linear(d, 5)

    def forward(self, images, labels):
        x = self.patches(images).flatten(2).mT
        x = self.layer(torch.cat([self.token.expand(len(x), -1, -1), x], 1))
        return F.cross_entropy(self.head(x[:, 0]), labels)


class Experts(nn.Module):
    def __init__(self, d=8):
        super().__init__()
        self.router, self.experts = nn.Linear(d, 4), nn.Parameter(torch.randn(4, d, d))

    def forward(self, x):
        weights, chosen = self.router(x).softmax(-1).topk(2)
        return torch.einsum("nk,nd,nkde->ne", weights, x, self.experts[chosen]).square().mean()
