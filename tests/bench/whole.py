#!/usr/bin/env python3
"""Times Fusescope and Inductor on the graphs of whole models, on the first GPU, in one run."""

from __future__ import annotations

import argparse
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from bench import print_progress, save
from contest import DEVICE, record_run
from fusescope_cli import Fusescope, find_program
from graph_file import ROOT, BenchError, graph_name
from inductor_process import InductorProcess
from models import SUITE
from report import markdown
from results import Results, Row, Timing


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", metavar="MODEL", help=f"some of {', '.join(SUITE)} (all)")
    add("--fusescope", metavar="PROGRAM", help="the program (build/bin/fusescope, or the one on PATH)")
    add(
        "-o",
        "--output",
        type=Path,
        default=ROOT / "build/whole",
        metavar="STEM",
        help="writes STEM.json, .md and .svg, and the graphs in the folder STEM",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.models) - SUITE.keys():
        parser.error(f"there is no model called {', '.join(sorted(unknown))}")
    return arguments


def time_inductor(names: list[str], folder: Path, results: Results) -> dict[Path, Row]:
    """The models compile side by side, and then take the GPU in turns. Their processes end before ours start."""
    rows: dict[Path, Row] = {}
    with ExitStack() as stack, ThreadPoolExecutor(len(names)) as threads:
        processes = [stack.enter_context(closing(InductorProcess("model_graphs:ModelGraphs"))) for _ in names]
        compiles = [threads.submit(process, "compile", name, folder) for name, process in zip(names, processes)]
        threads.shutdown()
        for name, process, compiled in zip(names, processes, compiles):
            try:
                for path, seconds in compiled.result().items():
                    time_us, kernels, peak = process("measure", path)
                    timing = Timing([time_us], seconds, peak, kernels=kernels)
                    rows[path] = Row(graph_name(path), "models", timings={"inductor": timing})
                results.setup |= process("describe")
            except BenchError as error:
                results.rows.append(Row(name, "models", timings={"inductor": Timing(error=str(error))}))
            process.stop()
    return rows


def time_ours(program: str, path: Path) -> Timing:
    """From empty caches, so that its seconds are those of a user's first run."""
    timing = Timing()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        fusescope = Fusescope(program, Path(folder))
        try:
            start = time.monotonic()
            answer = fusescope("run", path, *DEVICE)
            timing.seconds, timing.peak_bytes = time.monotonic() - start, answer["peak_bytes"]
            record_run(answer, timing)
        except BenchError as error:
            timing.error = str(error)
    return timing


def main() -> int:
    arguments = parse_arguments()
    start = time.monotonic()
    results = Results()
    try:
        program = find_program(arguments.fusescope)
        arguments.output.mkdir(parents=True, exist_ok=True)
        for path, row in time_inductor(arguments.models or list(SUITE), arguments.output, results).items():
            row.timings["default"] = time_ours(program, path)
            results.rows.append(row)
            save(results, arguments.output)
            print_progress(row, time.monotonic() - start)
    except (BenchError, OSError) as error:
        print(f"whole: {error}", file=sys.stderr)
        return 2
    print(markdown(results), end="")
    return int(any(timing.error for row in results.rows for timing in row.timings.values()))


if __name__ == "__main__":
    sys.exit(main())
