#!/usr/bin/env python3
"""Whole steps under backend="fusescope" and under Inductor: time, peak, error, and the time to compile."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from models import SUITE

BACKENDS = ("inductor", "fusescope")
CACHED_RUNS = 3
HERE = Path(__file__).parent


def run_together(jobs: dict[Any, tuple[Path, list[str]]]) -> dict[Any, Any]:
    """Each job has a folder for its caches, and the arguments of backend_step.py. One that fails has no result."""
    processes = {}
    for key, (caches, arguments) in jobs.items():
        folders = {"TORCHINDUCTOR_CACHE_DIR": str(caches / "inductor"), "FUSESCOPE_CACHE_DIR": str(caches / "ours")}
        command = [sys.executable, str(HERE / "backend_step.py"), *arguments]
        processes[key] = subprocess.Popen(command, env=os.environ | folders, stdout=subprocess.PIPE, text=True)
    outputs = {key: process.communicate()[0] for key, process in processes.items()}
    return {key: json.loads(text.splitlines()[-1]) for key, text in outputs.items() if processes[key].returncode == 0}


def measure(names: list[str], mode: list[str], folder: Path) -> dict[str, Any]:
    """No process compiles for both, or the second would find PyTorch warm and Inductor's kernels cached."""
    alone = {(name, side): (folder / name / side, [name, side, *mode]) for name in names for side in BACKENDS}
    first = run_together(alone)
    cached = [run_together(alone) for _ in range(CACHED_RUNS)]
    for name in names:
        shutil.copytree(folder / name / "inductor", folder / name / "fusescope", dirs_exist_ok=True)
    timing = ["--lock", str(folder / "gpu.lock"), *mode]
    rows = run_together({name: (folder / name / "fusescope", [name, *BACKENDS, *timing]) for name in names})
    for name, row in rows.items():
        for side in BACKENDS:
            row[side]["first_s"] = first[name, side][side]["compile_s"]
            row[side]["cached_s"] = statistics.median(each[name, side][side]["compile_s"] for each in cached)
    return rows


def table(rows: dict[str, Any]) -> str:
    lines = ["|model|step, ms|speed-up|peak, MiB|error|first compile, s|cached, s|", "|---|--:|--:|--:|--:|--:|--:|"]
    gains = []
    for name, row in rows.items():
        cells = [
            " / ".join(format(row[side][field] / unit, style) for side in BACKENDS)
            for field, unit, style in [
                ("step_us", 1e3, ".2f"),
                ("peak_bytes", 2**20, ",.0f"),
                ("error", 1, ".2g"),
                ("first_s", 1, ".1f"),
                ("cached_s", 1, ".1f"),
            ]
        ]
        gains.append(row["inductor"]["step_us"] / row["fusescope"]["step_us"])
        lines.append("|".join(["", name, cells[0], f"{gains[-1]:.2f}", *cells[1:], ""]))
    return "\n".join(
        [*lines, "", f"Each pair is Inductor's, then ours. Geometric mean: {statistics.geometric_mean(gains):.2f}x"]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", choices=SUITE)
    parser.add_argument("--mode", default="default", help="torch.compile's")
    parser.add_argument("--caches", type=Path, help="a new folder to keep the caches in")
    parser.add_argument("-o", "--output", type=Path, default=Path("build/backend.json"))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        rows = measure(arguments.models, ["--mode", arguments.mode], (arguments.caches or Path(temporary)).absolute())
    arguments.output.write_text(json.dumps(rows))
    print(table(rows))
    return int(len(rows) < len(arguments.models))


if __name__ == "__main__":
    sys.exit(main())
