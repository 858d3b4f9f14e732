#!/usr/bin/env python3
"""Sets the guided search against exhaustive sweeps on a GPU, and tests the verdicts of comparisons.

    tests/bench/search.py -o tests/data/sweeps tests/data/bench/column_sum.fx.txt GRAPH:KERNEL...

With no KERNEL, a graph's generated kernel with the most traffic is taken.
"""

import argparse
import csv
import statistics
import sys
import tempfile
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Any

from fusescope_cli import Fusescope, find_program
from graph_file import BenchError

REAL_CHANGE = 0.03
TIMED = ("passed", "partial", "unchecked")


@dataclass
class Change:
    """From one timed shape to a slower one that differs in a single decision."""

    graph: str
    start: list[str]
    decision: str
    share: float


def pinned(decisions: list[str]) -> list[str]:
    return [word for decision in decisions for word in ("--set", decision)]


def main_kernel(tool: Fusescope, graph: str) -> str:
    launches = [launch for launch in tool("plan", graph)["launches"] if launch["kind"] == "generated"]
    return str(max(launches, key=lambda launch: launch["bytes"])["name"])


def write_recording(path: Path, trials: list[dict[str, Any]]) -> None:
    knobs = list(dict.fromkeys(knob for trial in trials for knob in trial["knobs"]))
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*knobs, "blocks", "time_us"])
        for trial in trials:
            outcome = trial["status"] if trial["time_us"] is None else f"{trial['time_us']:.2f}"
            writer.writerow([*(trial["knobs"].get(knob, 0) for knob in knobs), trial["blocks"], outcome])


def changes_in(graph: str, sweep: dict[str, Any], scale: float) -> list[Change]:
    """`scale` is the kernel's share of the graph's time."""
    timed = [
        (set(trial["decisions"].split()), trial.get("time_us") or trial["estimate_us"])
        for trial in sweep["trials"]
        if trial["stage"] == "kernel" and trial["status"] in TIMED and "decisions" in trial
    ]
    return [
        Change(graph, sorted(start), min(end - start), scale * (end_us / start_us - 1))
        for (start, start_us), (end, end_us) in permutations(timed, 2)
        if len(start) == len(end) and len(end - start) == 1
    ]


class Study:
    def __init__(self, program: str, device: str, folder: Path) -> None:
        # The guided search must find none of the exhaustive one's kernels or results.
        self.exhaustive = Fusescope(program, folder / "exhaustive")
        self.guided = Fusescope(program, folder / "guided")
        self.device = ["--device", device]
        self.changes: list[Change] = []

    def race(self, graph: str, first: list[str], second: list[str]) -> tuple[float, float]:
        """Each schedule's time, from runs in the order A B B A."""
        runs = [self.exhaustive("run", graph, *pinned(each), *self.device) for each in (first, second, second, first)]
        times = [run["time_us"] for run in runs]
        return (times[0] + times[3]) / 2, (times[1] + times[2]) / 2

    def compare_searches(self, subject: str, output: Path) -> None:
        graph, _, kernel = subject.partition(":")
        name = Path(graph).name.partition(".")[0] + (f"-{kernel}" if kernel else "")
        tune = ["tune", graph, "--kernel", kernel or main_kernel(self.guided, graph), *self.device]
        guided = self.guided(*tune, "--store", self.guided.folder / f"{name}.sqlite")
        every = self.exhaustive(*tune, "--strategy", "exhaustive")
        swept = every["kernels"][0]
        write_recording(output / f"{name}.csv", swept["trials"])
        sweep = self.exhaustive("sweeps", "export", str(every["sweep"]))
        self.changes += changes_in(graph, sweep, swept["copies"] * swept["time_us"] / every["time_us"])

        same = guided["best"] == every["best"]
        ours, best = (every["time_us"],) * 2 if same else self.race(graph, guided["best"], every["best"])
        print(
            f"| {name} | {swept['shapes']} | {every['baseline_us']:.1f} | {ours:.1f} | {best:.1f} "
            f"| {ours / best - 1:+.1%} | {guided['seconds']:.1f} | {every['seconds']:.1f} |",
            flush=True,
        )

    def repeat(self, change: Change, decision: str, count: int, verdict: str) -> None:
        trials = self.exhaustive("try", change.graph, *[decision] * count, *pinned(change.start), *self.device)[
            "trials"
        ]
        share = statistics.median(trial["time_us"] / trial["baseline_us"] - 1 for trial in trials)
        found = sum(trial["verdict"] == verdict for trial in trials)
        print(f"{decision}, a change of {share:+.1%}, was called {verdict} {found} times in {len(trials)}.")

    def test_verdicts(self) -> None:
        change = min(self.changes, key=lambda change: abs(change.share - REAL_CHANGE))
        print(f"\nOn {change.graph} with {' '.join(change.start)}:")
        self.repeat(change, change.start[0], 100, "same")
        self.repeat(change, change.decision, 20, "slower")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("subjects", nargs="+", metavar="GRAPH[:KERNEL]")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the folder for the recorded sweeps")
    parser.add_argument("--fusescope")
    parser.add_argument("--device", default="cuda:0")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as folder:
        study = Study(find_program(arguments.fusescope), arguments.device, Path(folder))
        print("| kernel | shapes | default us | guided us | exhaustive us | gap | guided s | exhaustive s |")
        print("|---|--:|--:|--:|--:|--:|--:|--:|")
        for subject in arguments.subjects:
            study.compare_searches(subject, arguments.output)
        study.test_verdicts()


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(str(error))
