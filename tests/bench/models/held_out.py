"""Models that no kernel was tuned on, to show what a new one can expect. Do not tune on them."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from models.case import DEVICE, Case, case, model, rand, tokens


@model
def qwen2_infer(small: bool) -> Case:
    """A prompt's logits, with grouped heads and biased projections."""
    from transformers import Qwen2Config, Qwen2ForCausalLM

    v, d, layers, b, s = (64, 56, 1, 2, 16) if small else (151936, 896, 6, 4, 1024)
    config = Qwen2Config(
        vocab_size=v,
        hidden_size=d,
        intermediate_size=96 if small else 4864,
        num_hidden_layers=layers,
        num_attention_heads=14,
        num_key_value_heads=2,
        use_cache=False,
    )
    return case(Qwen2ForCausalLM(config), lambda net, ids: net(ids, logits_to_keep=1).logits, tokens(v, b, s))


@model
def distilbert_train(small: bool) -> Case:
    """A classifier of padded sequences, with its dropout."""
    from transformers import DistilBertConfig, DistilBertForSequenceClassification

    v, d, layers, b, s = (64, 48, 1, 2, 12) if small else (30522, 768, 3, 32, 256)
    config = DistilBertConfig(vocab_size=v, dim=d, hidden_dim=4 * d, n_layers=layers)
    kept = torch.arange(s, device=DEVICE) < s // 2 + tokens(s // 2, b, 1)

    def loss(net: nn.Module, ids: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
        return net(ids, attention_mask=mask, labels=labels).loss

    return case(
        DistilBertForSequenceClassification(config), loss, tokens(v, b, s), kept.long(), tokens(2, b), train=True
    )


@model
def regnet_infer(small: bool) -> Case:
    """Grouped convolutions, with squeeze and excitation."""
    from torchvision.models import regnet_y_800mf

    b, side = (1, 32) if small else (64, 224)
    x = rand(b, 3, side, side).contiguous(memory_format=torch.channels_last)
    return case(regnet_y_800mf().to(memory_format=torch.channels_last), nn.Module.__call__, x)


@model
def gpt_neox_train(small: bool) -> Case:
    """Pythia's layers: partly rotated heads, and attention beside the MLP."""
    from transformers import GPTNeoXConfig, GPTNeoXForCausalLM

    v, d, layers, b, s = (64, 64, 1, 2, 16) if small else (50304, 1024, 6, 4, 1024)
    config = GPTNeoXConfig(
        vocab_size=v,
        hidden_size=d,
        intermediate_size=4 * d,
        num_hidden_layers=layers,
        num_attention_heads=4 if small else 16,
        use_cache=False,
    )
    return case(GPTNeoXForCausalLM(config), lambda net, ids: net(ids, labels=ids).loss, tokens(v, b, s), train=True)


@model
def densenet_infer(small: bool) -> Case:
    """Each layer reads the channels of all those before it."""
    from torchvision.models import DenseNet

    b, side = (1, 32) if small else (32, 224)
    net = DenseNet(block_config=(1, 1) if small else (4, 6, 8, 6)).to(memory_format=torch.channels_last)
    return case(net, nn.Module.__call__, rand(b, 3, side, side).contiguous(memory_format=torch.channels_last))
