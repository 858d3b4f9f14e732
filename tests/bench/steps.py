#!/usr/bin/env python3
"""Sets `fusescope capture` and `report` against the same steps without them, and applies the remedies. Needs a GPU."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from fusescope_cli import Fusescope, find_program
from graph_file import ROOT, BenchError
from remedies import REMEDIES
from traces import kernel_times

MODELS = ["llama_train", "llama_decode", "bert_infer", "vit_train", "resnet_train", "experts_infer", "unet_infer"]
# One token at a time is run with CUDA graphs, as it is served.
MODES = {"llama_decode": ["--mode", "reduce-overhead"]}
Figures = dict[str, Any]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, metavar="MODEL", help="from models/")
    parser.add_argument("--fusescope", metavar="PROGRAM", help="the program (build/bin/fusescope, or the one on PATH)")
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "build/steps", help="a new folder for the captures")
    return parser.parse_args()


def script(folder: Path, model: str, *options: str) -> list[str]:
    return [
        sys.executable,
        str(Path(__file__).with_name("model_steps.py")),
        model,
        str(folder / "lock"),
        *MODES.get(model, []),
        *options,
    ]


def last_line(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise BenchError(f"{' '.join(command)} exited with {done.returncode}: {done.stderr[-1500:]}")
    return done.stdout.splitlines()[-1]


def change(now: float, before: float) -> str:
    return f"{100 * (now / before - 1):+.1f}%" if before else "not measured"


def model_row(model: str, report: Figures, plain: Figures) -> list[str]:
    gpu = report["gpu_us"]
    return [
        model,
        f"{gpu:.0f}",
        change(gpu, sum(kernel_times(Path(report["trace"]))) / report["steps"]),
        change(gpu, plain["gpu_us"]),
        change(gpu, plain["sustained_us"]),
        f"{100 * report['unattributed_us'] / gpu:.1f}%",
        f"{report['step_us']:.0f}",
        change(report["step_us"], plain["step_us"]),
        change(report["peak_bytes"], plain["peak_bytes"]) if report["peak_bytes"] else "",
        ", ".join(finding["kind"] for finding in report["findings"]),
    ]


def remedy_row(name: str, report: Figures, before: Figures, after: Figures) -> list[str]:
    remedy = REMEDIES[name]
    predicted = [f"{each['gain_us']:.0f}" for each in report["findings"] if each["kind"] == remedy.kind]
    gains = [f"{before[key] - after[key]:.0f}" for key in ("gpu_us", "step_us")]
    return [remedy.model, name, predicted[0] if predicted else "not found", *gains]


def print_table(titles: list[str], rows: list[list[str]]) -> None:
    for cells in [titles, ["---"] * len(titles), *rows]:
        print(f"|{'|'.join(cells)}|")
    print()


def measure(models: list[str], program: str, folder: Path) -> None:
    """Every process compiles side by side, and then they take the GPU in turns."""
    remedies = [name for name, remedy in REMEDIES.items() if remedy.model in models]
    commands = {model: script(folder, model, "--profile") for model in models}
    commands |= {name: script(folder, REMEDIES[name].model, "--profile", "--remedy", name) for name in remedies}
    captures = [[program, "capture", "-o", str(folder / model), "--", *script(folder, model)] for model in models]
    with ThreadPoolExecutor(len(commands) + len(captures)) as threads:
        runs = {name: threads.submit(last_line, command) for name, command in commands.items()}
        list(threads.map(last_line, captures))
    fusescope = Fusescope(program, folder)
    reports = {model: fusescope("report", folder / model, "--device", "emulator") for model in models}
    plain = {model: json.loads(runs[model].result()) for model in models}
    print(f"On {reports[models[0]]['device']}. Times are in microseconds.\n")
    titles = [
        "model",
        "GPU",
        "to the trace",
        "to no capture",
        "to a long run",
        "unattributed",
        "wall",
        "to a long run",
        "peak to a long run",
    ]
    print_table([*titles, "findings"], [model_row(model, reports[model], plain[model]) for model in models])
    rows = []
    for name in remedies:
        model = REMEDIES[name].model
        rows.append(remedy_row(name, reports[model], plain[model], json.loads(runs[name].result())))
    print_table(["model", "remedy", "predicted gain", "real gain in GPU time", "in wall time"], rows)


def main() -> int:
    arguments = parse_arguments()
    try:
        arguments.output.mkdir(parents=True)
        measure(arguments.models, find_program(arguments.fusescope), arguments.output)
    except (BenchError, OSError) as error:
        print(f"steps: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
