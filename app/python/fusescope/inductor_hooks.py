"""The private parts of Inductor that steering uses."""

import functools
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, cast

from torch._inductor import config, ir, scheduler
from torch._inductor.codegen import wrapper
from torch._inductor.codegen.triton import FixedTritonConfig, TritonKernel
from torch._inductor.graph import GraphLowering
from torch._inductor.virtualized import V
from torch.fx import Node

from .inductor_plan import Group, Loops, Operation, Plan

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
