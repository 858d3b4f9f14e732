"""All that the package uses of PyTorch's private API."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol, cast

import torch
from torch.fx import Node

from . import generator
from .inductor_plan import Group, Loops, Operation, Plan

OLDEST, NEWEST = (2, 11), (2, 16)

if not OLDEST <= tuple(map(int, torch.__version__.split(".")[:2])) <= NEWEST:
    raise RuntimeError(
        f"Fusescope's back end works with PyTorch {OLDEST[0]}.{OLDEST[1]} to {NEWEST[0]}.{NEWEST[1]}, and this is "
        f"{torch.__version__}. Install one of those, upgrade Fusescope, or use backend='inductor'."
    )

from torch._inductor import compile_fx, config, custom_graph_pass, ir, lowering, scheduler, utils
from torch._inductor.codegen import wrapper
from torch._inductor.codegen.triton import FixedTritonConfig, TritonKernel
from torch._inductor.graph import GraphLowering
from torch._inductor.virtualized import V, ops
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


def describe_op(node: Any) -> Op | str:
    """Or why only Inductor's code can make the call."""
    op = torch.ops.aten.clone.default if node.target is torch.ops.aten.clone else node.target  # as reinplacing has it
    if not isinstance(op, torch._ops.OpOverload) or op.namespace in ("inductor", "streams"):
        return f"Fusescope cannot run {getattr(op, '__name__', op)}"
    if torch.Tag.inplace_view in op.tags:
        return f"{op} changes a tensor's shape or storage"
    if {"stream", "mempool"} & node.meta.get("custom", {}).keys():
        return "it uses several streams or memory pools"
    if op.namespace not in ("aten", "prims") and not _has_traced_strides(node):
        return f"Inductor has changed the layout of an operand of {op}"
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
        if isinstance(output, ir.IRNode) and output.has_tensor_output()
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
    def around(self) -> AbstractContextManager[None]: ...
    def may_run(self) -> bool: ...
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
    if any(settings.get(each, getattr(config, each)) for each in ("cpp_wrapper", "fx_wrapper")):
        raise ValueError("Fusescope's back end needs Inductor's Python wrapper; turn off cpp_wrapper and fx_wrapper")
    users = settings.get("post_grad_custom_post_pass", config.post_grad_custom_post_pass)

    def compile_one(gm: Any, example_inputs: list[Any], **given: Any) -> Any:
        job = _job_of(gm, given)
        hooks = hooks_for(job)
        # Only in one piece can Inductor's CUDA graph record whichever code we choose.
        whole = {"graph_partition": False} if job.in_cuda_graph and hooks.may_run() else {}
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


def _may_be_partitioned(gm: Any) -> bool:
    if config.custom_should_partition_ops or getattr(config.triton, "cudagraph_min_partition_size", 0):
        return True
    has_subgraphs = any(isinstance(node.target, torch._ops.HigherOrderOperator) for node in gm.graph.nodes)
    return has_subgraphs or utils.get_first_incompatible_cudagraph_node(gm) is not None


def _job_of(gm: Any, given: dict[str, Any]) -> Job:
    kind = "backward" if given.get("is_backward") else "inference" if given.get("is_inference") else "forward"
    values = torch.utils._pytree.tree_leaves([node.meta.get("val") for node in gm.graph.nodes])
    devices = {str(value.device) for value in values if isinstance(value, torch.Tensor)} - {"meta"}
    accelerators = sorted(devices - {"cpu"})
    in_cuda_graph = bool(accelerators and given.get("cudagraphs"))
    why = ""
    if len(accelerators) > 1:
        why = "it uses several GPUs"
    elif in_cuda_graph and any(isinstance(value, torch.SymInt) for value in values):
        why = "its sizes change, and each set of them is recorded as a CUDA graph at once"
    elif in_cuda_graph and ("cpu" in devices or _may_be_partitioned(gm)):
        why = "only parts of it can be CUDA graphs"
    donated = (utils.get_donated_idxs() or []) if kind == "backward" else []
    return Job(kind, accelerators[0] if accelerators else "cpu", list(donated), in_cuda_graph, why)


def draws_as_eager() -> bool:
    return bool(getattr(config, "align_random_eager", False))


def draw_our_numbers(graph: Any) -> None:
    """Makes Inductor's code for this graph use `generator`."""
    for node in graph.nodes:
        if node.target in _random_lowerings():
            node.meta["fusescope_generator"] = True


@functools.cache
def _random_lowerings() -> Collection[Any]:
    """They stay in place, and change nothing for a node without the mark."""

    def drawn(size: Any, seed: Any, dtype: Any, finish: Callable[[Any], Any]) -> Any:
        device, load_seed = seed.get_device_or_error(), seed.make_loader()
        position = ir.FixedLayout(device, dtype, size, ir.FlexibleLayout.contiguous_strides(size)).make_indexer()

        def element(index: Any) -> Any:
            return finish(generator.random_bits(ops, load_seed([]), ops.index_expr(position(index), torch.int64)))

        result = ir.Pointwise.create(device=device, dtype=dtype, inner_fn=element, ranges=list(size))
        result.realize()
        return result

    def real(size: Any, seed: Any, mode: str, **_: Any) -> Any:
        finish = generator.uniform if mode == "rand" else generator.normal
        return drawn(size, seed, torch.float32, lambda bits: finish(ops, bits))

    def whole(low: Any, high: Any, size: Any, seed: Any) -> Any:
        return drawn(size, seed, torch.int64, lambda bits: generator.integer(ops, bits, low, high))

    def either(ours: Any, theirs: Any, *args: Any, **kwargs: Any) -> Any:
        return (ours if V.graph.current_node.meta.get("fusescope_generator") else theirs)(*args, **kwargs)

    replaced = {torch.ops.prims.inductor_random.default: real, torch.ops.prims.inductor_randint.default: whole}
    for op, ours in replaced.items():
        lowering.lowerings[op] = functools.partial(either, ours, lowering.lowerings[op])
    return replaced


# Steering, and reading what Inductor did.

Names = Sequence[str]
_Fixed = type("_Fixed", (FixedTritonConfig,), {})
_heard = threading.local()


def _after(owner: Any, method: str, then: Callable[..., Any]) -> None:
    """Makes a method return then(its result, *its arguments)."""
    original = getattr(owner, method)
    setattr(owner, method, lambda *args, **kwargs: then(original(*args, **kwargs), *args))


@functools.cache
def _patch_classes() -> None:
    """These stay, because other threads may be compiling. They change nothing in a graph without decisions."""

    def store_marked(result: Any, _: Any, node: Node) -> Any:
        if node.meta.get("fusescope_store") and isinstance(result, ir.TensorBox):
            result.realize()
        return result

    _after(GraphLowering, "run_node", store_marked)
    # A fixed XBLOCK of 1 would drop the x axis, and 2.11 then fails on a load of one value for each row.
    _after(TritonKernel, "want_no_x_dim", lambda wants, kernel: wants and type(kernel.fixed_config) is not _Fixed)
    _after(scheduler.WhyNoFuse, "__call__", lambda _, why, *__: setattr(_heard, "refusal", (why.reason, why.args)))


def store(node: Node) -> None:
    """Gives a node an operation of its own. Inductor's own mark for this would also fix the strides."""
    _patch_classes()
    node.meta["fusescope_store"] = True


class _Choices:
    """The heuristics in force, with some replaced."""

    def __init__(self, **replaced: Callable[..., Any]) -> None:
        vars(self).update(replaced, others=V.choices)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.others, name)


def _names(group: Any) -> list[str]:
    return [member.get_name() for member in group.get_nodes()]


def _calls(lines: Sequence[Any]) -> list[str]:
    return [line.kernel_name for line in lines if isinstance(line, wrapper.KernelCallLine)]


def _is_deferred(group: Any) -> bool:
    loops = isinstance(group, scheduler.SchedulerNode | scheduler.FusedSchedulerNode)
    return loops and group.is_cpu() and not group.is_template()


def _library_call(group: Any) -> str | None:
    kind = type(group.node).__name__
    if not group.is_extern() or kind.startswith(("MultiOutput", "Dynamic", "Assert")):  # these launch nothing
        return None
    return getattr(group.node, "python_kernel_name", None) or kind


def _loops(features: Any, tiling: Mapping[str, Any], kwargs: Mapping[str, Any]) -> Loops:
    reduces = features.is_reduction()
    sizes = {axis: int(n) if n.is_number else None for axis, n in tiling.items() if reduces or axis[0] != "r"}
    persistent = kwargs.get("override_persistent_reduction")
    special = persistent or "override_cooperative_reduction" in kwargs
    special = special or any(getattr(features, ask, bool)() for ask in ("get_grid_split", "strict_reduction_rblock"))
    if reduces and persistent is None:
        persistent = V.choices.should_use_persistent_reduction(features, False)
    columns = reduces and features.get_reduction_hint().name.startswith("OUTER")
    return Loops(sizes, columns, bool(persistent), bool(special))


class Scheduler:
    """The scheduler of the graph being compiled. Its hooks are set on the instance, and end with it."""

    def __init__(self) -> None:
        self._graph, self._scheduler = V.graph, V.graph.scheduler
        self._started: list[tuple[Any, Any, int]] = []
        self._live: Any = None
        _after(self._scheduler, "enter_context", lambda _, group: self._start(group))

    def _start(self, group: Any) -> None:
        code = self._graph.wrapper_code  # each partition of a CUDA graph has its own
        self._started.append((group, code, len(code.lines)))

    def operations(self) -> Iterator[Operation]:
        for group in self._scheduler.nodes:
            for op in group.get_nodes():
                buffers = {out.get_name(): out.node.get_origin_node() for out in op.get_outputs()}
                reads = {read.name for read in op.read_writes.reads if type(read).__name__ != "WeakDep"}
                mutates = [name for out in op.get_outputs() for name in out.get_mutations()]
                yield Operation(op.get_name(), op.node.get_origins(), buffers, reads, mutates, op.is_extern())

    def keep_apart(self, forbidden: Callable[[Names, Names], bool]) -> None:
        can_fuse, enter = self._scheduler.can_fuse, self._scheduler.enter_context
        collected: list[str] = []  # the C++ loops that the next function will have

        def checked(one: Any, two: Any, *args: Any, **kwargs: Any) -> bool:
            if forbidden(_names(one), _names(two)):
                scheduler.WhyNoFuse(one, two)("another decision keeps them apart")
                return False
            return bool(can_fuse(one, two, *args, **kwargs))

        def end_function(group: Any) -> None:
            if self._started and _calls(self._started[-1][1].lines[self._started[-1][2] :]):
                collected.clear()
            if _is_deferred(group):
                if forbidden(collected, _names(group)):
                    self._scheduler.flush()
                    collected.clear()
                collected.extend(_names(group))
            enter(group)

        self._scheduler.can_fuse, self._scheduler.enter_context = checked, end_function

    def around_fusion(self, act: Callable[[], None]) -> None:
        """Calls `act`, which may call `fuse`, before Inductor's own rounds of fusion and after them."""
        rounds = self._scheduler.fuse_nodes

        def acted(groups: Any) -> Any:
            self._live = scheduler.OrderedSet(groups)
            act()
            return self._scheduler.topological_sort_schedule(sorted(self._live, key=lambda group: group.min_order))

        _patch_classes()
        self._scheduler.fuse_nodes = lambda groups: acted(rounds(acted(groups)))

    def fuse(self, first: str, second: str) -> str | None:
        """Fuses two operations' groups whatever the gain, or returns Inductor's reason why that is illegal."""
        one, two = (self._scheduler.name_to_fused_node[name] for name in (first, second))
        if one is two:
            return None
        if one.is_template() or two.is_template():  # it may yet become a library call
            return "a template's fusions are chosen by timing"
        if two.get_operation_names() & one.ancestors:
            one, two = two, one
        _heard.refusal = ("their loops do not match", ())
        with V.set_choices_handler(_Choices(can_fuse=lambda *_: True, can_fuse_horizontal=lambda *_: True)):
            if not self._scheduler.can_fuse(one, two) or self._scheduler.will_fusion_create_cycle(one, two):
                return str(_heard.refusal[0] % _heard.refusal[1])
            self._scheduler.fuse_two_nodes(one, two, self._live)
        return None

    def keep_stores(self, buffers: Collection[str]) -> None:
        _after(
            self._scheduler, "can_buffer_be_removed_through_fusion", lambda can, name, _: can and name not in buffers
        )

    def forbid_overwrites(self, forbidden: Callable[[str, str], bool]) -> None:
        """`forbidden` is asked about an operation and a buffer that it reads."""
        for name, buffer in (self._scheduler.name_to_buf | self._scheduler.name_to_donated_buffer).items():
            for use in buffer.users:
                use.can_inplace = use.can_inplace and not forbidden(use.get_name(), name)

    def allocate_afresh(self, buffers: Collection[str]) -> None:
        def refuse_reuse(_: None, buffer: Any) -> None:
            for line in self._graph.wrapper_code.lines[-2:]:
                if isinstance(line, wrapper.AllocateLine) and line.node.get_name() in buffers:
                    line.should_reuse_buffer = lambda *_: False

        def watch(*_: Any) -> None:
            if "codegen_allocation" not in vars(self._graph.wrapper_code):
                _after(self._graph.wrapper_code, "codegen_allocation", refuse_reuse)

        _after(self._scheduler, "enter_context", watch)

    def shaping(
        self, choose: Callable[[Names, Loops], tuple[dict[str, int], bool | None]]
    ) -> AbstractContextManager[None]:
        """`choose` gives a kernel's fixed config, which may be empty, and whether it is persistent."""
        _patch_classes()
        usual = V.choices.triton_kernel_kwargs

        def kernel_kwargs(kind: Any, features: Any, tilings: Any, kwargs: Any) -> Any:
            kwargs = dict(usual(kind, features, tilings, kwargs))
            if V.graph is self._graph:
                names = [op.get_name() for op in features.scheduler_nodes()]
                fixed, persistent = choose(names, _loops(features, tilings[0], kwargs))
                if fixed:
                    kwargs["fixed_config"] = _Fixed(dict(fixed))
                if persistent is not None:
                    kwargs |= {"override_persistent_reduction": persistent, "override_cooperative_reduction": False}
            return kwargs

        return cast(AbstractContextManager[None], V.set_choices_handler(_Choices(triton_kernel_kwargs=kernel_kwargs)))

    def plan(self) -> Plan:
        """Valid once the wrapper has planned its memory."""
        groups: list[Group] = []
        ends: dict[Any, int] = {}
        for group, code, start in reversed(self._started):
            calls = _calls(code.lines[start : ends.get(code)])
            groups.append(Group(_names(group), calls, _library_call(group), _is_deferred(group)))
            ends[code] = start
        reuses = [line for code in ends for line in code.lines if isinstance(line, wrapper.ReuseLine)]
        return Plan(
            groups=groups[::-1],
            sources={name: source for code in ends for source, name in code.src_to_kernel.items()},
            unstored={*self._graph.removed_buffers, *self._graph.inplaced_to_remove},
            overwrites={new: old for code in ends for new, old in code.reuses.items()},
            takes={line.reused_as.get_name(): line.node.get_name() for line in reuses},
            donated=set(self._scheduler.name_to_donated_buffer),
            pooled=self._graph.is_inference and config.memory_planning,
        )
