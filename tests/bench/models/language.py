"""Language models."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from models.case import DEVICE, Case, case, linear, model, rms_norm, tokens


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    low, high = x.chunk(2, dim=-1)
    return x * cos + torch.cat([-high, low], dim=-1) * sin


class DecoderLayer(nn.Module):
    """One new token a sequence, against a static key-value cache."""

    def __init__(self, d: int, heads: int, groups: int, hidden: int, batch: int, context: int) -> None:
        super().__init__()
        self.split, self.width = (heads, groups, groups), d // heads
        self.qkv, self.out = linear(d, sum(self.split) * self.width), linear(d, d)
        self.gate, self.up, self.down = linear(d, hidden), linear(d, hidden), linear(hidden, d)
        self.norms = nn.ParameterList(torch.ones(d) for _ in range(2))
        self.keys, self.values = (nn.Buffer(torch.randn(batch, groups, context, self.width)) for _ in range(2))

    def forward(self, x: Tensor, at: Tensor, cos: Tensor, sin: Tensor, mask: Tensor) -> Tensor:
        q, k, v = (
            self.qkv(rms_norm(x, self.norms[0])).unflatten(-1, (-1, self.width)).transpose(1, 2).split(self.split, 1)
        )
        self.keys[:, :, at], self.values[:, :, at] = rotate(k, cos, sin), v
        seen = F.scaled_dot_product_attention(rotate(q, cos, sin), self.keys, self.values, mask, enable_gqa=True)
        x = x + self.out(seen.transpose(1, 2).flatten(2))
        h = rms_norm(x, self.norms[1])
        return x + self.down(F.silu(self.gate(h)) * self.up(h))


class Decoder(nn.Module):
    def __init__(
        self, vocabulary: int, layers: int, d: int, heads: int, groups: int, hidden: int, batch: int, context: int
    ) -> None:
        super().__init__()
        self.embed, self.head, self.norm = (
            nn.Embedding(vocabulary, d),
            linear(d, vocabulary),
            nn.Parameter(torch.ones(d)),
        )
        self.layers = nn.ModuleList(DecoderLayer(d, heads, groups, hidden, batch, context) for _ in range(layers))
        self.angles = nn.Buffer(torch.rand(context, d // heads))

    def forward(self, ids: Tensor, at: Tensor) -> Tensor:
        x, angles = self.embed(ids), self.angles[at]
        mask = torch.arange(len(self.angles), device=ids.device).view(1, 1, 1, -1) <= at
        for layer in self.layers:
            x = layer(x, at, angles.cos(), angles.sin(), mask)
        return self.head(rms_norm(x, self.norm))


def decode(*sizes: int) -> Case:
    vocabulary, *_, batch, context = sizes
    return case(
        Decoder(*sizes), nn.Module.__call__, tokens(vocabulary, batch, 1), torch.tensor([context - 1], device=DEVICE)
    )


@model
def llama_train(small: bool) -> Case:
    from transformers import LlamaConfig, LlamaForCausalLM

    v, d, layers, b, s = (64, 64, 1, 2, 16) if small else (32000, 2048, 4, 2, 2048)
    config = LlamaConfig(
        vocab_size=v,
        hidden_size=d,
        intermediate_size=4 * d,
        num_hidden_layers=layers,
        use_cache=False,
        num_attention_heads=4 if small else 32,
        num_key_value_heads=2 if small else 8,
    )
    return case(LlamaForCausalLM(config), lambda net, ids: net(ids, labels=ids).loss, tokens(v, b, s), train=True)


@model
def llama_decode(small: bool) -> Case:
    return decode(64, 1, 64, 4, 2, 96, 1, 16) if small else decode(32000, 8, 2048, 32, 8, 8192, 1, 2048)


@model
def llama_decode_batch_8(small: bool) -> Case:
    return decode(64, 1, 64, 4, 2, 96, 8, 16) if small else decode(32000, 8, 2048, 32, 8, 8192, 8, 2048)


@model
def bert_infer(small: bool) -> Case:
    from transformers import BertConfig, BertModel

    config = (
        BertConfig(hidden_size=48, intermediate_size=64, vocab_size=64, num_hidden_layers=1) if small else BertConfig()
    )
    ids = tokens(64, 2, 12) if small else tokens(30522, 32, 512)
    return case(BertModel(config), lambda net, ids: net(ids).last_hidden_state, ids)


@model
def gpt2_train(small: bool) -> Case:
    """With its dropout, in attention too."""
    from transformers import GPT2Config, GPT2LMHeadModel

    v, d, layers, b, s = (64, 48, 1, 2, 16) if small else (50257, 768, 4, 8, 1024)
    config = GPT2Config(vocab_size=v, n_embd=d, n_layer=layers, use_cache=False, bos_token_id=0, eos_token_id=0)

    def loss(net: nn.Module, ids: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(net(ids).logits.float().flatten(0, 1), labels)

    return case(GPT2LMHeadModel(config), loss, tokens(v, b, s), tokens(v, b * s), train=True)


@model
def t5_train(small: bool) -> Case:
    """Cross-attention, and a learned bias on the scores."""
    from transformers import T5Config, T5ForConditionalGeneration

    v, d, layers, b, s = (64, 32, 1, 2, 16) if small else (32128, 768, 2, 16, 512)
    config = T5Config(
        vocab_size=v,
        d_model=d,
        d_kv=8 if small else 64,
        d_ff=4 * d,
        num_layers=layers,
        num_heads=12,
        dropout_rate=0.0,
        feed_forward_proj="gated-gelu",
        use_cache=False,
        decoder_start_token_id=0,
    )

    def loss(net: nn.Module, source: Tensor, target: Tensor) -> Tensor:
        return net(source, decoder_input_ids=target, labels=target).loss

    return case(T5ForConditionalGeneration(config), loss, tokens(v, b, s), tokens(v, b, s // 4), train=True)
