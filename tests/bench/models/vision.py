"""Models of images."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from models.case import Case, case, linear, model, rand, tokens


def images(batch: int, side: int) -> Tensor:
    return rand(batch, 3, side, side).contiguous(memory_format=torch.channels_last)


def classify(net: nn.Module, x: Tensor, labels: Tensor) -> Tensor:
    return F.cross_entropy(net(x).float(), labels)


class UNetBlock(nn.Module):
    """A diffusion model's residual block, self-attention and upsampling."""

    def __init__(self, c: int) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.GroupNorm(32, c) for _ in range(3))
        self.convs = nn.ModuleList(nn.Conv2d(c, c, 3, padding=1) for _ in range(3))
        self.time, self.qkv, self.out = nn.Linear(c, c), linear(c, 3 * c), nn.Linear(c, c)

    def forward(self, x: Tensor, time: Tensor) -> Tensor:
        h = self.convs[0](F.silu(self.norms[0](x))) + self.time(F.silu(time))[:, :, None, None]
        x = x + self.convs[1](F.silu(self.norms[1](h)))
        q, k, v = self.qkv(self.norms[2](x).flatten(2).mT).unflatten(-1, (-1, 64)).transpose(1, 2).chunk(3, 1)
        x = x + self.out(F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)).mT.reshape(x.shape)
        return self.convs[2](F.interpolate(x, scale_factor=2.0))


@model
def vit_train(small: bool) -> Case:
    from timm.models import VisionTransformer

    b, side, d = (2, 32, 48) if small else (64, 224, 768)
    net = VisionTransformer(img_size=side, embed_dim=d, depth=1 if small else 6)
    return case(net, classify, images(b, side), tokens(1000, b), train=True)


@model
def resnet_train(small: bool) -> Case:
    from torchvision.models import resnet

    net = resnet.ResNet(resnet.Bottleneck, [1, 1, 1, 1] if small else [2, 2, 2, 2]).to(
        memory_format=torch.channels_last
    )
    b, side = (2, 64) if small else (64, 224)
    return case(net, classify, images(b, side), tokens(1000, b), train=True)


@model
def unet_infer(small: bool) -> Case:
    b, c, side = (1, 64, 4) if small else (8, 640, 64)
    x = rand(b, c, side, side).contiguous(memory_format=torch.channels_last)
    return case(UNetBlock(c).to(memory_format=torch.channels_last), nn.Module.__call__, x, rand(b, c))


@model
def convnext_train(small: bool) -> Case:
    """Depthwise convolutions, and layer norms over channels."""
    from timm.models import ConvNeXt

    net = ConvNeXt(
        depths=(1, 1, 1, 1) if small else (1, 1, 2, 1), dims=(8, 16, 24, 32) if small else (96, 192, 384, 768)
    )
    b, side = (2, 32) if small else (64, 224)
    return case(net.to(memory_format=torch.channels_last), classify, images(b, side), tokens(1000, b), train=True)


@model
def efficientnet_infer(small: bool) -> Case:
    """In PyTorch's default memory format, which Inductor changes."""
    from torchvision.models import efficientnet_b0

    b, side = (1, 32) if small else (64, 224)
    return case(efficientnet_b0(), nn.Module.__call__, rand(b, 3, side, side))


@model
def swin_infer(small: bool) -> Case:
    """Attention in shifted windows, written as matmuls around a softmax."""
    from torchvision.models import SwinTransformer

    depths, heads = ([2], [3]) if small else ([2, 2, 2, 2], [3, 6, 12, 24])
    b, side = (1, 56) if small else (64, 224)
    return case(SwinTransformer([4, 4], 96, depths, heads, [7, 7]), nn.Module.__call__, rand(b, 3, side, side))
