#!/usr/bin/env python3
"""Sets `fusescope profile` against Nsight Compute, and against schedules that were made bad on purpose.

    tests/bench/counters.py [--record tests/data/profiles]

It needs a GPU whose counters may be read, and ncu. The exit status is 1 if a diagnosis is wrong, a remedy is no
faster, or DRAM bytes differ from ncu's by more than 5%.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from fusescope_cli import Fusescope, find_program
from graph_file import ROOT, BenchError

BENCH = "tests/data/bench/{}.fx.txt"
ONE_KERNEL = ["bias_gelu", "swiglu", "residual_rmsnorm", "column_sum", "transpose_add"]
NCU_METRICS = {"dram_read_bytes": "dram__bytes_read.sum", "dram_written_bytes": "dram__bytes_write.sum"}
MOST_DIFFERENCE = 0.05

# The right diagnosis, the graph, and the decisions that cause it.
BAD_SCHEDULES = [
    ("rereads", BENCH.format("long_softmax"), "div.cluster=1"),
    ("spills", BENCH.format("residual_rmsnorm"), "mean.block=1024 mean.tile=32 mean.persistent=on"),
    ("few_blocks", BENCH.format("column_sum"), "sum_1.split=1"),
    ("uncoalesced", BENCH.format("transpose_add"), "relu.vector=1 relu.tile=256"),
    ("launch_bound", "assets/examples/foreach.fx.txt", "*.foreach=off"),
    ("latency", BENCH.format("column_sum"), "sum_1.unroll=1 sum_1.split=33"),
    ("extra_traffic", BENCH.format("bias_gelu"), "tanh.fuse=off"),
]


def set_flags(decisions: list[str]) -> list[str]:
    return [word for decision in decisions for word in ("--set", decision)]


def ncu_bytes(tool: Fusescope, graph: Path) -> dict[str, float]:
    """ncu starts from the L2 that the run itself prepared, as `profile` does."""
    report = tool.folder / "ncu.csv"
    options = "--target-processes all --profile-from-start off --clock-control none --cache-control none --csv"
    command = ["ncu", *options.split(), "--print-units", "base", "--metrics", ",".join(NCU_METRICS.values())]
    command += ["--log-file", str(report), tool.program, "run", str(graph), "--store", str(tool.folder / "ncu.db")]
    private = {"FUSESCOPE_PROFILE": "1", "FUSESCOPE_CACHE_DIR": str(tool.folder / "cache")}
    subprocess.run(command, env=os.environ | private, capture_output=True, check=False)
    rows = list(csv.DictReader(line for line in report.read_text().splitlines() if line.startswith('"')))
    if not rows:
        raise BenchError(f"ncu counted nothing: {report.read_text()[-500:]}")
    return {
        field: sum(float(row["Metric Value"].replace(",", "")) for row in rows if row["Metric Name"] == metric)
        for field, metric in NCU_METRICS.items()
    }


def compare_with_ncu(tool: Fusescope) -> bool:
    print("| graph | MiB read | by `ncu` | MiB written | by `ncu` | difference in all |\n|---|--:|--:|--:|--:|--:|")
    worst = 0.0
    for name in ONE_KERNEL:
        graph = ROOT / BENCH.format(name)
        answer = tool("profile", graph)
        if answer["why_no_counters"]:
            raise BenchError(answer["why_no_counters"])
        ours = {field: sum(launch["counters"][field] for launch in answer["launches"]) for field in NCU_METRICS}
        theirs = ncu_bytes(tool, graph)
        difference = abs(sum(ours.values()) / sum(theirs.values()) - 1)
        worst = max(worst, difference)
        cells = " | ".join(f"{side[field] / 2**20:.1f}" for field in NCU_METRICS for side in (ours, theirs))
        print(f"| `{name}` | {cells} | {difference:.1%} |", flush=True)
    return worst <= MOST_DIFFERENCE


def recording_of(graph: str, answer: dict[str, Any]) -> dict[str, Any]:
    """What the diagnosis is made from, and the remedy that was found."""
    kept = ("name", "time_us", "registers", "spill_bytes", "counters")
    return {
        "device": answer["device"],
        "graph": graph,
        "schedule": answer["schedule"],
        "copy_bytes_per_us": answer["copy_bytes_per_us"],
        "remedy": answer["diagnoses"][0]["remedy"],
        "launches": [{field: launch[field] for field in kept} for launch in answer["launches"]],
    }


def diagnose_bad_schedules(tool: Fusescope, record: Path | None) -> bool:
    print("\n| graph | made bad by | diagnosis | us | with its remedy |\n|---|---|---|--:|--:|")
    all_right = True
    for expected, graph, decisions in BAD_SCHEDULES:
        bad = set_flags(decisions.split())
        answer = tool("profile", ROOT / graph, *bad)
        found = answer["diagnoses"][0]
        cured = tool("run", ROOT / graph, *bad, *set_flags(found["remedy"]))
        is_cured = cured["check"] == "passed" and cured["time_us"] < 0.99 * answer["time_us"]
        all_right = all_right and found["bottleneck"] == expected and is_cured
        times = f"{answer['time_us']:.1f} | {cured['time_us']:.1f}"
        name = Path(graph).name.partition(".")[0]
        print(f"| `{name}` | `{decisions}` | `{found['bottleneck']}` | {times} |", flush=True)
        if record:
            (record / f"{expected}.json").write_text(json.dumps(recording_of(graph, answer), indent=1) + "\n")
    print(f"\nOn {answer['device']}.")
    return all_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--fusescope")
    parser.add_argument("--record", type=Path, help="a folder for the bad schedules' counters, which tests read")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tool = Fusescope(find_program(arguments.fusescope), Path(folder))
        results = [compare_with_ncu(tool), diagnose_bad_schedules(tool, arguments.record)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(str(error))
