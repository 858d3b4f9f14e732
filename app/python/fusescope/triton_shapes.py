"""Turns the knobs of a launch shape into the blocks and warps of a Triton kernel."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .inductor_plan import Loops

WARP = 32
LARGEST_BLOCKS = {"XBLOCK": 4096, "YBLOCK": 1024, "R0_BLOCK": 65536}  # Inductor's own limits
LONGEST_PERSISTENT_ROW = 16384
MOST_PER_THREAD = 256  # a thread has no more registers, and far larger blocks take minutes to compile
ASSUMED_SIZE = 1024  # of an axis that varies. Inductor holds no longer row of that kind in registers


@dataclass
class Shape:
    config: dict[str, int] = field(default_factory=dict)  # empty if Inductor chooses it
    persistent: bool | None = None
    taken: dict[str, str] = field(default_factory=dict)
    refusals: dict[str, str] = field(default_factory=dict)


def _extent(loops: Loops, axis: str) -> int:
    """The smallest block that covers an axis."""
    return 1 << (max(loops.sizes[axis] or ASSUMED_SIZE, 1) - 1).bit_length()


def _is_persistent(loops: Loops, knobs: Mapping[str, str]) -> bool:
    return knobs["persistent"] == "on" if "persistent" in knobs else loops.persistent


def _blocks(loops: Loops, threads: int, knobs: Mapping[str, str]) -> dict[str, int]:
    unroll = int(knobs.get("unroll", 1))
    vector = int(knobs.get("vector", max(1, min(4, LARGEST_BLOCKS["XBLOCK"] // (threads * unroll)))))
    elements = threads * vector * unroll
    if len(loops.sizes) == 1:
        return {"XBLOCK": elements}
    other = "y" if "y" in loops.sizes else "r0_"
    if other == "y" or loops.columns:
        xblock = int(knobs["tile"]) * vector if "tile" in knobs else min(32, elements // 2, _extent(loops, "x"))
    else:
        xblock = int(knobs.get("tile", 0))
    if not xblock or (_is_persistent(loops, knobs) and "tile" not in knobs):
        xblock = max(1, min(elements // _extent(loops, other), _extent(loops, "x")))
    if _is_persistent(loops, knobs):
        return {"XBLOCK": xblock}
    return {"XBLOCK": xblock, f"{other.upper()}BLOCK": elements // xblock}


def _config(loops: Loops, knobs: Mapping[str, str]) -> dict[str, int]:
    if set(knobs) <= {"persistent"}:
        return {}
    row = _extent(loops, "r0_") if _is_persistent(loops, knobs) else 0
    threads = int(knobs.get("block", max(128, min(row // 16, 1024))))
    return _blocks(loops, threads, knobs) | {"num_warps": threads // WARP, "num_stages": 1}


def _why_meaningless(loops: Loops, knob: str, knobs: Mapping[str, str]) -> str | None:
    if loops.special or set(loops.sizes) not in ({"x"}, {"x", "y"}, {"x", "r0_"}):
        return "Inductor fixes the shape of this kind of kernel"
    if knob == "persistent":
        if "r0_" not in loops.sizes:
            return "its kernel has no reduction"
        row = loops.sizes["r0_"]
        if knobs[knob] == "on" and not loops.persistent and (row is None or row > LONGEST_PERSISTENT_ROW):
            return f"a persistent row needs a fixed length of at most {LONGEST_PERSISTENT_ROW}"
        return None
    number = int(knobs[knob])
    if number < (WARP if knob == "block" else 1) or number > 1024 or number & (number - 1):
        return "Triton's blocks are powers of two"
    if knob == "tile" and len(loops.sizes) == 1:
        return "its kernel has one axis"
    if knob in ("vector", "unroll") and _is_persistent(loops, knobs):
        return "a persistent kernel loads its whole row at once"
    return None


def _why_unfit(loops: Loops, knobs: Mapping[str, str]) -> str | None:
    config = _config(loops, knobs)
    for block, largest in LARGEST_BLOCKS.items():
        # Inductor drops the mask of a YBLOCK of 1, which a grid that overflows into z needs.
        smallest = 1 if block == "XBLOCK" else 2
        if not smallest <= config.get(block, smallest) <= largest:
            return f"{block} would be {config[block]}, outside {smallest} to {largest}"
    if "tile" in knobs and config["XBLOCK"] > _extent(loops, "x"):
        return f"XBLOCK would be {config['XBLOCK']}, more than its axis needs"
    if config and _is_persistent(loops, knobs):
        held = config["XBLOCK"] * _extent(loops, "r0_") // (config["num_warps"] * WARP)
        if held > MOST_PER_THREAD:
            return f"a thread would hold {held} elements"
    return None


def shape_for(loops: Loops, knobs: Mapping[str, str]) -> Shape:
    """Takes each knob, in the order given, that fits with those before it."""
    shape = Shape()
    for knob, value in knobs.items():
        tried = shape.taken | {knob: value}
        if refusal := _why_meaningless(loops, knob, tried) or _why_unfit(loops, tried):
            shape.refusals[knob] = refusal
        else:
            shape.taken = tried
    shape.config = _config(loops, shape.taken)
    if shape.taken and "r0_" in loops.sizes:
        shape.persistent = _is_persistent(loops, shape.taken)
    return shape
