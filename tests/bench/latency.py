#!/usr/bin/env python3
"""Measures the wait from a toggle that needs a new kernel to its checked, measured time.

    tests/bench/latency.py tests/data/bench/*.fx.txt

The kernel cache starts empty, and a toggle counts only if it has a kernel that no earlier run had.
"""

import argparse
import json
import os
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

# These move buffers or library calls about, and seldom change a kernel.
WITHOUT_CODE = {"algorithm", "donate", "inplace", "overlap", "reuse"}

NEW_KERNEL_LATENCIES = """
    SELECT latency_ms FROM trials WHERE id > :baseline AND status IN ('passed', 'partial') AND EXISTS (
      SELECT 1 FROM launches AS own WHERE own.trial_id = trials.id AND own.source_hash NOT IN (
        SELECT source_hash FROM launches WHERE trial_id < trials.id AND source_hash IS NOT NULL))
"""


@dataclass
class Tool:
    program: str
    device: str
    folder: Path

    @property
    def store(self) -> Path:
        return self.folder / "store.sqlite"

    def ask(self, *words: str) -> Any:
        environment = {**os.environ, "FUSESCOPE_CACHE_DIR": str(self.folder / "cache")}
        done = subprocess.run([self.program, *words, "--json"], env=environment, stdout=subprocess.PIPE, check=False)
        if done.returncode != 0:
            print(f"fusescope {' '.join(words)} exited with status {done.returncode}", file=sys.stderr)
        return json.loads(done.stdout)

    def code(self, *words: str) -> bytes:
        return subprocess.run([self.program, "code", *words], capture_output=True, check=False).stdout

    def run(self, *words: str) -> Any:
        return self.ask(*words, "--device", self.device, "--store", str(self.store))

    def query(self, sql: str, **parameters: int) -> list[Any]:
        if not self.store.exists():
            return []
        with closing(sqlite3.connect(self.store)) as database:
            return [row[0] for row in database.execute(sql, parameters)]


def choices_of(tool: Tool, graph: str) -> list[str]:
    """Legal choices, drawn at random from each kind of decision in turn."""
    by_kind: dict[str, list[str]] = defaultdict(list)
    for decision in tool.ask("decisions", graph)["decisions"]:
        kind = decision["key"].rpartition(".")[2]
        for choice in decision["choices"]:
            if kind not in WITHOUT_CODE and not choice["refusal"] and choice["value"] not in (decision["value"], "auto"):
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


def latencies_of(tool: Tool, graph: str, count: int) -> list[float]:
    baseline = max(tool.query("SELECT id FROM trials"), default=0) + 1
    tool.run("try", graph, *toggles_of(tool, graph, count))
    return tool.query(NEW_KERNEL_LATENCIES, baseline=baseline)


def print_row(name: str, latencies: list[float]) -> None:
    figures = [f"{of(latencies):.0f}" if latencies else "" for of in (statistics.median, min, max)]
    print(f"| {name} | {len(latencies)} | {' | '.join(figures)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graphs", nargs="+")
    parser.add_argument("--fusescope", default="build/bin/fusescope")
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--toggles", type=int, default=6, help="how many to try on each graph")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        tool = Tool(arguments.fusescope, arguments.device, Path(folder))
        start = time.monotonic()
        first = tool.run("run", arguments.graphs[0])
        seconds = time.monotonic() - start
        print(f"{first['device']}: the first run of {arguments.graphs[0]} took {seconds:.1f} s ({first['check']}).\n")
        print("| graph | toggles | median ms | least | most |\n|---|--:|--:|--:|--:|")
        everything: list[float] = []
        for graph in arguments.graphs:
            latencies = latencies_of(tool, graph, arguments.toggles)
            print_row(Path(graph).name.partition(".")[0], latencies)
            everything += latencies
        print_row("all", everything)


if __name__ == "__main__":
    main()
