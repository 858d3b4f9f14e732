"""All that the package uses of PyTorch's private API."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import torch

OLDEST, NEWEST = (2, 11), (2, 16)

if not OLDEST <= tuple(map(int, torch.__version__.split(".")[:2])) <= NEWEST:
    raise RuntimeError(
        f"Fusescope's back end works with PyTorch {OLDEST[0]}.{OLDEST[1]} to {NEWEST[0]}.{NEWEST[1]}, and this is "
        f"{torch.__version__}. Install one of those, upgrade Fusescope, or use backend='inductor'."
    )

from torch._inductor import compile_fx, config, custom_graph_pass, utils
from torch._inductor.virtualized import V
from torch.utils._sympy.printers import PythonPrinter

guards = torch._C._dynamo.guards
assert_size_stride, view_of, hold_stream = guards.assert_size_stride, guards._reinterpret_tensor, torch.cuda._sleep


def allocator_for(device: Any) -> Callable[..., Any]:
    """Takes a shape, strides and a dtype. On a GPU it uses the current one."""
    empty: Callable[..., Any] = guards._empty_strided_cuda if device.type == "cuda" else guards._empty_strided_cpu
    return empty


def stream_getter(device: Any) -> Callable[[], int]:
    return functools.partial(torch._C._cuda_getCurrentRawStream, device.index) if device.type == "cuda" else int


def numerics() -> tuple[bool, bool, bool, bool]:
    """As prepare.Numerics. The public properties take ten times as long, and this is read in every call."""
    precision, deterministic = torch._C._get_fp32_precision_getter, torch._C._get_deterministic_algorithms()
    in_libraries = deterministic or torch._C._get_cudnn_deterministic()
    return precision("cuda", "matmul") == "tf32", precision("cuda", "conv") == "tf32", in_libraries, deterministic


def library_versions(gpu: int | None) -> str:
    return "" if gpu is None else f"{torch.__version__} {torch.backends.cudnn.version()}"


def reset_cuda_graphs() -> None:
    if torch.cuda.is_initialized():
        from torch._inductor.cudagraph_trees import reset_cudagraph_trees

        reset_cudagraph_trees()


# Reading a graph.


class Op(NamedTuple):
    name: str  # "aten.add.Tensor"
    written: list[Any]  # its operands' nodes
    returned: Any  # the one of those that is its result, or None
    may_view: bool
    draws_numbers: bool


def describe_op(node: Any) -> Op | None:
    """None for a call that only Inductor's code can make: it has subgraphs, changes a tensor's storage or shape,
    moves to another stream, or needs its operands in another layout than they have."""
    op = node.target
    if not isinstance(op, torch._ops.OpOverload) or torch.Tag.inplace_view in op.tags:
        return None
    if op.namespace in ("inductor", "streams") or {"stream", "mempool"} & node.meta.get("custom", {}).keys():
        return None
    if op.namespace not in ("aten", "prims") and not _has_traced_strides(node):
        return None
    schema = op._schema
    given = dict(zip((argument.name for argument in schema.arguments), node.args)) | node.kwargs
    changed = [given.get(each.name) for each in schema.arguments if each.alias_info and each.alias_info.is_write]
    written = [each for each in torch.utils._pytree.tree_leaves(changed) if each is not None]
    alias = schema.returns[0].alias_info if len(schema.returns) == 1 else None
    has_dropout = any(each.name == "dropout_p" for each in schema.arguments)
    return Op(
        str(op),
        written,
        written[0] if alias and alias.is_write and isinstance(changed[0], torch.fx.Node) else None,
        bool(alias and not alias.is_write),
        bool(given.get("dropout_p")) if has_dropout else torch.Tag.nondeterministic_seeded in op.tags,
    )


def _has_traced_strides(node: Any) -> bool:
    leaves = torch.utils._pytree.tree_leaves
    now = [each.meta.get("val") for each in leaves((node.args, node.kwargs)) if isinstance(each, torch.fx.Node)]
    traced = leaves(node.meta.get("eager_input_vals", now))
    strides = [{str(each.stride()) for each in values if isinstance(each, torch.Tensor)} for values in (now, traced)]
    return strides[0] == strides[1]


def spell_size(size: Any) -> tuple[str, dict[str, Any]]:
    """Python for a symbolic number, and its symbols' first values. Those that depend on data have None."""
    expression, shapes = size.node.expr, size.node.shape_env
    known = shapes.backed_var_to_val
    hints = {str(symbol): int(known[symbol]) if symbol in known else None for symbol in expression.free_symbols}
    return PythonPrinter().doprint(expression), hints


def storage_key(tensor: Any) -> int:
    return int(tensor.untyped_storage()._cdata)


def visible_outputs(output: Any) -> set[int]:
    return set(output.meta.get("user_visible_output_idxs", ()))


def name_constant(tensor: Any) -> str:
    return str(V.graph.allocate_non_dup_const_name(None, tensor))


def output_strides() -> list[list[Any] | None]:
    """As Inductor has chosen them."""
    spell = PythonPrinter().doprint
    return [
        [spell(V.graph.sizevars.simplify(step)) for step in output.get_stride()]
        if isinstance(output, torch._inductor.ir.IRNode) and output.has_tensor_output()
        else None
        for output in V.graph.graph_outputs
    ]


# Compiling.


class Job(NamedTuple):
    kind: str
    device: str
    donated: list[int]
    in_cuda_graph: bool
    why_unsupported: str


class Hooks(Protocol):
    def around(self) -> contextlib.AbstractContextManager[None]: ...
    def after_passes(self, fx_graph: Any) -> None: ...
    def before_fusion(self, fx_graph: Any, nodes: list[Any]) -> list[Any]: ...
    def footer(self, fx_graph: Any) -> str: ...


_SchedulerPass = getattr(custom_graph_pass, "CustomSchedulerPass", custom_graph_pass.CustomGraphPass)  # 2.11 has none


class _Pass(custom_graph_pass.CustomGraphPass):
    """Its `uuid` is what keeps PyTorch's caches right. It runs after the user's own passes, and keeps their keys."""

    def __init__(self, key: str, users: Any, action: Callable[[Any], Any]) -> None:
        self.key, self.action = key, action
        self.users = list(users) if isinstance(users, list | tuple) else [users] if users else []

    def uuid(self) -> str | None:
        keys = [each.uuid() if hasattr(each, "uuid") else None for each in self.users]
        return None if None in keys else repr((self.key, keys))

    def __call__(self, graph: Any) -> None:
        for each in self.users:
            each(graph)
        self.action(graph)


def inductor_settings(mode: str | None, options: dict[str, Any]) -> dict[str, Any]:
    """PyTorch's own wrapper refuses those that Inductor does not know."""
    return dict(torch._TorchCompileInductorWrapper(mode, options, None).config)


def compile_with_inductor(
    module: Any,
    inputs: list[Any],
    settings: dict[str, Any],
    name: str | None,
    key: str,
    hooks_for: Callable[[Job], Hooks],
) -> Callable[..., Any]:
    if any(settings.get(wrapper, getattr(config, wrapper)) for wrapper in ("cpp_wrapper", "fx_wrapper")):
        raise ValueError("Fusescope's back end needs Inductor's Python wrapper; turn off cpp_wrapper and fx_wrapper")
    users = settings.get("post_grad_custom_post_pass", config.post_grad_custom_post_pass)

    def compile_one(gm: Any, example_inputs: list[Any], **given: Any) -> Any:
        job = _job_of(gm, given)
        hooks = hooks_for(job)
        # Only in one piece can Inductor's CUDA graph record whichever code we choose.
        whole = {"graph_partition": False} if job.in_cuda_graph and not job.why_unsupported else {}
        with hooks.around(), config.patch(_passes(gm, f"{key} {job}", users, hooks) | whole):
            return compile_fx.compile_fx_inner(gm, example_inputs, **given)

    keyed = settings | {"post_grad_custom_post_pass": _Pass(key, users, lambda graph: None)}
    named = {"compile_region_name": name} if name else {}
    compiled: Callable[..., Any] = compile_fx.compile_fx(module, inputs, compile_one, config_patches=keyed, **named)
    return compiled


def _passes(gm: Any, key: str, users: Any, hooks: Hooks) -> dict[str, Any]:
    """Subgraphs, and graphs that Inductor compiles to benchmark, go through the same passes, and are left alone."""
    users_own = config._pre_fusion_custom_pass

    def after_passes(graph: Any) -> None:
        if graph is gm.graph:
            hooks.after_passes(graph)

    class BeforeFusion(_SchedulerPass):  # type: ignore[misc, valid-type]
        uuid = _Pass(key, users_own, after_passes).uuid

        def __call__(self, nodes: list[Any]) -> list[Any]:
            nodes = users_own(nodes) if users_own else nodes
            if V.graph.module is not gm:
                return nodes
            V.graph.wrapper_code.generate_end = lambda code: code.splice(hooks.footer(gm.graph))
            return hooks.before_fusion(gm.graph, nodes)

    return {"post_grad_custom_post_pass": _Pass(key, users, after_passes), "_pre_fusion_custom_pass": BeforeFusion()}


def _job_of(gm: Any, given: dict[str, Any]) -> Job:
    kind = "backward" if given.get("is_backward") else "inference" if given.get("is_inference") else "forward"
    values = torch.utils._pytree.tree_leaves([node.meta.get("val") for node in gm.graph.nodes])
    devices = {str(value.device) for value in values if isinstance(value, torch.Tensor)} - {"meta"}
    accelerators = sorted(devices - {"cpu"})
    in_cuda_graph = bool(accelerators and given.get("cudagraphs"))
    why = ""
    if len(accelerators) > 1:
        why = "it uses several GPUs"
    elif in_cuda_graph and ("cpu" in devices or utils.get_first_incompatible_cudagraph_node(gm)):
        why = "only parts of it can be CUDA graphs"
    elif getattr(config, "align_random_eager", False):
        why = "align_random_eager asks for eager's random numbers"
    donated = (utils.get_donated_idxs() or []) if kind == "backward" else []
    return Job(kind, accelerators[0] if accelerators else "cpu", list(donated), in_cuda_graph, why)
