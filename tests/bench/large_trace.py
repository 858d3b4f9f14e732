#!/usr/bin/env python3
"""The time and memory that `fusescope report` takes for a large trace: a capture's own, repeated. Needs no GPU."""

from __future__ import annotations

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from fusescope_cli import find_program
from graph_file import ROOT, BenchError

ID_STEP = 10_000_000


def shifted(event: dict[str, Any], copy: int, span_us: float) -> dict[str, Any]:
    arguments = dict(event.get("args", {}))
    for key in ("correlation", "External id"):
        if key in arguments:
            arguments[key] += copy * ID_STEP
    return event | {"ts": round(event["ts"] + copy * span_us, 3), "args": arguments}


def write_repeated(source: Path, target: Path, size: int) -> None:
    with gzip.open(source) as file:
        trace = json.load(file)
    events = [event for event in trace.pop("traceEvents") if "ts" in event]
    span_us = max(event["ts"] + event.get("dur", 0) for event in events) - min(event["ts"] for event in events)
    with target.open("w") as out:
        out.write(json.dumps(trace)[:-1] + ', "traceEvents": [\n')
        copy = 0
        while out.tell() < size:
            out.writelines(json.dumps(shifted(event, copy, span_us)) + ",\n" for event in events)
            copy += 1
        out.write("{}]}\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture", nargs="?", type=Path, default=ROOT / "assets/examples/step")
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--fusescope", metavar="PROGRAM", help="the program (build/bin/fusescope, or the one on PATH)")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        trace, answer = Path(folder, "large.trace.json"), Path(folder, "report.json")
        write_repeated(min(arguments.capture.glob("*.trace.json.gz")), trace, arguments.megabytes * 10**6)
        command = [find_program(arguments.fusescope), "report", str(arguments.capture), "--trace", str(trace)]
        start = time.monotonic()
        with answer.open("w") as out:
            _, status, usage = os.wait4(
                subprocess.Popen([*command, "--device", "emulator", "--json"], stdout=out).pid, 0
            )
        seconds = time.monotonic() - start
        report = json.loads(answer.read_text())
        if status != 0:
            raise BenchError(report["error"]["message"])
        print(
            f"{trace.stat().st_size / 1e6:.0f} MB, {report['steps']} steps of {report['gpu_us']:.0f} us: "
            f"{seconds:.1f} s, of which {usage.ru_utime + usage.ru_stime:.1f} s on the CPU, and {usage.ru_maxrss / 1024:.0f} MiB"
        )
    return 0


if __name__ == "__main__":
    sys.exit(main())
