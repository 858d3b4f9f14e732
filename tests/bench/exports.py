"""Checks `fusescope export` on a GPU: builds and runs the CUDA programs, and uses the modules from PyTorch.

It evaluates some of the project's graphs as Python, and needs nvcc, ncu and PyTorch with CUDA.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import exported_ops
import exported_ranks
from fusescope_cli import Fusescope, find_program
from graph_file import DATA, SUFFIX, BenchError

Check = Callable[[], str]
FULL_SIZE = ["cross_entropy", "rmsnorm_backward", "column_sum", "long_softmax", "foreach_add", "decoder_block"]
MODELS = ["decoder_block.onnx", "counter.pt2", "opset9.onnx"]


class Exporter:
    def __init__(self, program: str, folder: Path) -> None:
        self.fusescope = Fusescope(program, folder)
        self._folder = folder

    def __call__(self, graph: Path, ending: str, *options: str) -> Path:
        file = Path(tempfile.mkdtemp(dir=self._folder)) / (graph.name.partition(".")[0] + ending)
        self.fusescope("export", graph, "-o", file, *options)
        return file


def follow_heading(source: Path, step: str, status: int = 0) -> str:
    """Runs the command that the file's heading gives for Build, Run or Profile."""
    command = re.findall(rf"^// {step}: +(.*)", source.read_text(), re.MULTILINE)[0]
    done = subprocess.run(command, shell=True, cwd=source.parent, capture_output=True, text=True, check=False)
    if done.returncode != status or (step == "Build" and done.stderr):
        raise BenchError(f"`{command}` exited with {done.returncode}: {done.stdout[-1500:]}{done.stderr[-1500:]}")
    return done.stdout


def program_passes(export: Exporter, graph: Path, *options: str) -> str:
    source = export(graph, ".cu", *options)
    follow_heading(source, "Build")
    return str(re.findall("^Check .*", follow_heading(source, "Run"), re.MULTILINE)[0])


def corrupted_program_fails(export: Exporter) -> str:
    source = export(DATA / "bench" / ("rmsnorm_backward" + SUFFIX), ".cu")
    head, mark, rest = source.read_text().partition("// ---- The kernels")
    source.write_text(head + mark + rest.replace("-0.5f", "-0.51f", 1))
    follow_heading(source, "Build")
    return str(re.findall("^WRONG.*", follow_heading(source, "Run", status=1), re.MULTILINE)[0])


def program_runs_under_ncu(export: Exporter) -> str:
    source = export(DATA / "bench" / ("cross_entropy" + SUFFIX), ".cu")
    follow_heading(source, "Build")
    kernels = re.findall(r'Profiling "(\w+)"', follow_heading(source, "Profile"))
    if kernels != re.findall(r'^  add_kernel\("(\w+)"', source.read_text(), re.MULTILINE):
        raise BenchError(f"ncu profiled {kernels}, which are not the plan's launches")
    return "profiled " + ", ".join(kernels)


def timeline_is_measured(export: Exporter) -> str:
    trace = json.loads(export(DATA / "bench" / ("rmsnorm_backward" + SUFFIX), ".json").read_text())
    slices = [event for event in trace["traceEvents"] if event["ph"] == "X"]
    busy, median = sum(event["dur"] for event in slices), trace["otherData"]["median_us"]
    if abs(busy - median) > 0.05 * median:
        raise BenchError(f"the slices take {busy:.1f} us, and the run {median:.1f}")
    return f"{len(slices)} slices, {busy:.1f} us"


def report(name: str, check: Check) -> bool:
    start = time.perf_counter()
    try:
        verdict, passed = check(), True
    except Exception as error:  # noqa: BLE001  (one failure must not hide the rest)
        verdict, passed = str(error) if isinstance(error, BenchError) else traceback.format_exc(limit=-3), False
    print(f"{'ok' if passed else 'FAILED':6} {name} ({time.perf_counter() - start:.0f} s): {verdict}", flush=True)
    return passed


def list_checks(export: Exporter) -> tuple[dict[str, Check], dict[str, Check], dict[str, Check]]:
    """Those that can run side by side, those that run in turn meanwhile, and those that need the GPU alone."""
    small = [path for folder in ("check", "hazards", "ops") for path in sorted((DATA / folder).glob("*" + SUFFIX))]
    small += [DATA / "formats" / name for name in MODELS]
    large = {name: DATA / "bench" / (name + SUFFIX) for name in FULL_SIZE}

    def title(graph: Path) -> str:
        return f"{graph.parent.name}/{graph.name.removesuffix(SUFFIX)}"

    def module(graph: Path) -> exported_ops.Module:
        return exported_ops.load(export(graph, ".py"))

    def with_module(check: Callable[[exported_ops.Module, Path], str], graph: Path) -> Check:
        return lambda: check(module(graph), graph)

    def keeps_time(graph: Path) -> str:
        return exported_ops.keeps_time(module(graph), export.fusescope("run", graph)["time_us"])

    programs: dict[str, Check] = {f"cu {title(g)}": partial(program_passes, export, g) for g in small}
    programs["cu --only"] = partial(program_passes, export, large["decoder_block"], "--only", "mul_8")
    programs["cu corrupted"] = partial(corrupted_program_fails, export)
    programs |= {f"cu {title(g)}": partial(program_passes, export, g) for g in list(large.values())[:3]}

    updating = DATA / "check" / ("foreach_adamw" + SUFFIX)
    modules = {f"torch {title(g)}": with_module(exported_ops.agrees_with_recording, g) for g in small}
    for graph in (large["cross_entropy"], large["rmsnorm_backward"], DATA / "bench" / ("foreach_adamw" + SUFFIX)):
        modules[f"eager {title(graph)}"] = with_module(exported_ops.agrees_with_eager, graph)
    for graph in (large["column_sum"], large["foreach_add"], large["decoder_block"], updating):
        modules[f"streams {title(graph)}"] = with_module(exported_ops.runs_on_two_streams, graph)
        modules[f"capture {title(graph)}"] = with_module(exported_ops.replays_in_a_cuda_graph, graph)
    modules["guards"] = with_module(exported_ops.refuses_bad_inputs, updating)
    modules["compile updates"] = with_module(exported_ops.compiles, updating)
    modules["compile training step"] = with_module(exported_ops.trains_rmsnorm, large["rmsnorm_backward"])

    alone: dict[str, Check] = {f"time {name}": partial(keeps_time, graph) for name, graph in large.items()}
    sharded = DATA / "ranks" / ("sharded_layer" + SUFFIX)
    alone["ranks"] = lambda: exported_ranks.agrees_on_each_rank(export(sharded, ".py"), sharded)
    alone["perfetto"] = partial(timeline_is_measured, export)
    alone["ncu"] = partial(program_runs_under_ncu, export)
    return programs, modules, alone


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="runs only the checks whose names match this")
    parser.add_argument("--fusescope", help="the program; by default the one in build/bin, or on PATH")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        programs, modules, alone = (
            [(name, check) for name, check in checks.items() if re.search(arguments.pattern, name)]
            for checks in list_checks(Exporter(find_program(arguments.fusescope), Path(folder)))
        )
        with ThreadPoolExecutor(max(1, (os.cpu_count() or 1) - 2)) as threads:
            started = [threads.submit(report, *each) for each in programs]
            results = [report(*each) for each in modules] + [future.result() for future in started]
        results += [report(*each) for each in alone]
    print(f"{sum(results)} of {len(results)} passed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
