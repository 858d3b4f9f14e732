#!/usr/bin/env python3
"""Times Fusescope and Inductor on the same graphs, on the first GPU, in alternating rounds.

Inductor's side evaluates a graph file as Python: give it only files that you trust.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from chart import svg_chart, text_chart
from contest import Contest
from fusescope_cli import Fusescope, find_program
from graph_file import DATA, ROOT, BenchError, find_graphs, graph_name
from report import cell, markdown
from results import MODES, OURS, Results, Row, merge


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("graphs", nargs="*", metavar="GRAPH", help="a name, a file or a folder (tests/data/bench)")
    add("--modes", default=",".join(MODES), help="some of %(default)s")
    add("--rounds", type=int, default=2, help="how often each mode is timed (%(default)s)")
    add("--deadline", type=float, metavar="SECONDS", help="stops after this long, and reports the finished graphs")
    add("--fusescope", metavar="PROGRAM", help="the program (build/bin/fusescope, or the one on PATH)")
    add("--merge", nargs="+", type=Path, metavar="JSON", help="times nothing, and reports these results together")
    add("-o", "--output", type=Path, default=ROOT / "build/bench", metavar="STEM", help="writes STEM.json, .md, .svg")
    arguments = parser.parse_args()
    asked = arguments.modes.split(",")
    if not set(asked) <= set(MODES):
        parser.error(f"--modes takes some of {','.join(MODES)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.merge and arguments.graphs:
        parser.error("--merge takes no graphs")
    arguments.modes = [mode for mode in MODES if mode in asked]
    return arguments


def save(results: Results, stem: Path) -> None:
    stem.parent.mkdir(parents=True, exist_ok=True)
    results.save(Path(f"{stem}.json"))
    Path(f"{stem}.md").write_text(markdown(results))
    Path(f"{stem}.svg").write_text(svg_chart(results))


def print_progress(row: Row, seconds: float) -> None:
    times = (f"{mode} {each.error or cell(each.time_us, '{:.1f} us')}" for mode, each in row.timings.items())
    print(f"[{seconds:5.1f} s] {row.name}: {', '.join(times)}", file=sys.stderr, flush=True)


def measure(arguments: argparse.Namespace) -> tuple[Results, bool]:
    """The results, and whether every graph was reached."""
    start = time.monotonic()
    paths = find_graphs(arguments.graphs or [str(DATA / "bench")])
    program = find_program(arguments.fusescope) if set(arguments.modes) & set(OURS) else None
    deadline = None if arguments.deadline is None else start + arguments.deadline
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        fusescope = Fusescope(program, Path(folder)) if program else None
        with closing(Contest(fusescope, arguments.modes, arguments.rounds, deadline)) as contest:
            results = Results(contest.setup)
            try:
                for path in paths:
                    results.rows.append(contest.run(path))
                    save(results, arguments.output)
                    print_progress(results.rows[-1], time.monotonic() - start)
            except (TimeoutError, KeyboardInterrupt):
                print("Stopped. Not timed:", *map(graph_name, paths[len(results.rows) :]), file=sys.stderr)
    return results, len(results.rows) == len(paths)


def main() -> int:
    arguments = parse_arguments()
    try:
        if arguments.merge:
            results, finished = merge(map(Results.load, arguments.merge)), True
            save(results, arguments.output)
        else:
            results, finished = measure(arguments)
    except (BenchError, OSError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2
    print(markdown(results), text_chart(results), sep="\n", end="")
    failed = any(timing.error for row in results.rows for timing in row.timings.values())
    return 0 if finished and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
