#!/usr/bin/env python3
"""Records PyTorch's results for the graphs of this folder.

`record.py forms` runs forms.fx.txt, and `record.py back_ends` runs back_ends.fx.txt, which needs a GPU.
`record.py flex` traces flex_attention and its backward, and writes their graphs too.
"""

import pathlib
import re
import runpy
import sys

import torch
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd
from torch.nn.attention import flex_attention as flex

HERE = pathlib.Path(__file__).parent
OPS = runpy.run_path(str(HERE.parent / "ops" / "record.py"))


def recorder(name):
    def compiler(module, _):
        text = module.print_readable(print_output=False, include_stride=True)
        (HERE / f"{name}.fx.txt").write_text(re.sub(r"(?m)^\s*(#.*)?\n|;  .* = None$", "", text))

        def run(*inputs):
            outputs = module(*inputs)
            names = [node.name for node in module.graph.nodes if node.op == "placeholder"]
            tensors = {f"input.{key}": value for key, value in zip(names, inputs, strict=True)}
            tensors |= {f"output.{i}": value for i, value in enumerate(outputs) if value is not None}
            OPS["save"](HERE / f"{name}.safetensors", {key: value.detach() for key, value in tensors.items()})
            return outputs

        return make_boxed_func(run)

    return compiler


def record_flex():
    torch.manual_seed(0)
    flex._validate_device = lambda *_: None  # It refuses gradients on a CPU, though the eager op computes them.
    shapes = [(2, 4, 6, 16), (2, 2, 6, 16), (2, 2, 6, 16), (4, 2, 6, 6)]
    query, key, value, bias = (torch.randn(shape, requires_grad=True) for shape in shapes)
    slopes = torch.rand(2, 4)
    documents = torch.tensor([0, 0, 0, 1, 1, 1])
    # The first query of each document sees no key.
    mask = flex.create_block_mask(lambda b, h, i, j: (documents[i] == documents[j]) & (i > j), None, None, 6, 6, "cpu")

    def step(query, key, value):
        def modify(score, b, h, i, j):
            return torch.tanh(score) * 2 + bias[h, b, i, j] + slopes[b][h] * (i - j)

        return flex.flex_attention(query, key, value, modify, mask, enable_gqa=True, return_lse=True)

    backend = aot_autograd(fw_compiler=recorder("flex_forward"), bw_compiler=recorder("flex_backward"))
    output, log_sums = torch.compile(step, backend=backend)(query, key, value)
    (output.square().sum() + log_sums.clamp(min=-5).square().sum()).backward()


if __name__ == "__main__":
    if sys.argv[1] == "flex":
        record_flex()
    else:
        torch.set_default_device("cuda" if sys.argv[1] == "back_ends" else "cpu")
        OPS["record"](HERE / f"{sys.argv[1]}.fx.txt")
