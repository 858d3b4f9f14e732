"""Our random numbers, in the operations of Inductor's loops.

Inductor's own depend on how it tiles a kernel, so ours cannot copy them. It draws ours instead. A seed then gives the
same numbers whoever runs a graph, which recomputed dropout needs. These must agree with engine/import/aten/random.cpp.
"""

from __future__ import annotations

import math
from typing import Any

import torch

FRACTION_BITS = 24


def random_bits(ops: Any, seed: Any, position: Any) -> Any:
    """SplitMix64, as in the prelude."""

    def number(value: int) -> Any:
        return ops.constant(value, torch.uint64)

    def mixed(x: Any, shift: int) -> Any:
        return ops.bitwise_xor(x, ops.bitwise_right_shift(x, number(shift)))

    # Inductor would fold arithmetic on a position into an index, which may have only 32 bits. It folds no xor.
    position = ops.bitwise_xor(ops.to_dtype(position, torch.uint64), number(0))
    x = ops.add(ops.to_dtype(seed, torch.uint64), ops.mul(ops.add(position, number(1)), number(0x9E3779B97F4A7C15)))
    x = ops.mul(mixed(x, 30), number(0xBF58476D1CE4E5B9))
    x = ops.mul(mixed(x, 27), number(0x94D049BB133111EB))
    return ops.to_dtype(ops.bitwise_right_shift(mixed(x, 31), number(1)), torch.int64)


def uniform(ops: Any, bits: Any, first: int = 0) -> Any:
    shifted = ops.bitwise_right_shift(bits, ops.constant(first, torch.int64))
    whole = ops.bitwise_and(shifted, ops.constant(2**FRACTION_BITS - 1, torch.int64))
    return ops.mul(ops.to_dtype(ops.to_dtype(whole, torch.int32), torch.float32), _real(ops, 2.0**-FRACTION_BITS))


def normal(ops: Any, bits: Any) -> Any:
    radius = ops.sqrt(ops.mul(ops.log(ops.sub(_real(ops, 1), uniform(ops, bits))), _real(ops, -2)))
    return ops.mul(ops.cos(ops.mul(uniform(ops, bits, FRACTION_BITS), _real(ops, math.tau))), radius)


def integer(ops: Any, bits: Any, low: Any, high: Any) -> Any:
    count = min(high - low, 2**63 - 1) if isinstance(high - low, int) else high - low
    return ops.add(ops.mod(bits, ops.index_expr(count, torch.int64)), ops.index_expr(low, torch.int64))


def _real(ops: Any, value: float) -> Any:
    return ops.constant(float(value), torch.float32)
