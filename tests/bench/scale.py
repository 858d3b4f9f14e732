#!/usr/bin/env python3
"""Measures how the time and memory of `fusescope plan` grow when a graph is ten times as large.

    tests/bench/scale.py tests/data/bench/decoder_block.fx.txt    # copies of an annotated FX file
    tests/bench/scale.py pointwise_chain foreach                  # graphs of a built-in shape
    tests/bench/scale.py                                          # every built-in shape

The exit status is 1 if either grows more than 15 times.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fusescope_cli import find_program
from graph_file import BenchError, GraphFile, find_graphs, graph_name
from large_graphs import ARRANGEMENTS, SHAPES, Copier, shaped_graph

FACTOR = 10
MOST_GROWTH = 15

# A child's peak memory starts at its parent's, so a small interpreter stands between this one and the program.
MEASURE = """
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Usage:
    seconds: float  # of CPU time
    mebibytes: float  # resident, at the peak


def measure(program: str, graph: Path, repeats: int) -> Usage:
    """The least of several runs, as other work on the machine only ever adds."""
    runs = []
    for _ in range(repeats):
        command = [sys.executable, "-S", "-c", MEASURE, program, "plan", str(graph), "--json"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise BenchError(f"fusescope plan failed on {graph.name}: {done.stderr[-500:]}")
        runs.append([float(figure) for figure in done.stdout.split()])
    return Usage(*map(min, zip(*runs)))


def cases_of(word: str, ops: int) -> Iterator[tuple[str, Callable[[int], str]]]:
    """Each case's name, and what writes it at a multiple of its size."""
    if word in SHAPES:
        yield word, lambda times: shaped_graph(word, ops * times)
        return
    for path in find_graphs([word]):
        copier = Copier(GraphFile(path))
        for arrangement, write in ARRANGEMENTS.items():
            yield f"{graph_name(path)}, {arrangement}", partial(write, copier)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graphs", nargs="*", default=list(SHAPES), help=f"files, or any of {', '.join(SHAPES)}")
    parser.add_argument("--fusescope")
    parser.add_argument("--ops", type=int, default=10000, help="in the smaller graph of a built-in shape")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder to leave the graphs in")
    arguments = parser.parse_args()
    program = find_program(arguments.fusescope)

    worst = 0.0
    print(f"| graph | CPU s | at {FACTOR}x | growth | MiB | at {FACTOR}x | growth |\n|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        folder: Path = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for name, write in (case for word in arguments.graphs for case in cases_of(word, arguments.ops)):
            usages = []
            for times in (1, FACTOR):
                path = folder / f"{'_'.join(name.replace(',', '').replace('/', ' ').split())}_{times}.fx.txt"
                path.write_text(write(times), encoding="utf-8")
                usages.append(measure(program, path, arguments.repeats))
            small, large = usages
            time, memory = large.seconds / small.seconds, large.mebibytes / small.mebibytes
            worst = max(worst, time, memory)
            print(
                f"| {name} | {small.seconds:.2f} | {large.seconds:.2f} | {time:.1f} "
                f"| {small.mebibytes:.0f} | {large.mebibytes:.0f} | {memory:.1f} |",
                flush=True,
            )
    return int(worst > MOST_GROWTH)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
