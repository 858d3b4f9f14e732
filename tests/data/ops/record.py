#!/usr/bin/env python3
"""Runs the graphs of this folder in PyTorch, and records their types and results.

To cover another op, add a line `name = torch.ops...` to a graph and run `record.py GRAPH`. That rewrites the
annotations and the return, which holds every tensor, and saves inputs and results beside the graph.
An input's name chooses its values: `positive*`, `unit*` (inside -1 to 1), `index*` (0 to 2), `offset*` (-3 to 2),
`special*` (NaN, infinities, zeros and ties), `wide*` (sizes from 2^-18 to 2^18).
"""

import json
import math
import pathlib
import re
import struct
import sys

import torch
import torch._inductor.inductor_prims  # It defines the prims of max pooling.

TYPES = {
    "b8": (torch.bool, "BOOL"),
    "u8": (torch.uint8, "U8"),
    "i8": (torch.int8, "I8"),
    "i16": (torch.int16, "I16"),
    "i32": (torch.int32, "I32"),
    "i64": (torch.int64, "I64"),
    "f16": (torch.float16, "F16"),
    "bf16": (torch.bfloat16, "BF16"),
    "f32": (torch.float32, "F32"),
    "f64": (torch.float64, "F64"),
    "f8e4m3fn": (torch.float8_e4m3fn, "F8_E4M3"),
    "f8e5m2": (torch.float8_e5m2, "F8_E5M2"),
}
NAMES = {dtype: name for name, (dtype, _) in TYPES.items()}


def make_input(name: str, dtype: torch.dtype, shape: list[int]) -> torch.Tensor:
    if dtype == torch.bool:
        return torch.rand(shape) < 0.5
    if name.startswith("special"):
        values = torch.tensor([math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0, 1.0, 2.0, 2.0, -1.5], dtype=dtype)
        return values[torch.randint(len(values), shape)]
    if name.startswith("wide"):
        return (torch.randint(-31, 32, shape) * 2.0 ** torch.randint(-22, 14, shape)).to(dtype)
    if dtype.is_floating_point:
        low, high = (0.5, 3) if name.startswith("positive") else (-0.9, 0.9) if name.startswith("unit") else (-3, 3)
        return (torch.rand(shape) * (high - low) + low).to(dtype)
    ranges = {"positive": (1, 5), "index": (0, 3), "offset": (-3, 3)}
    low, high = next((r for prefix, r in ranges.items() if name.startswith(prefix)), (-20, 20))
    return torch.randint(low, high, shape).to(dtype)


def bytes_of(tensor: torch.Tensor) -> bytes:
    dense = tensor.clone(memory_format=torch.contiguous_format).view(-1)
    return dense.view(torch.uint8).numpy().tobytes() if dense.numel() else b""


def save(path: pathlib.Path, tensors: dict[str, torch.Tensor]) -> None:
    header, data = {}, b""
    for key, tensor in tensors.items():
        raw = bytes_of(tensor)
        header[key] = {
            "dtype": TYPES[NAMES[tensor.dtype]][1],
            "shape": list(tensor.shape),
            "data_offsets": [len(data), len(data) + len(raw)],
        }
        data += raw
    text = json.dumps(header, separators=(",", ":")).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def record(path: pathlib.Path) -> None:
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
    # Some ops, such as a batch norm, write to an argument without counting a new version.
    tensors |= {
        f"mutated.{name}": scope[name]
        for name in inputs
        if scope[name]._version > 0 or bytes_of(scope[name]) != bytes_of(inputs[name])
    }
    save(path.with_name(path.name.replace(".fx.txt", ".safetensors")), tensors)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        record(pathlib.Path(argument))
