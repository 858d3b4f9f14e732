#!/usr/bin/env python3
"""Measures the wait from a toggle that needs a new kernel to its checked, measured time.

    tests/bench/latency.py tests/data/bench/*.fx.txt

The kernel cache starts empty, and a toggle counts only if it has a kernel that no earlier run had.
"""

import argparse
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from itertools import zip_longest
from pathlib import Path
from typing import Any

from fusescope_cli import Fusescope, find_program
from graph_file import BenchError

# These move buffers or library calls about, and seldom change a kernel.
WITHOUT_CODE = {"algorithm", "donate", "inplace", "overlap", "reuse"}

NEW_KERNEL_LATENCIES = """
    SELECT latency_ms FROM trials WHERE id > :baseline AND status IN ('passed', 'partial') AND EXISTS (
      SELECT 1 FROM launches AS own WHERE own.trial_id = trials.id AND own.source_hash NOT IN (
        SELECT source_hash FROM launches WHERE trial_id < trials.id AND source_hash IS NOT NULL))
"""


class Tool(Fusescope):
    def run(self, device: str, *words: str) -> dict[str, Any]:
        return self(*words, "--device", device, "--store", self.folder / "store.sqlite")

    def code(self, *words: str) -> bytes:
        return subprocess.run([self.program, "code", *words], capture_output=True, check=False).stdout

    def query(self, sql: str, **parameters: int) -> list[Any]:
        with closing(sqlite3.connect(self.folder / "store.sqlite")) as database:
            return [row[0] for row in database.execute(sql, parameters)]


def choices_of(tool: Tool, graph: str) -> list[str]:
    """Legal choices, drawn at random from each kind of decision in turn."""
    by_kind: dict[str, list[str]] = defaultdict(list)
    for decision in tool("decisions", graph)["decisions"]:
        kind = decision["key"].rpartition(".")[2]
        for choice in decision["choices"]:
            if (
                kind not in WITHOUT_CODE
                and not choice["refusal"]
                and choice["value"] not in (decision["value"], "auto")
            ):
                by_kind[kind].append(f"{decision['key']}={choice['value']}")
    dice = random.Random(Path(graph).name)
    kinds = [dice.sample(choices, len(choices)) for choices in by_kind.values()]
    dice.shuffle(kinds)
    return [toggle for turn in zip_longest(*kinds) for toggle in turn if toggle]


def toggles_of(tool: Tool, graph: str, count: int) -> list[str]:
    """The first choices that each give code of their own. Many only restate the default."""
    seen = {tool.code(graph)}
    toggles: list[str] = []
    for choice in choices_of(tool, graph):
        code = tool.code(graph, "--set", choice)
        if code and code not in seen:
            seen.add(code)
            toggles.append(choice)
        if len(toggles) == count:
            break
    return toggles


def latencies_of(tool: Tool, device: str, graph: str, count: int) -> list[float]:
    baseline = max(tool.query("SELECT id FROM trials"), default=0) + 1
    answer = tool.run(device, "try", graph, *toggles_of(tool, graph, count))
    for failure in answer["errors"] + [trial for trial in answer["trials"] if trial["check"] == "failed"]:
        print(f"{graph} failed: {failure}", file=sys.stderr)
    return tool.query(NEW_KERNEL_LATENCIES, baseline=baseline)


def print_row(name: str, latencies: list[float]) -> None:
    figures = [f"{of(latencies):.0f}" if latencies else "" for of in (statistics.median, min, max)]
    print(f"| {name} | {len(latencies)} | {' | '.join(figures)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graphs", nargs="+")
    parser.add_argument("--fusescope")
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--toggles", type=int, default=6, help="how many to try on each graph")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        tool = Tool(find_program(arguments.fusescope), Path(folder))
        start = time.monotonic()
        first = tool.run(arguments.device, "run", arguments.graphs[0])
        seconds = time.monotonic() - start
        print(f"{first['device']}: the first run of {arguments.graphs[0]} took {seconds:.1f} s ({first['check']}).\n")
        print("| graph | toggles | median ms | least | most |\n|---|--:|--:|--:|--:|")
        everything: list[float] = []
        for graph in arguments.graphs:
            latencies = latencies_of(tool, arguments.device, graph, arguments.toggles)
            print_row(Path(graph).name.partition(".")[0], latencies)
            everything += latencies
        print_row("all", everything)


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(str(error))
