#!/usr/bin/env python3
"""Runs the graphs of this folder in PyTorch, and records their types and results.

To cover another op, add a line `name = torch.ops...` to a graph and run `record.py GRAPH`. That rewrites the
annotations and the return, which holds every tensor, and saves inputs and results beside the graph.
An input's name chooses its values: `positive*`, `unit*` (inside -1 to 1), `index*` (0 to 2), `offset*` (-3 to 2).
"""
import json
import math
import pathlib
import re
import struct
import sys

import torch

TYPES = {
    "b8": (torch.bool, "BOOL"), "u8": (torch.uint8, "U8"), "i8": (torch.int8, "I8"),
    "i16": (torch.int16, "I16"), "i32": (torch.int32, "I32"), "i64": (torch.int64, "I64"),
    "f16": (torch.float16, "F16"), "bf16": (torch.bfloat16, "BF16"), "f32": (torch.float32, "F32"),
    "f64": (torch.float64, "F64"),
}
NAMES = {dtype: name for name, (dtype, _) in TYPES.items()}


def make_input(name, dtype, shape):
    if dtype == torch.bool:
        return torch.rand(shape) < 0.5
    if dtype.is_floating_point:
        low, high = (0.5, 3) if name.startswith("positive") else (-0.9, 0.9) if name.startswith("unit") else (-3, 3)
        return (torch.rand(shape) * (high - low) + low).to(dtype)
    ranges = {"positive": (1, 5), "index": (0, 3), "offset": (-3, 3)}
    low, high = next((r for prefix, r in ranges.items() if name.startswith(prefix)), (-20, 20))
    return torch.randint(low, high, shape).to(dtype)


def save(path, tensors):
    header, data = {}, b""
    for key, tensor in tensors.items():
        dense = tensor.clone(memory_format=torch.contiguous_format).view(-1)
        raw = dense.view(torch.uint8).numpy().tobytes() if dense.numel() else b""
        header[key] = {"dtype": TYPES[NAMES[tensor.dtype]][1], "shape": list(tensor.shape),
                       "data_offsets": [len(data), len(data) + len(raw)]}
        data += raw
    text = json.dumps(header, separators=(",", ":")).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def record(path):
    torch.manual_seed(0)
    scope = {"torch": torch, "inf": math.inf, "nan": math.nan, "device": torch.device}
    inputs, results, lines = {}, [], []
    for line in path.read_text().splitlines():
        statement = re.fullmatch(r' +(\w+)(?:: "[^"]*")? = (.*)', line)
        if line.startswith("def forward("):
            for name, dtype, shape in re.findall(r'(\w+): "(\w+)(\[.*?\])"', line):
                inputs[name] = make_input(name, TYPES[dtype][0], json.loads(shape))
                scope[name] = inputs[name].clone()
        elif statement:
            name, call = statement.groups()
            value = scope[name] = eval(call, scope)
            if isinstance(value, torch.Tensor):
                line = f'    {name}: "{NAMES[value.dtype]}{list(value.shape)}{list(value.stride())}" = {call}'
                results.append(name)
        if not line.startswith("    return"):
            lines.append(line)
    path.write_text("\n".join(lines) + f"\n    return [{', '.join(results)}]\n")

    tensors = {f"input.{name}": value for name, value in inputs.items()}
    tensors |= {f"output.{position}": scope[name] for position, name in enumerate(results)}
    tensors |= {f"mutated.{name}": scope[name] for name in inputs if scope[name]._version > 0}
    save(path.with_name(path.name.replace(".fx.txt", ".safetensors")), tensors)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        record(pathlib.Path(argument))
