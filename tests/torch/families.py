"""Small models of several families, each with its example inputs."""

import torch
import torch.nn.functional as F
from torch import nn


class Segmenter(nn.Module):
    """A residual stem, pyramid pooling and a decoder."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.depthwise = nn.Conv2d(4, 4, 3, padding=1, groups=4)
        self.up = nn.ConvTranspose2d(8, 2, 2, 2)

    def forward(self, image):
        x = self.stem(image)
        x = x + F.hardswish(self.depthwise(F.avg_pool2d(x, 3, 1, 1, count_include_pad=False)))
        context = F.interpolate(F.adaptive_avg_pool2d(x, 3), size=x.shape[2:], mode="bilinear")
        return self.up(torch.cat([x, context], 1))


class Decoder(nn.Module):
    """Causal attention, then the best two of four experts."""

    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(11, 8)
        self.norm = nn.RMSNorm(8)
        self.qkv = nn.Linear(8, 24)
        self.router = nn.Linear(8, 4)
        self.experts = nn.Parameter(torch.randn(4, 8, 8))

    def forward(self, tokens):
        x = self.embedding(tokens)
        q, k, v = self.qkv(self.norm(x)).unflatten(-1, (3, 2, 4)).permute(2, 0, 3, 1, 4)
        x = x + F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)
        weights, chosen = self.router(x).softmax(-1).topk(2)
        return torch.einsum("bsk,bsd,bskde->bse", weights, x, self.experts[chosen]), chosen.float().histc(4, 0, 4)


class Recommender(nn.Module):
    """Ragged and even bags, and their pairwise products."""

    def __init__(self):
        super().__init__()
        self.ragged = nn.EmbeddingBag(20, 8, mode="sum")
        self.even = nn.EmbeddingBag(20, 8, mode="mean")

    def forward(self, dense, ids, offsets):
        features = torch.stack([dense, self.ragged(ids, offsets), self.even(ids.view(4, 3))], 1)
        rows, columns = torch.tril_indices(3, 3, -1)
        return (features @ features.mT)[:, rows, columns].sigmoid()


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(4, 6, batch_first=True, bidirectional=True, proj_size=2)
        self.gru = nn.GRU(4, 4, num_layers=2, bias=False)

    def forward(self, x):
        hidden, (_, memory) = self.lstm(x * torch.hann_window(4))
        return self.gru(hidden)[0], memory


def examples():
    torch.manual_seed(0)
    return {
        "segmenter": (Segmenter(), (torch.randn(2, 3, 8, 10),)),
        "decoder": (Decoder(), (torch.randint(11, (2, 5)),)),
        "recommender": (Recommender(), (torch.randn(4, 8), torch.randint(20, (12,)), torch.tensor([0, 2, 2, 7]))),
        "tagger": (Tagger(), (torch.randn(2, 3, 4),)),
    }
