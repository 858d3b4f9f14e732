#!/usr/bin/env python3
"""Trains a small Llama eagerly, with Inductor and with our back end, and compares their losses and memory."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import LlamaConfig, LlamaForCausalLM

import fusescope

STEPS, SETTLED, VOCABULARY, BATCH, LENGTH = 200, 40, 512, 16, 256


def batches() -> Tensor:
    """Each token is one of four that may follow the one before, so the loss can fall to ln 4."""
    torch.manual_seed(1)
    followers = torch.randint(VOCABULARY, (VOCABULARY, 4))
    tokens = [torch.randint(VOCABULARY, (STEPS, BATCH))]
    for _ in range(LENGTH - 1):
        tokens.append(followers[tokens[-1], torch.randint(4, (STEPS, BATCH))])
    return torch.stack(tokens, -1).cuda()


def memory() -> list[int]:
    """Allocated and reserved on the GPU, and resident on the host."""
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return [torch.cuda.memory_allocated(), torch.cuda.memory_reserved(), pages * 4096]


def train(data: Tensor, **compiling: Any) -> tuple[Tensor, list[int]]:
    """Each step's loss, and how much the memory grew once the first steps were over."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 256, "intermediate_size": 768, "num_attention_heads": 4, "num_key_value_heads": 2}
    net = LlamaForCausalLM(LlamaConfig(vocab_size=VOCABULARY, num_hidden_layers=4, use_cache=False, **sizes)).cuda()
    optimizer = torch.optim.AdamW(net.parameters(), 1e-3)
    model = torch.compile(net, **compiling) if compiling else net
    losses, settled = [], memory()
    for step, ids in enumerate(data):
        with torch.autocast("cuda", torch.bfloat16):
            loss = model(ids, labels=ids).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        settled = memory() if step == SETTLED else settled
    return torch.tensor(losses), [now - then for now, then in zip(memory(), settled)]


def main() -> None:
    data = batches()
    eager, _ = train(data)
    print(f"eager: the loss falls from {eager[0]:.3f} to {eager[-1]:.3f}")
    for backend, options in (("inductor", None), ("fusescope", {"kernels": "fusescope"})):
        losses, growth = train(data, backend=backend, options=options)
        gaps = (losses - eager).abs()
        figures = {"mean_gap": gaps.mean().item(), "largest_gap": gaps.max().item(), "last_loss": losses[-1].item()}
        print(backend, json.dumps(figures | dict(zip(("allocated_growth", "reserved_growth", "host_growth"), growth))))
    launches = [launch["by"] for graph in fusescope.report() for launch in graph["launches"]]
    print(f"{launches.count('inductor')} of our {len(launches)} launches were left to Inductor")


if __name__ == "__main__":
    main()
