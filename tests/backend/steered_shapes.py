"""Graphs with decisions on their launch shapes. As a script, it compiles them for the mocked card and prints JSON."""

import json
import re
import sys
from pathlib import Path

import torch


def pointwise(x):
    return (x.sin(),)


def transposed(x, y):
    return ((x + y.t()).sin(),)


def rows(x):
    return (x - x.sin().sum(1, keepdim=True),)


def rows_in_two_kernels(x):
    return (x.sin().sum(1, keepdim=True).cos() * x).tanh().sum(1), x.erf()


def columns(x):
    return (x.sin().sum(0),)


def scan(x):
    return (x.sin().cumsum(1),)


def split_statistics(x, w):
    variance, mean = torch.var_mean(x, 1)
    return ((variance.sin() @ w) * mean.cos(),)


def with_product(x, w):
    return ((x.sin() @ w).cos(),)


# The sizes are no multiples of the blocks, so a missing mask gives wrong results.
CASES = {
    "unsteered": (rows, [(100, 300)], []),
    "pointwise": (pointwise, [(5000,)], ["sin.block=256", "sin.vector=2", "sin.unroll=4"]),
    "transposed": (transposed, [(100, 300), (300, 100)], ["sin.block=64", "sin.tile=8"]),
    "looped": (rows, [(100, 300)], ["sum_1.persistent=off", "sum_1.tile=8", "sum_1.block=256", "sum_1.vector=2"]),
    "held": (rows, [(100, 3000)], ["sum_1.persistent=on", "sum_1.tile=1", "sum_1.block=512", "sum_1.unroll=2"]),
    "only_looped": (rows, [(100, 300)], ["sum_1.persistent=off"]),
    "loads_for_rows": (rows_in_two_kernels, [(100, 300)], ["cos.fuse=off", "sum_2.tile=1"]),
    "columns": (columns, [(100, 300)], ["sum_1.persistent=off", "sum_1.tile=8", "sum_1.block=128"]),
    "unfit": (pointwise, [(5000,)], ["sin.block=1024", "sin.vector=16", "sin.unroll=3", "sin.tile=4", "sin.split=2"]),
    "scan": (scan, [(100, 300)], ["cumsum.block=256"]),
    "two_results": (split_statistics, [(64, 300), (64, 64)], ["var_mean.block=64", "var_mean.fuse=cos"]),
    "everywhere": (with_product, [(100, 64), (64, 64)], ["cos.block=64", "*.block=512", "mm.vector=4"]),
}


def compile_for_card(function, shapes, decisions, **options):
    """Returns the generated module and the report's entry."""
    from torch._inductor.utils import run_and_get_code
    from torch._subclasses.fake_tensor import FakeTensorMode
    from torch.fx.experimental.proxy_tensor import make_fx

    import fusescope
    from fusescope import backend, dispatch

    # These passes make real tensors on the card, and a cache would load the module.
    off = ("shape_padding", "pattern_matcher", "joint_graph_constant_folding", "fx_graph_cache")
    options |= dict.fromkeys(off, False) | {"kernels": "inductor", "set": decisions}
    with FakeTensorMode(allow_non_fake_inputs=True) as mode:
        inputs = [torch.empty(shape, device="cuda") for shape in shapes]
        graph = make_fx(function)(*inputs)
        with torch._guards.tracing(torch._guards.TracingContext(mode)):
            _, [text] = run_and_get_code(backend.compile_graph, graph, inputs, options=options)
    # The module cannot be loaded, so this does what its last line would.
    dispatch.take_over({"call": None}, re.search(r"take_over\(globals\(\), '(.*)'\)", text)[1])("call")
    return text, fusescope.report()[-1]


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[1] / "torch"))
    import mocked_card
    import triton_graphs

    mocked_card.install()
    compiled = {name: compile_for_card(*case) for name, case in CASES.items()}
    function, shapes, options = triton_graphs.GRAPHS["partitions"]
    for value in ("mm", "off"):
        compiled[f"partitions_{value}"] = compile_for_card(function, shapes, [f"cos.inplace={value}"], **options)
    json.dump(compiled, sys.stdout)
